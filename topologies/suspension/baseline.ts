// Learns each bogie's spectra at each speed and direction, and has the networks judge every block against them.
import { keyedStep, type Step } from '../../operators/step.ts'
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { blended } from './blend.ts'
import { type Block, type Gathered, speedBandOf } from './blocks.ts'
import { DAMPERS, type Judgement } from './dampers.ts'
import { dampersOf, renews, weighWindow } from './evidence.ts'
import type { DamperJudge } from './judge.ts'
import { ANY_LIMIT, followFindings, holdFor, holdSchema, isHeld, noHold, renewHold } from './learning-hold.ts'
import type { SuspensionOptions } from './options.ts'
import { forgetEstimates, usualEstimatesSchema } from './raw-signal/judge.ts'
import { baselineFromV1, V1_PARAMETERS } from './released-state.ts'
import { hasSpectrum } from './running.ts'
import { hasSameCompany, type Spectra, spectraSchema, WINDOW_MICROS } from './spectra.ts'
import { DEFAULT_BASELINE_MICROS, SPEED_BAND_WIDTH } from './tuning.ts'

export interface Compared extends Gathered {
  /** These two come with a block. The first is absent at speeds that the model does not know. */
  readonly judgement: Judgement | undefined
  /** The baseline that a rise in vibration is measured from. */
  readonly reference: Spectra | undefined
}

export const BASELINE_STEP = 'baseline'
export const baselineSchema = avro.record('SuspensionBaseline', {
  /** Under the role and the speed band, such as `-1 55`. */
  spectra: avro.map('BaselineEntry', spectraSchema),
  /** From release 0.1.0. They are too coarse for the network and have no direction, so only the anomaly check uses them. */
  coarseSpectra: avro.array(spectraSchema),
  estimates: usualEstimatesSchema,
  /** Data seen since learning began. */
  ageMicros: avro.double,
  hold: holdSchema,
})
export type Baseline = avro.Infer<typeof baselineSchema>

export interface BaselineSettings {
  readonly judge: DamperJudge
  /** If given, all learning ends after this much data. Otherwise each speed learns from its own first ten minutes. */
  readonly baselineMicros: number | undefined
  readonly options: SuspensionOptions
}

/** A pair whose direction is unknown has no baseline, since either direction's would mislead. A lone bogie has one for both. */
function keyOf({ role, sibling, recent }: Block, bandsAway = 0): string | undefined {
  return role === 0 && sibling !== null ? undefined : `${role} ${speedBandOf(recent.speedKmh) + bandsAway}`
}

function nearestOf(candidates: readonly (Spectra | undefined)[], speedKmh: number): Spectra | undefined {
  const distanceOf = (spectra: Spectra | undefined): number =>
    spectra ? Math.abs(Math.log(spectra.speedKmh / speedKmh)) : Infinity
  const nearest = candidates.reduce((best, other) => (distanceOf(other) < distanceOf(best) ? other : best), undefined)
  return distanceOf(nearest) <= SPEED_BAND_WIDTH ? nearest : undefined
}

export function compareWithBaseline({ judge, baselineMicros, options }: BaselineSettings): Step<Gathered, Compared> {
  // The half allows for rounding in the count of a mean's windows.
  const fullWindows = (baselineMicros ?? DEFAULT_BASELINE_MICROS) / WINDOW_MICROS - 0.5

  function compare(baseline: Baseline, block: Block): Pick<Compared, 'judgement' | 'reference'> {
    const { speedKmh } = block.recent
    const learned = [-1, 0, 1].map((bandsAway) => baseline.spectra.get(keyOf(block, bandsAway) ?? ''))
    // One that is still being learned may hold a fault that began since the others were.
    const full = nearestOf(
      learned.filter((spectra) => spectra && spectra.windows >= fullWindows),
      speedKmh,
    )
    const normal = full ?? nearestOf(learned, speedKmh)
    const reference = full ?? nearestOf(baseline.coarseSpectra, speedKmh) ?? normal
    return {
      judgement: block.isInRange ? judge.judge(block, { normal, reference, usual: baseline.estimates }) : undefined,
      reference,
    }
  }

  function addBlock(baseline: Baseline, block: Block): void {
    const isOpen = (windows: number): boolean =>
      baseline.ageMicros < (baselineMicros ?? Infinity) && windows < fullWindows
    judge.learn?.(block, baseline.estimates, isOpen)
    const { spectra, role, sibling } = block
    const key = keyOf(block)
    if (key === undefined || (role !== 0 && sibling === null)) return
    const held = baseline.spectra.get(key)
    if (!isOpen(held?.windows ?? 0)) return
    if (!held || spectra.peers.length > held.peers.length) baseline.spectra.set(key, spectra)
    else if (hasSameCompany(held, spectra))
      baseline.spectra.set(key, blended(held, spectra, spectra.windows / (held.windows + spectra.windows)))
  }

  function learn(baseline: Baseline, window: Compared): void {
    const { hold } = baseline
    const { own, block, judgement } = window
    followFindings(hold, weighWindow(hold.evidence, window, options))
    // Neither a fault nor a parked train's recording uses up the time for learning.
    if (isHeld(hold) || (baseline.ageMicros === 0 && !hasSpectrum(own))) return
    if (block && block.huntingRms < options.huntingRms) {
      const scores = dampersOf(options).map((damper) =>
        Math.max(hold.evidence[damper].alarm.strength, judgement?.dampers[damper]?.score ?? 0),
      )
      if (Math.max(...scores, hold.evidence.anomaly.alarm.strength) < CLEAR_STRENGTH) addBlock(baseline, block)
    }
    baseline.ageMicros += WINDOW_MICROS
  }

  return keyedStep<Gathered, Compared, Baseline>({
    name: BASELINE_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: baselineSchema,
      version: 2,
      upgrades: { 1: baselineFromV1 },
      parameters: V1_PARAMETERS,
      role: 'baseline',
      maxBytes: 96 * 1024,
      initial: () => ({
        spectra: new Map(),
        coarseSpectra: [],
        estimates: { model: '', means: new Map() },
        ageMicros: 0,
        hold: noHold(),
      }),
    },
    onData(baseline, { own, sibling, refusal, block }, context) {
      const found = block && compare(baseline, block)
      const compared = { own, sibling, refusal, block, judgement: found?.judgement, reference: found?.reference }
      if (context.lane === 'live') learn(baseline, compared)
      context.emit(compared)
    },
    onGap({ hold }, _gap, { lane }) {
      if (lane === 'live') hold.evidence.hunting.recent = []
    },
    onLimit({ hold }, { change }, { lane }) {
      if (lane === 'live' && change === 'passed') holdFor(hold, ANY_LIMIT)
    },
    onSensor({ hold }, { change, suspect }, { lane }) {
      if (lane === 'live' && change === 'failed' && suspect) holdFor(hold, suspect.condition)
    },
    onRenewal(baseline, renewal) {
      renewHold(baseline.hold, renewal)
      for (const damper of DAMPERS) if (renews(renewal, damper)) forgetEstimates(baseline.estimates, damper)
      if (renews(renewal, 'spectrum')) Object.assign(baseline, { spectra: new Map(), coarseSpectra: [], ageMicros: 0 })
    },
  })
}
