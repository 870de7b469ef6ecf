// Gathers each point's fading means. The two slowest are the rows of its tensor.
import { SILENT } from '../../operators/admission/silence.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { entryOf, forget } from './by-name.ts'
import { layoutOf, mayBeNeighbours, MISSING, pointChannelOf } from './channels.ts'
import type { PointRows, Rows } from './grader.ts'
import { meansAt, skip, SLOWEST, take, type Trend, trendOf } from './means.ts'
import { evidenceFromV1 } from './migration.ts'
import type { Watched } from './slow-features.ts'

const stateSchema = avro.record('Evidence', { channels: avro.map('ChannelMeans', avro.float32Array) })
export type EvidenceState = avro.Infer<typeof stateSchema>

export interface PointEvidence extends PointRows {
  readonly trends: readonly Trend[]
  /** Whether this window added to them. */
  readonly isFresh: boolean
}

export interface Evidence extends Watched, Rows {
  /** Empty unless the part is running. */
  readonly points: readonly PointEvidence[]
}

export function accumulateEvidence(): Step<Watched, Evidence> {
  return keyedStep<Watched, Evidence, EvidenceState>({
    name: 'evidence',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: evidenceFromV1 },
      maxBytes: 256 * 1024,
      initial: () => ({ channels: new Map() }),
    },
    onData({ channels }, { compared, excursions, unwatched }, context) {
      const { reading, comparisons } = compared
      const windowMicros = Math.max(reading.lengthMicros, reading.coveredMicros)
      const points = (reading.motion === 'running' ? layoutOf(reading.layout).points : []).map((point) => {
        const trends: Trend[] = []
        const rows: [number[], number[]] = [
          [MISSING, MISSING, MISSING],
          [MISSING, MISSING, MISSING],
        ]
        let isFresh = false
        for (const channel of point.channels) {
          const comparison = comparisons[channel.index]
          const means = comparison ? entryOf(channels, channel.name, () => meansAt(0, 0)) : channels.get(channel.name)
          if (!means) continue
          const isTaken = comparison !== undefined && take(means, comparison, channel, windowMicros)
          if (!isTaken && skip(means)) continue
          isFresh ||= isTaken
          const trend = trendOf(means, channel, comparison)
          trends.push(trend)
          rows[0][channel.quantityAt] = trend.rises[SLOWEST]
          rows[1][channel.quantityAt] = trend.rises[SLOWEST - 1]
        }
        return { point, rows, trends, isFresh }
      })
      context.emit({ compared, excursions, unwatched, window: reading, points })
    },
    onRenewal({ channels }, { component }) {
      // What a neighbour felt of the old component must go with it.
      const isBeside = (name: string): boolean => mayBeNeighbours(component!, pointChannelOf(name)?.point ?? component!)
      forget(channels, (name) => touches(component, name) || (!pointChannelOf(component!) && isBeside(name)))
    },
    onSensor({ channels }, { change, channel, problem }) {
      // A sensor that sends nothing has spoiled nothing.
      if (change === 'failed' && channel !== null && problem !== 'missing' && problem !== SILENT)
        channels.delete(channel)
    },
  })
}
