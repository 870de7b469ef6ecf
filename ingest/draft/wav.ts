// A first mapping for a WAV file, which states only its rate and how many channels it has.
import { openTable } from '../tables/open-table.ts'

export async function draftWavMapping(path: string): Promise<string> {
  const { header, rateHz } = await openTable(path, {}, [])
  return [
    '# A draft. Fill in each empty value, and check the lines with comments.',
    'version: 1',
    `time: # the file states ${rateHz} samples a second`,
    '  origin: 2020-01-01T00:00:00Z # a stand-in: put when the recording began',
    "# train: NAME # left out, it is the file's name",
    "# part: NAME # left out, it is the file's name",
    'channels: # for a calibrated sensor, give "unit: g" or "unit: m/s2", and as "scale" the reading at full scale',
    ...header.map((_, index) => `  A${index + 1}.acceleration: { column: ${index + 1}, unit: 1 }`),
    `  speed: { value: , unit: km/h } # or each shaft's own, as in "A1.shaft: { value: 580, unit: r/min }"`,
    '',
  ].join('\n')
}
