// A limit as `wheeltapper.yaml` and `defineTopology` take it.
import { z } from 'zod'
import { InputError } from '../../schemas/errors.ts'
import { SEVERITIES, type Severity } from '../../schemas/fault.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { parseDurationMicros } from '../../schemas/time.ts'

const MAX_LIMITS = 64
const MAX_ADVICE_LENGTH = 1000
const KINDS = ['above', 'below', 'abovePeers', 'belowPeers', 'risePerMinute'] as const

const name = z.string().min(1).max(FRAME_LIMITS.nameLength)
const word = name.regex(/^[a-z][a-z0-9-]*$/, 'Use lower-case letters, digits and hyphens')
const level = z.number().nullish()
const distance = z.number().positive().nullish()
const gates = z
  .array(
    z
      .strictObject({ channel: name, above: z.number().optional(), below: z.number().optional() })
      .refine(({ above, below }) => (above ?? below) !== undefined, 'Give above or below'),
  )
  .max(8)
  .default([])
const duration = z.string('Give a duration with its unit, such as 3m').transform((text, context) => {
  try {
    return parseDurationMicros(text)
  } catch (error) {
    context.addIssue((error as InputError).message)
    return z.NEVER
  }
})

const limitSchema = z
  .strictObject({
    channel: z.union([name, z.array(name).min(1)], 'Give the name of a channel, or a list of them'),
    unit: name.optional(),
    above: level,
    below: level,
    abovePeers: distance,
    belowPeers: distance,
    risePerMinute: distance,
    for: duration.prefault('1m'),
    while: gates,
    unless: gates,
    unlessPeersAbove: level,
    margin: z.number().positive().optional(),
    severity: z.enum(SEVERITIES).default('plan'),
    condition: word.refine((text) => text !== 'sensor', 'That condition is kept for sensor checks').optional(),
    component: name.nullish(),
    advice: z.string().min(1).max(MAX_ADVICE_LENGTH).optional(),
  })
  .refine((limit) => KINDS.some((kind) => typeof limit[kind] === 'number'), `Give one of ${KINDS.join(', ')}`)
  .refine(({ above, below }) => (below ?? -Infinity) < (above ?? Infinity), 'below must be less than above')

/** Each changes the fields that it gives of the default with its name, or adds a limit. `false` removes a default. */
const changesSchema = z
  .record(z.string(), z.union([z.literal(false), z.looseObject({})], "Give the limit's fields, or false"))
  .nullish()

export type LimitSettings = z.input<typeof limitSchema>
/** By name. */
export type Limits = Readonly<Record<string, LimitSettings>>

/** Holds while another channel reads between its bounds. */
export interface Gate {
  readonly channel: string
  readonly above: number
  readonly below: number
}

/** A kind that the user did not set has an infinite bound. */
export interface Limit extends Readonly<Record<(typeof KINDS)[number], number>> {
  readonly name: string
  readonly channels: RegExp
  readonly unit: string | undefined
  readonly holdMicros: number
  readonly while: readonly Gate[]
  readonly unless: readonly Gate[]
  readonly unlessPeersAbove: number
  /** The change that matters: a reading this much higher is clearly worse, and one this close to the limit is near it. */
  readonly margin: number
  readonly severity: Severity
  readonly condition: string
  /** Undefined means the channel's point, or else the channel. */
  readonly component: string | null | undefined
  readonly advice: string | undefined
}

function refuse(topology: string, problem: string): never {
  throw new InputError('bad-option', `The limits of ${topology} cannot be used.\n${problem}`)
}

/** Applies changes from a user's file. Throws on any that cannot be used. */
export function changeLimits(topology: string, defaults: Limits, changes: unknown): Limits {
  const listed = changesSchema.safeParse(changes)
  if (!listed.success) refuse(topology, `Write each limit under its name.\n${z.prettifyError(listed.error)}`)
  const all = new Map<string, object>(Object.entries(defaults))
  const known = `The default limits are: ${[...all.keys()].join(', ') || 'none'}.`
  for (const [key, change] of Object.entries(listed.data ?? {})) {
    if (!all.has(key) && !(change && 'channel' in change))
      refuse(topology, `There is no limit "${key}" to change. Check its name, or give a new one its channel. ${known}`)
    if (change) all.set(key, { ...all.get(key), ...change })
    else all.delete(key)
  }
  const changed = Object.fromEntries(all) as Limits
  limitsOf(topology, changed)
  return changed
}

/** Throws on settings that cannot be used. */
export function limitsOf(topology: string, limits: Limits): Limit[] {
  const entries = Object.entries(limits)
  if (entries.length > MAX_LIMITS) refuse(topology, `The most is ${MAX_LIMITS}. Use * to put channels under one limit.`)
  return entries.map(([key, settings]) => {
    if (!word.safeParse(key).success)
      refuse(topology, `"${key}" cannot name a limit. Use lower-case letters, digits and hyphens.`)
    const parsed = limitSchema.safeParse(settings)
    if (parsed.success) return limitOf(key, parsed.data)
    const fields = `A limit's fields are: ${Object.keys(limitSchema.shape).join(', ')}.`
    return refuse(topology, `In "${key}":\n${z.prettifyError(parsed.error)}\n${fields}`)
  })
}

function limitOf(key: string, settings: z.output<typeof limitSchema>): Limit {
  const gateOf = ({ channel, above = -Infinity, below = Infinity }: (typeof settings.while)[number]): Gate => ({
    channel,
    above,
    below,
  })
  const firstBound = KINDS.map((kind) => settings[kind]).find((bound) => typeof bound === 'number')!
  return {
    name: key,
    channels: patternOf([settings.channel].flat()),
    unit: settings.unit,
    above: settings.above ?? Infinity,
    below: settings.below ?? -Infinity,
    abovePeers: settings.abovePeers ?? Infinity,
    belowPeers: settings.belowPeers ?? Infinity,
    risePerMinute: settings.risePerMinute ?? Infinity,
    holdMicros: settings.for,
    while: settings.while.map(gateOf),
    unless: settings.unless.map(gateOf),
    unlessPeersAbove: settings.unlessPeersAbove ?? Infinity,
    margin: settings.margin ?? (Math.abs(firstBound) / 10 || 1),
    severity: settings.severity,
    condition: settings.condition ?? key,
    component: settings.component,
    advice: settings.advice,
  }
}

/** `*` stands for any text and `#` for a number. Letter case is ignored. */
function patternOf(names: readonly string[]): RegExp {
  const sources = names.map((text) =>
    text.replaceAll(/\*+|#+|[^*#]+/g, (piece) => ({ '*': '.*', '#': '\\d+' })[piece[0]] ?? RegExp.escape(piece)),
  )
  return new RegExp(`^(?:${sources.join('|')})$`, 'i')
}

export function comparesPeers({ abovePeers, belowPeers }: Limit): boolean {
  return abovePeers < Infinity || belowPeers < Infinity
}

export function needsPeers(limit: Limit): boolean {
  return comparesPeers(limit) || limit.unlessPeersAbove < Infinity
}
