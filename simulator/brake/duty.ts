// What the driver asks of the brakes. Every valve of a train sees the same applications, scaled by its car's load.
import type { Random } from '../../algorithms/random.ts'
import { clamp } from '../../algorithms/statistics.ts'
import type { Command } from './valve.ts'

const OTHER_KINDS = ['stepped', 'emergency', 'wheel-slide', 'light-slide', 'blended', 'closed-loop'] as const
export type ApplicationKind = 'service' | (typeof OTHER_KINDS)[number]

/** The share of applications of each kind. The rest are plain service applications, at one level. */
export type DutyMix = Readonly<Partial<Record<(typeof OTHER_KINDS)[number], number>>>

export interface Application {
  readonly kind: ApplicationKind
  /** For a fully laden car. */
  readonly demandKpa: number
  readonly holdSeconds: number
  readonly reservoirKpa: number
  /** When the level changes, or the slide or emergency begins, after the command. */
  readonly eventSeconds: number
  /** The second level of a stepped application. */
  readonly steppedKpa: number
  /** For blended and closed-loop braking: the demand after each `CONTROL_SECONDS`, for a fully laden car. */
  readonly courseKpa: readonly number[]
}

/** With `LIGHTEST_LOAD`, demand spans 120 to 380 kPa. */
export const SERVICE_KPA = { lightest: 133.4, full: 380 } as const
export const LIGHTEST_LOAD = 0.9
const EMERGENCY_KPA = 440
const SLIDE_PULSES = 3
const SLIDE_PERIOD_SECONDS = 0.9
/** A light slide takes 2 to 5 kPa from the cylinder. */
const SLIDE_VENT_SECONDS = { 'wheel-slide': 0.25, 'light-slide': 0.02 } as const
const CONTROL_SECONDS = 0.2
/** What stays in the cylinder while the electric brake does the work. */
const PREFILL_KPA = 45

export function drawApplication(mix: DutyMix, random: Random): Application {
  const demandKpa = random.uniform(SERVICE_KPA.lightest, SERVICE_KPA.full)
  const holdSeconds = random.uniform(6, 30)
  const stepKpa = random.uniform(20, 100)
  const kind = drawKind(mix, random.next())
  const drawCourse = kind === 'blended' ? blendedCourse : kind === 'closed-loop' ? closedLoopCourse : () => []
  return {
    kind,
    demandKpa,
    holdSeconds,
    reservoirKpa: random.uniform(750, 950),
    eventSeconds: random.uniform(0.5, holdSeconds - 3),
    steppedKpa: demandKpa > 250 ? demandKpa - stepKpa : demandKpa + stepKpa,
    courseKpa: drawCourse(demandKpa, Math.floor(holdSeconds / CONTROL_SECONDS), random),
  }
}

function drawKind(mix: DutyMix, chance: number): ApplicationKind {
  let total = 0
  return OTHER_KINDS.find((kind) => chance < (total += mix[kind] ?? 0)) ?? 'service'
}

/** Friction brakes first, gives way to the electric brake, returns as that fades, and eases off to hold the train. */
function blendedCourse(demandKpa: number, length: number, random: Random): number[] {
  const [handOver, fade, stand] = [random.uniform(0.1, 0.2), random.uniform(0.4, 0.6), random.uniform(0.75, 0.9)]
  const rampKpa = random.uniform(60, 150) * CONTROL_SECONDS
  let kpa = 0
  return Array.from({ length }, (_, index) => {
    const share = index / length
    const wantedKpa =
      share < handOver ? 0.6 * demandKpa : share < fade ? PREFILL_KPA : share < stand ? demandKpa : 0.7 * demandKpa
    return (kpa += clamp(wantedKpa - kpa, -2 * rampKpa, 2 * rampKpa))
  })
}

/** Automatic train operation corrects the demand all through the stop. */
function closedLoopCourse(demandKpa: number, length: number, random: Random): number[] {
  const every = 1 + random.integer(5)
  let kpa = demandKpa
  return Array.from({ length }, (_, index) =>
    index % every === 0
      ? (kpa = clamp(kpa + 3 * Math.sqrt(every) * random.normal(), PREFILL_KPA, SERVICE_KPA.full))
      : kpa,
  )
}

/** One valve's commands, with the application starting at `startSeconds`. */
export function commandsOf(application: Application, load: number, startSeconds: number): Command[] {
  const applied: Command = {
    fromSeconds: startSeconds,
    demandKpa: application.demandKpa * load,
    emergencyKpa: 0,
    cylinder: 'connected',
  }
  const released = { ...applied, fromSeconds: startSeconds + application.holdSeconds, demandKpa: 0 }
  const event = { ...applied, fromSeconds: startSeconds + application.eventSeconds }
  switch (application.kind) {
    case 'service':
      return [applied, released]
    case 'stepped':
      return [applied, { ...event, demandKpa: application.steppedKpa * load }, released]
    case 'emergency':
      return [applied, { ...event, emergencyKpa: EMERGENCY_KPA * load }, released]
    case 'blended':
    case 'closed-loop': {
      const course = application.courseKpa.map((kpa, index) => ({
        ...applied,
        fromSeconds: startSeconds + index * CONTROL_SECONDS,
        demandKpa: kpa * load,
      }))
      return [...course, released]
    }
    case 'wheel-slide':
    case 'light-slide': {
      const ventSeconds = SLIDE_VENT_SECONDS[application.kind]
      const pulses = Array.from({ length: SLIDE_PULSES }, (_, pulse): Command[] => {
        const fromSeconds = event.fromSeconds + pulse * SLIDE_PERIOD_SECONDS
        return [
          { ...applied, fromSeconds, cylinder: 'vented' },
          { ...applied, fromSeconds: fromSeconds + ventSeconds },
        ]
      })
      return [applied, ...pulses.flat(), released]
    }
  }
}
