// Sets one cycle against the valve's own frozen model, and says what each test makes of the difference.
import { shiftLogLikelihoodRatio } from '../../algorithms/sprt.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { BLOCK_ENDS_SECONDS, BLOCK_SECONDS, type Cycle, type Skipped } from './cycle.ts'
import { fastDecayRatio } from './decay.ts'
import { type Expectation, expectationOf, featureResiduals, levelOf, type ValveModel } from './valve-model.ts'
import {
  CORRELATION,
  CYCLE_SHIFT,
  EXPLAINED_KPA,
  FLOOR_SHARE,
  HOLD_SHIFT,
  NOTICED_DRIFT_KPA,
  SECOND_PILOT,
  UNFAMILIAR_ERROR,
} from './tuning.ts'

/**
 * From 1 to 10 s after the valve laps, which is about what the paper's following error covers. The hold's test ends
 * there too, since later blocks are learned from too few holds to open a fault on their own.
 */
const MEASURED_BLOCKS = { from: 2, to: BLOCK_ENDS_SECONDS.indexOf(10) + 1 } as const

export type Direction = 'up' | 'down'

export interface ZeroShift {
  readonly kpa: number
  /** In the baseline. */
  readonly scatterKpa: number
}

export interface Compared {
  readonly kind: 'compared'
  readonly cycle: Cycle
  readonly expectedKpa: readonly number[]
  /** The mean departure of the following error from the expected one. */
  readonly shiftKpa: number
  /** Log-likelihood ratios of a large shift, block by block. */
  readonly holdRatios: Readonly<Record<Direction, readonly number[]>>
  /** Those of a small shift, for the cycle as a whole. */
  readonly levelRatios: Readonly<Record<Direction, number>>
  /** That of a fast decay, where the overshoot can tell. */
  readonly decayRatio: number | null
  /** Since the baseline. Null where unknown, or where the hold shows that the cylinder really holds air at rest. */
  readonly zeroShifts: Readonly<Record<'cv1' | 'bc', ZeroShift | null>>
  /** The pilot's departure from the demand, over the limit at which a sensor is suspected. */
  readonly pilotNearness: number
  /** The eight features' residuals, in units of their scatter. Null if one of them could not be measured. */
  readonly featureScores: readonly number[] | null
}

export function compare(model: ValveModel, cycle: Cycle): Compared | Skipped {
  const expected = expectationOf(model, cycle)
  const { levelErrorKpa } = expected
  const scatterKpa = model.level.scatter
  const skipped = { kind: 'skipped', timeMicros: cycle.toMicros } as const
  if (levelErrorKpa > Math.max(UNFAMILIAR_ERROR.leastKpa, UNFAMILIAR_ERROR.scatters * scatterKpa)) {
    return { ...skipped, reason: 'unfamiliar' }
  }
  const residualsKpa = residualsOf(cycle, expected)
  const levelKpa = levelOf(cycle) - expected.levelKpa
  const features = featureResiduals(model, cycle)
  const cv1 = zeroShiftOf(model, cycle, 'cv1', features[0]!)
  const bc = zeroShiftOf(model, cycle, 'bc', levelKpa + (cv1?.kpa ?? 0))
  const zeroKpa = (bc?.kpa ?? 0) - (cv1?.kpa ?? 0)
  const pilot = { kpa: features[0]! - (cv1?.kpa ?? 0), scatterKpa: model.features[0].scatter }

  const suspect = suspectOf(cycle, levelKpa + (cv1?.kpa ?? 0), pilot)
  if (suspect) return { ...skipped, reason: 'sensor', suspect }
  if (residualsKpa[0] > SECOND_PILOT.shiftKpa && zeroKpa < SECOND_PILOT.releasedKpa)
    return { ...skipped, reason: 'emergency' }

  // An internal leak also raises the released cylinder, but by another amount, and it lifts the pilot.
  const isExplained =
    residualsKpa.every((kpa) => Math.abs(kpa - zeroKpa) < Math.max(EXPLAINED_KPA, 5 * scatterKpa)) &&
    pilot.kpa < Math.max(1.5, 5 * pilot.scatterKpa)
  // A drifted zero can lower the leak evidence and never raises it, because zeros are noisy and a leak can move them.
  const excuseKpa = { up: isExplained ? Math.max(0, zeroKpa) : 0, down: Math.min(0, zeroKpa) }

  const { holdShiftKpa, cycleShiftKpa, longRunVariance } = testedShiftsOf(model, levelErrorKpa)
  const holdRatios = (shiftKpa: number, excusedKpa: number): number[] =>
    residualsKpa.slice(0, MEASURED_BLOCKS.to).map((kpa, block) => {
      const blockScatterKpa = model.blocks[block].scatter
      const widenedKpa = Math.sign(shiftKpa) * Math.max(Math.abs(shiftKpa), HOLD_SHIFT.scatters * blockScatterKpa)
      const variance = scatterKpa * scatterKpa + blockScatterKpa * blockScatterKpa + levelErrorKpa * levelErrorKpa
      return shiftLogLikelihoodRatio(kpa - excusedKpa, widenedKpa, variance)
    })

  const driftKpa = isExplained && Math.abs(zeroKpa) > NOTICED_DRIFT_KPA ? zeroKpa : 0
  const correctedKpa = residualsKpa.map((kpa) => kpa - driftKpa)
  return {
    kind: 'compared',
    cycle,
    expectedKpa: expected.profileKpa,
    shiftKpa: meanShiftOf(correctedKpa),
    holdRatios: { up: holdRatios(holdShiftKpa, excuseKpa.up), down: holdRatios(-holdShiftKpa, excuseKpa.down) },
    levelRatios: {
      up: shiftLogLikelihoodRatio(levelKpa - excuseKpa.up, cycleShiftKpa, longRunVariance),
      down: shiftLogLikelihoodRatio(levelKpa - excuseKpa.down, -cycleShiftKpa, longRunVariance),
    },
    decayRatio: decayRatioOf(model, expected, correctedKpa),
    zeroShifts: { cv1, bc: isExplained || (bc && bc.kpa < 0) ? bc : null },
    pilotNearness: pilotNearnessOf(pilot),
    featureScores: features.includes(null)
      ? null
      : features.map((value, index) => value! / model.features[index].scatter),
  }
}

export interface TestedShifts {
  readonly holdShiftKpa: number
  readonly cycleShiftKpa: number
  readonly longRunVariance: number
}

export function testedShiftsOf(model: ValveModel, levelErrorKpa: number): TestedShifts {
  const scatterKpa = model.level.scatter
  const holdShiftKpa = Math.max(
    HOLD_SHIFT.leastKpa,
    HOLD_SHIFT.scatters * scatterKpa,
    HOLD_SHIFT.errors * levelErrorKpa,
  )
  const cycleShiftKpa = Math.max(
    CYCLE_SHIFT.leastKpa,
    CYCLE_SHIFT.scatters * scatterKpa,
    CYCLE_SHIFT.errors * levelErrorKpa,
  )
  // Correlated cycles add up like independent ones of this greater variance.
  const correlation = CORRELATION.margin + clamp(model.correlation, 0, CORRELATION.most)
  const longRunVariance = (scatterKpa * scatterKpa * (1 + correlation)) / (1 - correlation)
  return { holdShiftKpa, cycleShiftKpa, longRunVariance }
}

/** For the blocks that both the cycle and the model have. */
export function residualsOf(cycle: Cycle, expected: Expectation): number[] {
  return cycle.profileKpa.slice(0, expected.profileKpa.length).map((kpa, block) => kpa - expected.profileKpa[block])
}

export function meanShiftOf(residualsKpa: readonly number[]): number {
  let total = 0
  let seconds = 0
  for (let block = MEASURED_BLOCKS.from; block < Math.min(residualsKpa.length, MEASURED_BLOCKS.to); block++) {
    total += residualsKpa[block] * BLOCK_SECONDS[block]
    seconds += BLOCK_SECONDS[block]
  }
  return total / seconds
}

/** Many recorders keep no reading below 0. Once a zero has sunk to that floor, only the hold shows how far it has gone. */
function zeroShiftOf(
  { zeros }: ValveModel,
  { rest }: Cycle,
  channel: 'cv1' | 'bc',
  heldShiftKpa: number,
): ZeroShift | null {
  if (!zeros || !rest) return null
  const { kpa: learnedKpa, scatterKpa } = zeros[channel]
  const readKpa = rest[channel] - learnedKpa
  const hasSunk = rest[channel] >= 0 && rest[channel] < FLOOR_SHARE * learnedKpa
  return { kpa: hasSunk ? Math.min(readKpa, heldShiftKpa) : readKpa, scatterKpa }
}

function pilotNearnessOf(pilot: ZeroShift): number {
  return Math.abs(pilot.kpa) / Math.max(1.5, 8 * pilot.scatterKpa)
}

/** The channel that the other two contradict, as one that clips at the end of its range does. */
function suspectOf({ features }: Cycle, levelKpa: number, pilot: ZeroShift): string | undefined {
  if (features.highestKpa === features.lowestKpa && levelKpa < -EXPLAINED_KPA) return 'bc'
  if (pilotNearnessOf(pilot) < 1) return undefined
  // A pilot that only reads wrongly shifts the following error by as much the other way.
  if (Math.abs(levelKpa + pilot.kpa) < Math.abs(pilot.kpa) / 2) return 'cv1'
  return Math.abs(pilot.kpa) > 5 && Math.abs(levelKpa) < Math.abs(pilot.kpa) / 2 ? 'demand' : undefined
}

function decayRatioOf(model: ValveModel, expected: Expectation, residualsKpa: readonly number[]): number | null {
  const leverage = (expected.levelErrorKpa / model.level.scatter) ** 2
  if (leverage > 1) return null
  const widening = Math.sqrt(1 + leverage)
  const scattersKpa = model.blocks.map(({ scatter }) => scatter * widening)
  const offsetScatterKpa = model.level.scatter * widening
  return fastDecayRatio({ healthyKpa: expected.profileKpa, residualsKpa, scattersKpa, offsetScatterKpa })
}
