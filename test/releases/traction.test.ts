// The traction detector under what release 0.1.0 stored: its bundle, and its state in the middle of a capture.
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { currentsOnly } from '../../lab/traction/cases.ts'
import { EmbeddedDriver, runEmbedded } from '../../runtime/embedded.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type Frame, sliceFrame } from '../../schemas/frame.ts'
import { cutStateSchema } from '../../topologies/traction/cut-state.ts'
import { capture, named, repeated, spoiling } from '../topologies/traction/captures.ts'
import { RELEASES } from './sets.ts'
import { openStoredTask } from './tasks.ts'

const { topology } = await openStoredTask(join(RELEASES, '0.1.0'), 'traction')

const periodsV1 = avro.record('Excerpts', {
  recording: avro.record('Recording', {
    sampleHz: avro.double,
    stride: avro.int,
    skip: avro.int,
    end: avro.long,
    tracks: avro.array(avro.float32Array),
  }),
  windowStart: avro.long,
  flagRoseAt: avro.long,
  phase: avro.oneOf(['running', 'tripped', 'located']),
  trippedAt: avro.long,
})
const signaturesV1 = avro.record('Signatures', {
  highestRmsAmps: avro.double,
  suspects: avro.map(
    'SuspectChannel',
    avro.record('Suspect', {
      problem: avro.oneOf(['stuck', 'saturated', 'drifting', 'reversed']),
      sinceMicros: avro.long,
      strikes: avro.int,
      passes: avro.int,
    }),
  ),
})

/** Runs the first frames, puts one step's state in the release's format, and carries on from that. */
async function faultsAcrossUpgrade(before: Frame[], step: string, toV1: (payload: Buffer) => Buffer, after: Frame[]) {
  const driver = new EmbeddedDriver(topology)
  const { faults } = await driver.run(before)
  const state = driver
    .state()
    .map((record) => (record.step === step ? { ...record, version: 1, payload: toV1(record.payload) } : record))
  return named([...faults, ...(await runEmbedded(topology, after, { state })).faults])
}

describe('the bundle of 0.1.0', () => {
  it.each([
    [{}, []],
    [{ open: ['c.lower'] }, ['open igbt-open c.lower']],
    [{ open: ['a.upper', 'b.upper'] }, ['open igbt-open a.upper', 'open igbt-open b.upper']],
    [{ shorted: 'b.upper' }, ['open igbt-short b.upper']],
  ] as const)('judges %j without being trained again', async (change, faults) => {
    for (const frame of [capture(0, change), currentsOnly(capture(0, change))])
      expect(named((await runEmbedded(topology, [frame])).faults).sort()).toEqual(faults)
  })
})

describe('the state of 0.1.0', () => {
  it.each([
    [{}, []],
    [{ open: ['a.lower'], openAtSeconds: 0.11 }, ['open igbt-open a.lower']],
    [{ shorted: 'b.upper' }, ['open igbt-short b.upper']],
  ] as const)('carries on with a capture of %j, wherever it had got to', async (change, faults) => {
    const frame = currentsOnly(capture(0, change))
    const toV1 = (payload: Buffer) => codecOf(periodsV1).encode(codecOf(cutStateSchema).decode(payload))
    for (const at of [300, 1250, 1490, 1600, 1750]) {
      const [before, after] = [sliceFrame(frame, 0, at), sliceFrame(frame, at, 2000)]
      expect(await faultsAcrossUpgrade([before], 'periods', toV1, [after])).toEqual(faults)
    }
  })

  it("keeps a failed sensor's standing, so that its fault closes when it works again", async () => {
    const sound = currentsOnly(capture(0))
    const stuck = spoiling(sound, 'ic', () => 7)
    const suspects = new Map([['ic', { problem: 'stuck', sinceMicros: sound.start, strikes: 4, passes: 0 } as const]])
    const toV1 = () => codecOf(signaturesV1).encode({ highestRmsAmps: 100, suspects })
    expect(await faultsAcrossUpgrade(repeated(stuck, 0, 4), 'signatures', toV1, repeated(sound, 4, 21))).toEqual([
      'open sensor ic',
      'closed sensor ic',
    ])
  })
})
