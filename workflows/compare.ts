// Two bundles over one history: the faults that the candidate gains and loses, and how much earlier it finds the rest.
import { quantile } from '../algorithms/statistics.ts'
import type { Topology } from '../operators/topology.ts'
import { EmbeddedDriver } from '../runtime/embedded.ts'
import { InputError } from '../schemas/errors.ts'
import type { InspectionResult, MaintenanceEvent } from '../schemas/event.ts'
import type { Fault } from '../schemas/fault.ts'
import type { Input } from '../schemas/input.ts'
import type { Label } from '../schemas/label.ts'
import { scheduleOf, withEvents } from './history.ts'
import { concerns, type Inspection, inspectionsIn } from './inspections.ts'

/** One fault, from its opening to its closing. */
export interface Episode extends Pick<Fault, 'id' | 'train' | 'part' | 'condition' | 'component' | 'severity'> {
  readonly openedMicros: number
  /** Infinity while it is open. */
  readonly closedMicros: number
  /** From the opening to the replacement or reprofiling that closed it. */
  readonly leadMicros: number | null
  /** What the latest inspection of this fault found. */
  readonly finding: InspectionResult | null
}

export interface Pairing {
  readonly gained: Episode[]
  readonly lost: Episode[]
  /** `earlierMicros` is the lead time that the candidate adds, and is negative where it is later. */
  readonly shared: { readonly current: Episode; readonly candidate: Episode; readonly earlierMicros: number }[]
  readonly medianEarlierMicros: number | null
}

export interface Side {
  readonly model: string
  readonly faults: number
  /** Shown beside the faults, since a bundle that assesses less also opens fewer. */
  readonly unknownShare: number
  /** Rows and frames that it could not use. */
  readonly rejected: number
  /** Where labels were given: how many inspections had each result, and for how many of them it has a fault. */
  readonly inspected?: Record<Inspection['result'], { readonly raised: number; readonly of: number }>
}

export interface Comparison extends Pairing {
  readonly current: Side
  readonly candidate: Side
}

export interface History {
  readonly batches: AsyncIterable<readonly Input[]>
  readonly events: readonly MaintenanceEvent[]
  /** What inspections found. Unlike an event, a label holds for whichever bundle raises the fault. */
  readonly labels?: readonly Label[]
}

/** Reads the history once, and gives each batch to both. */
export async function compare(current: Topology, candidate: Topology, history: History): Promise<Comparison> {
  // An event that names a fault's id would reach only the bundle that raised it, and close it on one side alone.
  const renewals = history.events.filter(({ kind }) => kind === 'part-replaced' || kind === 'wheels-reprofiled')
  const inspections = history.events.filter(({ finding }) => finding).sort((a, b) => a.effective - b.effective)
  const findings = new Map(inspections.map(({ fault, finding }) => [fault, finding]))
  const inspected = history.labels && inspectionsIn(history.labels)
  const runs = [new Run(current, findings, inspected), new Run(candidate, findings, inspected)]
  for await (const batch of withEvents(history.batches, scheduleOf(renewals, 'events'))) {
    for (const run of runs) await run.take(batch)
  }
  return { current: runs[0].side(), candidate: runs[1].side(), ...pairEpisodes(runs[0].episodes(), runs[1].episodes()) }
}

class Run {
  readonly #model: string
  readonly #driver: EmbeddedDriver
  readonly #findings: ReadonlyMap<string | null, InspectionResult | null>
  readonly #inspections: readonly Inspection[] | undefined
  readonly #episodes = new Map<string, Episode>()
  readonly #health = { all: 0, unknown: 0 }
  #rejected = 0
  #firstRejection: string | undefined

  constructor(
    topology: Topology,
    findings: ReadonlyMap<string | null, InspectionResult | null>,
    inspections?: readonly Inspection[],
  ) {
    this.#inspections = inspections
    this.#model = topology.model
    this.#driver = new EmbeddedDriver(topology)
    this.#findings = findings
  }

  async take(batch: readonly Input[]): Promise<void> {
    const { health, faults, rejected } = await this.#driver.run(batch)
    this.#rejected += rejected.length
    this.#firstRejection ??= rejected[0]?.reason
    this.#health.all += health.length
    for (const { status } of health) if (status === 'unknown') this.#health.unknown++
    for (const { id, train, part, condition, component, severity, state, time, event } of faults) {
      const openedMicros = this.#episodes.get(id)?.openedMicros ?? time
      const closedMicros = state === 'closed' ? Math.max(time, openedMicros) : Infinity
      const leadMicros = state === 'closed' && event !== null ? closedMicros - openedMicros : null
      const course = { openedMicros, closedMicros, leadMicros, finding: this.#findings.get(id) ?? null }
      this.#episodes.set(id, { id, train, part, condition, component, severity, ...course })
    }
  }

  episodes(): Episode[] {
    return [...this.#episodes.values()].map((episode) => {
      const result = this.#inspections?.findLast((each) => isAbout(each, episode))?.result
      return { ...episode, finding: episode.finding ?? (result === 'sound' ? 'nothing-found' : (result ?? null)) }
    })
  }

  /** Throws where nothing was assessed, since "no difference" would then mislead. */
  side(): Side {
    const { all, unknown } = this.#health
    const episodes = [...this.#episodes.values()]
    const inspected = this.#inspections && tally(this.#inspections, episodes)
    if (all > 0)
      return {
        model: this.#model,
        faults: episodes.length,
        unknownShare: unknown / all,
        rejected: this.#rejected,
        inspected,
      }
    const why = this.#firstRejection ?? 'The history is empty or too short.'
    throw new InputError('no-usable-input', `Bundle ${this.#model} assessed no part. ${why}`)
  }
}

function isAbout(inspection: Inspection, episode: Episode): boolean {
  const { train, part, fromMicros, toMicros } = inspection
  const isDuring = episode.openedMicros <= toMicros && episode.closedMicros >= fromMicros
  return (
    episode.train === train &&
    episode.part === part &&
    episode.condition !== 'sensor' &&
    isDuring &&
    concerns(inspection, episode)
  )
}

function tally(inspections: readonly Inspection[], episodes: readonly Episode[]): Side['inspected'] {
  const countOf = (wanted: Inspection['result']): { raised: number; of: number } => {
    const some = inspections.filter(({ result }) => result === wanted)
    return { raised: some.filter((each) => episodes.some((episode) => isAbout(each, episode))).length, of: some.length }
  }
  return { confirmed: countOf('confirmed'), sound: countOf('sound') }
}

/** Two faults are the same if they name the same thing and were open at the same time. Each pairs only once. */
export function pairEpisodes(current: readonly Episode[], candidate: readonly Episode[]): Pairing {
  const subjectOf = ({ train, part, condition, component }: Episode): string =>
    JSON.stringify([train, part, condition, component])
  const byOpening = (a: Episode, b: Episode): number => a.openedMicros - b.openedMicros
  const unpaired = Map.groupBy(candidate.toSorted(byOpening), subjectOf)
  const lost: Episode[] = []
  const shared: Pairing['shared'] = []
  for (const own of current.toSorted(byOpening)) {
    const others = unpaired.get(subjectOf(own)) ?? []
    const index = others.findIndex(
      (other) => other.openedMicros <= own.closedMicros && own.openedMicros <= other.closedMicros,
    )
    const [other] = index < 0 ? [] : others.splice(index, 1)
    if (other) shared.push({ current: own, candidate: other, earlierMicros: own.openedMicros - other.openedMicros })
    else lost.push(own)
  }
  const changes = shared.map(({ earlierMicros }) => earlierMicros)
  const medianEarlierMicros = changes.length > 0 ? quantile(changes, 0.5) : null
  return { gained: [...unpaired.values()].flat().sort(byOpening), lost, shared, medianEarlierMicros }
}
