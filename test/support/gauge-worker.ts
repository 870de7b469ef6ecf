// A worker of the `gauge` topology that can strike itself at a step of the commit. Its argument is ChildSettings as JSON.
import { writeSync } from 'node:fs'
import { flushCompileCache } from 'node:module'
import { pino } from 'pino'
import { stopSignal } from '../../cli/kafka-options.ts'
import type { CommitStep } from '../../runtime/kafka/commit.ts'
import { DEFAULT_TIMING } from '../../runtime/kafka/pipeline.ts'
import type { KafkaSettings } from '../../workflows/kafka/connection.ts'
import { Worker } from '../../workflows/kafka/worker.ts'
import { gauge } from './gauge.ts'

export interface ChildSettings {
  readonly kafka: KafkaSettings
  readonly name?: string
  readonly sessionTimeoutMs?: number
  readonly checkpointIntervalMs?: number
  readonly strike?: { readonly step: CommitStep; readonly commit: number; readonly signal: 'SIGKILL' | 'SIGSTOP' }
}

// A process that is killed would never write it.
flushCompileCache()

const { kafka, strike, ...options } = JSON.parse(process.argv[2]) as ChildSettings
const say = (word: string) => void writeSync(1, `${word}\n`)
let passes = 0

await new Worker(kafka, [gauge()], {
  ...DEFAULT_TIMING,
  ...options,
  until: 'stopped',
  acceptedLosses: [],
  log: pino({ level: 'silent' }),
  observer: {
    restored: (pipeline) => say(`${pipeline} restored`),
    recovering: (pipeline) => say(`${pipeline} recovering`),
    afterCommitStep(pipeline, step) {
      if (pipeline !== 'gauge' || step !== strike?.step || ++passes !== strike.commit) return
      say('struck')
      process.kill(process.pid, strike.signal)
    },
  },
}).run(stopSignal())
