import type { Causality } from './causality.ts'
import { type BondGraph, type Element, isJunction, portsOf } from './model.ts'

export interface CausalEdge {
  readonly from: string
  readonly to: string
  /** An `integral` edge takes time. A cycle without one is an algebraic loop. */
  readonly kind: 'algebraic' | 'integral'
}

/** One node for each distinct effort, flow and parameter, with edges from each equation's inputs to its output. */
export interface CausalGraph {
  readonly edges: readonly CausalEdge[]
  /** From a name such as `flow a.winding` to its node. The bonds of a junction share one node for their common variable. */
  readonly nodeOf: ReadonlyMap<string, string>
  /** Sets of variables that determine each other at the same instant. */
  readonly algebraicLoops: readonly (readonly string[])[]
}

export function causalGraphOf(graph: BondGraph, { effortFrom, dependent }: Causality): CausalGraph {
  const ports = portsOf(graph)
  const edges: CausalEdge[] = []
  const copyOf = new Map<string, string>()
  /** In order of preference for naming a node. */
  const aliases: [alias: string, variable: string][] = []
  const variable = (kind: string, bond: number): string =>
    `${kind} ${graph.bonds[bond].from} -> ${graph.bonds[bond].to} (${bond + 1})`

  const addEquations = (element: Element): void => {
    const { name, type } = element
    const own = ports.get(name)!
    const outputs = own.map((bond) => variable(effortFrom[bond] === name ? 'effort' : 'flow', bond))
    const inputs = own.map((bond) => variable(effortFrom[bond] === name ? 'flow' : 'effort', bond))
    const link = (from: string, to: string, kind: CausalEdge['kind'] = 'algebraic'): void =>
      void edges.push({ from, to, kind })
    if (isJunction(element)) {
      const common = type === '0' ? 'effort' : 'flow'
      const strong = inputs.findIndex((input) => input.startsWith(common))
      aliases.unshift([`${common} ${name}`, inputs[strong]])
      for (const slot of own.keys()) {
        if (slot === strong) continue
        copyOf.set(outputs[slot], inputs[strong])
        link(inputs[slot], outputs[strong])
      }
      return
    }
    for (const output of outputs) link(`parameter ${name}`, output)
    aliases.push([`parameter ${name}`, `parameter ${name}`])
    if (own.length === 2) return [0, 1].forEach((slot) => link(inputs[slot], outputs[1 - slot]))
    const [effort, flow] = [variable('effort', own[0]), variable('flow', own[0])]
    aliases.push([`effort ${name}`, effort], [`flow ${name}`, flow])
    if (type === 'Se' || type === 'Sf') return
    link(inputs[0], outputs[0], type === 'R' || dependent.includes(name) ? 'algebraic' : 'integral')
    const derived = `${type === 'R' ? 'loss' : 'stored'} ${name}`
    aliases.push([derived, derived])
    if (type !== 'I') link(effort, derived)
    if (type !== 'C') link(flow, derived)
  }
  graph.elements.forEach(addEquations)

  const originOf = (start: string): string => {
    // A ring of junctions can copy a variable round for ever.
    const seen = new Set([start])
    for (const at of seen) if (copyOf.has(at)) seen.add(copyOf.get(at)!)
    return [...seen].at(-1)!
  }
  const labels = new Map<string, string>()
  for (const [alias, target] of aliases) labels.set(originOf(target), labels.get(originOf(target)) ?? alias)
  const nodeFor = (name: string): string => labels.get(originOf(name)) ?? originOf(name)
  const named = edges.map(({ from, to, kind }) => ({ from: nodeFor(from), to: nodeFor(to), kind }))
  return {
    edges: named,
    nodeOf: new Map(aliases.map(([alias, target]) => [alias, nodeFor(target)])),
    algebraicLoops: cyclesOf(named.filter(({ kind }) => kind === 'algebraic')),
  }
}

type Edges = readonly { readonly from: string; readonly to: string }[]

/** The strongly connected components of more than one node, by Kosaraju's two walks. */
export function cyclesOf(edges: Edges): string[][] {
  const walk = (node: string, next: Map<string, string[]>, seen: Set<string>, finished: string[]): string[] => {
    if (seen.has(node)) return finished
    seen.add(node)
    for (const other of next.get(node) ?? []) walk(other, next, seen, finished)
    finished.push(node)
    return finished
  }
  const forward = successorsOf(edges)
  const backward = successorsOf(edges.map(({ from, to }) => ({ from: to, to: from })))
  const [ordered, assigned] = [new Set<string>(), new Set<string>()]
  return [...forward.keys()]
    .flatMap((node) => walk(node, forward, ordered, []))
    .reverse()
    .map((node) => walk(node, backward, assigned, []))
    .filter((component) => component.length > 1)
}

export function successorsOf(edges: Edges): Map<string, string[]> {
  return new Map([...Map.groupBy(edges, ({ from }) => from)].map(([from, out]) => [from, out.map(({ to }) => to)]))
}
