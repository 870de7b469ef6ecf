// The three graphs as Mermaid flowcharts, which GitHub and most editors draw.
import type { Derivation } from './derive-network.ts'
import { type Circuit, isJunction } from './model.ts'

export const DIAGRAMS = ['bonds', 'causes', 'network'] as const
export type Diagram = (typeof DIAGRAMS)[number]

type Link = readonly [from: string, arrow: string, to: string]

export function drawDiagram(
  diagram: Diagram,
  circuit: Circuit,
  { causality, causalGraph, network }: Derivation,
): string {
  if (diagram === 'network') {
    return flowchart(
      network.nodes.flatMap(({ name, parents }) =>
        parents.map((parent): Link => [network.nodes[parent].name, '-->', name]),
      ),
    )
  }
  if (diagram === 'bonds') {
    const labels = new Map(
      circuit.elements.map((element) => [
        element.name,
        `${element.type}${isJunction(element) ? ' ' : ': '}${element.name}`,
      ]),
    )
    return flowchart(
      circuit.bonds.map(({ from, to }, bond) => [
        labels.get(from)!,
        causality.effortFrom[bond] === from ? '-- e -->' : '-- f -->',
        labels.get(to)!,
      ]),
    )
  }
  // Parameters that cannot fail, and losses and fluxes that nothing reads, would double the picture and say nothing.
  const wanted = new Set([
    ...network.nodes.map(({ name }) => `parameter ${name}`),
    ...[...circuit.quantities, ...circuit.sensors].flatMap(({ of }) => of),
  ])
  const isShown = (name: string): boolean => /^(effort|flow) /.test(name) || wanted.has(name)
  const edges = causalGraph.edges.filter(({ from, to }) => isShown(from) && isShown(to))
  return flowchart(
    edges.map(({ from, to, kind }) => [from, kind === 'integral' ? '-. ∫ .->' : '-->', to]),
    causalGraph.algebraicLoops,
  )
}

function flowchart(links: readonly Link[], loops: readonly (readonly string[])[] = []): string {
  const ids = new Map<string, string>()
  const node = (label: string): string => {
    if (ids.has(label)) return ids.get(label)!
    ids.set(label, `n${ids.size}`)
    return `${ids.get(label)}["${label.replaceAll(/["#<>&`]/g, (mark) => `#${mark.charCodeAt(0)};`)}"]`
  }
  const lines = [
    ...loops.flatMap((loop, index) => [
      `subgraph loop${index} [algebraic loop]`,
      `  ${loop.map(node).join('; ')}`,
      'end',
    ]),
    ...links.map(([from, arrow, to]) => `${node(from)} ${arrow} ${node(to)}`),
  ]
  return `flowchart TD\n${lines.map((line) => `  ${line}\n`).join('')}`
}
