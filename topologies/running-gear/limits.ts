// Our own cautious choices, not a standard's. A railway should set its bearing maker's figures in their place.
import type { Limits } from '../../operators/limits/settings.ts'

const temperatureOf = (point: string): string => `${point}.temperature`
const hotBearing = { condition: 'hot-bearing', severity: 'urgent', for: '3m', margin: 10 } as const

export const LIMITS: Limits = {
  'axle-box': {
    ...hotBearing,
    channel: ['A#', 'axle#', '*axlebox*', '*axle-box*', '*axle_box*'].map(temperatureOf),
    above: 90,
    abovePeers: 30,
    risePerMinute: 3,
    advice:
      'Tell operations now, so that they can stop or slow the train. Have the axle box checked for heat, leaking grease and a binding brake before it runs on.',
  },
  // Motors and gearboxes are not compared with their peers, since one that is cut out runs cold beside the rest.
  'drive-bearing': {
    ...hotBearing,
    channel: ['B#', 'C#', '*gear*', '*bearing*'].map(temperatureOf),
    // In summer, sound motor bearings of the simulator peak at 100 to 121 °C.
    above: 130,
    advice:
      'Tell operations now, and cut out the drive if that can be done. Have the bearing, its lubrication and its cooling checked before it runs on.',
  },
}
