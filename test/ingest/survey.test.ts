import { join } from 'node:path'
import { expect, it } from 'vitest'
import { formatSurvey } from '../../cli/survey-text.ts'
import { surveyFiles, writeContainer } from '../../ingest/index.ts'
import { fileOf, fixture, folderOf, open, readPath, START_MICROS } from './files.ts'

it('gives each sensor its span, rate, gaps, repeats, flat stretches and doubts about its unit', async () => {
  const rows = Array.from({ length: 100 }, (_, row) => {
    const speed = row === 90 ? '' : Math.max(row, 39)
    return `${START_MICROS + (row < 50 ? row : row + 10) * 1e6},${speed},${300 + row},${row},${row % 5}`
  })
  const header = 'time,speed [km/h],A1.temperature [Cel],A1.vibration [mm/s],bc [kPa]'
  const survey = await surveyFiles(await open(fileOf([header, ...rows, rows[3], 'oops,1,1,1,1'].join('\n'))))
  expect(survey.sensors[0]).toEqual({
    train: 'a',
    part: 'a',
    channel: 'speed',
    unit: 'km/h',
    firstMicros: START_MICROS,
    lastMicros: START_MICROS + 110e6,
    rateHz: 1,
    samples: 100,
    missing: 1,
    repeats: 1,
    gaps: { count: 1, totalMicros: 10e6, longestMicros: 10e6 },
    flat: { count: 1, totalMicros: 40e6, longestMicros: 40e6 },
    range: { least: 39, most: 99 },
    unitProblem: null,
  })
  const text = formatSurvey(survey)
  expect(text).toContain('gaps: 1, longest 10 s; repeats: 1')
  expect(text).toContain('A1.temperature: 100% of readings lie outside -60 to 200 Cel')
  expect(text).toContain('A1.vibration: mm/s cannot be converted to m/s2')
  expect(text).toContain('bc: it never passes 4.0 kPa: is it in bar?')
  expect(text).toMatch(/Rejected: 1.\n.*a.csv:103: "oops"/)
})

it('sees no gap where a log fills it later, and counts frames that came before', async () => {
  const { frames } = await readPath(fixture('null.avro'))
  const path = join(folderOf(), 'a.avro')
  await writeContainer(path, [...frames, frames[1]])
  expect((await surveyFiles(await open(path))).sensors).toMatchObject([{ gaps: { count: 0 }, repeats: 1, samples: 12 }])
})

it('does not take the noise of a vented pipe for a pressure in bar', async () => {
  const rows = [0.4, -1.1, 1.8, -0.6].map((kpa, row) => `${START_MICROS + row * 1e6},${kpa}`)
  const survey = await surveyFiles(await open(fileOf(['time,cv2 [kPa]', ...rows].join('\n'))))
  expect(survey.sensors).toMatchObject([{ channel: 'cv2', unitProblem: null }])
})
