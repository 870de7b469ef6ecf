import { ModelError } from '../errors.ts'
import type { Random } from '../random.ts'
import { certainly, normalise } from './evidence.ts'
import { JunctionTree } from './junction-tree.ts'
import { advance, type BayesNetwork, rowStart, withTables } from './network.ts'

/** A state index for each node, in the network's order, or `HIDDEN`. */
export type CaseRecord = Int32Array
export const HIDDEN = -1

/** Dirichlet pseudo-counts: one number for every cell, or for each node an array laid out as its table. */
export type DirichletPrior = number | readonly ArrayLike<number>[]

export interface EmStep {
  readonly network: BayesNetwork
  /** Of the observed cells under this step's tables. */
  readonly logLikelihood: number
  /** The log likelihood plus Σ prior · log θ. It never falls from one step to the next. */
  readonly objective: number
}

/** Bayesian estimation from complete records: θ = (count + prior) / (row count + row prior). */
export function estimateTables(
  network: BayesNetwork,
  records: readonly CaseRecord[],
  prior: DirichletPrior,
): BayesNetwork {
  const incomplete = records.findIndex((record) => record.includes(HIDDEN))
  if (incomplete >= 0) {
    throw new ModelError('incomplete-record', `Record ${incomplete + 1} has a hidden value. Learn by EM instead.`)
  }
  return estimateFromVisibleFamilies(network, records, prior)
}

/** Yields the steps of expectation-maximisation until the caller stops. The first is the starting network. */
export function* emSteps(
  start: BayesNetwork,
  records: readonly CaseRecord[],
  prior: DirichletPrior,
): Generator<EmStep, never> {
  records.forEach((record, index) => checkRecord(start, record, index))
  const alike = [...Map.groupBy(records, (record) => record.join()).values()]
  const tree = new JunctionTree(start)
  for (let network = start; ;) {
    const counts = pseudoCounts(network, prior)
    let logPrior = 0
    network.nodes.forEach(({ table }, node) =>
      counts[node].forEach((count, cell) => (logPrior += count > 0 ? count * Math.log(table[cell]) : 0)),
    )
    let logLikelihood = 0
    for (const group of alike)
      logLikelihood += group.length * addExpectedCase(network, tree, group[0], group.length, counts)
    yield { network, logLikelihood, objective: logLikelihood + logPrior }
    network = fromCounts(network, counts)
    tree.load(network)
  }
}

export interface EmOptions {
  readonly prior: DirichletPrior
  /** Stop once no table entry moves by this much. */
  readonly tolerance: number
  readonly maxIterations: number
}

export interface EmResult extends EmStep {
  readonly iterations: number
  readonly stopped: 'converged' | 'iteration-limit'
}

export function learnByEm(start: BayesNetwork, records: readonly CaseRecord[], options: EmOptions): EmResult {
  const steps = emSteps(start, records, options.prior)
  let step = steps.next().value
  for (let iterations = 1; iterations <= options.maxIterations; iterations++) {
    const before = step.network.nodes
    step = steps.next().value
    const settled = step.network.nodes.every(({ table }, node) =>
      table.every((value, cell) => Math.abs(value - before[node].table[cell]) < options.tolerance),
    )
    if (settled) return { ...step, iterations, stopped: 'converged' }
  }
  return { ...step, iterations: options.maxIterations, stopped: 'iteration-limit' }
}

/**
 * Counts each family in the records that show all of it. That is the Bayesian estimate for complete records, and
 * otherwise a start for EM that keeps the meaning of each state.
 */
export function estimateFromVisibleFamilies(
  network: BayesNetwork,
  records: readonly CaseRecord[],
  prior: DirichletPrior,
): BayesNetwork {
  const counts = pseudoCounts(network, prior)
  records.forEach((record, index) => {
    checkRecord(network, record, index)
    network.nodes.forEach((node, own) => {
      if (record[own] === HIDDEN || node.parents.some((parent) => record[parent] === HIDDEN)) return
      counts[own][rowStart(network, node, record) + record[own]]++
    })
  })
  return fromCounts(network, counts)
}

/** Draws one complete record. */
export function sampleCase(network: BayesNetwork, random: Random): CaseRecord {
  const record = new Int32Array(network.nodes.length)
  for (const index of network.order) {
    const node = network.nodes[index]
    const start = rowStart(network, node, record)
    let left = random.next() - node.table[start]
    while (left >= 0 && record[index] < node.states.length - 1) left -= node.table[start + ++record[index]]
  }
  return record
}

/** Returns the record's log probability. */
function addExpectedCase(
  network: BayesNetwork,
  tree: JunctionTree,
  record: CaseRecord,
  weight: number,
  counts: readonly Float64Array[],
): number {
  const { nodes } = network
  const hidden = [...record.keys()].filter((node) => record[node] === HIDDEN)
  const sizes = hidden.map((node) => nodes[node].states.length)
  const completions = sizes.reduce((product, size) => product * size, 1)
  // Listing the completions of a nearly complete record is far cheaper than a pass through the tree.
  if (8 * completions * nodes.length > tree.entries) {
    const likelihoods = nodes.map((node, index) =>
      record[index] === HIDDEN ? undefined : certainly(node.states.length, record[index]),
    )
    return tree.addExpectedCounts(likelihoods, weight, counts)
  }
  const filled = record.slice()
  const digits = new Int32Array(hidden.length)
  const forEachCompletion = (use: (completion: number) => void): void => {
    for (let completion = 0; completion < completions; completion++, advance(digits, sizes)) {
      for (let place = 0; place < hidden.length; place++) filled[hidden[place]] = digits[place]
      use(completion)
    }
  }
  const logJoints = new Float64Array(completions)
  forEachCompletion((completion) => {
    for (let node = 0; node < nodes.length; node++) {
      logJoints[completion] += Math.log(nodes[node].table[rowStart(network, nodes[node], filled) + filled[node]])
    }
  })
  const largest = logJoints.reduce((one, other) => Math.max(one, other))
  const shares = logJoints.map((logJoint) => Math.exp(logJoint - largest))
  const logProbability = largest + normalise(shares)
  forEachCompletion((completion) => addCase(network, filled, weight * shares[completion], counts))
  return logProbability
}

function addCase(network: BayesNetwork, record: CaseRecord, weight: number, counts: readonly Float64Array[]): void {
  for (let node = 0; node < record.length; node++) {
    counts[node][rowStart(network, network.nodes[node], record) + record[node]] += weight
  }
}

function pseudoCounts(network: BayesNetwork, prior: DirichletPrior): Float64Array[] {
  return network.nodes.map(({ name, table }, node) => {
    const counts = table.map((_, cell) => (typeof prior === 'number' ? prior : prior[node]?.[cell]))
    if (counts.every((count) => count >= 0 && count < Infinity)) return counts
    throw new ModelError('bad-prior', `The prior of ${name} needs a finite pseudo-count of 0 or more for each cell.`)
  })
}

/** A row with neither data nor prior keeps the values that it had. */
function fromCounts(network: BayesNetwork, counts: readonly Float64Array[]): BayesNetwork {
  network.nodes.forEach(({ states, table }, node) => {
    for (let start = 0; start < table.length; start += states.length) {
      const row = counts[node].subarray(start, start + states.length)
      if (row.some((count) => count > 0)) normalise(row)
      else row.set(table.subarray(start, start + states.length))
    }
  })
  return withTables(network, counts)
}

function checkRecord({ nodes }: BayesNetwork, record: CaseRecord, index: number): void {
  if (
    record.length === nodes.length &&
    record.every((state, node) => state >= HIDDEN && state < nodes[node].states.length)
  )
    return
  throw new ModelError(
    'bad-record',
    `Record ${index + 1} needs one of its states, or HIDDEN, for each of ${nodes.length} nodes.`,
  )
}
