import { formatDuration, formatInstant, SECOND_MICROS } from '../schemas/time.ts'
import type { SensorSurvey, Stretches, Survey } from '../ingest/survey.ts'
import { formatTable } from './output.ts'

const short = (value: number): number => Number(value.toPrecision(4))
const instant = (micros: number): string => (Math.abs(micros) < 8e18 ? formatInstant(micros) : String(micros))

function stretches({ count, longestMicros }: Stretches): string {
  return count === 0 ? 'none' : `${count}, longest ${formatDuration(longestMicros)}`
}

function cellsOf({ channel, unit, rateHz, samples, missing, flat, range }: SensorSurvey): string[] {
  return [
    channel,
    unit,
    rateHz >= 1 ? `${short(rateHz)} Hz` : `every ${formatDuration(SECOND_MICROS / rateHz)}`,
    String(samples),
    String(missing),
    range ? `${short(range.least)} to ${short(range.most)}` : 'no readings',
    stretches(flat),
  ]
}

function partLines(sensors: readonly SensorSurvey[]): string[] {
  const [{ train, part, firstMicros, lastMicros, gaps, repeats }] = sensors
  const columns = ['channel', 'unit', 'rate', 'samples', 'missing', 'range', 'flat stretches']
  return [
    `Train ${train}, part ${part}`,
    `  span: ${instant(firstMicros)} to ${instant(lastMicros)} (${formatDuration(lastMicros - firstMicros)})`,
    `  gaps: ${stretches(gaps)}; repeats: ${repeats}`,
    formatTable({ columns, rows: sensors.map(cellsOf) }).replaceAll(/^/gm, '  '),
    ...sensors.flatMap(({ channel, unitProblem }) => (unitProblem ? `  Implausible: ${channel}: ${unitProblem}` : [])),
    '',
  ]
}

/** For people. It has no final newline. */
export function formatSurvey({ sensors, frames, rejected, firstRejected }: Survey): string {
  const parts = Map.groupBy(sensors, ({ train, part }) => `${train}\n${part}`)
  return [
    ...[...parts.values()].flatMap(partLines),
    `Parts: ${parts.size}. Sensors: ${sensors.length}. Frames: ${frames}. Rejected: ${rejected}.`,
    ...firstRejected.map(({ source, position, reason }) => `  ${source}:${position}: ${reason}`),
  ].join('\n')
}
