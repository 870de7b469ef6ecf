import { describe, expect, it } from 'vitest'
import { changeLimits } from '../../operators/limits/settings.ts'

describe('settings', () => {
  const defaults = { hot: { channel: 'oil', above: 90, abovePeers: 30 }, cold: { channel: 'oil', below: 0 } }

  it('change, remove and add limits', () => {
    const changes = { hot: { above: 80, abovePeers: null }, cold: false, air: { channel: 'air', below: 600 } }
    expect(changeLimits('gauge', defaults, changes)).toEqual({
      hot: { channel: 'oil', above: 80, abovePeers: null },
      air: { channel: 'air', below: 600 },
    })
  })

  it.each([
    [{ hott: { above: 80 } }, /no limit "hott".*hot, cold/],
    [{ hot: { abov: 80 } }, /"abov"[^]*fields are: channel/],
    [{ hot: { for: 3 } }, /with its unit/],
    [{ hot: { for: 'soon' } }, /"soon" is not a duration/],
    [{ hot: { below: 95 } }, /below must be less than above/],
    [{ air: { channel: 'air' } }, /Give one of above/],
    [{ 'Air Low': { channel: 'air', below: 1 } }, /cannot name a limit/],
    [[{ channel: 'air', below: 1 }], /under its name/],
  ])('refuse %j', (changes, message) => {
    expect(() => changeLimits('gauge', defaults, changes)).toThrow(message)
  })
})
