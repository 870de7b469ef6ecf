import { Random } from '../../../algorithms/random.ts'
import { runEmbedded, type FeedEntry } from '../../../runtime/embedded.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { bogieOf, type Defect, type Motion, simulateCapture } from '../../../simulator/vibration/bogie.ts'
import { CAPTURE_EVERY_MICROS } from '../../../simulator/vibration/index.ts'
import { loadTopologies } from '../../../workflows/topologies.ts'

export const START_MICROS = Date.UTC(2026, 0, 1) * 1000
export const PLACE = { train: 'sim-1', part: 'car1/bogie1' }
const BOGIE = bogieOf(new Random(1))

export const defect = (condition: string, size: number, point = 'A2'): Defect => ({ point, condition, size })

/** One bogie's capture as one frame. Each index has its own time and track. */
export function capture(index: number, defects: Defect[] = [], motion: Partial<Motion> = {}): Frame {
  const own = { kmh: 140, metresPerSecondSquared: 0, seconds: 2, ...motion }
  const channels = simulateCapture(BOGIE, own, defects, new Random(2).fork(index))
  return { ...PLACE, start: START_MICROS + index * CAPTURE_EVERY_MICROS, durationMicros: own.seconds * 1e6, channels }
}

export const captures = (from: number, to: number, defects: Defect[] = [], motion: Partial<Motion> = {}) =>
  Array.from({ length: to - from }, (_, index) => capture(from + index, defects, motion))

export const only = (frame: Frame, ...names: string[]): Frame => ({
  ...frame,
  channels: frame.channels.filter(({ name }) => names.includes(name)),
})

export const changed = (frame: Frame, name: string, change: (sample: number, index: number) => number): Frame => ({
  ...frame,
  channels: frame.channels.map((own) => (own.name === name ? { ...own, samples: own.samples.map(change) } : own)),
})

export const topologyWith = async (vibration: object = {}) =>
  (await loadTopologies(['vibration'], { options: { vibration } }))[0].topology

/** `latest` has the last record of each fault, and `named` their names. */
export async function judge(feed: FeedEntry[], options: object = {}) {
  const output = await runEmbedded(await topologyWith(options), feed)
  const latest = [...new Map(output.faults.map((fault) => [fault.id, fault])).values()]
  return { ...output, latest, named: latest.map(({ condition, component }) => `${condition} ${component}`) }
}
