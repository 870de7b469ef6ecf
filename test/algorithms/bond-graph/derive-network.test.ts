import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { likelihoodsOf } from '../../../algorithms/bayes/evidence.ts'
import { type BayesNetwork, nodeIndex } from '../../../algorithms/bayes/network.ts'
import { PearlPropagation } from '../../../algorithms/bayes/pearl.ts'
import { assignCausality } from '../../../algorithms/bond-graph/causality.ts'
import { deriveNetwork } from '../../../algorithms/bond-graph/derive-network.ts'
import { DIAGRAMS, drawDiagram } from '../../../algorithms/bond-graph/diagrams.ts'
import type { ElementType } from '../../../algorithms/bond-graph/model.ts'
import { parseCircuit } from '../../../topologies/traction/circuit-file.ts'
import { referenceLeg } from '../../../lab/traction/reference-leg.ts'

const read = (path: string) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8')
const SHIPPED = read('models/traction/circuit.yaml')
const derive = (text: string) => deriveNetwork(parseCircuit(text, 'circuit.yaml'))
const parentsIn = ({ nodes }: BayesNetwork) =>
  Object.fromEntries(nodes.map(({ name, parents }) => [name, parents.map((parent) => nodes[parent].name).join(' ')]))

/** Each element's name starts with its type, as in `R_load`. */
function graphOf(...chains: string[]) {
  const bonds = chains.flatMap((chain) =>
    chain.split(' ').flatMap((to, at, ends) => (at > 0 ? { from: ends[at - 1], to } : [])),
  )
  const names = new Set(bonds.flatMap(({ from, to }) => [from, to]))
  return {
    bonds,
    elements: [...names].map((name) => ({ name, type: name.split('_')[0] as ElementType, failures: {} })),
  }
}

describe('causality', () => {
  it('lets the inductor of a series circuit set the current', () => {
    expect(assignCausality(graphOf('Se 1 R', '1 I', '1 C'))).toEqual({
      effortFrom: ['Se', 'R', '1', 'C'],
      dependent: [],
    })
  })

  it('carries causality through a gyrator, as in a DC motor', () => {
    const { effortFrom, dependent } = assignCausality(graphOf('Se 1_coil GY 1_shaft I_rotor', '1_coil I_coil'))
    expect([effortFrom[1], effortFrom[2], dependent]).toEqual(['GY', 'GY', []])
  })

  it('finds that two inertias on one gear train are one state', () => {
    expect(assignCausality(graphOf('Se 1_in I_in', '1_in TF I_out')).dependent).toEqual(['I_out'])
  })

  it.each([
    [['Se_a 0_bus R', 'Se_b 0_bus'], /the source Se_b has its effort set by 0_bus/],
    [['Sf_a 1_loop R', 'Sf_b 1_loop'], /the source Sf_b has its flow set by 1_loop/],
    [['Se_a 1_loop Se_b'], /the source Se_b has its effort set by 1_loop/],
    [['Sf 1_a 0_bus', '1_a 0_bus'], /junction 0_bus/],
    [['Se TF'], /TF \(TF\) has 1 bonds, and needs 2/],
  ])('reports the conflict in %j', (chains, message) => {
    expect(() => assignCausality(graphOf(...chains))).toThrow(message)
  })
})

describe('the network of a bond graph', () => {
  it("has the paper's structure for one leg, and the posteriors found by enumeration", () => {
    const network = referenceLeg()
    expect(parentsIn(network)).toMatchObject({
      'leg.voltage': 'upper lower upper.diode lower.diode',
      'stator.current': 'leg.voltage',
      'stator.heat': 'stator.current',
      'stator.flux': 'stator.current',
      'rotor.current': 'stator.current',
      'rotor.heat': 'rotor.current',
      'rotor.flux': 'rotor.current',
    })
    const abnormal = (name: string, ...given: string[]) =>
      new PearlPropagation(network).infer(
        likelihoodsOf(
          network,
          given.map((node) => [node, [0, 1]]),
        ),
      ).marginals[nodeIndex(network, name)][1]
    expect(abnormal('stator.heat')).toBeCloseTo(0.05712, 5)
    expect(abnormal('rotor.heat', 'upper')).toBeCloseTo(0.41844, 5)
    expect(abnormal('upper', 'stator.heat', 'rotor.heat')).toBeCloseTo(0.30594, 5)
    expect(abnormal('upper', 'stator.heat', 'rotor.heat', 'lower')).toBeCloseTo(0.02095, 5)
  })

  it('merges each leg, couples the phases and cuts the feedback in the shipped inverter', () => {
    const { network, causalGraph, cut } = derive(SHIPPED)
    expect(causalGraph.algebraicLoops).toHaveLength(3)
    expect(parentsIn(network)).toMatchObject({
      'b.voltage': 'b.upper b.lower',
      'b.current': 'a.voltage b.voltage c.voltage',
      'b.lower.vce': 'b.voltage',
      ib: 'b.current',
    })
    expect(cut).toContainEqual({ from: 'rotor.current', to: 'a.current' })
    expect(network.nodes[0].table[1]).toBeCloseTo(370e-9 * 720, 6)
  })

  it('follows an edit of the circuit', () => {
    const edited = SHIPPED.replace(
      'link: 0',
      'link: 0\n  line: 1\n  choke: I\n  capacitor: { type: C, failures: { dry: 200 } }',
    )
      .replace('- supply -> link', '- line -> choke\n  - link -> capacitor\n  - supply -> line -> link')
      .replace('quantities:', 'quantities:\n  link.voltage: { of: [effort link], states: [normal, rippled] }')
    expect(parentsIn(derive(edited).network)).toMatchObject({
      'link.voltage': 'capacitor',
      'c.voltage': 'c.upper c.lower link.voltage',
    })
  })

  it.each([
    ['flow cage]', 'flow rotor]', /rotor.current refers to "flow rotor"/],
    ['flow cage]', 'flow a.upper]', /one algebraic loop/],
    ['gap -> iron', 'gap -> irn', /names irn, which is not an element/],
    ['iron: R', 'iron: Q', /elements.iron/],
    ['version: 1', 'version: 2', /version/],
  ])('explains the mistake of %s becoming %s', (right, wrong, message) => {
    expect(() => derive(SHIPPED.replace(right, wrong))).toThrow(message)
  })

  it.each(DIAGRAMS)('is drawn in the docs as it is now: %s', (diagram) => {
    const circuit = parseCircuit(SHIPPED, 'circuit.yaml')
    expect(read('docs/design/bond-graphs.md')).toContain(drawDiagram(diagram, circuit, deriveNetwork(circuit)))
  })
})
