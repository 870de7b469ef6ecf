// The method as published: raw half-hour means at two points, two in a row, with no baseline and no siblings.
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { layoutOf, MISSING, neighbourOf, type Point, QUANTITIES } from './channels.ts'
import type { Evidence, PointEvidence } from './evidence.ts'
import { type GraderInput, inputOf, quantitiesIn } from './grader.ts'
import type { Window } from './windows.ts'

/** The paper gives no length. */
export const PAPER_WINDOW_MICROS = 30 * MINUTE_MICROS
/** Its 1,000 r/min, if that is the wheel's. */
export const PAPER_GATE_KMH = 173

const stateSchema = avro.record('PreviousWindow', { layout: avro.nullable(avro.string), levels: avro.float32Array })

export function pairConsecutive(): Step<Window, Evidence> {
  return keyedStep<Window, Evidence, avro.Infer<typeof stateSchema>>({
    name: 'consecutive',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 1,
      maxBytes: 256 * 1024,
      initial: () => ({ layout: null, levels: new Float32Array(0) }),
    },
    onData(previous, window, context) {
      const isRunning = window.motion === 'running' || window.motion === 'unmeasured'
      const isPair = isRunning && previous.layout === window.layout
      const { points } = layoutOf(window.layout)
      const evidence = (isPair ? points : []).map((point): PointEvidence => {
        const [older, newer] = [rowOf(point, previous.levels), rowOf(point, window.levels)]
        return {
          point,
          rows: [older.map((level, at) => (newer[at] === MISSING ? MISSING : level)), newer],
          noise: 0,
          inflation: 1,
          rise: undefined,
        }
      })
      previous.layout = isRunning ? window.layout : null
      previous.levels = window.levels
      if (isRunning && !isPair) return
      const learned = points.map(({ name }) => name)
      context.emit({
        window: isRunning ? { ...window, motion: 'running' } : window,
        monitor: 'absent',
        learned,
        points: evidence,
        speedKmh: undefined,
      })
    },
    onGap(previous) {
      previous.layout = null
    },
  })
}

function rowOf({ channels }: Point, levels: Float32Array): number[] {
  return QUANTITIES.map((wanted) => {
    const channel = channels.find(({ quantity }) => quantity === wanted)
    if (!channel) return MISSING
    return wanted === 'vibration' ? Math.exp(levels[channel.index]) : levels[channel.index]
  })
}

/** Raw levels differ between axle boxes, motors and gearboxes, so each of those has graders of its own. */
export function rawInputs(points: readonly PointEvidence[]): (GraderInput | undefined)[] {
  return points.map((own) => {
    const set = quantitiesIn(own)
    if (set === 0) return undefined
    const neighbour = points.find(({ point }) => point.name === neighbourOf(own.point.name))
    const { key, rows } = inputOf(
      set,
      own.rows,
      neighbour && quantitiesIn(neighbour) === set ? neighbour.rows : undefined,
    )
    return { key: `${own.point.name.replace(/\d+$/, '')}: ${key}`, rows }
  })
}
