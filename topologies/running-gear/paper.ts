// The method as published: raw half-hour means at two points, two in a row, with no baseline and no siblings.
import { classifyStm } from '../../algorithms/stm.ts'
import type { Chain } from '../../operators/chain.ts'
import { keyedStep, mapStep, type Step } from '../../operators/step.ts'
import type { Assessment, Finding } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { whileStanding } from './assess.ts'
import { layoutOf, MISSING, neighbourOf, type Point, QUANTITIES } from './channels.ts'
import { adviseOn } from './explain.ts'
import { type GraderInput, inputOf, type PointRows, quantitiesIn, type Rows, tensorOf, wearIndexOf } from './grader.ts'
import { type Grade, gradersOf } from './model.ts'
import type { PacedFrame } from './pace.ts'
import { BLAME } from './tuning.ts'
import { averageWindows, type Window } from './windows.ts'

/** The paper gives no length. */
const PAPER_WINDOW_MICROS = 30 * MINUTE_MICROS
/** Its 1,000 r/min, if that is the wheel's. */
export const PAPER_GATE_KMH = 173

/** The paper opens no faults. Ours open at this many deviations of a healthy point's index. */
const PAPER_DEVIATIONS = 6

const stateSchema = avro.record('PreviousWindow', { layout: avro.nullable(avro.string), levels: avro.float32Array })

export function paperRows(frames: Chain<Frame>): Chain<Rows> {
  return frames
    .pipe(
      mapStep<Frame, PacedFrame>('half-hours', (frame, context) =>
        context.emit({ frame, windowMicros: PAPER_WINDOW_MICROS }),
      ),
    )
    .pipe(averageWindows(PAPER_GATE_KMH))
    .pipe(pairConsecutive())
}

/** Each vote of the tensor machine stands as it comes. */
export function voteOnRows(bundle: Bundle): Step<Rows, Assessment> {
  const graders = gradersOf(bundle)
  return mapStep('vote', ({ window, points }, context) => {
    if (window.motion !== 'running') return context.emit(whileStanding(window, PAPER_GATE_KMH))
    const { timeMicros, coveredMicros } = window
    const indicators: Record<string, number> = {}
    const findings = rawInputs(points).flatMap((input, place): Finding[] => {
      const grader = input && graders.get(input.key)
      if (!grader) return []
      const { point } = points[place]
      const tensor = tensorOf(grader.slowFeatures, input.rows)
      const grade = classifyStm(grader.machine, tensor).label as Grade
      const wear = (indicators[point.indicator] = wearIndexOf(grader)(tensor))
      const strength = wear / Math.max(BLAME.leastRise, PAPER_DEVIATIONS * grader.healthyDeviation)
      const advice = adviseOn(point, grade)
      const summary = `${advice.summary}: its raw readings are graded so.`
      const explanation = { ...advice, summary, sinceMicros: timeMicros - 2 * PAPER_WINDOW_MICROS, values: { wear } }
      return [{ condition: point.condition, component: point.name, strength, grade, explanation }]
    })
    const reason = findings.length < points.length ? 'The bundle has no grader for some of its points.' : undefined
    context.emit({ timeMicros, coveredMicros, reason, indicators, findings })
  })
}

function pairConsecutive(): Step<Window, Rows> {
  return keyedStep<Window, Rows, avro.Infer<typeof stateSchema>>({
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
      const evidence = (isPair ? points : []).map((point): PointRows => {
        const [older, newer] = [rowOf(point, previous.levels), rowOf(point, window.levels)]
        return {
          point,
          rows: [older.map((level, at) => (newer[at] === MISSING ? MISSING : level)), newer],
        }
      })
      previous.layout = isRunning ? window.layout : null
      previous.levels = window.levels
      if (isRunning && !isPair) return
      context.emit({ window: isRunning ? { ...window, motion: 'running' } : window, points: evidence })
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
export function rawInputs(points: readonly PointRows[]): (GraderInput | undefined)[] {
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
