import { Random } from '../../../algorithms/random.ts'
import type { Fault } from '../../../schemas/fault.ts'
import type { Frame } from '../../../schemas/frame.ts'
import type { Scenario } from '../../../simulator/traction/capture.ts'
import { type Drive, REFERENCE_DRIVE } from '../../../simulator/traction/drive.ts'
import { loadTopologies } from '../../../workflows/topologies.ts'
import { simulateCase, START_MICROS } from '../../../lab/traction/cases.ts'

export const [{ topology, bundle }] = await loadTopologies(['traction'])

export const timeOf = (slot: number) => START_MICROS + slot * 5_000_000

/** One inverter's capture in the given five-second slot. */
export function capture(slot: number, change: Partial<Scenario> = {}, drive: Drive = REFERENCE_DRIVE): Frame {
  const scenario: Scenario = {
    frequencyHz: 67,
    slipHz: 1.5,
    control: 'open-loop',
    manoeuvre: { kind: 'steady' },
    open: [],
    shorted: null,
    ...change,
  }
  return simulateCase(drive, scenario, 'all', new Random('test'), { train: 'sim-test', start: timeOf(slot) }).frame
}

export const captures = (from: number, count: number, change: Partial<Scenario> = {}) =>
  Array.from({ length: count }, (_, index) => capture(from + index, change))

/** The same samples again in later slots, which costs no simulation. */
export const repeated = (frame: Frame, from: number, count: number) =>
  Array.from({ length: count }, (_, index) => ({ ...frame, start: timeOf(from + index) }))

export const keeping = (frame: Frame, names: RegExp): Frame => ({
  ...frame,
  channels: frame.channels.filter(({ name }) => names.test(name)),
})

export function spoiling(frame: Frame, channelName: string, spoil: (value: number, index: number) => number): Frame {
  return {
    ...frame,
    channels: frame.channels.map((channel) =>
      channel.name === channelName ? { ...channel, samples: channel.samples.map(spoil) } : channel,
    ),
  }
}

export const named = (faults: readonly Fault[]) =>
  faults.map(({ state, condition, component }) => `${state} ${condition} ${component}`)
