import { readFile, stat, writeFile } from 'node:fs/promises'
import { type Command, Option } from 'commander'
import { formatBif, parseBif } from '../../algorithms/bayes/bif.ts'
import { type Finding, likelihoodsOf } from '../../algorithms/bayes/evidence.ts'
import { JunctionTree } from '../../algorithms/bayes/junction-tree.ts'
import { learnByEm } from '../../algorithms/bayes/learning.ts'
import type { BayesNetwork } from '../../algorithms/bayes/network.ts'
import { isPolytree, PearlPropagation } from '../../algorithms/bayes/pearl.ts'
import { deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import { type Diagram, DIAGRAMS, drawDiagram } from '../../algorithms/bond-graph/diagrams.ts'
import { ModelError } from '../../algorithms/errors.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { parseCircuit } from '../../topologies/traction/circuit-file.ts'
import { parseRecords } from '../../lab/traction/records-file.ts'
import { jsonOption, repeated } from '../options.ts'
import { formatTable, note, print, printJson } from '../output.ts'

const MAX_FILE_BYTES = 64 << 20
const BOND_GRAPH = /\.ya?ml$/i

interface Options {
  readonly evidence?: string[]
  readonly likelihood?: string[]
  readonly engine?: 'pearl' | 'junction-tree'
  readonly learn?: string
  readonly prior: number
  readonly write?: string
  readonly draw?: Diagram
  readonly json?: boolean
}

export function define(command: Command): void {
  command
    .description(
      'Exact posteriors of a Bayesian network. It can also learn its tables, or derive it from a bond graph.',
    )
    .argument('<network>', 'a BIF file, or a bond graph in YAML')
    .option('--evidence <node=state>', 'an observed state; may be repeated', repeated)
    .option('--likelihood <node=w1,w2,…>', 'soft evidence, a weight for each state; may be repeated', repeated)
    .addOption(
      new Option('--engine <name>', "by default Pearl's on a polytree, and otherwise the junction tree").choices([
        'pearl',
        'junction-tree',
      ]),
    )
    .option('--learn <csv>', 'first learn the tables from these records; an empty cell is hidden')
    .option('--prior <count>', 'the Dirichlet pseudo-count of each cell, for --learn', Number, 1)
    .option('--write <file>', 'also write the network as BIF')
    .addOption(
      new Option('--draw <graph>', 'print one graph of a bond graph file as Mermaid, instead of posteriors').choices(
        DIAGRAMS,
      ),
    )
    .addOption(jsonOption())
    .action(async (path: string, options: Options) => {
      if (options.draw) {
        if (!BOND_GRAPH.test(path)) throw new InputError('bad-option', '--draw needs a bond graph, in a .yaml file.')
        const circuit = await parseFile(path, (text) => parseCircuit(text, path))
        return print(drawDiagram(options.draw, circuit, deriveNetwork(circuit)).trimEnd())
      }
      let network = await parseFile(path, (text) =>
        BOND_GRAPH.test(path) ? deriveNetwork(parseCircuit(text, path)).network : parseBif(text),
      )
      if (options.learn) network = await learn(network, options.learn, options.prior)
      if (options.write) {
        await writeFile(options.write, formatBif(network)).catch((error: unknown) => {
          throw new InputError('unwritable-file', `${options.write} cannot be written: ${messageOf(error)}`)
        })
      }
      printPosteriors(network, options)
    })
}

async function parseFile<T>(path: string, parse: (text: string) => T): Promise<T> {
  let text: string
  try {
    if ((await stat(path)).size > MAX_FILE_BYTES) throw new Error('it is over the limit of 64 MiB')
    text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path))
  } catch (error) {
    throw new InputError('unreadable-file', `${path} cannot be read as UTF-8 text: ${messageOf(error)}`)
  }
  try {
    return parse(text)
  } catch (error) {
    throw error instanceof ModelError ? new ModelError(error.code, `${path}: ${error.message}`) : error
  }
}

async function learn(start: BayesNetwork, path: string, prior: number): Promise<BayesNetwork> {
  const records = await parseFile(path, (text) => parseRecords(text, start, path))
  // On complete records the first step of EM is the Bayesian estimate, and the second changes nothing.
  const { network, iterations, stopped, logLikelihood } = learnByEm(start, records, {
    prior,
    tolerance: 1e-7,
    maxIterations: 1000,
  })
  const ending = stopped === 'converged' ? 'converged' : 'had not converged'
  note(
    `Learned from ${records.length} records: EM ${ending} after ${iterations} steps, at a log likelihood of ${logLikelihood.toFixed(3)}.`,
  )
  return network
}

function printPosteriors(network: BayesNetwork, { evidence = [], likelihood = [], engine, json }: Options): void {
  const findings = [
    ...evidence.map((text): Finding => split(network, text, '--evidence NODE=STATE')),
    ...likelihood.map((text): Finding => {
      const [node, weights] = split(network, text, '--likelihood NODE=W1,W2')
      return [node, weights.split(',').map((weight) => (weight.trim() === '' ? Number.NaN : Number(weight)))]
    }),
  ]
  const usePearl = engine ? engine === 'pearl' : isPolytree(network)
  const { marginals } = (usePearl ? new PearlPropagation(network) : new JunctionTree(network)).infer(
    likelihoodsOf(network, findings),
  )
  const posteriors = network.nodes.map(
    ({ name, states }, node) => [name, states.map((state, index) => [state, marginals[node][index]] as const)] as const,
  )
  if (json) return printJson(Object.fromEntries(posteriors.map(([name, states]) => [name, Object.fromEntries(states)])))
  const rows = posteriors.flatMap(([name, states]) =>
    states.map(([state, probability], index) => [index === 0 ? name : '', state, probability]),
  )
  print(formatTable({ columns: ['node', 'state', 'probability'], rows }))
}

/** Names may hold "=" themselves, as in `CO2Report=>=7.5`. */
function split({ nodes }: BayesNetwork, text: string, form: string): [node: string, value: string] {
  const at = nodes.find(({ name }) => text.startsWith(`${name}=`))?.name.length ?? text.indexOf('=')
  if (at < 1) throw new InputError('bad-evidence', `"${text}" is not evidence. Write it as ${form}.`)
  return [text.slice(0, at), text.slice(at + 1)]
}
