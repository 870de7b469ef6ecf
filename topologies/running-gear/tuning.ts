// Every tuned number of the running gear. Rises are in wear units: 1 is `FULL_WEAR`. One setting serves all data.
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'

/** Holds a week's timetable and some weather. */
export const DEFAULT_BASELINE_MICROS = 10 * DAY_MICROS
/** Below this a bearing hardly heats or shakes. A tram passes it between any two stops. */
export const DEFAULT_GATE_KMH = 10

export const WINDOWS = {
  /** Enough to calibrate the slowest mean on. The window is the longest length that gives a baseline this many. */
  inBaseline: 500,
  /** Round lengths, so that siblings' windows coincide. Beyond the last, a sudden failure would wait over an hour. */
  lengthsMicros: [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200].map((seconds) => seconds * SECOND_MICROS),
  /** Shorter windows come from a baseline of under about 4 hours, which has not seen a day's duty. */
  shortMicros: 30 * SECOND_MICROS,
  /** A window with less running than this is mostly a stop. */
  leastRunningShare: 0.3,
}

export const LEARNING = {
  /** Five folds of fewer rows give no usable variance. */
  leastRows: 32,
  /** A part that hardly ran goes on learning until it has run for this share of its baseline. */
  leastRunningShare: 0.1,
  /** Rows kept while learning, which bounds the state. More inputs, and lags, need more rows. */
  mostRows: { siblings: 256, own: 768, monitor: 2560 },
  /** An input that is missing from more of the baseline than this is left out. */
  mostMissingShare: 0.2,
  /** A lasting rise of this much is not learned. It is well under the least that opens a fault. */
  suspectRise: 0.25,
  /** A drive heats at least twice as much in service as when it is cut out. */
  cutOutRise: 2.3,
  /** A bearing that has passed a limit is still warm for about this long. */
  coolingMicros: HOUR_MICROS,
  /** An upgrade keeps an unfinished baseline that holds this much running, which is about half of the default one's. */
  usableMicros: 3 * DAY_MICROS,
}

/** Stretches of the baseline, each left out of the fit in turn. One outlasts the slowest mean. */
export const FOLDS = 5
/** A direction with under 1% of the inputs' variance is noise. Choosing it by cross-validation overfits the season. */
export const RIDGE = 0.01

export const DUTY = {
  /** Thermal lags, from an axle box to a large gearbox. The regression mixes them. */
  lagsMicros: [25, 100, 400].map((minutes) => minutes * MINUTE_MICROS),
  /** Friction heat grows with speed, and so does the cooling air. */
  heatExponent: 0.8,
  /** Ambient and effort may be logged more slowly than the bearings. */
  standsMicros: HOUR_MICROS,
  /** A baseline of a few hours has seen no weather, so what it expects of a lone part's heating is 16% uncertain. */
  unseenWeather: 0.5,
  /** With no `ambient`, heating is counted from the last long standstill, if those come this often, and else from here. */
  cooledEveryDays: 3,
  assumedAmbientCelsius: 10,
  /** Air that nothing measures strays like a random walk after its first day, up to the span of the seasons. */
  unmeasuredAir: { kelvinPerRootDay: 4, mostKelvin: 25 },
  /** With no `ambient`, siblings count from the coolest that they have lately been, which creeps up at this rate. */
  warmingKelvinPerMicro: 0.4 / HOUR_MICROS,
}

/** The rise of a worn-out point: 35% more heating above ambient and 60% more vibration, as logarithms, and 8 dB. */
export const FULL_WEAR = { temperature: Math.log(1.35), vibration: Math.log(1.6), impact: 8 } as const
/** A rise of heating is a share of at least this much, or a cold bearing's rounding would pass for wear. */
export const LEAST_HEATING = { kelvin: 10, shareOfUsual: 0.7 }
/** Sun or a sheltering wind can warm one sound bearing by this much for hours, whether or not its baseline saw that. */
export const DRAUGHT = { kelvin: 8, lastsMicros: 4 * HOUR_MICROS }

export const EVIDENCE = {
  /** Memories of the fading means, in windows. The last two are the grader's rows: 5 and 21 hours by default. */
  scales: [1, 4, 16, 64],
  /** In normal deviations. A fleet has thousands of channels, each judged many times a day. */
  limit: 5,
  /** An uncertain variance widens a limit up to the rise of a worn-out point at most, or a short baseline would blind. */
  widestLimit: 1,
  /** No probe or mounting holds steadier than this: 2% of heating, 3% of vibration, 0.5 dB. */
  leastDeviation: 0.065,
  /** A window counts for at most this much more than the one before, and this far under zero, so a spike fades fast. */
  greatestStep: 1,
  /** A channel that has given nothing for this many windows is no longer judged. */
  staleWindows: 16,
}

export const BLAME = {
  /** A rise must be large as well as significant. This is a little past the grade general. */
  leastRise: 0.4,
  /** Healthy bearings swing further over minutes, so a brief mean needs this much more: 1.5 times the vibration in all. */
  briefRise: 0.5,
  briefMicros: 2 * HOUR_MICROS,
  /** One quantity that rises without the point's others may be its sensor, and needs this much more. */
  loneRise: 0.5,
  /** The share of a point's rise that its neighbour feels: half, which logarithms make look a little more. */
  spill: 0.55,
  /** Heat is load if other points show this share of it. A possible neighbour must show clearly more than the spill. */
  loadShare: { apart: 0.33, beside: 0.67 },
  /** A fault waits this many windows over the limit, or one fewer if they are half as high again. */
  holdWindows: 3,
  /** A short mean this far above the wear index means a sudden rise, and is graded in its place. */
  suddenLead: 0.3,
  /** Sensors in unknown places that go off this close together may feel one bearing. The slowest mean trails by as much. */
  oneCauseMicros: DAY_MICROS,
  /** A rise that several points share gets a notice from here on. A hard winter reaches about 0.7. */
  sharedRise: 0.9,
  /** On one part it is `plan` from here on. A drive that does the work of a cut-out one reaches about 1.25. */
  sharedPlanRise: 1.5,
}

export const GRADING = {
  /** The index trails the wear, and late costs more than early, so each grade begins about a day's wear early. */
  early: 0.03,
  /** Wear does not heal, so a grade holds until the index is this far under its boundary. */
  hysteresis: 0.07,
  /** With few channels noise alone reaches a boundary, so a grade also needs this share of a fault's evidence. */
  leastStrength: 0.75,
}

/** A parked bearing does not wear. One that moves below the gate does, so its last status only bridges a station. */
export const STATUS_STANDS_MICROS = { parked: 7 * DAY_MICROS, slow: 30 * MINUTE_MICROS }

/** Friction and a sensor's mounting wander over days, which a few weeks of trace cannot tell from the trend. */
export const WANDER_MICROS = 2 * DAY_MICROS
/** A smaller rise is not worth a mention in a summary. */
export const NOTABLE = { rise: 0.1, deviations: 2 }

export const SIBLINGS = {
  /** Fewer siblings cannot outvote one that has fallen, so the part's own past must bear a rise out. */
  toOutvote: 3,
  /** Against the siblings, at most `slope` times its rise against its own past counts, less `deviations` of noise. */
  witness: { deviations: 2, slope: 4 },
  /** A variance this many times another is of a different kind: a failing sibling, or parts that share no duty. */
  unlikeVariance: 4,
  /** The deviation between healthy points and their sensors (9%, 10%, 2 dB), and how many points that belief is worth. */
  tolerances: { temperature: 0.3, vibration: 0.21, impact: 0.25 },
  toleranceWeight: 10,
  /** In normal deviations, for a point that was worn from the start. It is tested once, so it is under the usual limit. */
  wornLimit: 4.3,
}

/** Slow feature analysis. Chosen with the Tennessee Eastman and SKAB files in view. */
export const MONITOR = {
  /** Of the fading means, in windows. A longer one keeps alarming after its cause has gone. */
  scales: [1, 4, 16],
  /** A channel with more of its variance in the slowest mean has no level to learn, so its curvature is watched. */
  driftShare: 0.25,
  /** Such a channel's level still counts from this many deviations, which grow like a random walk for ten baselines. */
  driftDeviations: 24,
  longestDrift: 10,
  /** In whitened deviations. A smaller shift, such as a valve that reseats, is significant but no fault. */
  leastShift: 2.6,
  /** The root of a χ² has a deviation of 0.7, so a baseline that shows much less was lucky. */
  leastSpread: 0.6,
  /** In deviations: `degraded` from `alarm` until under `release`. A fault opens at the usual limit. */
  alarm: 3,
  release: 2,
  /** One odd reading stays in the lags and the curvature for four windows. */
  holdWindows: 5,
  /** A channel is named beside the first if it contributes this share as much. */
  named: { share: 0.33, most: 3 },
  /** A change is one of level, and not of dynamics, if a mean of four windows keeps this share of it. */
  levelShare: 0.33,
}

export const SENSORS = {
  /** Logs of 5-minute means and slower come from historians, which lose hours at a time. That is no job for a fitter. */
  slowLog: { fromPeriodMicros: 4 * MINUTE_MICROS, missingAfterMicros: DAY_MICROS },
  /** No bearing cools this fast. One fall may be the end of a spike, so it takes two in an hour. */
  fall: { kelvin: 20, withinMicros: MINUTE_MICROS, forgetMicros: HOUR_MICROS },
  /** A channel that has changed this often, and repeated itself this rarely, is frozen when it repeats. */
  frozen: { leastChanges: 30, rarePauses: 0.02 },
  /** After this long at rest, a part is cold if all its thermometers but one agree this well. */
  cold: { afterMicros: 3 * HOUR_MICROS, agreeKelvin: 3, memoryMicros: 2 * HOUR_MICROS },
  /** A thermometer's zero, and the scatter about it, are learned from the first three nights. */
  zero: { learningMicros: 2.5 * DAY_MICROS, leastWindows: 3 },
  /** A smaller drift is rounding and draughts. A larger one is a fault once it has outlasted a sunny day. */
  drift: { correctedKelvin: 2, correctedDeviations: 4, faultKelvin: 5, lastsMicros: 18 * HOUR_MICROS },
  /** Without `speed`: track and speed move the vibration by less than this factor, and a standstill by far more. */
  standstillDrop: 4,
  /** A rise by this factor while the baseline is being learned shows that the part had been standing. */
  startRise: 8,
  /** In m/s². No bogie runs so quietly. */
  stillVibration: 0.2,
  /** A parked part that shakes this share as much as at speed is running. */
  runningVibrationShare: 0.4,
  /** Two probes are crossed if each is this far off, and exchanging them leaves under this share of the error. */
  crossed: { leastKelvin: 5, leastDeviations: 4, leftShare: 0.4 },
}
