import { readFile } from 'node:fs/promises'
import { formatBif, parseBif } from '../../algorithms/bayes/bif.ts'
import { type CaseRecord, estimateFromVisibleFamilies } from '../../algorithms/bayes/learning.ts'
import { type BayesNetwork, parentCombinations } from '../../algorithms/bayes/network.ts'
import { type Derivation, deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import { Random } from '../../algorithms/random.ts'
import { admit } from '../../operators/admission/admit.ts'
import { type Bundle, fileOf, type Method, sealBundle } from '../../schemas/bundle.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { indexLabels } from '../../schemas/label.ts'
import type { Report, Table } from '../../schemas/report.ts'
import { input, SWITCHES } from '../../topologies/traction/channels.ts'
import { parseCircuit } from '../../topologies/traction/circuit-file.ts'
import { observe } from '../../topologies/traction/index.ts'
import {
  countTables,
  evenPriorOf,
  learnTables,
  type NamedCase,
  recordOf,
  symmetricCases,
} from '../../topologies/traction/learn.ts'
import { CIRCUIT_FILE, InverterModel, NETWORK_FILE } from '../../topologies/traction/model.ts'
import { defaultBundle } from '../../workflows/bundles.ts'
import { runChain } from '../runner.ts'
import type { Job, Recordings } from '../workbench.ts'
import { bridgeStatesOf, type CaseKind, loneCase } from './cases.ts'

const CAPTURES = { quick: 900, full: 6000, paper: 600 }
const OVERSAMPLED: readonly CaseKind[] = [
  'healthy',
  'healthy',
  'healthy',
  'healthy',
  'healthy',
  'open',
  'open',
  'short',
  'two-opens',
  'two-opens',
]
/** As the paper has it: 2% for each of six switches. */
const NATURAL_FAULT_SHARE = 0.12
/** How many records the prior is worth in each row: the bond graph's tables, then the simulator's. */
const PRIOR_RECORDS = { qualitative: 0.1, simulated: 100 }

type TrainingJob = Job & { readonly method: Method; readonly rebuild: string; readonly circuit?: string }

export async function train(job: TrainingJob): Promise<{ bundle: Bundle; report: Report }> {
  const { method, recordings } = job
  const circuitText = await circuitTextOf(job.circuit)
  const circuit = parseCircuit(circuitText, job.circuit ?? CIRCUIT_FILE)
  const derivation = deriveNetwork(circuit)
  // Checked first, so that a bond graph without the six switches fails before the long simulation.
  const structure = new InverterModel(circuit, derivation.network).network

  const recorded = recordings && (await recordedCases(recordings))
  const captures = CAPTURES[method === 'paper' ? 'paper' : job.effort]
  const simulated = await simulatedCases(job, captures)
  let network =
    method === 'paper'
      ? estimateFromVisibleFamilies(
          structure,
          simulated.map((named) => recordOf(structure, named)),
          evenPriorOf(structure),
        )
      : learnTables(withBridgeLogic(structure), symmetricRecords(structure, simulated), PRIOR_RECORDS.qualitative)
  if (recorded) network = learnTables(network, symmetricRecords(structure, recorded), PRIOR_RECORDS.simulated)

  const fromSimulator = `${captures} simulated captures of two-level inverters, seed ${job.seed}`
  const trainedOn = recordings
    ? ({ source: 'recorded', description: `${recordings.description}, on a prior from ${fromSimulator}` } as const)
    : ({ source: 'simulated', description: fromSimulator } as const)
  const bif = formatBif(network)
  const bundle = sealBundle(
    { topology: 'traction', method, trainedOn, validConditions: { frequencyHz: [10, 400] }, rebuild: job.rebuild },
    new Map([
      [CIRCUIT_FILE, Buffer.from(circuitText)],
      [NETWORK_FILE, Buffer.from(bif)],
    ]),
  )
  const report: Report = {
    title: 'Traction training',
    figures: {
      nodes: network.nodes.length,
      simulatedExcerpts: simulated.length,
      recordedExcerpts: recorded?.length ?? 0,
    },
    sections: [
      { heading: 'Structure', text: describeDerivation(derivation) },
      {
        heading: 'Prognosis',
        text: `The probability of each consequence, learned from ${trainedOn.description}.`,
        table: prognosisTable(new InverterModel(circuit, parseBif(bif))),
      },
    ],
  }
  return { bundle, report }
}

async function circuitTextOf(path: string | undefined): Promise<string> {
  if (path === undefined) return fileOf(await defaultBundle('traction'), CIRCUIT_FILE).toString()
  return readFile(path, 'utf8').catch((error: unknown) => {
    throw new InputError('bad-circuit', `${path} cannot be read: ${messageOf(error)}`, { cause: error })
  })
}

function symmetricRecords(network: BayesNetwork, cases: readonly NamedCase[]): CaseRecord[] {
  return [...Map.groupBy(cases, (named) => [...named].join()).values()].flatMap((alike) => {
    const records = symmetricCases(alike[0]).map((named) => recordOf(network, named))
    return alike.flatMap(() => records)
  })
}

/**
 * What the bridge does under each of the 729 combinations of its switches. Too rare to simulate, they would otherwise
 * keep vague tables, and a vague pair of faults can explain anything.
 */
function withBridgeLogic(network: BayesNetwork): BayesNetwork {
  const cases = parentCombinations(SWITCHES.map(() => 3)).map((states) => {
    const [open, shorted] = [1, 2].map((state) => SWITCHES.filter((_, index) => states[index] === state))
    return bridgeStatesOf(open, shorted)
  })
  return countTables(network, symmetricRecords(network, cases), PRIOR_RECORDS.qualitative)
}

async function simulatedCases({ seed, method, progress }: TrainingJob, captures: number): Promise<NamedCase[]> {
  const cases: NamedCase[] = []
  for (let index = 0; index < captures; index++) {
    progress('Simulating captures', index, captures)
    const random = new Random(seed).fork('traction training').fork(index)
    const natural = random.next() < NATURAL_FAULT_SHARE ? random.pick(['open', 'short'] as const) : 'healthy'
    const kind = method === 'paper' ? natural : OVERSAMPLED[index % OVERSAMPLED.length]
    const { frame, truth } = loneCase(kind, index % 2 === 0 ? 'reference' : 'foreign', 'all', random, 'sim-training')
    for await (const { value } of runChain(observe(admit(input)), [frame])) {
      // Until the trip, a trip record shows a sound drive.
      const isBeforeTrip = kind === 'short' && value.excerpt.activity.kind === 'running'
      if (value.signatures.size > 0 && !isBeforeTrip) cases.push(new Map([...truth, ...value.signatures]))
    }
  }
  return cases
}

/** Labels give the switches, and with them the bridge. The motor's heat and flux are hidden. */
async function recordedCases(recordings: Recordings): Promise<NamedCase[]> {
  const labelsOf = indexLabels(recordings.labels)
  const cases: NamedCase[] = []
  for await (const { part, value } of runChain(observe(admit(input)), recordings.read())) {
    const { activity, endMicros } = value.excerpt
    const isRunning = activity.kind === 'running'
    const labels = labelsOf(part.train, part.name, isRunning ? value.excerpt.startMicros : endMicros, endMicros)
    const switchesWith = (condition: string): string[] =>
      labels.flatMap((label) =>
        label.condition === condition && SWITCHES.includes(label.component ?? '') ? label.component! : [],
      )
    const [open, shorts] = [switchesWith('igbt-open'), switchesWith('igbt-short')]
    const understood = open.length + shorts.length + labels.filter(({ status }) => status === 'healthy').length
    if (
      value.signatures.size === 0 ||
      labels.length === 0 ||
      understood < labels.length ||
      (isRunning && shorts.length > 0)
    )
      continue
    cases.push(new Map([...bridgeStatesOf(open, shorts), ...value.signatures]))
  }
  if (cases.length > 0) return cases
  throw new InputError(
    'no-labelled-data',
    'No label covers a capture of a running drive. Label captures as healthy, or as igbt-open or igbt-short with a switch such as b.lower.',
  )
}

function describeDerivation({ network, causalGraph, causality, cut, unrolled }: Derivation): string {
  const arcs = network.nodes.reduce((count, { parents }) => count + parents.length, 0)
  return (
    `The bond graph gives ${network.nodes.length} nodes and ${arcs} arcs. Algebraic loops merged: ${causalGraph.algebraicLoops.length}. ` +
    `Couplings unrolled: ${unrolled.length}. Feedback cut: ${cut.map(({ from, to }) => `${from} to ${to}`).join(', ') || 'none'}. ` +
    `In derivative causality: ${causality.dependent.join(', ') || 'nothing'}.`
  )
}

function prognosisTable(model: InverterModel): Table {
  const rowOf = (title: string, failed: number): (string | number)[] => {
    const prognosis = model.prognose(model.modes.map((_, index) => (index === failed ? 1 : 0)))
    return [title, ...model.consequences.map((node) => prognosis[node])]
  }
  return {
    columns: ['given', ...model.consequences.map((node) => model.network.nodes[node].name)],
    rows: [
      rowOf('no fault now', -1),
      ...model.modes.map(({ component, mode }, index) => rowOf(`${component} ${mode}`, index)),
    ],
  }
}
