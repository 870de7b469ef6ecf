// A worker looks at its topics when it starts, and now and then, since their owners may change them at any time.
import type { Logger } from 'pino'
import { hasCode } from '../../kafka/errors.ts'
import type { Loss } from '../../runtime/kafka/pipeline.ts'
import type { Connection } from './connection.ts'
import { CLEAN_ELECTIONS, type PlannedTopic } from './topic-plan.ts'
import { describeUnfit, unfitSettings } from './topics.ts'

export class TopicWatch {
  readonly #topics: readonly PlannedTopic[]
  readonly #acceptedLosses: readonly Loss[]
  readonly #log: Logger
  readonly #warnings = new Set<string>()

  constructor(topics: readonly PlannedTopic[], acceptedLosses: readonly Loss[], log: Logger) {
    this.#topics = topics
    this.#acceptedLosses = acceptedLosses
    this.#log = log
  }

  /** Throws if a setting can lose records. Gives a text that changes when an output topic is replaced or grown. */
  async check({ cluster }: Connection): Promise<string> {
    const outputs: unknown[] = []
    for (const topic of this.#topics) {
      const { name, holds } = topic
      const description = await cluster.describe(name, 0)
      if (holds === 'output') outputs.push(description)
      const required = { ...topic.required, ...CLEAN_ELECTIONS }
      const found = await unfitSettings(cluster, { name, required }).catch((error: unknown) => {
        if (!hasCode(error, 'TOPIC_AUTHORIZATION_FAILED')) throw error
        this.#warnOnce(
          "This account cannot read its topics' settings, so one that loses records may go unnoticed. Grant it DescribeConfigs.",
        )
        return []
      })
      const { unfit = [], risky } = Object.groupBy(found, ({ setting }) =>
        setting in CLEAN_ELECTIONS ? 'risky' : 'unfit',
      )
      // Only a warning, because some clusters do not let their users change it.
      if (risky) this.#warnOnce(`${name} ${describeUnfit(name, risky)}`)
      if (unfit.length === 0) continue
      const problem = `${name} ${describeUnfit(name, unfit)}`
      if (!this.#acceptedLosses.includes(holds))
        throw new Error(`${problem}\nTo carry on as it is, run with --accept-loss ${holds}.`)
      this.#warnOnce(problem)
    }
    return JSON.stringify(outputs)
  }

  #warnOnce(message: string): void {
    if (!this.#warnings.has(message)) this.#log.warn(message)
    this.#warnings.add(message)
  }
}
