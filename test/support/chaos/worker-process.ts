// A worker that reports to its parent, and can be held after a step of the commit. Its argument is a Brief as JSON.
import { flushCompileCache } from 'node:module'
import type { CommitStep } from '../../../runtime/kafka/commit.ts'
import type { KafkaSettings } from '../../../workflows/kafka/connection.ts'
import { type Guard, removeGuard } from './guards.ts'

export interface Brief {
  readonly kafka: KafkaSettings
  readonly topologies: readonly string[]
  readonly name?: string
  readonly timing?: { readonly sessionTimeoutMs?: number; readonly checkpointIntervalMs?: number }
  readonly without?: Guard
}

export type Order = { readonly kind: 'hold'; readonly step: CommitStep } | { readonly kind: 'go' }

export type Report =
  | { readonly kind: 'held' }
  | { readonly kind: 'committed'; readonly pipeline: string }
  | { readonly kind: 'restored'; readonly pipeline: string; readonly partitions: readonly number[] }
  | { readonly kind: 'phases'; readonly phases: Record<string, string>; readonly throttledSeconds: number }

const brief = JSON.parse(process.argv[2]) as Brief
if (brief.without) removeGuard(brief.without)
// Only now, so that the sources pass through that change.
const { stopSignal } = await import('../../../cli/kafka-options.ts')
const stop = stopSignal()
const { pino } = await import('pino')
const { DEFAULT_TIMING } = await import('../../../runtime/kafka/pipeline.ts')
const { tuneGc } = await import('../../../runtime/garbage.ts')
const { Worker } = await import('../../../workflows/kafka/worker.ts')
const { chaosTopology } = await import('./topologies.ts')
const topologies = (await Promise.all(brief.topologies.map(chaosTopology))).map(({ topology }) => topology)
// A process that is killed would never write it.
flushCompileCache()
tuneGc()

function report(news: Report): void {
  if (process.connected) process.send!(news)
}
let holdAt: CommitStep | undefined
let release = Promise.withResolvers<void>()
const orphaned = () => process.exit(1)
process.on('disconnect', orphaned).on('message', (order: Order) => {
  holdAt = order.kind === 'hold' ? order.step : undefined
  release.resolve()
  release = Promise.withResolvers()
})

const worker = new Worker(brief.kafka, topologies, {
  ...DEFAULT_TIMING,
  ...brief.timing,
  name: brief.name,
  until: 'stopped',
  // The checker knows which losses must be on record, and fails on any other.
  acceptedLosses: ['input'],
  log: pino({ base: null, timestamp: false }, pino.destination({ dest: 2, sync: true })),
  observer: {
    restored: (pipeline, partitions) => report({ kind: 'restored', pipeline, partitions }),
    committed: (pipeline) => report({ kind: 'committed', pipeline }),
    async afterCommitStep(pipeline, step) {
      if (step !== holdAt || !brief.topologies.includes(pipeline)) return
      holdAt = undefined
      report({ kind: 'held' })
      await release.promise
    },
  },
})
async function reportPhases() {
  const { values } = await worker.metrics.registry.getSingleMetric('wheeltapper_throttled_seconds_total')!.get()
  const throttledSeconds = values.reduce((sum, { value }) => sum + value, 0)
  report({
    kind: 'phases',
    phases: Object.fromEntries(worker.statuses().map((s) => [s.pipeline, s.phase.kind])),
    throttledSeconds,
  })
}
const reporting = setInterval(() => void reportPhases(), 250)
await worker.run(stop)
// It must now end by itself, as the command does.
clearInterval(reporting)
process.off('disconnect', orphaned).disconnect()
