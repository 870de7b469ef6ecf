import { eliminate, tooLarge } from './elimination.ts'
import { type InferenceEngine, type Likelihoods, normalise, type Posterior } from './evidence.ts'
import { type BayesNetwork, NETWORK_LIMITS } from './network.ts'

/**
 * One clique per eliminated node. That node is the fastest index of the clique's table and the rest is the separator,
 * so a message is a sum over adjacent entries.
 */
interface Clique {
  readonly node: number
  readonly width: number
  /** The product of the tables assigned to it. */
  readonly initial: Float64Array
  readonly belief: Float64Array
  readonly message: Float64Array
  /** -1 at a root. */
  readonly parent: number
  /** For each entry of the parent, the entry of `message` that agrees with it. */
  readonly fromParent: Int32Array
}

/** Exact inference on any network, by Hugin propagation. Compile once; each query then costs about `entries` steps. */
export class JunctionTree implements InferenceEngine {
  /** Table and index entries in all. */
  readonly entries: number
  /** Children come before their parents. */
  readonly #cliques: Clique[]
  /** For each node, the clique that holds its family, and the table entry for each entry of that clique. */
  readonly #families: { readonly clique: number; readonly toTable: Int32Array }[]

  constructor(network: BayesNetwork) {
    const sizes = network.nodes.map((node) => node.states.length)
    const sizeOf = (members: readonly number[]): number => members.reduce((size, node) => size * sizes[node], 1)
    const eliminations = eliminate(network)
    const position = new Int32Array(sizes.length)
    eliminations.forEach(({ node }, index) => (position[node] = index))
    const firstOf = (members: readonly number[]): number =>
      members.length === 0 ? -1 : Math.min(...members.map((node) => position[node]))
    const scopes = eliminations.map(({ node, neighbours }) => [...neighbours, node])
    const parents = eliminations.map(({ neighbours }) => firstOf(neighbours))
    const families = network.nodes.map((node, index) => [...node.parents, index])

    const allocated = [...scopes.keys(), ...parents.filter((parent) => parent >= 0), ...families.map(firstOf)]
    this.entries = allocated.reduce((total, clique) => total + sizeOf(scopes[clique]), 0)
    if (this.entries > NETWORK_LIMITS.entries) throw tooLarge()

    this.#cliques = eliminations.map(({ node, neighbours }, index) => ({
      node,
      width: sizes[node],
      initial: new Float64Array(sizeOf(scopes[index])),
      belief: new Float64Array(sizeOf(scopes[index])),
      message: new Float64Array(sizeOf(neighbours)),
      parent: parents[index],
      fromParent: parents[index] < 0 ? new Int32Array(0) : projection(scopes[parents[index]], neighbours, sizes),
    }))
    this.#families = families.map((family) => {
      const clique = firstOf(family)
      return { clique, toTable: projection(scopes[clique], family, sizes) }
    })
    this.load(network)
  }

  /** Takes the tables of a network with the same structure, without compiling again. */
  load(network: BayesNetwork): void {
    for (const clique of this.#cliques) clique.initial.fill(1)
    this.#families.forEach(({ clique, toTable }, node) =>
      multiplyThrough(this.#cliques[clique].initial, network.nodes[node].table, toTable),
    )
  }

  infer(likelihoods: Likelihoods): Posterior {
    const logProbability = this.#propagate(likelihoods)
    const marginals: Float64Array[] = []
    for (const { node, width, belief } of this.#cliques) {
      const marginal = new Float64Array(width)
      for (let start = 0; start < belief.length; start += width) {
        for (let state = 0; state < width; state++) marginal[state] += belief[start + state]
      }
      normalise(marginal)
      marginals[node] = marginal
    }
    return { marginals, logProbability }
  }

  /** Adds `weight` times each family's posterior to `counts`, laid out as the tables. Returns log P(evidence). */
  addExpectedCounts(likelihoods: Likelihoods, weight: number, counts: readonly Float64Array[]): number {
    const logProbability = this.#propagate(likelihoods)
    this.#families.forEach(({ clique, toTable }, node) => {
      const { belief } = this.#cliques[clique]
      for (let entry = 0; entry < belief.length; entry++) counts[node][toTable[entry]] += weight * belief[entry]
    })
    return logProbability
  }

  #propagate(likelihoods: Likelihoods): number {
    let logProbability = 0
    for (const { belief, initial } of this.#cliques) belief.set(initial)
    for (const clique of this.#cliques) {
      logProbability += collect(clique, likelihoods[clique.node])
      if (clique.parent < 0) continue
      const { belief } = this.#cliques[clique.parent]
      // A clique with hundreds of children would otherwise underflow to a false "impossible".
      if (multiplyThrough(belief, clique.message, clique.fromParent) < 1e-30) logProbability += normalise(belief)
    }
    for (const clique of this.#cliques.toReversed()) {
      distribute(clique, clique.parent < 0 ? undefined : this.#cliques[clique.parent].belief)
    }
    return logProbability
  }
}

/** Enters the evidence, sums out the clique's node, and leaves P(node | separator) behind. Returns the log scale. */
function collect({ belief, message, width }: Clique, likelihood: ArrayLike<number> | undefined): number {
  for (let row = 0, start = 0; row < message.length; row++, start += width) {
    if (likelihood) for (let state = 0; state < width; state++) belief[start + state] *= likelihood[state]
    let total = 0
    for (let state = 0; state < width; state++) total += belief[start + state]
    if (total > 0) for (let state = 0; state < width; state++) belief[start + state] /= total
    message[row] = total
  }
  return normalise(message)
}

function distribute({ belief, message, width, fromParent }: Clique, parentBelief: Float64Array | undefined): void {
  if (!parentBelief) return
  message.fill(0)
  for (let entry = 0; entry < parentBelief.length; entry++) message[fromParent[entry]] += parentBelief[entry]
  for (let row = 0, start = 0; row < message.length; row++, start += width) {
    for (let state = 0; state < width; state++) belief[start + state] *= message[row]
  }
}

/** Returns the sum of the product. */
function multiplyThrough(target: Float64Array, factor: Float64Array, toFactor: Int32Array): number {
  let total = 0
  for (let entry = 0; entry < target.length; entry++) total += target[entry] *= factor[toFactor[entry]]
  return total
}

/** For each entry of a table over `scope`, the entry of a table over `subset` that agrees with it. */
function projection(scope: readonly number[], subset: readonly number[], sizes: readonly number[]): Int32Array {
  let indices = new Int32Array(1)
  for (const node of scope) {
    const place = subset.indexOf(node)
    const stride = place < 0 ? 0 : subset.slice(place + 1).reduce((product, later) => product * sizes[later], 1)
    const coarser = indices
    const width = sizes[node]
    indices = new Int32Array(coarser.length * width)
    for (let entry = 0; entry < coarser.length; entry++) {
      for (let state = 0; state < width; state++) indices[entry * width + state] = coarser[entry] + state * stride
    }
  }
  return indices
}
