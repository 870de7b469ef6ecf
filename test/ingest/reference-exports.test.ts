// Exports as recorders, historians and gateways write them, each beside a plain table of the same readings.
import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { draftMapping } from '../../ingest/index.ts'
import type { Frame } from '../../schemas/frame.ts'
import { describeWithReference, referencePath } from '../support/reference.ts'
import { bridged } from '../workflows/bridge/in-memory.ts'
import { readPath } from './files.ts'

const pathOf = (name: string, file: string) => referencePath('cases/exports', name, file)
const bare = (mapping: string) => mapping.replace('version: 1', '')
const mappingOf = (name: string, file: string) => bare(readFileSync(pathOf(name, file), 'utf8'))

/** Each reading with its time, however the frames were cut and the channels named. */
function readingsOf(frames: Frame[]) {
  const byChannel: [number, number][][] = []
  for (const { start, durationMicros, channels } of frames) {
    for (const [index, { samples }] of channels.entries()) {
      const own = (byChannel[index] ??= [])
      for (const [at, value] of samples.entries())
        own.push([Math.round(start + (at * durationMicros) / samples.length), value])
    }
  }
  return byChannel
}
const cleanOf = async (name: string, file = 'clean.csv') => readingsOf((await readPath(pathOf(name, file))).frames)

describeWithReference('real exports', 'cases/exports', () => {
  it.each([
    ['counter-wrap', 'input.csv', 'mapping.yaml'],
    ['debezium-decimal', 'input.jsonl', 'mapping.yaml'],
    ['gbk', 'input.csv', 'mapping.yaml'],
    ['grafana-sep', 'input.csv', 'mapping.yaml'],
    ['grafana-sep', 'input.csv', 'draft'],
    ['grafana-units', 'input.csv', 'mapping.yaml'],
    ['grafana-units', 'input.csv', 'draft'],
    ['grafana-units', 'input.csv', undefined],
    ['labview-lvm', 'input.lvm', 'mapping.yaml'],
    ['labview-lvm', 'input-no-x.lvm', 'mapping-no-x.yaml'],
    ['metrics-array', 'input.jsonl', 'mapping.yaml'],
    ['metrics-array', 'input.jsonl', 'mapping-index.yaml'],
    ['metrics-array', 'input.jsonl', 'draft'],
    ['on-change', 'input.csv', 'mapping.yaml'],
    ['on-change', 'input.csv', 'draft'],
    ['other-formats', 'input.jsonl', 'mapping.yaml'],
    ['other-formats', 'input.jsonl', 'draft'],
    ['quality-flag', 'input.csv', 'mapping.yaml'],
    ['quality-flag', 'input.csv', 'draft'],
    ['seven-header-rows', 'input.csv', 'mapping.yaml'],
    ['seven-header-rows', 'input.csv', 'draft'],
    ['state-words', 'input.csv', 'mapping.yaml'],
    ['state-words', 'input.csv', undefined],
    ['time-per-channel', 'input.csv', 'mapping.yaml'],
    ['time-per-channel', 'input.csv', 'draft'],
    ['time-per-channel', 'input-named.csv', undefined],
    ['whole-second-stamps', 'input.jsonl', 'mapping.yaml'],
    ['whole-second-stamps', 'same-as-file.csv', 'draft'],
  ])('%s/%s, by %s, gives the clean readings', async (name, file, by) => {
    const mapping = by === 'draft' ? bare(await draftMapping(pathOf(name, file))) : by && mappingOf(name, by)
    expect(readingsOf((await readPath(pathOf(name, file), mapping)).frames)).toEqual(await cleanOf(name))
  })

  it('holds a wide log of changes with no mapping', async () => {
    // Nothing changes in the last four rows, so the log cannot show them.
    const sampled = (await cleanOf('on-change', 'clean-wide.csv')).map((readings) => readings.slice(0, -4))
    expect(await cleanOf('on-change', 'input-wide.csv')).toEqual(sampled)
  })

  it('stops at two vehicles under a German heading, and drafts them apart', async () => {
    const path = pathOf('german-vehicles', 'input.csv')
    await expect(readPath(path)).rejects.toThrow('train: { column: "Fahrzeug" }')
    const { frames, parts } = await readPath(path, bare(await draftMapping(path)))
    expect([parts.length, readingsOf(frames)]).toEqual([2, await cleanOf('german-vehicles')])
  })

  it.each([
    ['debezium-decimal', 'mapping.yaml', ''],
    ['metrics-array', 'mapping.yaml', ''],
    ['metrics-array', 'mapping-index.yaml', ''],
    ['topic-on-change', 'mapping.yaml', 'onChange: { hold: 26h }'],
    ['whole-second-stamps', 'mapping.yaml', ''],
  ])('%s, by %s, gives them through the bridge', async (name, by, more) => {
    const lines = readFileSync(pathOf(name, 'input.jsonl'), 'utf8').trim().split('\n')
    const { frames, rejections } = await bridged(`${mappingOf(name, by)}\n${more}`, lines)
    expect([rejections, readingsOf(frames)]).toEqual([[], await cleanOf(name)])
  })
})
