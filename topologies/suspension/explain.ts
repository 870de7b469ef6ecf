// Each fault leads with a reading in m/s² over time, beside what was expected and what the other bogies read.
import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { Plot } from '../../schemas/evidence.ts'
import type { Damper } from './dampers.ts'
import type { BogieEvidence } from './evidence.ts'
import { type History, RANGES_HZ } from './history.ts'
import type { Pair } from './observe.ts'
import type { SuspensionOptions } from './options.ts'
import { BAND_CENTRES_HZ, less } from './spectra.ts'
import { FAULTY_BELOW_HEALTH } from './tuning.ts'

type Series = Plot['series'][number]

/** Leaves out a curve that lacks any of its points. */
function seriesOf(
  name: string,
  role: Series['role'],
  points: readonly (number | undefined)[] | Float32Array | null,
): Series[] {
  const y = [...(points ?? [undefined])]
  return y.every((point) => point !== undefined) ? [{ name, role, y }] : []
}

const PEERS = 'same end of other cars'

function rmsPlot(lowHz: number, highHz: number, x: number[], series: Series[][]): Plot {
  const title = `Lateral acceleration between ${lowHz} and ${highHz} Hz`
  return { title, xLabel: 'time', yLabel: 'RMS [m/s²]', x, series: series.flat() }
}

function spectrumPlots({ recent, expectedDb, sibling }: History): Plot[] {
  if (!recent) return []
  const { levelsDb, toSiblingDb, toPeersDb } = recent
  const series = [
    ...seriesOf('this bogie', 'observed', levelsDb),
    ...seriesOf('expected', 'reference', expectedDb),
    ...seriesOf(sibling ?? '', 'reference', toSiblingDb && less(levelsDb, toSiblingDb)),
    ...seriesOf(PEERS, 'reference', toPeersDb && less(levelsDb, toPeersDb)),
  ]
  const title = `Lateral acceleration over the last few minutes at ${Math.round(recent.speedKmh)} km/h`
  return [{ title, xLabel: 'frequency [Hz]', yLabel: 'density [dB re 1 (m/s²)²/Hz]', x: BAND_CENTRES_HZ, series }]
}

/** The range in which the last block is furthest above what was expected, or else the loudest. */
function tellingRangeOf({ blocks }: History): number {
  const { own, expected } = blocks.at(-1)!
  const departures = [...own].map((rms, range) => (expected ? rms / expected[range] : rms))
  return departures.indexOf(Math.max(...departures))
}

function readingOf(
  history: History,
  range: number,
): Required<Pick<Explanation, 'values' | 'plots'>> & { words: string } {
  const last = history.blocks.at(-1)!
  const curves = ['expected', 'sibling', 'peers'] as const
  // The trace goes back as far as every curve of the last block does.
  const blocks = history.blocks.slice(
    1 + history.blocks.findLastIndex((block) => curves.some((curve) => last[curve] && !block[curve])),
  )
  const [own, expected, sibling, peers] = (['own', ...curves] as const).map((curve) =>
    blocks.map((block) => block[curve]?.[range]),
  )
  const [lowHz, highHz] = RANGES_HZ[range]
  const trace = rmsPlot(
    lowHz,
    highHz,
    blocks.map(({ endMicros }) => endMicros),
    [
      seriesOf('this bogie', 'observed', own),
      seriesOf('expected', 'reference', expected),
      seriesOf(history.sibling ?? '', 'reference', sibling),
      seriesOf(PEERS, 'reference', peers),
    ],
  )
  const { speedKmh } = history.recent!
  const [rms, expectedRms] = [last.own[range], last.expected?.[range]]
  const against = expectedRms === undefined ? '' : `, where ${expectedRms.toPrecision(2)} is expected`
  return {
    words: `lateral vibration between ${lowHz} and ${highHz} Hz is ${rms.toPrecision(2)} m/s² RMS at ${Math.round(speedKmh)} km/h${against}`,
    values: { rms, expectedRms: expectedRms ?? Number.NaN, speedKmh },
    plots: [trace, ...spectrumPlots(history)],
  }
}

function referencesOf({ hasBaseline, sibling, recent }: History): string {
  const names = [hasBaseline && 'its baseline', sibling, recent!.peers.length > 0 && 'the other cars'].filter(
    (name) => typeof name === 'string',
  )
  return names.length === 0 ? '' : ` against ${new Intl.ListFormat('en-GB').format(names)}`
}

export function explainDamper(evidence: BogieEvidence, history: History, damper: Damper): Explanation {
  const { alarm, health } = evidence[damper]
  const { words, values, plots } = readingOf(history, tellingRangeOf(history))
  const inspect = `Inspect both ${damper} dampers for oil loss, worn bushes and loose or broken mountings`
  const urgent = damper === 'yaw' && health < FAULTY_BELOW_HEALTH
  return {
    severity: urgent ? 'urgent' : 'plan',
    sinceMicros: alarm.sinceMicros,
    size: 1 - health,
    // In steps of five, since the estimate is no finer.
    summary: `The ${damper} dampers have about ${5 * Math.round(20 * health)}% of their strength, judging by the bogie's spectrum${referencesOf(history)}: its ${words}.`,
    advice: urgent
      ? `${inspect} before the next high-speed run. Without them the bogie can hunt.`
      : `${inspect} at the next depot visit, and test them on the bench.`,
    values: { ...values, health },
    plots,
  }
}

export function explainHunting(
  evidence: BogieEvidence,
  history: History,
  { own, sibling }: Pair,
  options: SuspensionOptions,
): Explanation {
  const { huntingRms, speedKmh } = own
  const { huntingLowHz, huntingHighHz } = options
  const against = sibling ? `, against ${sibling.huntingRms.toFixed(1)} on ${sibling.part}` : ''
  const [times, owns, siblings] = [0, 1, 2].map((column) => history.hunting.filter((_, at) => at % 3 === column))
  const first = sibling ? 1 + siblings.lastIndexOf(-1) : 0
  const trace = rmsPlot(huntingLowHz, huntingHighHz, times.slice(first), [
    seriesOf('this bogie', 'observed', owns.slice(first)),
    seriesOf(sibling?.part ?? '', 'reference', sibling && siblings.slice(first)),
    seriesOf('limit', 'limit', times.slice(first).fill(options.huntingRms)),
  ])
  return {
    severity: 'urgent',
    sinceMicros: evidence.hunting.alarm.sinceMicros,
    size: huntingRms,
    summary: `The bogie is hunting at ${Math.round(speedKmh)} km/h: its lateral vibration between ${huntingLowHz} and ${huntingHighHz} Hz is ${huntingRms.toFixed(1)} m/s² RMS${against}, and has been too high for at least ${options.huntingSeconds} s.`,
    advice: `Tell operations now, so that they can decide on a speed limit. Measure the wheel profiles and inspect the ${options.yawDampers === 'none' ? 'lateral' : 'yaw and lateral'} dampers before the next high-speed run.`,
    values: { huntingRms, limit: options.huntingRms, speedKmh },
    plots: [trace, ...spectrumPlots(history)],
  }
}

export function explainAnomaly({ anomaly }: BogieEvidence, history: History): Explanation {
  const { centreHz, excessDb, alarm } = anomaly
  const { words, values, plots } = readingOf(
    history,
    RANGES_HZ.findIndex(([, highHz]) => centreHz < highHz),
  )
  return {
    severity: 'watch',
    sinceMicros: alarm.sinceMicros,
    size: 10 ** (excessDb / 20),
    summary: `The bogie's ${words}, and around ${centreHz} Hz it has risen by ${excessDb.toFixed(1)} dB, for no cause that the model can name.`,
    advice:
      "At the next depot visit, inspect its dampers, springs, bushes and wheel profiles, and the sensor's mounting.",
    values: { ...values, centreHz, excessDb },
    plots,
  }
}
