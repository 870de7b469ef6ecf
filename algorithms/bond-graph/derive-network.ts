import { tooLarge } from '../bayes/elimination.ts'
import {
  type BayesNetwork,
  createNetwork,
  NETWORK_LIMITS,
  type NodeSpec,
  parentCombinations,
} from '../bayes/network.ts'
import { sum } from '../statistics.ts'
import { type CausalGraph, causalGraphOf, cyclesOf, successorsOf } from './causal-graph.ts'
import { assignCausality, type Causality } from './causality.ts'
import { badGraph, type Circuit, type Element, type Quantity } from './model.ts'

export interface Arc {
  readonly from: string
  readonly to: string
}

export interface Derivation {
  readonly causality: Causality
  readonly causalGraph: CausalGraph
  /** Feedback towards the supply, which the network leaves out. */
  readonly cut: readonly Arc[]
  /** Coupling between equals, such as two phases. The target takes the origin's parents instead. */
  readonly unrolled: readonly Arc[]
  /** Components, then quantities, then sensors. Its tables are qualitative, and serve as the prior for learning. */
  readonly network: BayesNetwork
}

/** In a qualitative table each abnormal parent passes its fault on with this probability. */
const PASSES_ON = 0.9
/** The probability of being abnormal without a cause. A sensor reads wrongly far more often than a quantity departs by itself. */
const LEAK = { quantity: 0.001, sensor: 0.2 }

export function deriveNetwork(circuit: Circuit): Derivation {
  const causality = assignCausality(circuit)
  const causalGraph = causalGraphOf(circuit, causality)
  const components = circuit.elements.filter(({ failures }) => Object.keys(failures).length > 0)
  if (components.length === 0) throw badGraph('No element has failures, so there is nothing to diagnose. Give some.')
  const { arcs, fromSupply } = collapse(circuit, components, causalGraph)
  const { parentsOf, cut, unrolled } = resolveFeedback(arcs, fromSupply)

  const nodes = [
    ...components.map(({ name, failures }) => ({ name, states: ['ok', ...Object.keys(failures)] })),
    ...circuit.quantities,
    ...circuit.sensors,
  ]
  let entries = 0
  const specs = nodes.map(({ name, states }, index): NodeSpec => {
    if (index < components.length)
      return { name, states, parents: [], table: priorOf(components[index], circuit.horizonHours) }
    const parents = nodes.filter((node) => parentsOf.get(name)?.has(node.name))
    const sizes = parents.map((parent) => parent.states.length)
    entries += sizes.reduce((product, size) => product * size, states.length)
    if (entries > NETWORK_LIMITS.entries / 16) throw tooLarge()
    const leak = index < nodes.length - circuit.sensors.length ? LEAK.quantity : LEAK.sensor
    return { name, states, parents: parents.map((parent) => parent.name), table: noisyOr(sizes, states.length, leak) }
  })
  return { causality, causalGraph, cut, unrolled, network: createNetwork('circuit', specs) }
}

/** Joins each pair of kept nodes between which the causal graph has a path through pass-through variables alone. */
function collapse(
  circuit: Circuit,
  components: readonly Element[],
  graph: CausalGraph,
): { arcs: Arc[]; fromSupply: string[] } {
  const variablesOf = ({ name, of }: Pick<Quantity, 'name' | 'of'>): string[] =>
    of.map((alias) => {
      const node = graph.nodeOf.get(alias)
      if (node !== undefined) return node
      throw badGraph(
        `${name} refers to "${alias}", which the bond graph does not have. Use the effort of a 0-junction, the flow of a ` +
          '1-junction, either of a one-port, the loss of an R, or what is stored in an I or C.',
      )
    })
  const next = successorsOf(graph.edges)
  const owners = new Map<string, string>()
  const own = (variable: string, name: string): void => {
    const other = owners.get(variable) ?? name
    if (other !== name)
      throw badGraph(`${other} and ${name} are one variable, or lie in one algebraic loop. Keep one of them.`)
    owners.set(variable, name)
  }
  /** A terminal node has no effects, so any number of them can read one variable. */
  const addEnd = (variable: string, name: string): void => {
    next.set(variable, [...(next.get(variable) ?? []), `end ${name}`])
    owners.set(`end ${name}`, name)
  }
  for (const { name } of components) own(`parameter ${name}`, name)
  for (const quantity of circuit.quantities) {
    for (const variable of variablesOf(quantity)) {
      if (variable.startsWith('stored ')) addEnd(variable, quantity.name)
      else
        for (const member of graph.algebraicLoops.find((loop) => loop.includes(variable)) ?? [variable])
          own(member, quantity.name)
    }
  }
  for (const sensor of circuit.sensors) for (const variable of variablesOf(sensor)) addEnd(variable, sensor.name)

  const reachedFrom = (starts: readonly string[]): string[] => {
    const passed = new Set(starts)
    const reached = new Set<string>()
    for (const variable of passed) {
      for (const effect of next.get(variable) ?? []) {
        if (owners.has(effect)) reached.add(owners.get(effect)!)
        else passed.add(effect)
      }
    }
    return [...reached]
  }
  const arcs = [...Map.groupBy(owners.keys(), (variable) => owners.get(variable)!)].flatMap(([from, variables]) =>
    reachedFrom(variables).flatMap((to) => (to === from ? [] : [{ from, to }])),
  )
  return { arcs, fromSupply: reachedFrom(variablesOf({ name: 'supply', of: [`parameter ${circuit.supply}`] })) }
}

/** Arcs in no cycle stay. In a cycle, an arc stays if it leads away from the supply. */
function resolveFeedback(
  arcs: readonly Arc[],
  fromSupply: readonly string[],
): Pick<Derivation, 'cut' | 'unrolled'> & { parentsOf: Map<string, Set<string>> } {
  const next = successorsOf(arcs)
  const depths = new Map(fromSupply.map((name) => [name, 0]))
  for (const [name, depth] of depths)
    for (const to of next.get(name) ?? []) if (!depths.has(to)) depths.set(to, depth + 1)
  const cycleOf = new Map(cyclesOf(arcs).flatMap((cycle) => cycle.map((name) => [name, cycle])))
  const depthOf = (name: string): number => depths.get(name) ?? Number.MAX_SAFE_INTEGER
  const {
    kept = [],
    cut = [],
    unrolled = [],
  } = Object.groupBy(arcs, ({ from, to }) => {
    if (!cycleOf.has(from) || cycleOf.get(from) !== cycleOf.get(to) || depthOf(from) < depthOf(to)) return 'kept'
    return depthOf(from) === depthOf(to) ? 'unrolled' : 'cut'
  })
  const direct = successorsOf(kept.map(({ from, to }) => ({ from: to, to: from })))
  const parentsOf = new Map([...direct].map(([name, parents]) => [name, new Set(parents)]))
  for (const { from, to } of unrolled)
    parentsOf.set(to, new Set([...(parentsOf.get(to) ?? []), ...(direct.get(from) ?? [])]))
  return { parentsOf, cut, unrolled }
}

/** Competing exponential risks over the horizon. */
function priorOf({ failures }: Element, horizonHours: number): number[] {
  const rates = Object.values(failures)
  const failed = -Math.expm1(-sum(rates) * 1e-9 * horizonHours)
  return [1 - failed, ...rates.map((rate) => (failed * rate) / sum(rates))]
}

function noisyOr(parentSizes: readonly number[], stateCount: number, leak: number): number[] {
  return parentCombinations(parentSizes).flatMap((states) => {
    const normal = (1 - leak) * (1 - PASSES_ON) ** states.filter((state) => state > 0).length
    return Array.from({ length: stateCount }, (_, state) => (state === 0 ? normal : (1 - normal) / (stateCount - 1)))
  })
}
