// Sets each valve against the train's others in the same stop. What they share is weather, load or supply.
import { median, robustDeviation } from '../../algorithms/statistics.ts'
import type { Chain } from '../../operators/chain.ts'
import { pairSiblings, type WithSiblings } from '../../operators/kit/siblings.ts'
import { mapStep } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { type Skipped, skippedSchema } from './cycle.ts'
import {
  type Compared,
  comparedSchema,
  type Judged,
  type Learning,
  learningSchema,
  type Score,
  type ScoreName,
} from './judged.ts'
import { CONTEXT, SAME_STOP_MICROS, WIDENING } from './tuning.ts'

export type Scores = Partial<Record<ScoreName, Score>>

export interface InContext extends Omit<Compared, 'scores'> {
  /** The train's other valves in the same stop. */
  readonly others: readonly Compared[]
  readonly scores: Scores
  /** Its scores before the peers were weighed. */
  readonly unshared: Compared['scores']
  /** The median of their scores. */
  readonly ofPeers: Partial<Record<ScoreName, number>>
  /** What was taken off each score because the peers share it. */
  readonly shared: Partial<Record<ScoreName, number>>
}
export type Scored = InContext | Learning | Skipped

/** Only one of the three is set. */
const waitingSchema = avro.record('JudgedCycle', {
  compared: avro.nullable(comparedSchema),
  learning: avro.nullable(learningSchema),
  skipped: avro.nullable(skippedSchema),
})
type Waiting = avro.Infer<typeof waitingSchema>

export function compareWithPeers(judged: Chain<Judged>): Chain<Scored> {
  return judged
    .pipe(
      mapStep<Judged, Waiting>('await-peers', (value, out) =>
        out.emit({ compared: null, learning: null, skipped: null, [value.kind]: value }),
      ),
    )
    .pipe(
      pairSiblings<Waiting>({
        name: 'same-stop',
        scope: 'train',
        schema: waitingSchema,
        version: 1,
        endMicrosOf: ({ compared, learning, skipped }) => (compared ?? learning)?.releaseMicros ?? skipped!.timeMicros,
        toleranceMicros: SAME_STOP_MICROS.tolerance,
        maxWaitMicros: SAME_STOP_MICROS.wait,
        maxWaitingPerPart: 12,
        maxStateBytes: 768 * 1024,
      }),
    )
    .pipe(
      mapStep<WithSiblings<Waiting>, Scored>('peers', ({ own, group }, out) => {
        const others = group.flatMap(({ value }) => (value === own ? [] : (value.compared ?? [])))
        out.emit(own.compared ? inContext(own.compared, others) : (own.learning ?? own.skipped!))
      }),
    )
}

function inContext(own: Compared, others: readonly Compared[]): InContext {
  const scores: Scores = {}
  const ofPeers: InContext['ofPeers'] = {}
  const shared: InContext['shared'] = {}
  for (const [name, score] of own.scores as Map<ScoreName, Score>) {
    const values = others.flatMap((other) => other.scores.get(name)?.value ?? [])
    if (name === 'ownLevel' && own.isNominal) {
      // The lightest of the other cars shows how much the load explains. More than half its range needs most of them.
      const [lightest, usual] = values.length > 0 ? [Math.min(0, ...values), middleNearest(values, 0)] : [-Infinity, 0]
      scores[name] = { ...score, value: score.value - Math.max(lightest, Math.min(usual, -score.shift / 2)) }
      continue
    }
    if (name === 'ownLevel' || name === 'ownLoss') {
      // Of two valves that differ, nothing says which is the sound one.
      if (values.length < 2) continue
      const usual = median([...values, score.value])
      const spread = robustDeviation([...values, score.value].map((value) => value - usual))
      scores[name] = { ...score, value: score.value - usual, shift: Math.max(score.shift, WIDENING.spreads * spread) }
      continue
    }
    if (values.length > 0) ofPeers[name] = median(values)
    // Weather and supply move a level. One other valve is too few to excuse the shape of a leak.
    const isLevel = name === 'level' || name === 'shortfall'
    const hasPeers = values.length >= (name === 'trend' || name === 'decay' ? 2 : 1)
    // Peers can lower a valve's evidence and never raise it, so a faulty valve cannot make a sound one look faulty.
    const common = hasPeers ? median([0, score.value, middleNearest(values, 0)]) : 0
    // Valves do not respond alike to what they share, so one may show up to twice as much of it.
    const allowed = hasPeers
      ? Math.max(0, Math.abs(common) - Math.sqrt(score.variance))
      : isLevel
        ? CONTEXT.weatherKpa
        : 0
    shared[name] = common
    scores[name] = {
      ...score,
      value: score.value - common,
      allowedBelow: score.allowedBelow + allowed,
      allowedAbove: score.allowedAbove + allowed,
    }
  }
  return { ...own, others, scores, unshared: own.scores, ofPeers, shared }
}

/** The median, but of two middle values the one nearer to `target`, so that half of the valves are no majority. */
export function middleNearest(values: readonly number[], target: number): number {
  return median(values.length % 2 === 0 ? [...values, target] : values)
}
