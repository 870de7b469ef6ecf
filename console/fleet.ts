// Reads the store at the present time, which decides whether a status is stale and a shelf has expired.
import { FAULT_STATES, SEVERITIES } from '../schemas/fault.ts'
import { formatInstant, MINUTE_MICROS, SECOND_MICROS } from '../schemas/time.ts'
import { eventsOn, findEvent, tallyFindings } from './store/event-queries.ts'
import {
  type FaultFilter,
  type FaultTally,
  findFault,
  listFaults,
  tallyFaults,
  trainsWithFaults,
} from './store/fault-queries.ts'
import {
  establishedTrains,
  listComponents,
  listHistory,
  listParts,
  type PartFilter,
  type PartTally,
  tallyParts,
} from './store/health-queries.ts'
import type { PageRequest } from './store/paging.ts'
import type { Store } from './store/store.ts'
import type {
  EventView,
  FaultBrief,
  FindingTally,
  FaultView,
  FleetView,
  HealthRecord,
  Page,
  PartSummary,
  PartView,
  TrainSummary,
  TrainView,
} from './views.ts'
import { compareNames, hasWords, isSimulated, noParts, type PartAddress } from './vocabulary.ts'

export const DEFAULT_STALE_AFTER_MICROS = 30 * MINUTE_MICROS
const PLOTTED_DIGITS = 5

/** `data` takes the newest record's time as now, for a backfill or a recording. A function is a wall clock in µs. */
export type Clock = 'wall' | 'data' | (() => number)

export type TrainFilter = Partial<Omit<FaultFilter, 'train' | 'part'>>

export class Fleet {
  readonly #store: Store
  readonly #clock: Clock
  readonly #staleAfterMicros: number
  #cached: { readonly key: string; readonly view: FleetView } | undefined

  constructor(store: Store, clock: Clock, staleAfterMicros = DEFAULT_STALE_AFTER_MICROS) {
    this.#store = store
    this.#clock = clock
    this.#staleAfterMicros = staleAfterMicros
  }

  get nowMicros(): number {
    if (typeof this.#clock === 'function') return this.#clock()
    return (this.#clock === 'data' && this.#store.newestMicros) || Date.now() * 1000
  }

  /** Screens and scrapes that ask between the same two writes, and in the same second, share one answer. */
  overview(): FleetView {
    const key = `${this.#store.revision} ${Math.floor(this.nowMicros / SECOND_MICROS)}`
    if (this.#cached?.key !== key) {
      const view = overviewOf(tallyParts(this.#store, this.#freshMicros), tallyFaults(this.#store, this.nowMicros))
      this.#cached = { key, view }
    }
    return this.#cached.view
  }

  /** Those with a fault that passes the filter. Where it asks nothing of faults, also those that its search names. */
  trains(filter: TrainFilter): TrainSummary[] {
    const { state = 'active', search = '', topology, severity, from, to } = filter
    const withFaults = trainsWithFaults(this.#store, this.nowMicros, { state, search, topology, severity, from, to })
    const needsFault = state !== 'active' || Boolean(severity ?? from ?? to)
    const isNamed = ({ train, topologies }: TrainSummary): boolean =>
      hasWords(train, search) && topologies.some((each) => each.topology === (topology ?? each.topology))
    return this.overview().trains.filter((each) => withFaults.has(each.train) || (!needsFault && isNamed(each)))
  }

  establishedTrains(): Set<string> {
    return establishedTrains(this.#store)
  }

  train(train: string): TrainView | undefined {
    const parts = this.parts({ train }).items.sort((a, b) => compareNames(a.part, b.part))
    if (parts.length === 0) return undefined
    const faults = this.faults({ train, state: 'active' }).items
    return { train, parts, faults, events: eventsOn(this.#store, { train }) }
  }

  parts(request: PartFilter & PageRequest): Page<PartSummary> {
    return listParts(this.#store, this.#freshMicros, request)
  }

  part({ train, topology, part }: PartAddress): PartView | undefined {
    const [summary] = this.parts({ train, topology, part }).items
    if (!summary) return undefined
    const records = this.history({ train, topology, part }).items
    const history = {
      times: records.map(({ time }) => time),
      statuses: records.map(({ status }) => status),
      indicators: indicatorNamesOf(records).map((name) => ({
        name,
        values: records.map(({ indicators }) =>
          Number.isFinite(indicators[name]) ? Number(indicators[name].toPrecision(PLOTTED_DIGITS)) : null,
        ),
      })),
    }
    return { ...summary, components: this.components(summary), events: eventsOn(this.#store, summary), history }
  }

  components(address: PartAddress): string[] {
    return listComponents(this.#store, address)
  }

  history(request: PartAddress & PageRequest): Page<HealthRecord> {
    return listHistory(this.#store, request)
  }

  faults(request: FaultFilter & PageRequest): Page<FaultBrief> {
    return listFaults(this.#store, this.nowMicros, request)
  }

  fault(id: string): FaultView | undefined {
    return findFault(this.#store, this.nowMicros, id)
  }

  event(id: string): EventView | undefined {
    return findEvent(this.#store, id)
  }

  findings(): FindingTally[] {
    return tallyFindings(this.#store)
  }

  get #freshMicros(): number {
    return this.nowMicros - this.#staleAfterMicros
  }
}

export function indicatorNamesOf(records: readonly HealthRecord[]): string[] {
  return [...new Set(records.flatMap(({ indicators }) => Object.keys(indicators)))]
}

function overviewOf(parts: readonly PartTally[], faults: readonly FaultTally[]): FleetView {
  const pressing = Map.groupBy(
    faults.filter(({ state }) => state !== 'shelved').sort((a, b) => (a.sortKey < b.sortKey ? -1 : 1)),
    ({ train }) => train,
  )
  const ranks = new Map([...pressing.keys()].map((train, rank) => [train, rank]))
  const trains = [...Map.groupBy(parts, ({ train }) => train)].map(([train, tallies]) => ({
    ...summaryOf(train, tallies, pressing.get(train) ?? []),
    rank: ranks.get(train) ?? null,
  }))
  return {
    faults: SEVERITIES.flatMap((severity) =>
      FAULT_STATES.filter((state) => state !== 'closed').map((state) => ({
        severity,
        state,
        count: sumOf(faults.filter((tally) => tally.severity === severity && tally.state === state)),
      })),
    ),
    trains: trains.sort((a, b) => compareNames(a.train, b.train)),
  }
}

function summaryOf(
  train: string,
  parts: readonly PartTally[],
  faults: readonly FaultTally[],
): Omit<TrainSummary, 'rank'> {
  const newestMicros = parts.reduce((newest, { time }) => Math.max(newest, time ?? 0), 0)
  return {
    train,
    simulated: isSimulated(train),
    time: newestMicros > 0 ? formatInstant(newestMicros) : null,
    topologies: [...Map.groupBy(parts, ({ topology }) => topology)].map(([topology, tallies]) => {
      const counts = noParts()
      for (const { status, count } of tallies) counts[status] = count
      return { topology, parts: counts }
    }),
    faults: sumOf(faults),
    severity: SEVERITIES.findLast((severity) => faults.some((tally) => tally.severity === severity)) ?? null,
  }
}

function sumOf(tallies: readonly FaultTally[]): number {
  return tallies.reduce((sum, { count }) => sum + count, 0)
}
