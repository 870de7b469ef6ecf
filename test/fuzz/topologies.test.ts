// Frames and events that decode, but that no sensor or person would send, against tasks in the middle of their work.
import { ok } from 'node:assert'
import type { Random } from '../../algorithms/random.ts'
import type { FeedEntry } from '../../runtime/embedded.ts'
import { codecOf } from '../../schemas/codec.ts'
import { InputError } from '../../schemas/errors.ts'
import { EVENT_KINDS, eventSchema, type MaintenanceEvent } from '../../schemas/event.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import type { Channel, Frame } from '../../schemas/frame.ts'
import { healthSchema } from '../../schemas/health.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { openWorkingTask } from '../releases/tasks.ts'
import { eventAt } from '../support/gauge.ts'
import { damageJson, ODD_WORDS } from './damage.ts'
import { fuzz } from './fuzz.ts'

const ODD_SAMPLES = [0, -1, 1e-40, 3e38, -3e38, Number.NaN, Infinity, -Infinity, 500]

function oddChannel(channel: Channel, random: Random): Channel {
  const { samples } = channel
  return random.pick([
    () => ({ ...channel, samples: samples.slice().fill(random.pick(ODD_SAMPLES), random.integer(samples.length)) }),
    () => ({ ...channel, samples: samples.with(random.integer(samples.length), random.pick(ODD_SAMPLES)) }),
    () => ({ ...channel, samples: samples.map((sample) => sample * -1e3) }),
    () => ({ ...channel, samples: samples.subarray(0, 1 + random.integer(samples.length)) }),
    () => ({ ...channel, samples: Float32Array.from([...samples, ...samples, ...samples]) }),
    () => ({ ...channel, name: random.pick(ODD_WORDS) + random.pick(['', '.temperature', '.vibration']) }),
    () => ({ ...channel, unit: random.pick([...ODD_WORDS, 'g', 'bar', 'K']) }),
  ])()
}

function oddFrame(frame: Frame, random: Random): Frame {
  const { channels, start, durationMicros } = frame
  const at = random.integer(channels.length)
  return random.pick([
    () => ({ ...frame, channels: channels.with(at, oddChannel(channels[at], random)) }),
    () => ({ ...frame, channels: channels.map((each) => (random.next() < 0.3 ? oddChannel(each, random) : each)) }),
    () => ({ ...frame, channels: channels.filter(() => random.next() < 0.7) }),
    () => ({ ...frame, start: start + Math.round(random.normal() * random.pick([3, durationMicros, 5 * DAY_MICROS])) }),
    () => ({ ...frame, durationMicros: Math.round(durationMicros * random.pick([1e-3, 0.5, 1.01, 60, 1e4])) }),
    () => ({ ...frame, part: random.pick(ODD_WORDS) }),
  ])()
}

function oddEvent({ id, train, part, topology, time }: Fault, random: Random): MaintenanceEvent[] {
  const kind = random.pick(EVENT_KINDS)
  const times = { effective: time, recorded: random.pick([time, 2 ** 52 - 1]), until: time + DAY_MICROS }
  const good = eventAt(0, { kind, train, part, topology, fault: id, note: 'Seen', finding: 'confirmed', ...times })
  const event = damageJson(good, random)
  return codecOf(eventSchema).type.isValid(event, { noUndeclaredFields: true }) && 'part' in event ? [event] : []
}

for (const name of SHIPPED_TOPOLOGIES) {
  const { resume, nextFrames, openFaults } = await openWorkingTask(name)
  const last = nextFrames.at(-1)!
  const spanMicros = last.start + last.durationMicros - nextFrames[0].start
  fuzz(`${name} fails on no input, and can store and publish what comes of it`, 30, async (random) => {
    const share = random.pick([0.02, 0.2, 0.9])
    const feed = [0, 1, 2].flatMap((turn) =>
      nextFrames.flatMap((good): FeedEntry[] => {
        const frame = { ...good, start: good.start + turn * spanMicros }
        const events = random.next() < share / 4 ? oddEvent(random.pick(openFaults), random) : []
        return [
          ...events.map((e) => codecOf(eventSchema).decode(codecOf(eventSchema).encode(e))),
          random.next() < share ? oddFrame(frame, random) : frame,
        ]
      }),
    )
    const driver = resume()
    const { health, faults, rejected } = await driver.run(feed)
    const failure = rejected.find(({ code }) => code === 'step-failed')
    ok(!failure, failure?.reason)
    driver.task.checkpoint()
    for (const record of health) codecOf(healthSchema).encode(record)
    for (const record of faults) codecOf(faultSchema).encode(record)
    if (rejected.length > 0) throw new InputError(rejected[0].code, rejected[0].reason)
  })
}
