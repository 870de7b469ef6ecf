// Turns the evidence into findings and indicators.
import { mapStep, type Step } from '../../operators/step.ts'
import { type Assessment, type Finding, gradeOf, GRADES } from '../../operators/verdict/assessment.ts'
import { HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { type Evidence, impactRmsOf, isSameOrder, isShown, type Weighed } from './evidence.ts'
import { explainLines, explainLoudness } from './explain.ts'
import { EVIDENCE, FIRST_LOOK } from './tuning.ts'

/** A bearing that hardly turns does not wear, so its last status stands this long. */
const RESTS_FOR_MICROS = 12 * HOUR_MICROS

export const assess: Step<Evidence, Assessment> = mapStep(
  'assess',
  ({ endMicros, points, problems, slow }, context) => {
    const all = points.flatMap(findingsOf)
    // A part has one anomaly at a time.
    const anomalies = all.filter(({ condition }) => condition === 'anomaly').toSorted(worstFirst)
    const reasons = [...problems, ...slow.map(({ point }) => `${point} has turned too little to be judged.`)]
    reasons.push(...points.flatMap(({ doubt }) => doubt ?? []))
    context.emit({
      timeMicros: endMicros,
      coveredMicros: SECOND_MICROS,
      reason: reasons[0],
      restsForMicros: slow.length > 0 && reasons.length === slow.length ? RESTS_FOR_MICROS : undefined,
      indicators: Object.fromEntries(points.flatMap(indicatorsOf)),
      findings: [...all.filter(({ condition }) => condition !== 'anomaly'), ...anomalies.slice(0, 1)],
    })
  },
)

function worstFirst(a: Finding, b: Finding): number {
  return GRADES.indexOf(gradeOf(b)) - GRADES.indexOf(gradeOf(a)) || b.strength - a.strength
}

function findingsOf(point: Weighed): Finding[] {
  const { point: component, memory, loudness } = point
  const isFirstLook = point.startMicros - memory.trend[0].timeMicros < FIRST_LOOK.micros
  const findings = point.lines.map((lines): Finding => {
    const { order, tally } = memory.tracks.get(lines.defect)!
    const condition = lines.defect === 'unmatched' ? 'anomaly' : lines.defect
    const firstStrength = isFirstLook ? (tally.strength * EVIDENCE.threshold) / FIRST_LOOK.threshold : 0
    const strength = Math.max(tally.strength, point.siblingCount < 2 ? firstStrength : 0)
    if (strength < 1) return { condition, component, strength, grade: firstStrength >= 1 ? 'degraded' : undefined }
    // Only a window that shows the lines can explain them. Any other holds the fault as it is.
    if (!isShown(lines) || !isSameOrder(order, lines.order))
      return { condition, component, strength: 1 - Number.EPSILON, grade: 'faulty' }
    return { condition, component, strength, explanation: explainLines(point, lines, tally) }
  })
  if (findings.some(({ strength, grade }) => strength >= 1 || grade === 'faulty')) return findings
  const { strength } = memory.loud
  const isLoud = loudness.excessDb > 0
  if (strength >= 1 && isLoud)
    return [...findings, { condition: 'anomaly', component, strength, explanation: explainLoudness(point) }]
  // A loud point is not healthy, however little evidence there is yet.
  const held = Math.min(1 - Number.EPSILON, strength)
  return [...findings, { condition: 'anomaly', component, strength: held, grade: isLoud ? 'degraded' : undefined }]
}

/** A defect's level is the RMS of the impacts at its lines, in the channel's unit. Noise gives it a small value too. */
function indicatorsOf({ point, rms, peak, kurtosis, shaftHz, lines }: Weighed): [string, number][] {
  const levels = lines.map((each): [string, number] => [each.defect, impactRmsOf(each)])
  const all = [...Object.entries({ rms, peak, kurtosis, shaftRpm: 60 * shaftHz }), ...levels]
  return all.map(([name, value]) => [`${point}.${name}`, value])
}
