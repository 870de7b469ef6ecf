// What a depot is told: the severity, one sentence, the advice and the plots.
import { median } from '../../algorithms/statistics.ts'
import type { Tally } from '../../operators/kit/cusum.ts'
import type { Explanation } from '../../operators/verdict/assessment.ts'
import { EVIDENCE_LIMITS, type Plot } from '../../schemas/evidence.ts'
import type { Severity } from '../../schemas/fault.ts'
import type { Defect, Lines } from './diagnose.ts'
import { impactRmsOf, type Weighed } from './evidence.ts'
import { RACES, USUAL_WHEEL_MM } from './options.ts'
import { CALIBRATED } from './seconds.ts'
import { SEVERITY } from './tuning.ts'

const SUBJECTS: Record<Defect, string> = {
  'outer-race': 'has a defect on its outer race',
  'inner-race': 'has a defect on its inner race',
  roller: 'has a defect on a roller',
  'bearing-defect': 'has a bearing defect',
  unmatched: "has lines that fit none of its bearing's orders",
  'wheel-flat': 'has a wheel flat',
}
const WHEN: Record<Severity, string> = {
  watch: 'Follow its trend. When the train is next in the depot,',
  plan: 'Within a week,',
  urgent: 'Before the train runs again,',
}
const ON_BEARING = 'turn the bearing by hand, check its grease for metal, and replace it if it is rough.'
const WORK: Partial<Record<Defect, string>> = {
  'wheel-flat':
    "measure the flat on this wheel's tread, check the other wheel of the axle, and reprofile them if needed.",
  unmatched: `check the orders, the speed and the wheel's diameter that were given. If they are right, ${ON_BEARING}`,
}

export function explainLines(point: Weighed, lines: Lines, { sinceMicros }: Tally): Explanation {
  const { defect, order, share, spectrum, hasSidebands } = lines
  const frequencyHz = order * point.shaftHz
  const growthDb = growthDbOf(point, sinceMicros)
  const { excessDb, overDb, against } = point.loudness
  const signs = [
    share >= SEVERITY.planShare,
    growthDb >= SEVERITY.grownDb,
    excessDb > 0,
    excessDb > SEVERITY.veryLoudDb,
  ]
  const severity = (['watch', 'plan', 'plan', 'urgent', 'urgent'] as const)[signs.filter(Boolean).length]
  const rate = defect === 'wheel-flat' ? 'once a revolution' : `${order.toFixed(2)} times a revolution`
  const band = `from ${spectrum.lowHz} to ${spectrum.highHz.toFixed(0)} Hz`
  const sentences = [
    `${point.point} ${SUBJECTS[defect]}: impacts at ${frequencyHz.toFixed(1)} Hz, ${rate}, carry ${(100 * share).toFixed(0)}% of the vibration ${band}.`,
    defect === 'bearing-defect' &&
      `It resembles an ${hasSidebands ? 'inner race, with' : 'outer race, with no'} sidebands at the shaft's speed.`,
    point.isWheelAssumed &&
      (RACES as readonly string[]).includes(defect) &&
      `That name needs a wheel of about ${USUAL_WHEEL_MM} mm, and no diameter was given.`,
    growthDb >= SEVERITY.grownDb && `It has grown by ${growthDb.toFixed(0)} dB.`,
    excessDb > 0 && `The point is ${overDb.toFixed(0)} dB above ${against}.`,
  ]
  const { lowHz: bandLowHz, highHz: bandHighHz } = spectrum
  return {
    severity,
    sinceMicros,
    // Impacts grow with speed, which must not bring a dismissed fault back.
    size: impactRmsOf(lines) / point.shaftHz,
    summary: sentences.filter(Boolean).join(' '),
    advice: `${WHEN[severity]} ${WORK[defect] ?? ON_BEARING}`,
    values: {
      frequencyHz,
      order,
      share,
      impactRms: impactRmsOf(lines),
      growthDb,
      bandLowHz,
      bandHighHz,
      ...levelsOf(point),
    },
    plots: [spectrumPlot(lines, 'Expected lines'), waveformPlot(point), trendPlot(point)],
  }
}

export function explainLoudness(point: Weighed): Explanation {
  const { excessDb, overDb, against } = point.loudness
  const severity = excessDb > SEVERITY.veryLoudDb ? 'plan' : 'watch'
  const strongest = point.lines.reduce((a, b) => (b.surprise > a.surprise ? b : a))
  return {
    severity,
    sinceMicros: point.memory.loud.sinceMicros,
    size: point.rms / point.shaftHz,
    summary: `${point.point} vibrates ${overDb.toFixed(0)} dB above ${against}, and no family of lines explains it.`,
    advice: `${WHEN[severity]} check the sensor's mounting, the wheel's tread, and the bearing and its grease.`,
    values: { overDb, ...levelsOf(point) },
    plots: [spectrumPlot(strongest, 'Nearest family'), waveformPlot(point), trendPlot(point)],
  }
}

function levelsOf({ rms, peak, kurtosis, shaftHz }: Weighed): Record<string, number> {
  return { rms, peak, kurtosis, shaftRpm: 60 * shaftHz }
}

/** The newest windows that showed the defect against the first, each in proportion to its speed. NaN until there are enough. */
function growthDbOf({ memory }: Weighed, sinceMicros: number): number {
  const shown = memory.trend.filter(({ timeMicros, defectRms }) => timeMicros >= sinceMicros && defectRms > 0)
  const levels = shown.map(({ defectRms, shaftHz }) => 20 * Math.log10(defectRms / shaftHz))
  const count = SEVERITY.growthWindows
  return levels.length < 2 * count ? Number.NaN : median(levels.slice(-count)) - median(levels.slice(0, count))
}

/** Each plotted point is the highest of its bins, so that no line is lost. */
function spectrumPlot({ spectrum, pattern, order }: Lines, markName: string): Plot {
  const { step, powers, floor, lowHz, highHz } = spectrum
  const expected = pattern.map(({ harmonic, offset }) => Math.round((harmonic * order + offset) / step))
  const bins = Math.min(powers.length, Math.ceil(Math.max(8, 3.3 * order) / step))
  const width = Math.ceil(bins / EVIDENCE_LIMITS.pointsPerSeries)
  const starts = Array.from({ length: Math.floor(bins / width) }, (_, index) => index * width)
  const peaks = starts.map((from) => powers.indexOf(Math.max(...powers.subarray(from, from + width)), from))
  const percent = (power: number): number => 100 * Math.sqrt(power)
  const observed = peaks.map((bin) => percent(powers[bin]))
  const marks = starts.map((from) =>
    expected.some((bin) => bin >= from && bin < from + width) ? Math.max(...observed) : 0,
  )
  return {
    title: `Envelope spectrum, ${lowHz} to ${highHz.toFixed(0)} Hz`,
    xLabel: 'Order of the shaft',
    yLabel: '% of the mean',
    x: peaks.map((bin) => bin * step),
    series: [
      { name: 'Squared envelope', role: 'observed', y: observed },
      { name: markName, role: 'reference', y: marks },
      { name: 'Noise floor', role: 'limit', y: peaks.map((bin) => percent(floor[bin])) },
    ],
  }
}

const labelOf = ({ unit }: Weighed): string => (unit === CALIBRATED ? unit : 'Not calibrated')

function waveformPlot(point: Weighed): Plot {
  const { stepSeconds, highest, lowest } = point.waveform
  return {
    title: 'Waveform',
    xLabel: 'ms',
    yLabel: labelOf(point),
    x: highest.map((_, index) => 1000 * index * stepSeconds),
    series: [
      { name: 'Highest', role: 'observed', y: [...highest] },
      { name: 'Lowest', role: 'observed', y: [...lowest] },
    ],
  }
}

function trendPlot(point: Weighed): Plot {
  const { trend } = point.memory
  return {
    title: 'Trend',
    xLabel: 'time',
    yLabel: labelOf(point),
    x: trend.map(({ timeMicros }) => timeMicros),
    series: [
      { name: "RMS of the defect's impacts", role: 'observed', y: trend.map(({ defectRms }) => defectRms) },
      { name: 'RMS', role: 'reference', y: trend.map(({ rms }) => rms) },
    ],
  }
}
