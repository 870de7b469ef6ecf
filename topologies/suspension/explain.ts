import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { Plot } from '../../schemas/evidence.ts'
import type { Compared } from './baseline.ts'
import { type BogieEvidence, loudestGroup } from './evidence.ts'
import { BAND_CENTRES_HZ } from './features.ts'
import type { Damper } from './networks.ts'
import type { SuspensionOptions } from './options.ts'
import { FAULTY_BELOW_HEALTH } from './tuning.ts'

function spectrumPlot({ ownDb, siblingDb }: BogieEvidence, { sibling, normal }: Compared): Plot {
  const series: Plot['series'] = [{ name: 'this bogie', role: 'observed', y: [...ownDb] }]
  if (sibling) series.push({ name: sibling.part, role: 'reference', y: [...siblingDb] })
  if (normal.levelsDb) series.push({ name: 'baseline at this speed', role: 'reference', y: [...normal.levelsDb] })
  const title = 'Lateral acceleration over the last few kilometres'
  return { title, xLabel: 'frequency [Hz]', yLabel: 'density [dB re 1 (m/s²)²/Hz]', x: BAND_CENTRES_HZ, series }
}

/** In steps of five, since the estimate is no finer. */
function percent(share: number): string {
  return `${5 * Math.round(20 * share)}%`
}

export function explainDamper(evidence: BogieEvidence, damper: Damper, window: Compared): Explanation {
  const { alarm, health, usualHealth } = evidence[damper]
  const { speedKmh } = window.own
  const isGone = health < FAULTY_BELOW_HEALTH
  const before = usualHealth === null ? '' : `, down from ${percent(usualHealth)} in this bogie's baseline`
  const against = window.sibling && window.aligned ? ` against that of ${window.sibling.part}` : ''
  const inspect = `Inspect both ${damper} dampers for oil loss, worn bushes and loose or broken mountings`
  const urgent = damper === 'yaw' && isGone
  return {
    severity: urgent ? 'urgent' : 'plan',
    sinceMicros: alarm.sinceMicros,
    size: 1 - health,
    summary: `The ${damper} dampers have about ${percent(health)} of their strength${before}, judging by the bogie's vibration${against} at ${Math.round(speedKmh)} km/h.`,
    advice: urgent
      ? `${inspect} before the next high-speed run. Without them the bogie can hunt.`
      : `${inspect} at the next depot visit, and test them on the bench.`,
    values: { health, usualHealth: usualHealth ?? Number.NaN, speedKmh },
    plots: [spectrumPlot(evidence, window)],
  }
}

export function explainHunting(evidence: BogieEvidence, window: Compared, options: SuspensionOptions): Explanation {
  const { huntingRms, speedKmh } = window.own
  const { sibling } = window
  const against = sibling ? `, against ${sibling.huntingRms.toFixed(1)} on ${sibling.part}` : ''
  const band = `${options.huntingLowHz} and ${options.huntingHighHz} Hz`
  return {
    severity: 'urgent',
    sinceMicros: evidence.hunting.alarm.sinceMicros,
    size: huntingRms,
    summary: `The bogie is hunting at ${Math.round(speedKmh)} km/h: its lateral vibration between ${band} is ${huntingRms.toFixed(1)} m/s² RMS${against}, and has been too high for at least ${options.huntingSeconds} s.`,
    advice:
      'Tell operations now, so that they can decide on a speed limit. Measure the wheel profiles and inspect the yaw dampers before the next high-speed run.',
    values: { huntingRms, limit: options.huntingRms, speedKmh },
    plots: [spectrumPlot(evidence, window)],
  }
}

export function explainAnomaly(evidence: BogieEvidence, window: Compared): Explanation {
  const { centreHz, excessDb } = loudestGroup(evidence.anomaly)
  const against = window.sibling ? `its baseline and ${window.sibling.part} lead` : 'its baseline leads'
  return {
    severity: 'watch',
    sinceMicros: evidence.anomaly.alarm.sinceMicros,
    size: 10 ** (excessDb / 20),
    summary: `The bogie's lateral vibration around ${centreHz} Hz is ${excessDb.toFixed(1)} dB stronger than ${against} one to expect, for no cause that the model can name.`,
    advice:
      "At the next depot visit, inspect its dampers, springs, bushes and wheel profiles, and the sensor's mounting.",
    values: { centreHz, excessDb, speedKmh: window.own.speedKmh },
    plots: [spectrumPlot(evidence, window)],
  }
}
