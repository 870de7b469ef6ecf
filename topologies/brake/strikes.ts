// Turns repeated doubts about a sensor into one report, and lasting good behaviour into its recovery.
import type { Context } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'

export const strikesSchema = avro.record('Strikes', { count: avro.int, passes: avro.int, sinceMicros: avro.double })
export type Strikes = avro.Infer<typeof strikesSchema>

export interface StrikeRule {
  readonly problem: string
  /** Strikes that fail the sensor. */
  readonly failAt: number
  /** Passes in a row that wipe out fewer strikes than that, and that restore a failed sensor. */
  readonly forgetAfter: number
  readonly recoverAfter: number
}

export interface Check {
  readonly channel: string
  readonly timeMicros: number
  /** Completes "The bc sensor …". Null is a pass. */
  readonly strike: string | null
}

export function newStrikes(): Strikes {
  return { count: 0, passes: 0, sinceMicros: 0 }
}

export function hasFailed({ count }: Strikes, { failAt }: StrikeRule): boolean {
  return count >= failAt
}

export function noteStrike(strikes: Strikes, rule: StrikeRule, check: Check, context: Context<never>): void {
  const { channel, timeMicros, strike } = check
  const report = { channel, problem: rule.problem, timeMicros }
  const hadFailed = hasFailed(strikes, rule)
  if (strike === null) {
    if (strikes.count === 0 || ++strikes.passes < (hadFailed ? rule.recoverAfter : rule.forgetAfter)) return
    strikes.count = 0
    if (hadFailed) context.send('sensor', { ...report, change: 'recovered', detail: '', sinceMicros: timeMicros })
    return
  }
  strikes.passes = 0
  if (hadFailed) return
  if (strikes.count++ === 0) strikes.sinceMicros = timeMicros
  if (!hasFailed(strikes, rule)) return
  context.send('sensor', { ...report, change: 'failed', detail: strike, sinceMicros: strikes.sinceMicros })
}
