import { ModelError } from '../errors.ts'
import { type BayesNetwork, NETWORK_LIMITS } from './network.ts'

export interface Elimination {
  readonly node: number
  /** Its neighbours when it is eliminated. With it they form a clique of the triangulated graph. */
  readonly neighbours: readonly number[]
}

/** Triangulates the moral graph greedily: fewest fill-in edges first, then the smallest table. */
export function eliminate(network: BayesNetwork): Elimination[] {
  const sizes = network.nodes.map((node) => node.states.length)
  const graph = network.nodes.map(() => new Set<number>())
  network.nodes.forEach((node, index) => connect(graph, [...node.parents, index]))
  const costs = Float64Array.from(graph, (_, node) => costOf(graph, sizes, node))
  const eliminations: Elimination[] = []
  while (eliminations.length < graph.length) {
    let node = 0
    for (let other = 1; other < costs.length; other++) if (costs[other] < costs[node]) node = other
    if (costs[node] === Infinity) throw tooLarge()
    const neighbours = [...graph[node]]
    eliminations.push({ node, neighbours })
    const affected = new Set(neighbours)
    for (const neighbour of neighbours) graph[neighbour].delete(node)
    // A new edge also lowers the fill-in of every node that touches both its ends.
    if (connect(graph, neighbours) > 0) for (const near of neighbours) for (const far of graph[near]) affected.add(far)
    for (const other of affected) costs[other] = costOf(graph, sizes, other)
    costs[node] = Infinity
  }
  return eliminations
}

export function tooLarge(): ModelError {
  return new ModelError(
    'network-too-large',
    `The network is too large to compile: exact inference would need more than ${NETWORK_LIMITS.entries} table entries. ` +
      'Remove arcs that close loops, or merge states.',
  )
}

/** Joins all the members to each other, and returns how many links that took. */
function connect(graph: Set<number>[], members: readonly number[]): number {
  let added = 0
  for (const one of members) {
    const before = graph[one].size
    for (const other of members) if (other !== one) graph[one].add(other)
    added += graph[one].size - before
  }
  return added
}

function costOf(graph: readonly Set<number>[], sizes: readonly number[], node: number): number {
  let entries = sizes[node]
  for (const neighbour of graph[node]) {
    // A node of one state counts as two, which bounds the size of a clique and so the work below.
    entries *= Math.max(2, sizes[neighbour])
    if (entries > NETWORK_LIMITS.entries) return Infinity
  }
  let fill = 0
  for (const one of graph[node]) for (const other of graph[node]) if (one < other && !graph[one].has(other)) fill++
  return fill + entries / (NETWORK_LIMITS.entries + 1)
}
