// Plain names, units, scales and limits for the indicators and evidence values of the shipped topologies.
// A user's topology gives its own to `defineTopology`.
import type { Quantities, Quantity } from '../schemas/quantity.ts'
import { LEAST_SHIFTS, URGENT } from './brake/tuning.ts'
import { WEAR_AT } from './running-gear/model.ts'
import { FAULTY_BELOW_HEALTH, HUNTING_RMS } from './suspension/tuning.ts'

const SHARE = { unit: '%', factor: 100, scale: [0, 1] } as const
const OF_THRESHOLD = { ...SHARE, unit: '% of the threshold', limits: { threshold: 1 } } as const

/** Several lines on one chart: each indicator's name, and its line's. */
function together(chart: Quantity, members: Readonly<Record<string, string>>): Quantities {
  return Object.fromEntries(Object.entries(members).map(([name, member]) => [name, { ...chart, member }]))
}

const RUNNING_GEAR: Quantities = {
  wear: {
    ...SHARE,
    label: 'Wear',
    unit: '% of worn out',
    limits: { degraded: WEAR_AT.degraded, faulty: WEAR_AT.faulty },
    leads: true,
  },
  ...together(
    { ...OF_THRESHOLD, label: 'Distance from the baseline', leads: true },
    { t2: 'level', t2Slow: 'slow drift', s2: 'fluctuation' },
  ),
  heatingRisePercent: { label: 'Rise in heating', unit: '%' },
  vibrationRisePercent: { label: 'Rise in vibration', unit: '%' },
  impactRiseDb: { label: 'Rise in impact', unit: 'dB' },
}

const DAMPER = { ...SHARE, label: 'Damper strength', limits: { faulty: FAULTY_BELOW_HEALTH } } as const

const SUSPENSION: Quantities = {
  ...together({ ...DAMPER, leads: true }, { lateralHealth: 'lateral', yawHealth: 'yaw' }),
  huntingRms: {
    label: 'Vibration in the hunting band',
    unit: 'm/s² RMS',
    limits: { 'default limit': HUNTING_RMS },
    leads: true,
  },
  speedKmh: { label: 'Speed', unit: 'km/h', leads: true },
  health: DAMPER,
  rms: { label: 'Reading', unit: 'm/s² RMS' },
  expectedRms: { label: 'Expected', unit: 'm/s² RMS' },
  centreHz: { label: 'Frequency of the rise', unit: 'Hz' },
  excessDb: { label: 'Rise', unit: 'dB' },
}

const SHIFT = { unit: 'kPa', scale: [-5, 5] } as const

const BRAKE: Quantities = {
  shiftKpa: {
    ...SHIFT,
    label: 'Cylinder pressure against its normal',
    limits: { 'large leak': -URGENT.leakKpa },
    leads: true,
  },
  ...together(
    { ...OF_THRESHOLD, label: 'Evidence of a fault', leads: true },
    {
      raisedEvidence: 'holds high',
      loweredEvidence: 'holds low',
      creepEvidence: 'creeps up',
      sagEvidence: 'sinks',
      decayEvidence: 'loses air',
      shortfallEvidence: 'short of the demand',
      releaseEvidence: 'releases slowly',
      belowPeersEvidence: 'lower than other valves',
      leakierThanPeersEvidence: 'leakier than other valves',
    },
  ),
  releaseRatio: {
    label: 'Release time',
    unit: 'times its normal',
    scale: [0, 2],
    limits: { slow: 1 + LEAST_SHIFTS.releaseShare },
    leads: true,
  },
  heldKpa: { label: 'Reading', unit: 'kPa' },
  expectedKpa: { label: 'Expected', unit: 'kPa' },
  demandKpa: { label: 'Demand', unit: 'kPa' },
  lossKpaPerSecond: { label: 'Loss beyond the other valves', unit: 'kPa/s' },
  followingErrorKpa: { ...SHIFT, label: 'Difference between cylinder and pilot' },
  fleetShiftKpa: { ...SHIFT, label: "Cylinder pressure against the fleet's" },
  sharedShiftKpa: { ...SHIFT, label: 'Shift that the whole train shares' },
  ...together(
    { label: 'Pressure while the brake is held', unit: 'kPa' },
    { pilotKpa: 'pilot', cylinderKpa: 'cylinder', highestKpa: 'cylinder, highest', lowestKpa: 'cylinder, lowest' },
  ),
  deviationKpa: { label: 'Scatter while the brake is held', unit: 'kPa', scale: [0, 5] },
  ...together({ label: 'Time to respond', unit: 's' }, { riseSeconds: 'application', releaseSeconds: 'release' }),
  ...together({ ...SHIFT, label: "Drift of the sensors' zeros" }, { cv1ZeroShiftKpa: 'cv1', bcZeroShiftKpa: 'bc' }),
  ...together(
    { ...OF_THRESHOLD, label: 'Evidence within one stop', scale: [-1, 1] },
    { sprtUp: 'high', sprtDown: 'low' },
  ),
  smallestShiftKpa: { label: 'Smallest shift that can be found', unit: 'kPa' },
  smallestLeakKpaPerSecond: { label: 'Smallest leak that can be found', unit: 'kPa/s' },
  smallestReleaseRatio: { label: 'Least slow release that can be found', unit: 'times its normal' },
  svmClass: { label: "The classifier's code for the stop, with 0 for normal", scale: [-2, 2] },
  usesPilot: { label: 'Judged against the pilot (1) or the demand (0)', scale: [0, 1] },
  peers: { label: 'Other valves compared' },
  ...together({ label: 'Stops' }, { cycles: 'judged', skippedCycles: 'skipped', baselineCycles: 'in the baseline' }),
  ...together(
    { label: 'Stops that were skipped' },
    {
      skippedGap: 'gap in the data',
      skippedLevelChange: 'no steady hold',
      skippedWheelSlide: 'wheel slide',
      skippedEmergency: 'emergency',
      skippedTooShort: 'too short',
      skippedSensor: 'bad readings',
      skippedUnfamiliar: 'unlike the baseline',
    },
  ),
}

const TRACTION: Quantities = {
  belief: { ...SHARE, label: 'Probability of failure', leads: true },
  onesidedness: { ...SHARE, label: 'One-sidedness of the phase current', scale: [-1, 1], leads: true },
  currentRmsAmps: { label: 'Phase current', unit: 'A RMS', leads: true },
  peakAmps: { label: 'Peak current after the trip', unit: 'A' },
  frequencyHz: { label: 'Frequency of the current', unit: 'Hz' },
  dwell: { ...SHARE, label: 'Time that the phase current rests at zero' },
  unbalance: { ...SHARE, label: 'Unbalance of the phases' },
  ...together(
    { ...SHARE, label: 'Risk to the motor' },
    {
      'prognosis.stator.heat': 'stator heat',
      'prognosis.stator.flux': 'stator flux',
      'prognosis.rotor.heat': 'rotor heat',
      'prognosis.rotor.flux': 'rotor flux',
    },
  ),
}

const ACCELERATION_RMS = 'm/s² RMS (if calibrated)'

const VIBRATION: Quantities = {
  'outer-race': { label: 'Impacts of the outer race', unit: ACCELERATION_RMS },
  'inner-race': { label: 'Impacts of the inner race', unit: ACCELERATION_RMS },
  roller: { label: 'Impacts of a roller', unit: ACCELERATION_RMS },
  'bearing-defect': { label: 'Impacts of the bearing', unit: ACCELERATION_RMS },
  'wheel-flat': { label: 'Impacts of the wheel', unit: ACCELERATION_RMS },
  unmatched: { label: 'Impacts at no known order', unit: ACCELERATION_RMS },
  impactRms: { label: 'Size of the impacts', unit: ACCELERATION_RMS },
  rms: { label: 'All vibration', unit: ACCELERATION_RMS, leads: true },
  shaftRpm: { label: 'Speed of the shaft', unit: 'r/min', leads: true },
  kurtosis: { label: 'Kurtosis, which is 3 without impacts', scale: [0, 10], leads: true },
  peak: { label: 'Peak', unit: 'm/s² (if calibrated)' },
  frequencyHz: { label: 'Rate of the impacts', unit: 'Hz' },
  order: { label: 'Impacts in one revolution' },
  share: { ...SHARE, label: "Impacts' share of the band" },
  growthDb: { label: 'Growth since the onset', unit: 'dB' },
  overDb: { label: 'Level above its reference', unit: 'dB' },
  ...together({ label: 'Band', unit: 'Hz' }, { bandLowHz: 'from', bandHighHz: 'to' }),
}

export const SHIPPED_QUANTITIES: ReadonlyMap<string, Quantities> = new Map([
  ['running-gear', RUNNING_GEAR],
  ['vibration', VIBRATION],
  ['suspension', SUSPENSION],
  ['brake', BRAKE],
  ['traction', TRACTION],
])
