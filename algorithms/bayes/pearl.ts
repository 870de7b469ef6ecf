import { ModelError } from '../errors.ts'
import { type InferenceEngine, type Likelihoods, normalise, type Posterior } from './evidence.ts'
import { advance, type BayesNetwork, childrenOf } from './network.ts'

/** A node, and the neighbour through which a walk from its tree's pivot reached it (-1 at the pivot). */
interface Visit {
  readonly node: number
  readonly from: number
}

/** Whether no two nodes are joined by more than one path, whatever the arcs' directions. */
export function isPolytree(network: BayesNetwork): boolean {
  const arcs = network.nodes.reduce((count, node) => count + node.parents.length, 0)
  return arcs === walk(network).filter((visit) => visit.from >= 0).length
}

/** Pearl's belief propagation (1988, section 4.3): one sweep in to a pivot and one out. Exact on polytrees only. */
export class PearlPropagation implements InferenceEngine {
  readonly #network: BayesNetwork
  readonly #visits: readonly Visit[]
  /** For each node, its arcs to children: the child, and the node's place among that child's parents. */
  readonly #arcs: readonly (readonly { readonly child: number; readonly slot: number }[])[]
  /** Both by child, then by the parent's place. Each is a function of the parent's state. */
  readonly #piMessages: Float64Array[][]
  readonly #lambdaMessages: Float64Array[][]

  constructor(network: BayesNetwork) {
    if (!isPolytree(network)) {
      throw new ModelError(
        'not-a-polytree',
        "The network has loops, on which Pearl's propagation is not exact. Use the junction tree.",
      )
    }
    const { nodes } = network
    const messages = (): Float64Array[][] =>
      nodes.map((node) => node.parents.map((parent) => new Float64Array(nodes[parent].states.length)))
    this.#network = network
    this.#visits = walk(network)
    this.#arcs = childrenOf(nodes).map((children, node) =>
      children.map((child) => ({ child, slot: nodes[child].parents.indexOf(node) })),
    )
    this.#piMessages = messages()
    this.#lambdaMessages = messages()
  }

  infer(likelihoods: Likelihoods): Posterior {
    for (const message of [...this.#piMessages.flat(), ...this.#lambdaMessages.flat()]) message.fill(1)
    let logProbability = 0
    // The message from the pivot's side is still all ones here, so leaving out the recipient's own costs nothing.
    for (const { node, from } of this.#visits.toReversed()) {
      const { products, logScale } = this.#lambdaProducts(node, likelihoods[node])
      const lambda = products[products.length - 1]
      const slot = this.#network.nodes[node].parents.indexOf(from)
      logProbability += logScale
      if (slot >= 0) {
        logProbability += this.#sendLambda(node, slot, lambda)
        continue
      }
      const joint = multiply(this.#pi(node), lambda)
      logProbability += normalise(joint)
      if (from >= 0) this.#piMessages[from][this.#network.nodes[from].parents.indexOf(node)].set(joint)
    }
    const marginals: Float64Array[] = []
    for (const visit of this.#visits) marginals[visit.node] = this.#sendOutwards(visit, likelihoods[visit.node])
    return { marginals, logProbability }
  }

  /** Returns the node's belief. */
  #sendOutwards({ node, from }: Visit, likelihood: ArrayLike<number> | undefined): Float64Array {
    const { products } = this.#lambdaProducts(node, likelihood)
    this.#network.nodes[node].parents.forEach((parent, slot) => {
      if (parent !== from) this.#sendLambda(node, slot, products[products.length - 1])
    })
    // Products from both ends leave out each child in turn without dividing, which zeros would forbid.
    const later = this.#pi(node)
    for (let arc = this.#arcs[node].length - 1; arc >= 0; arc--) {
      const { child, slot } = this.#arcs[node][arc]
      const message = this.#piMessages[child][slot]
      message.set(later)
      normalise(multiply(message, products[arc]))
      normalise(multiply(later, this.#lambdaMessages[child][slot]))
    }
    normalise(multiply(later, products[0]))
    return later
  }

  /** Entry k is the evidence times the messages of the first k children, so the last is λ. */
  #lambdaProducts(
    node: number,
    likelihood: ArrayLike<number> | undefined,
  ): { products: Float64Array[]; logScale: number } {
    const own = Float64Array.from(this.#network.nodes[node].states, (_, state) => likelihood?.[state] ?? 1)
    const products: Float64Array[] = [own]
    let logScale = normalise(own)
    for (const { child, slot } of this.#arcs[node]) {
      const product = multiply(products[products.length - 1].slice(), this.#lambdaMessages[child][slot])
      logScale += normalise(product)
      products.push(product)
    }
    return { products, logScale }
  }

  #pi(node: number): Float64Array {
    const { table, states } = this.#network.nodes[node]
    const pi = new Float64Array(states.length)
    this.#forEachRow(node, -1, (start, weight) => {
      for (let state = 0; state < pi.length; state++) pi[state] += weight * table[start + state]
    })
    return pi
  }

  /** Returns the logarithm of the scale taken out of the message. */
  #sendLambda(node: number, slot: number, lambda: Float64Array): number {
    const { table } = this.#network.nodes[node]
    const message = this.#lambdaMessages[node][slot].fill(0)
    this.#forEachRow(node, slot, (start, weight, parentStates) => {
      for (let state = 0; state < lambda.length; state++) {
        message[parentStates[slot]] += weight * table[start + state] * lambda[state]
      }
    })
    return normalise(message)
  }

  /** Weighs each row of the node's table by its parents' π messages, except that of `skippedSlot`. */
  #forEachRow(
    node: number,
    skippedSlot: number,
    use: (start: number, weight: number, parentStates: Int32Array) => void,
  ): void {
    const messages = this.#piMessages[node]
    const sizes = messages.map((message) => message.length)
    const parentStates = new Int32Array(sizes.length)
    let start = 0
    do {
      let weight = 1
      for (let slot = 0; slot < sizes.length; slot++)
        if (slot !== skippedSlot) weight *= messages[slot][parentStates[slot]]
      use(start, weight, parentStates)
      start += this.#network.nodes[node].states.length
    } while (advance(parentStates, sizes))
  }
}

function multiply(target: Float64Array, factor: Float64Array): Float64Array {
  for (let state = 0; state < target.length; state++) target[state] *= factor[state]
  return target
}

/** A spanning forest, each node after the one that it was reached from. */
function walk({ nodes }: BayesNetwork): Visit[] {
  const children = childrenOf(nodes)
  const seen = new Set<number>()
  return [...nodes.keys()].flatMap((pivot) => {
    if (seen.has(pivot)) return []
    seen.add(pivot)
    const visits: Visit[] = [{ node: pivot, from: -1 }]
    for (const { node: from } of visits) {
      for (const node of [...nodes[from].parents, ...children[from]]) {
        if (!seen.has(node)) visits.push({ node, from })
        seen.add(node)
      }
    }
    return visits
  })
}
