import { ModelError } from '../errors.ts'

/** Sources of effort and flow; resistor, inertia and capacitor; transformer and gyrator; the two junctions. */
export const ELEMENT_TYPES = ['Se', 'Sf', 'R', 'I', 'C', 'TF', 'GY', '0', '1'] as const
export type ElementType = (typeof ELEMENT_TYPES)[number]

export interface Element {
  readonly name: string
  readonly type: ElementType
  /** The rate of each way in which it fails, in failures per 10⁹ hours. With any, it is a root of the network. */
  readonly failures: Readonly<Record<string, number>>
}

/** Positive power flows from one element to the other. */
export interface Bond {
  readonly from: string
  readonly to: string
}

export interface BondGraph {
  readonly elements: readonly Element[]
  readonly bonds: readonly Bond[]
}

/** A variable that the network keeps. It may gather several, such as the losses of three windings. */
export interface Quantity {
  readonly name: string
  /** Each is `effort X`, `flow X`, `loss X` (a resistor's power) or `stored X` (flux or charge). */
  readonly of: readonly string[]
  /** The first is normal. */
  readonly states: readonly string[]
}

export interface Circuit extends BondGraph {
  /** The source from which faults propagate towards the load. */
  readonly supply: string
  readonly horizonHours: number
  readonly quantities: readonly Quantity[]
  readonly sensors: readonly Quantity[]
}

export const MAX_ELEMENTS = 1000

export function isJunction({ type }: Element): boolean {
  return type === '0' || type === '1'
}

/** Each element's bonds, by their index. Throws unless every element has as many as its type needs. */
export function portsOf({ elements, bonds }: BondGraph): Map<string, number[]> {
  if (elements.length > MAX_ELEMENTS || bonds.length > 2 * MAX_ELEMENTS) {
    throw badGraph(`The limit is ${MAX_ELEMENTS} elements and ${2 * MAX_ELEMENTS} bonds.`)
  }
  const ports = new Map<string, number[]>()
  for (const { name } of elements) {
    if (ports.has(name)) throw badGraph(`Two elements are named ${name}. Rename one.`)
    ports.set(name, [])
  }
  bonds.forEach(({ from, to }, bond) => {
    if (from === to) throw badGraph(`A bond joins ${from} to itself. Remove it.`)
    for (const end of [from, to]) {
      if (!ports.has(end)) throw badGraph(`The bond ${from} -> ${to} names ${end}, which is not an element.`)
      ports.get(end)!.push(bond)
    }
  })
  for (const element of elements) {
    const { name, type } = element
    const count = ports.get(name)!.length
    const needed = isJunction(element) ? Math.max(2, count) : type === 'TF' || type === 'GY' ? 2 : 1
    if (count !== needed) throw badGraph(`${name} (${type}) has ${count} bonds, and needs ${needed}.`)
    if (isJunction(element) && Object.keys(element.failures).length > 0) {
      throw badGraph(`${name} is a junction, which cannot fail. Put the failure on a resistor beside it.`)
    }
  }
  return ports
}

export function badGraph(message: string): ModelError {
  return new ModelError('bad-bond-graph', message)
}
