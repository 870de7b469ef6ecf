// Runs the compose file's commands as local processes, simulator included, until each injected fault has reached the
// webhook, and then every dashboard query. Needs Prometheus, Alertmanager, and the two variables that the tests use:
//   WHEELTAPPER_TEST_BROKERS=… WHEELTAPPER_TEST_REGISTRY=… npx node bench/deploy/compose.ts
import assert from 'node:assert/strict'
import { compose, LocalStack } from '../../test/deploy/local-stack.ts'
import { installed } from '../../test/deploy/programs.ts'
import { askPrometheus, runDashboards } from '../../test/deploy/queries.ts'

const injected = compose.services.simulator.command.join(' ').match(/(?<=--fault=)[\w-]+/g) as string[]
const stack = await LocalStack.create()
try {
  await stack.complete('topics')
  for (const service of ['worker-1', 'worker-2', 'console', 'webhook', 'simulator']) stack.start(service)
  stack.startMonitor('prometheus', installed('prometheus')!)
  stack.startMonitor('alertmanager', installed('prometheus-alertmanager', 'alertmanager')!)
  const startMs = performance.now()
  for (const condition of injected) {
    await stack.until(() => stack.printed('webhook').includes(condition), 15 * 60_000)
    console.log(`${condition} had reached the webhook after ${Math.round((performance.now() - startMs) / 1000)} s.`)
  }
  console.log(stack.printed('webhook'))

  const outcomes = await runDashboards(stack.url('prometheus'), { train: 'sim-001' })
  const empty = outcomes.flatMap(({ name, hasData }) => (hasData ? [] : [name]))
  console.log(`${outcomes.length - empty.length} of ${outcomes.length} dashboard queries return data.`)
  // The simulator sends nothing unusable. The test does.
  assert.deepEqual(empty, ['pipeline.json: Rejections'])
  const query = 'count by (alertname, alertstate) (ALERTS)'
  for (const { metric, value } of (await askPrometheus(stack.url('prometheus'), 'query', { query })).result) {
    console.log(`${metric.alertname}: ${value[1]} ${metric.alertstate}`)
  }
} finally {
  await stack.close()
}
