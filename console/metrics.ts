// The fleet's series are made afresh for each scrape, so none can outlive what it describes.
import { Counter, Gauge, Registry } from '@prometheus-io/client'
import { SECOND_MICROS } from '../schemas/time.ts'
import type { Fleet } from './fleet.ts'
import type { Link } from './source.ts'
import type { FleetView } from './views.ts'
import { coverageOf, SHOWN_STATUSES, sumCounts } from './vocabulary.ts'

/** Past these, the least urgent faults are left out. Trains with little history go first, then the last by name. */
export const SERIES_LIMITS = { faults: 2000, trainTopologies: 2400, topologies: 32 } as const

export interface SourceStatus {
  readonly link: Link
  /** False until the database has once caught up with its source. */
  readonly ready: boolean
  readonly records: { readonly health: number; readonly fault: number }
}

type NewGauge = (name: string, help: string, labelNames?: string[]) => Gauge<string>

export function collectMetrics(fleet: Fleet, { link, ready, records }: SourceStatus): Registry {
  const registry = new Registry()
  const registers = [registry]
  const gauge: NewGauge = (name, help, labelNames = []) =>
    new Gauge({ name: `wheeltapper_${name}`, help, labelNames, registers })
  gauge('console_ready', '0 while the database is first filled, when fleet series are withheld.').set(Number(ready))
  gauge('console_connected', '0 while the source of records cannot be reached.').set(Number(link !== 'lost'))
  const help = 'Records taken in since the console started.'
  const taken = new Counter({ name: 'wheeltapper_console_records_total', help, labelNames: ['kind'], registers })
  for (const [kind, count] of Object.entries(records)) taken.inc({ kind }, count)
  // Part-way through a rebuild, faults that closed long ago would look open and page the depot.
  if (!ready) return registry

  const overview = fleet.overview()
  const dropped = gauge('console_series_dropped', 'Faults and trains left out to bound the series.', ['kind'])
  dropped.set({ kind: 'fault' }, addFaults(gauge, fleet, overview))
  dropped.set({ kind: 'train' }, addTrains(gauge, fleet, overview))
  addTopologies(gauge, overview)
  return registry
}

/** Returns how many were left out. */
function addFaults(gauge: NewGauge, fleet: Fleet, overview: FleetView): number {
  const totals = gauge('faults', 'Faults that are not closed.', ['severity', 'state'])
  for (const { severity, state, count } of overview.faults) totals.set({ severity, state }, count)
  // The state is not a label, because a change of labels would resolve the alert and raise another.
  const labels = ['id', 'train', 'part', 'topology', 'condition', 'component', 'severity']
  const open = gauge('fault_open', '1 for a fault that is open or acknowledged, 0 while it is shelved.', labels)
  const { items } = fleet.faults({ state: 'active', limit: SERIES_LIMITS.faults })
  for (const { id, train, part, topology, condition, component, severity, state } of items) {
    open.set(
      { id, train, part, topology, condition, component: component ?? '', severity },
      Number(state !== 'shelved'),
    )
  }
  return overview.faults.reduce((sum, { count }) => sum + count, 0) - items.length
}

/** Returns how many were left out. */
function addTrains(gauge: NewGauge, fleet: Fleet, overview: FleetView): number {
  const { nowMicros } = fleet
  const trains = establishedFirst(fleet, overview)
  const parts = gauge('train_parts', "A train's parts by status.", ['train', 'topology', 'status'])
  const age = gauge('train_data_age_seconds', "The age of a train's newest health.", ['train'])
  let room: number = SERIES_LIMITS.trainTopologies
  for (const [index, { train, time, topologies }] of trains.entries()) {
    if ((room -= topologies.length) < 0) return trains.length - index
    if (time !== null) age.set({ train }, Math.max(0, nowMicros - Date.parse(time) * 1000) / SECOND_MICROS)
    for (const { topology, parts: counts } of topologies) {
      for (const status of SHOWN_STATUSES) parts.set({ train, topology, status }, counts[status])
    }
  }
  return 0
}

function establishedFirst(fleet: Fleet, { trains }: FleetView): FleetView['trains'] {
  if (trains.reduce((sum, { topologies }) => sum + topologies.length, 0) <= SERIES_LIMITS.trainTopologies) return trains
  const established = fleet.establishedTrains()
  return trains.toSorted((a, b) => Number(established.has(b.train)) - Number(established.has(a.train)))
}

function addTopologies(gauge: NewGauge, { trains }: FleetView): void {
  const parts = gauge('fleet_parts', "The fleet's parts by status.", ['topology', 'status'])
  const coverage = gauge('fleet_coverage_ratio', 'The share of parts that are neither unknown nor stale.', ['topology'])
  const byTopology = Map.groupBy(
    trains.flatMap(({ topologies }) => topologies),
    ({ topology }) => topology,
  )
  for (const [topology, entries] of byTopology.entries().take(SERIES_LIMITS.topologies)) {
    const counts = sumCounts(entries.map((entry) => entry.parts))
    for (const status of SHOWN_STATUSES) parts.set({ topology, status }, counts[status])
    coverage.set({ topology }, coverageOf(counts))
  }
}
