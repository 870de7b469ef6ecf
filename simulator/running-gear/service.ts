// What ordinary service does to a sound train and to its log. None of it is a fault.
import type { Frame } from '../../schemas/frame.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import type { TrainRun } from '../plant.ts'
import type { Minute } from './journey.ts'

export const SERVICES = ['cold-snaps', 'load', 'cut-outs', 'whole-degrees', 'temperatures-only'] as const
export type Service = (typeof SERVICES)[number]

/** Each effect comes and goes in spells of this length, and is there in this share of them. */
const SPELL = { micros: 3 * DAY_MICROS, share: 0.25 }
/** Cold grease is stiffer, and heats every bearing more. */
const COLD_SNAP = { kelvin: 18, heatPerKelvin: 0.012 }
/** The plant's design heat is that of a full train. The usual one heats less, and cars fill unevenly. */
const LOAD = { usual: 0.75, train: 0.15, car: 0.1 }
/** A drive that is cut out only turns, and the other cars share its work. */
const CUT_OUT = { idle: 0.35, work: 0.45 }

/** Turns a minute of the journey into what one bogie feels of it. */
export function loadOn(
  run: TrainRun,
  part: string,
  service: readonly Service[],
): (minute: Minute, elapsedMicros: number) => Minute {
  const [car] = part.split('/')
  const spellOf = (spell: number): { coldKelvin: number; heat: number; drive: number } => {
    const draw = (name: string): number => run.random.fork(`${name}/${spell}`).next()
    const has = (name: Service): boolean => service.includes(name) && draw(name) < SPELL.share
    const coldKelvin = has('cold-snaps') ? COLD_SNAP.kelvin : 0
    const load = (service.includes('load') ? LOAD.usual : 1) * (has('load') ? 1 + LOAD.train + LOAD.car * draw(car) : 1)
    const isIdle = car === `car${1 + Math.floor(run.cars * draw('idle car'))}`
    const drive = !has('cut-outs') ? 1 : isIdle ? CUT_OUT.idle : 1 + CUT_OUT.work / (run.cars - 1)
    return { coldKelvin, heat: load * (1 + COLD_SNAP.heatPerKelvin * coldKelvin), drive }
  }
  const spells: ReturnType<typeof spellOf>[] = []
  return (minute, elapsedMicros) => {
    const spell = Math.floor(elapsedMicros / SPELL.micros)
    const { coldKelvin, heat, drive } = (spells[spell] ??= spellOf(spell))
    const ambientCelsius = minute.ambientCelsius - coldKelvin
    return { ...minute, ambientCelsius, heat: minute.heat * heat, driveLoad: minute.driveLoad * drive }
  }
}

export function asLogged(frame: Frame, service: readonly Service[]): Frame {
  let { channels } = frame
  if (service.includes('temperatures-only'))
    channels = channels.filter(({ name, unit }) => name === 'speed' || unit === 'Cel')
  if (service.includes('whole-degrees'))
    channels = channels.map((channel) =>
      channel.unit === 'Cel' ? { ...channel, samples: channel.samples.map(Math.round) } : channel,
    )
  return { ...frame, channels }
}
