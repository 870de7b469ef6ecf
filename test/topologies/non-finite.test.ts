import { expect, it } from 'vitest'
import type { EmbeddedDriver } from '../../runtime/embedded.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MISSING } from '../../topologies/running-gear/channels.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { openWorkingTask } from '../releases/tasks.ts'

const LAPS = 6
const READINGS = { NaN: () => Number.NaN, infinity: (index: number) => (index % 2 === 0 ? Infinity : -Infinity) }
/** The running gear's windows mark a channel that was not read. Nothing that it learns or accumulates may hold the mark. */
const MAY_BE_UNREAD = /^(duty\.duty|siblings\.members\..*\.(duty|levels)|assess\.recent\.rows\.\d+\.values)$/

function nonFiniteIn(value: unknown, path: string): string[] {
  if (typeof value === 'number') return Number.isFinite(value) ? [] : [`${path} is ${value}`]
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return []
  if (value instanceof Float32Array || value instanceof Float64Array)
    return nonFiniteIn(
      value.find((number) => !Number.isFinite(number) && !(number === MISSING && MAY_BE_UNREAD.test(path))),
      path,
    )
  return (value instanceof Map ? [...value] : Object.entries(value)).flatMap(([key, inner]) =>
    nonFiniteIn(inner, `${path}.${key}`),
  )
}

const nonFiniteState = ({ task }: EmbeddedDriver) =>
  [...task.stores].flatMap(([step, store]) => [...store.slots()].flatMap(({ state }) => nonFiniteIn(state, step)))

it.each(SHIPPED_TOPOLOGIES)(
  '%s flags each channel that reads NaN or infinity, and its state stays finite',
  async (name) => {
    const { resume, nextFrames } = await openWorkingTask(name)
    const [{ part, start, channels }, last] = [nextFrames[0], nextFrames.at(-1)!]
    const lapMicros = last.start + last.durationMicros - start
    const laps = Array.from({ length: LAPS }, (_, lap) =>
      nextFrames.map((frame) => ({ ...frame, start: frame.start + lap * lapMicros })),
    )
    for (const { name: channel } of channels) {
      for (const [reading, at] of Object.entries(READINGS)) {
        let count = 0
        const spoil = (frame: Frame): Frame => ({
          ...frame,
          channels: frame.channels.map((own) =>
            frame.part === part && own.name === channel ? { ...own, samples: own.samples.map(() => at(count++)) } : own,
          ),
        })
        const driver = resume()
        const flagged: (string | null)[] = []
        for (const lap of laps) {
          const { faults, rejected } = await driver.run(lap.map(spoil))
          expect([rejected, nonFiniteState(driver)], `${channel} at ${reading}`).toEqual([[], []])
          flagged.push(
            ...faults
              .filter((fault) => fault.part === part && fault.condition === 'sensor')
              .map(({ component }) => component),
          )
          if (flagged.length > 0) break
        }
        expect(flagged, reading).toEqual([channel])
      }
    }
  },
)
