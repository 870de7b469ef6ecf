import { type BayesNetwork, parentCombinations, withTables } from '../../algorithms/bayes/network.ts'
import { deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import { parseCircuit } from '../../topologies/traction/circuit-file.ts'

/** One leg and one phase of the motor, with two states to each node, as in the paper. */
const ONE_LEG = `
version: 1
supply: supply
horizonHours: 1
elements: {
  supply: Se, leg: 1, pair: 0, terminal: 0,
  upper: { type: R, failures: { failed: 1 } }, lower: { type: R, failures: { failed: 1 } },
  upper.diode: { type: R, failures: { failed: 1 } }, lower.diode: { type: R, failures: { failed: 1 } },
  winding: 1, resistance: R, leakage: I, neutral: Se, gap: 0, magnetising: I, iron: R,
  cage: 1, cage.resistance: R, cage.leakage: I, torque: GY, shaft: 1, inertia: I, friction: R, load: Se }
bonds: [
  supply -> leg -> terminal -> winding -> gap -> cage -> torque -> shaft -> load,
  leg -> pair -> upper, pair -> upper.diode, terminal -> lower, terminal -> lower.diode,
  winding -> resistance, winding -> leakage, winding -> neutral, gap -> magnetising, gap -> iron,
  cage -> cage.resistance, cage -> cage.leakage, shaft -> inertia, shaft -> friction ]
quantities:
  leg.voltage: { of: [effort terminal], states: [normal, abnormal] }
  stator.current: { of: [flow winding], states: [normal, abnormal] }
  stator.heat: { of: [loss resistance], states: [normal, abnormal] }
  stator.flux: { of: [stored leakage], states: [normal, abnormal] }
  rotor.current: { of: [flow cage], states: [normal, abnormal] }
  rotor.heat: { of: [loss cage.resistance], states: [normal, abnormal] }
  rotor.flux: { of: [stored cage.leakage], states: [normal, abnormal] }
`

/** P(abnormal) for each row. The paper's own tables are not published, so these are plausible ones. */
const ABNORMAL: Record<string, number[]> = {
  upper: [0.02],
  lower: [0.02],
  'upper.diode': [0.01],
  'lower.diode': [0.01],
  'leg.voltage': parentCombinations([2, 2, 2, 2]).map(
    (failed) =>
      1 - [0.95, 0.95, 0.6, 0.6].reduce((normal, passesOn, parent) => normal * (1 - passesOn * failed[parent]), 0.999),
  ),
  'stator.current': [0.01, 0.9],
  'stator.heat': [0.02, 0.7],
  'stator.flux': [0.01, 0.5],
  'rotor.current': [0.01, 0.8],
  'rotor.heat': [0.02, 0.6],
  'rotor.flux': [0.01, 0.4],
}

/** A network whose true posteriors are known, to measure learning against. It is a polytree. */
export function referenceLeg(): BayesNetwork {
  const { network } = deriveNetwork(parseCircuit(ONE_LEG, 'The reference leg'))
  return withTables(
    network,
    network.nodes.map(({ name }) => ABNORMAL[name].flatMap((abnormal) => [1 - abnormal, abnormal])),
  )
}
