import { ModelError } from '../errors.ts'

/** A node as people and files give it, with its parents by name. */
export interface NodeSpec {
  readonly name: string
  readonly states: readonly string[]
  readonly parents: readonly string[]
  /** One row of state probabilities per combination of the parents' states, the last parent changing fastest. */
  readonly table: ArrayLike<number>
}

export interface BayesNode {
  readonly name: string
  readonly states: readonly string[]
  readonly parents: readonly number[]
  readonly table: Float64Array
}

/** A discrete Bayesian network. Only `createNetwork` and `withTables` make one, so its tables are normalised. */
export interface BayesNetwork {
  readonly name: string
  readonly nodes: readonly BayesNode[]
  /** Parents come before their children. */
  readonly order: readonly number[]
}

/** Stated limits. `entries` bounds all tables together, and a junction tree's cliques and index maps together. */
export const NETWORK_LIMITS = { nodes: 5000, entries: 1 << 24 } as const

/** Published tables are rounded, sometimes to two digits: a row of three 0.33 is meant to sum to 1. */
const ROW_SUM_TOLERANCE = 0.0101

export function createNetwork(name: string, specs: readonly NodeSpec[]): BayesNetwork {
  if (specs.length === 0) throw new ModelError('bad-network', 'The network has no nodes.')
  if (specs.length > NETWORK_LIMITS.nodes) {
    throw new ModelError(
      'network-too-large',
      `The network has ${specs.length} nodes; the limit is ${NETWORK_LIMITS.nodes}.`,
    )
  }
  requireDistinct(
    specs.map((spec) => spec.name),
    'The network',
  )
  const indexByName = new Map(specs.map((spec, index) => [spec.name, index]))
  const nodes = specs.map((spec): BayesNode => {
    if (spec.states.length === 0) throw new ModelError('bad-network', `Node ${spec.name} has no states.`)
    requireDistinct(spec.states, `The list of states of ${spec.name}`)
    requireDistinct(spec.parents, `The list of parents of ${spec.name}`)
    const parents = spec.parents.map((parent) => {
      const index = indexByName.get(parent)
      if (index === undefined)
        throw new ModelError('bad-network', `${parent}, a parent of ${spec.name}, is not a node.`)
      return index
    })
    const rows = parents.reduce((count, parent) => count * specs[parent].states.length, 1)
    return { name: spec.name, states: spec.states, parents, table: checkedTable(spec, rows, spec.table) }
  })
  return { name, nodes, order: topologicalOrder(nodes) }
}

/** The same structure with other tables. A node whose entry is undefined keeps its own. */
export function withTables(network: BayesNetwork, tables: readonly (ArrayLike<number> | undefined)[]): BayesNetwork {
  const nodes = network.nodes.map((node, index) => {
    const table = tables[index]
    return table ? { ...node, table: checkedTable(node, node.table.length / node.states.length, table) } : node
  })
  return { ...network, nodes }
}

export function nodeIndex(network: BayesNetwork, name: string): number {
  const names = network.nodes.map((node) => node.name)
  const index = names.indexOf(name)
  if (index < 0) throw new ModelError('unknown-node', `The network has no node "${name}". It has ${listed(names)}.`)
  return index
}

export function stateIndex(node: Pick<BayesNode, 'name' | 'states'>, state: string): number {
  const index = node.states.indexOf(state)
  if (index < 0)
    throw new ModelError('unknown-state', `${node.name} has no state "${state}". It has ${listed(node.states)}.`)
  return index
}

/** Where the row for the parents' states starts in a node's table. `states` holds a state for every node. */
export function rowStart(network: BayesNetwork, node: BayesNode, states: ArrayLike<number>): number {
  let row = 0
  for (const parent of node.parents) row = row * network.nodes[parent].states.length + states[parent]
  return row * node.states.length
}

/** Steps a mixed-radix counter, last digit fastest. False once it has wrapped round to all zeros. */
export function advance(digits: Int32Array, radices: ArrayLike<number>): boolean {
  for (let place = digits.length - 1; place >= 0; place--) {
    if (++digits[place] < radices[place]) return true
    digits[place] = 0
  }
  return false
}

/** The states of a node's parents for each row of its table. */
export function parentCombinations(parentSizes: readonly number[]): number[][] {
  const digits = new Int32Array(parentSizes.length)
  const combinations: number[][] = []
  do combinations.push([...digits])
  while (advance(digits, parentSizes))
  return combinations
}

export function childrenOf(nodes: readonly BayesNode[]): number[][] {
  const children = nodes.map((): number[] => [])
  nodes.forEach((node, index) => node.parents.forEach((parent) => children[parent].push(index)))
  return children
}

function checkedTable(node: Pick<NodeSpec, 'name' | 'states'>, rows: number, values: ArrayLike<number>): Float64Array {
  const width = node.states.length
  if (values.length !== rows * width) {
    throw new ModelError(
      'bad-table',
      `The table of ${node.name} has ${values.length} entries; it needs ${rows * width}.`,
    )
  }
  const table = Float64Array.from(values)
  for (let start = 0; start < table.length; start += width) {
    let total = 0
    for (let entry = start; entry < start + width; entry++) total += table[entry] >= 0 ? table[entry] : Number.NaN
    if (!(Math.abs(total - 1) <= ROW_SUM_TOLERANCE)) {
      const row = listed([...table.subarray(start, start + width)].map(String))
      throw new ModelError(
        'bad-table',
        `Row ${start / width + 1} of the table of ${node.name} is ${row}. Give probabilities that sum to 1.`,
      )
    }
    for (let entry = start; entry < start + width; entry++) table[entry] /= total
  }
  return table
}

function topologicalOrder(nodes: readonly BayesNode[]): number[] {
  const children = childrenOf(nodes)
  const waiting = nodes.map((node) => node.parents.length)
  const order = [...nodes.keys()].filter((index) => waiting[index] === 0)
  for (const index of order) for (const child of children[index]) if (--waiting[child] === 0) order.push(child)
  if (order.length === nodes.length) return order
  const stuck = nodes.filter((_, index) => waiting[index] > 0).map((node) => node.name)
  throw new ModelError('cyclic-network', `The arcs form a cycle among ${listed(stuck)}. Remove one of them.`)
}

function requireDistinct(names: readonly string[], place: string): void {
  const seen = new Set<string>()
  for (const name of names) {
    if (seen.has(name)) throw new ModelError('bad-network', `${place} names "${name}" twice.`)
    seen.add(name)
  }
}

function listed(names: readonly string[]): string {
  return names.length > 40 ? `${names.slice(0, 40).join(', ')} and ${names.length - 40} more` : names.join(', ')
}
