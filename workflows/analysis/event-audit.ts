// Which of an analysis's events did nothing, or less than their authors expected.
import type { Output } from '../../runtime/task.ts'
import { type KnownFault, type KnownPart, warningsOn } from '../../schemas/event-warnings.ts'
import type { MaintenanceEvent } from '../../schemas/event.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Input } from '../../schemas/input.ts'
import { formatInstant } from '../../schemas/time.ts'

type EventInput = Extract<Input, { kind: 'event' }>
type Change = KnownFault & Pick<Fault, 'event'>
type Place = Pick<Fault, 'train' | 'part'>

export interface EventWarnings {
  readonly event: MaintenanceEvent
  readonly warnings: readonly string[]
}

interface Train {
  readonly parts: Map<string, KnownPart>
  /** Each fault's records, oldest first. */
  readonly faults: Map<string, Change[]>
}

export class EventAudit {
  readonly #topology: string
  readonly #inputs: readonly EventInput[]
  /** Only those that have both data and events. */
  readonly #trains = new Map<string, Train>()
  /** By the event's position in its source. */
  readonly #rejections = new Map<number, string>()

  /** `inputs` come from one source, in the order in which they take effect. */
  constructor(topology: string, inputs: readonly EventInput[], parts: readonly Place[]) {
    this.#topology = topology
    this.#inputs = inputs
    const named = new Set(inputs.map(({ event }) => event.train))
    for (const [train, own] of Map.groupBy(parts, (place) => place.train)) {
      if (!named.has(train)) continue
      const known = own.map(({ part }): [string, KnownPart] => [part, { part, topology, components: [] }])
      this.#trains.set(train, { parts: new Map(known), faults: new Map() })
    }
  }

  add({ health, faults, rejected }: Pick<Output, 'health' | 'faults' | 'rejected'>): void {
    for (const { train, part, topology, components } of health) {
      if (components.length > 0) this.#trains.get(train)?.parts.set(part, { part, topology, components })
    }
    for (const { train, id, part, topology, condition, component, state, since, time, event } of faults) {
      const histories = this.#trains.get(train)?.faults
      if (!histories?.has(id)) histories?.set(id, [])
      histories?.get(id)!.push({ id, part, topology, condition, component, state, since, time, event })
    }
    for (const { source, position, reason } of rejected) {
      if (source === this.#inputs[0]?.origin.source) this.#rejections.set(position, reason)
    }
  }

  /** Call it once all output has been added. */
  warnings(): EventWarnings[] {
    const applied = new Map<string, MaintenanceEvent[]>()
    return this.#inputs.flatMap(({ event, origin }) => {
      const rejection = this.#rejections.get(origin.position)
      const problem = rejection === undefined ? this.#problemWithAddress(event) : `It was rejected. ${rejection}`
      if (problem) return { event, warnings: [problem] }
      const earlier = applied.get(event.train) ?? []
      const warnings = warningsAt(event, this.#trains.get(event.train)!, earlier)
      applied.set(event.train, [...earlier, event])
      return warnings.length > 0 ? { event, warnings } : []
    })
  }

  #problemWithAddress({ train, part, topology }: MaintenanceEvent): string | undefined {
    const parts = this.#trains.get(train)?.parts
    if (topology !== null && topology !== this.#topology) {
      return `It is for the topology "${topology}", not ${this.#topology}, so it changed nothing.`
    }
    if (!parts) return `The files have no train "${train}", so it changed nothing.`
    if (part === null || parts.has(part)) return undefined
    return `The files have no part "${part}" of ${train}, so it changed nothing. They have: ${[...parts.keys()].join(', ')}.`
  }
}

function warningsAt(event: MaintenanceEvent, train: Train, earlier: readonly MaintenanceEvent[]): string[] {
  const faults = [...train.faults.values()].flatMap((history) => stateBefore(event, history) ?? [])
  const first = train.faults.get(event.fault ?? '')?.[0]
  if (first && (event.part ?? first.part) !== first.part) {
    return [`The fault ${first.id} is on ${first.part}, not ${event.part}, so this did not change it.`]
  }
  if (first && !faults.some(({ id }) => id === first.id)) {
    return [`The fault ${first.id} opened later, at ${formatInstant(first.time)}, so this did not change it.`]
  }
  return warningsOn(event, { faults, parts: [...train.parts.values()], earlier, orphans: [] })
}

/** Undefined if the fault had not opened when the event took effect. */
function stateBefore({ id, effective }: MaintenanceEvent, history: readonly Change[]): Change | undefined {
  const own = history.findIndex(({ event }) => event === id)
  return own > 0 ? history[own - 1] : history.findLast(({ time }) => time <= effective)
}
