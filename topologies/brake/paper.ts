// The method as published: a random-walk Kalman filter on bc, an SPRT on its innovation, and an SVM on eight features.
import { shiftLogLikelihoodRatio } from '../../algorithms/sprt.ts'
import { classifySvm } from '../../algorithms/svm/index.ts'
import type { Chain } from '../../operators/chain.ts'
import { kalmanInnovation } from '../../operators/kit/kalman.ts'
import { sequentialTests, type Tested } from '../../operators/kit/sprt.ts'
import { mapStep, type Step } from '../../operators/step.ts'
import type { Assessment, Finding } from '../../operators/verdict/assessment.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { spanOf } from './assess.ts'
import { cutCycles } from './cut-cycles.ts'
import { type Cycle, type CycleClass, type Skipped, skipped } from './cycle.ts'
import { type Direction, DIRECTIONS } from './evidence.ts'
import { ADVICE } from './explain.ts'
import { FEATURE_NAMES, featureIndicators } from './features.ts'
import type { Fleet } from './fleet.ts'
import { shownOf } from './judged.ts'
import { CLASS_CODES } from './name-fault.ts'
import { plotApplication } from './plots.ts'
import { ERROR_RATES } from './tuning.ts'

/** The paper gives neither. r is the bench sensor's variance, and q lies midway in the range that tracks a fill. */
export const PAPER_NOISE = { processVariance: 1e-3, measurementVariance: 0.11 } as const
const SHIFT_KPA = { up: 5, down: -5 } as const
const LEVEL_MARGIN_KPA = 15
const INNOVATION = 'bc.innovation'
const RATIO_CHANNELS = DIRECTIONS.map((direction) => `sprt.${direction}`)

/** Each cycle's `peaks` are the highest scaled ratios of its hold, upwards and then downwards. */
export function paperCycles(
  frames: Chain<Frame>,
  followingErrorKpa: number,
  processVariance: number = PAPER_NOISE.processVariance,
): Chain<Cycle | Skipped> {
  const ratiosOf = (frame: Frame, direction: Direction): Float32Array =>
    samplesOf(frame, INNOVATION)!.map((kpa) =>
      shiftLogLikelihoodRatio(kpa, SHIFT_KPA[direction], PAPER_NOISE.measurementVariance),
    )
  return frames
    .pipe(kalmanInnovation('kalman', { ...PAPER_NOISE, processVariance, channel: 'bc', into: INNOVATION }))
    .pipe(sequentialTests('sprt', { ...ERROR_RATES, tests: DIRECTIONS, spans: 'many-values', ratiosOf }))
    .pipe(addRatioChannels)
    .pipe(cutCycles({ followingErrorKpa, peaksOf: RATIO_CHANNELS }))
}

const addRatioChannels = mapStep<Tested<Frame, Direction>, Frame>('ratio-channels', ({ value, scaled }, context) => {
  const added = DIRECTIONS.map((direction, index) => ({
    name: RATIO_CHANNELS[index],
    unit: '1',
    samples: new Float32Array(scaled[direction]),
  }))
  context.emit({ ...value, channels: [...value.channels, ...added] })
})

/** Null if one of the eight could not be measured. */
export function paperRow({ features }: Cycle): number[] | null {
  const row = FEATURE_NAMES.flatMap((name) => features?.[name] ?? [])
  return row.length === FEATURE_NAMES.length ? row : null
}

/** The SVM sees every cycle, and the SPRT is only shown: as a gate it would let no steady leak through. */
export function classifyCycles(fleet: Fleet): Step<Cycle | Skipped, Assessment | Skipped> {
  return mapStep('svm', (cycle, context) => {
    if (cycle.kind === 'skipped') return context.emit(cycle)
    const row = paperRow(cycle)
    const demandKpa = Math.max(...cycle.demand)
    const isCovered =
      demandKpa >= fleet.demandKpa[0] - LEVEL_MARGIN_KPA && demandKpa <= fleet.demandKpa[1] + LEVEL_MARGIN_KPA
    if (!row || !fleet.classifier || !isCovered) {
      return context.emit(skipped(cycle.toMicros, row ? 'unfamiliar' : cycle.features ? 'sensor' : 'levelChange'))
    }
    const named = classifySvm(fleet.classifier, row).label as CycleClass
    const [sprtUp, sprtDown] = cycle.peaks
    const indicators = { ...featureIndicators(cycle.features), sprtUp, sprtDown, svmClass: CLASS_CODES[named] }
    const findings = (['internal-leak', 'external-leak'] as const).map((condition): Finding => {
      if (condition !== named) return { condition, component: null, strength: 0 }
      const errorKpa = cycle.features!.followingErrorKpa!.toFixed(1)
      const summary = `One application, with a following error of ${errorKpa} kPa, was classified as an ${condition.replace('-', ' ')}.`
      const explanation = { sinceMicros: cycle.fromMicros, summary, advice: ADVICE[condition], values: indicators }
      return {
        condition,
        component: null,
        strength: 1,
        explanation: { ...explanation, severity: 'watch', plots: [plotApplication(shownOf(cycle))] },
      }
    })
    context.emit({ ...spanOf(cycle), indicators, findings })
  })
}
