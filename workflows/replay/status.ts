import type { ReplayStatus } from '../../console/source.ts'
import { namesUnder } from '../../runtime/kafka/names.ts'
import { formatInstant } from '../../schemas/time.ts'
import type { Connection } from '../kafka/connection.ts'
import type { Plan } from './plan.ts'
import { recordsIn, remainingIn } from './survey.ts'

/** The live prefix and the name in a replay's own prefix. Undefined for any other. */
export function replayIn(prefix: string): { readonly livePrefix: string; readonly name: string } | undefined {
  const [, livePrefix, name] = /^(.+)\.replay\.(.+)$/.exec(prefix) ?? []
  return name === undefined ? undefined : { livePrefix, name }
}

/** `own` is connected under the replay's prefix. */
export async function replayStatus(own: Connection, prefix: string, plan: Plan): Promise<ReplayStatus> {
  const { livePrefix, name } = replayIn(prefix)!
  const live = { ...own, names: namesUnder(livePrefix) }
  let [remaining, total] = [0, 0]
  for (const source of plan.sources) {
    remaining += await remainingIn({ live, group: own.names.group(source.topology), source })
    total += recordsIn(source)
  }
  const toMicros = plan.ending === 'follow' ? null : Math.min(plan.toMicros ?? Infinity, plan.madeMicros)
  const [from, to] = [plan.fromMicros, toMicros].map((micros) => (micros === null ? null : formatInstant(micros)))
  return { name, from, to, trains: plan.trains, done: 1 - remaining / Math.max(1, total) }
}
