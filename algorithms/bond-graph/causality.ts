// The sequential causality assignment procedure of Karnopp and Rosenberg, preferring integral causality.
import { ModelError } from '../errors.ts'
import { type BondGraph, type Element, portsOf } from './model.ts'

export interface Causality {
  /** For each bond, the element that sets its effort. The other end sets its flow. */
  readonly effortFrom: readonly string[]
  /** Storage elements that the rest of the graph forces into derivative causality. They hold no state of their own. */
  readonly dependent: readonly string[]
}

type Sets = 'effort' | 'flow'
type Assignment = (string | undefined)[]

/** Throws `causal-conflict`, naming the element at which two causes meet. */
export function assignCausality(graph: BondGraph): Causality {
  const ports = portsOf(graph)
  const byName = new Map(graph.elements.map((element) => [element.name, element]))
  const otherEnd = (bond: number, name: string): string => {
    const { from, to } = graph.bonds[bond]
    return from === name ? to : from
  }

  /** Gives the assignment with one more stroke and all that follows from it, or the conflict that it leads to. */
  const tryStroke = (before: Assignment, name: string, bond: number, sets: Sets): Assignment | string => {
    const effortFrom = [...before]
    const pending: string[] = []
    const stroke = (at: string, port: number, what: Sets): void => {
      effortFrom[port] = what === 'effort' ? at : otherEnd(port, at)
      pending.push(otherEnd(port, at), at)
    }
    stroke(name, bond, sets)
    for (const at of pending) {
      const own = ports.get(at)!
      const known = own.map((port) =>
        effortFrom[port] === undefined ? undefined : effortFrom[port] === at ? 'effort' : 'flow',
      )
      const forced = constrain(
        byName.get(at)!,
        known,
        own.map((port) => otherEnd(port, at)),
      )
      if (typeof forced === 'string') return forced
      forced.forEach((what, slot) => what && !known[slot] && stroke(at, own[slot], what))
    }
    return effortFrom
  }

  let effortFrom: Assignment = []
  const assign = (types: readonly Element['type'][], choicesOf: (element: Element) => Sets[]): void => {
    for (const element of graph.elements.filter(({ type }) => types.includes(type))) {
      for (const bond of ports.get(element.name)!) {
        if (effortFrom[bond] !== undefined) continue
        const outcomes = choicesOf(element).map((sets) => tryStroke(effortFrom, element.name, bond, sets))
        const assignment = outcomes.find((outcome) => typeof outcome !== 'string')
        if (!assignment) throw new ModelError('causal-conflict', `Causal conflict: ${String(outcomes[0])}`)
        effortFrom = assignment
      }
    }
  }
  assign(['Se', 'Sf'], ({ type }) => [type === 'Se' ? 'effort' : 'flow'])
  assign(['I', 'C'], ({ type }) => (type === 'C' ? ['effort', 'flow'] : ['flow', 'effort']))
  // A choice that is still free here means an algebraic loop.
  assign(['R'], () => ['effort', 'flow'])
  assign(['0', '1', 'TF', 'GY'], () => ['effort', 'flow'])

  const setsEffort = (name: string): boolean => effortFrom[ports.get(name)![0]] === name
  const dependent = graph.elements.filter(
    ({ name, type }) => (type === 'I' && setsEffort(name)) || (type === 'C' && !setsEffort(name)),
  )
  return { effortFrom: effortFrom as string[], dependent: dependent.map(({ name }) => name) }
}

/** What an element must set on each of its bonds, given what it is known to set; or why it cannot. */
function constrain(
  { name, type }: Element,
  known: readonly (Sets | undefined)[],
  neighbours: readonly string[],
): (Sets | undefined)[] | string {
  if (type === 'Se' || type === 'Sf') {
    const own = type === 'Se' ? 'effort' : 'flow'
    if (known[0] === own) return []
    return `the source ${name} has its ${own} set by ${neighbours[0]}. Put a resistor between the sources.`
  }
  if (type === 'TF' || type === 'GY') {
    // A transformer takes an effort on one side and sets one on the other. A gyrator sets the same on both.
    const across = (sets: Sets | undefined): Sets | undefined => sets && (type === 'GY' ? sets : opposite(sets))
    if (!known[0] || !known[1] || known[0] === across(known[1])) return [across(known[1]), across(known[0])]
    return `${neighbours.join(' and ')} impose causalities that ${name} (${type}) cannot join. Put a resistor on one side.`
  }
  if (type !== '0' && type !== '1') return []
  const common = type === '0' ? 'effort' : 'flow'
  const setters = neighbours.filter((_, slot) => known[slot] === opposite(common))
  const free = known.filter((sets) => sets === undefined).length
  if (setters.length > 1)
    return `${setters.join(' and ')} both set the ${common} of junction ${name}. Put a resistor between them.`
  if (setters.length === 1) return known.map(() => common)
  if (free === 0)
    return `nothing sets the ${common} of junction ${name}, between ${neighbours.join(', ')}. Add a resistor to it.`
  return free === 1 ? known.map(() => opposite(common)) : []
}

function opposite(sets: Sets): Sets {
  return sets === 'effort' ? 'flow' : 'effort'
}
