import { describe, expect, it } from 'vitest'
import { admit, DAY_MICROS, type Frame, runEmbedded, samplesOf } from '../../../index.ts'
import { MAX_PARTS_PER_TRAIN } from '../../../operators/admission/roster.ts'
import { at, frameAt, gauge, gaugeInput } from '../../support/gauge.ts'

const withUnit = (unit: string, value: number): Frame =>
  frameAt(0, [0], { channels: [{ name: 'A1.level', unit, samples: Float32Array.of(value) }] })

describe('admission of a frame', () => {
  it('converts units', async () => {
    const { results } = await runEmbedded(admit(gaugeInput), [withUnit('bar', 0.5)])
    expect(results[0].value).toMatchObject({ channels: [{ unit: 'kPa', samples: Float32Array.of(50) }] })
  })

  it.each([
    ['a unit that cannot be converted', withUnit('mm', 1), 'bad-unit', /A1\.level is in "mm".*kPa/],
    ['a start in nanoseconds', frameAt(0, [0], { start: at(0) * 1000 }), 'bad-clock', /^start .* nanoseconds/],
    ['a start in milliseconds', frameAt(0, [0], { start: at(0) / 1000 }), 'bad-clock', /^start .* milliseconds/],
    ['a start in seconds', frameAt(0, [0], { start: at(0) / 1e6 }), 'bad-clock', /^start .* like seconds/],
    ['a start before 2000', frameAt(0, [0], { start: 0 }), 'bad-clock', /not a time since 2000/],
    ['no duration', frameAt(0, [0], { durationMicros: 0 }), 'bad-frame', /durationMicros/],
    ['no train', frameAt(0, [0], { train: '' }), 'bad-frame', /^train/],
    ['an empty channel', frameAt(0, { 'A1.level': [0], speed: [] }), 'bad-frame', /speed has no samples/],
    ['only foreign channels', frameAt(0, { lateral: [0] }), 'no-channels', /lateral/],
  ])('rejects %s, with the reason and the bytes', async (_what, frame, code, reason) => {
    const { rejected, counts } = await runEmbedded(gauge(), [frame, frameAt(1, [0])])
    expect(rejected).toMatchObject([{ code, reason: expect.stringMatching(reason), position: 0, truncated: false }])
    expect(rejected[0].bytes.length).toBeGreaterThan(0)
    expect(counts).toEqual({ processed: 1, duplicate: 0, rejected: 1 })
  })

  it('rejects a frame dated tomorrow, which moves no clock', async () => {
    const tomorrow = frameAt(0, [0], { start: Date.now() * 1000 + DAY_MICROS })
    const { rejected, health } = await runEmbedded(gauge(), [frameAt(0, [0]), tomorrow, frameAt(1, [2])])
    expect(rejected.map(({ code }) => code)).toEqual(['bad-clock'])
    expect(health.map(({ status, late }) => [status, late])).toEqual([
      ['healthy', false],
      ['faulty', false],
    ])
  })

  it('refuses a channel that is too slow, and fills a required one that is absent with NaN', async () => {
    const chain = admit({
      channels: [
        { name: 'speed', unit: 'km/h', presence: 'optional', leastRateHz: 2 },
        { name: 'bc', unit: 'kPa', presence: 'required' },
      ],
    })
    const { rejected, results } = await runEmbedded(chain, [
      frameAt(0, { speed: [1] }),
      frameAt(1, { speed: [1, 2] }, { durationMicros: 1e6 }),
    ])
    expect(rejected[0].reason).toMatch(/speed is sampled at 1 Hz.*2 Hz/)
    expect(samplesOf(results[0].value as Frame, 'bc')).toEqual(Float32Array.of(Number.NaN, Number.NaN))
  })

  it('meets a flood of part names with its limit, and known parts go on', async () => {
    const flood = Array.from({ length: 300 }, (_, index) => frameAt(0, [0], { part: `p${index}` }))
    const { counts, rejected, faults } = await runEmbedded(gauge(), [...flood, frameAt(1, [2], { part: 'p0' })])
    expect(counts.rejected).toBe(300 - MAX_PARTS_PER_TRAIN)
    expect(rejected[0].code).toBe('too-many-keys')
    expect(faults).toMatchObject([{ part: 'p0' }])
  })
})
