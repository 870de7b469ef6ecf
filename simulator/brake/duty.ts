// What the driver asks of the brakes. Every valve of a train sees the same applications, scaled by its car's load.
import type { Random } from '../../algorithms/random.ts'
import type { Command } from './valve.ts'

export type ApplicationKind = 'service' | 'stepped' | 'emergency' | 'wheel-slide'

/** The share of applications of each unusual kind. The rest are plain service applications. */
export type DutyMix = Readonly<Record<Exclude<ApplicationKind, 'service'>, number>>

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
}

/** With `LIGHTEST_LOAD`, demand spans 120 to 380 kPa. */
const SERVICE_KPA = { lightest: 133.4, full: 380 } as const
export const LIGHTEST_LOAD = 0.9
const EMERGENCY_KPA = 440
const SLIDE_PULSES = 3
const SLIDE_PERIOD_SECONDS = 0.9
const SLIDE_VENT_SECONDS = 0.25

export function drawApplication(mix: DutyMix, random: Random): Application {
  const demandKpa = random.uniform(SERVICE_KPA.lightest, SERVICE_KPA.full)
  const holdSeconds = random.uniform(6, 30)
  const stepKpa = random.uniform(20, 100)
  return {
    kind: drawKind(mix, random.next()),
    demandKpa,
    holdSeconds,
    reservoirKpa: random.uniform(750, 950),
    eventSeconds: random.uniform(0.5, holdSeconds - 3),
    steppedKpa: demandKpa > 250 ? demandKpa - stepKpa : demandKpa + stepKpa,
  }
}

function drawKind(mix: DutyMix, chance: number): ApplicationKind {
  if (chance < mix.stepped) return 'stepped'
  if (chance < mix.stepped + mix.emergency) return 'emergency'
  return chance < mix.stepped + mix.emergency + mix['wheel-slide'] ? 'wheel-slide' : 'service'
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
    case 'wheel-slide': {
      const pulses = Array.from({ length: SLIDE_PULSES }, (_, pulse): Command[] => {
        const fromSeconds = event.fromSeconds + pulse * SLIDE_PERIOD_SECONDS
        return [
          { ...applied, fromSeconds, cylinder: 'vented' },
          { ...applied, fromSeconds: fromSeconds + SLIDE_VENT_SECONDS },
        ]
      })
      return [applied, ...pulses.flat(), released]
    }
  }
}
