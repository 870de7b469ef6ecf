import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard'
import { chosen, dashboard, figure, FLEET, history, labelVariable } from './panels.ts'

const OWN = `${FLEET}, ${chosen('topology')}`
const WORKERS = `${FLEET}, job="wheeltapper-worker"`
const LAG = `wheeltapper_lag_records{${OWN}}`

function rateBy(labels: string, metric: string, selector = OWN): string {
  return `sum by (${labels}) (rate(${metric}{${selector}}[$__rate_interval]))`
}

type Plot = readonly [title: string, description: string, query: string, legend: string, unit: string]

const PLOTS: readonly Plot[] = [
  ['Throughput', 'Input records a second.', rateBy('topology', 'wheeltapper_frames_total'), '{{topology}}', 'short'],
  ['Lag', 'Input records that are waiting.', `sum by (topology) (${LAG})`, '{{topology}}', 'short'],
  [
    'Data age',
    'Time since the broker received the last record that was processed, on the partition where that is longest. It also grows while trains are parked.',
    `max by (topology) (wheeltapper_data_age_seconds{${OWN}})`,
    '{{topology}}',
    's',
  ],
  [
    'Outcomes',
    'Each input is counted once: processed, duplicate or rejected.',
    rateBy('outcome', 'wheeltapper_frames_total'),
    '{{outcome}}',
    'short',
  ],
  [
    'Rejections',
    'Rejected inputs a second. `wheeltapper tail rejected` gives the reason for each.',
    rateBy('topology, code', 'wheeltapper_rejected_total'),
    '{{topology}} {{code}}',
    'short',
  ],
  [
    'Output',
    'Health and fault records written a second.',
    rateBy('kind', 'wheeltapper_output_records_total'),
    '{{kind}}',
    'short',
  ],
  [
    'Busiest steps',
    "The share of one core's time that each of the ten busiest steps takes.",
    `topk(10, ${rateBy('topology, step', 'wheeltapper_step_seconds_total')})`,
    '{{topology}} {{step}}',
    'percentunit',
  ],
  [
    'Commit time',
    'The 99th percentile of the time to commit a transaction.',
    `histogram_quantile(0.99, ${rateBy('topology, le', 'wheeltapper_commit_seconds_bucket')})`,
    '{{topology}}',
    's',
  ],
  [
    'Checkpoints',
    'State written to Kafka.',
    rateBy('topology', 'wheeltapper_state_written_bytes_total'),
    '{{topology}}',
    'Bps',
  ],
  ['Partitions', 'Input partitions that each worker owns.', `count by (instance) (${LAG})`, '{{instance}}', 'short'],
  [
    'Restore',
    'State records that restores have yet to read.',
    `sum by (topology) (wheeltapper_restore_remaining_records{${OWN}})`,
    '{{topology}}',
    'short',
  ],
  [
    'Recoveries',
    'Times a minute that a failure sent a worker back to what is committed.',
    `60 * ${rateBy('topology', 'wheeltapper_recoveries_total')}`,
    '{{topology}}',
    'short',
  ],
  [
    'CPU',
    'A worker computes on one thread, so near 100% it needs company.',
    rateBy('instance', 'process_cpu_seconds_total', WORKERS),
    '{{instance}}',
    'percentunit',
  ],
  ['Memory', 'Resident memory.', `process_resident_memory_bytes{${WORKERS}}`, '{{instance}}', 'bytes'],
  [
    'Console intake',
    'Records that the console takes in a second.',
    rateBy('instance, kind', 'wheeltapper_console_records_total', FLEET),
    '{{instance}} {{kind}}',
    'short',
  ],
]

export function pipelineDashboard(): DashboardBuilder {
  const atLeastOne: [number, string][] = [
    [0, 'red'],
    [1, 'text'],
  ]
  const panels = [
    figure(
      { title: 'Workers up', description: 'Workers that can be scraped.', query: `sum(up{${WORKERS}})`, width: 6 },
      ...atLeastOne,
    ),
    figure(
      {
        title: 'Not running',
        description:
          "Topologies, counted for each worker, that are joining, restoring or waiting. A worker's /readyz says why.",
        query: `sum(1 - wheeltapper_worker_ready{${OWN}})`,
        width: 6,
      },
      [1, 'orange'],
    ),
    figure({ title: 'Lag', description: 'Input records that are waiting.', query: `sum(${LAG})`, width: 6 }),
    figure(
      {
        title: 'Consoles current',
        description: 'Consoles that have filled their database and can reach Kafka. Fault alerts need one.',
        query: `sum(wheeltapper_console_ready{${FLEET}} * wheeltapper_console_connected{${FLEET}})`,
        width: 6,
      },
      ...atLeastOne,
    ),
    ...PLOTS.map(([title, description, query, legend, unit]) =>
      history({ title, description, query, unit, width: 8 }, legend),
    ),
  ]
  const frame = dashboard('pipeline', 'Whether the workers keep up, and where their time goes.', 'now-3h')
  frame.withVariable(labelVariable('topology', `wheeltapper_worker_ready{${FLEET}}`, 'any'))
  return panels.reduce((built, panel) => built.withPanel(panel), frame)
}
