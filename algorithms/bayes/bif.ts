// The Bayesian Interchange Format (Cozman, version 0.15), with the dialects of bnlearn, pgmpy and pyAgrum.
import { ModelError } from '../errors.ts'
import { BifTokens } from './bif-tokens.ts'
import { type BayesNetwork, createNetwork, NETWORK_LIMITS, type NodeSpec, parentCombinations } from './network.ts'

interface Entry {
  /** The parents' states, for one row. */
  readonly of: 'table' | 'default' | readonly string[]
  readonly values: readonly number[]
  readonly position: number
}

interface ProbabilityBlock {
  readonly parents: readonly string[]
  readonly entries: readonly Entry[]
  readonly position: number
}

export function parseBif(text: string): BayesNetwork {
  const tokens = new BifTokens(text)
  const statesByName = new Map<string, string[]>()
  const blocks = new Map<string, ProbabilityBlock>()
  let networkName = 'unknown'
  while (!tokens.atEnd) {
    const { position } = tokens
    if (tokens.accept('network')) {
      networkName = tokens.names(['{']).join(' ') || networkName
      tokens.expect('{')
      tokens.skipProperties()
    } else if (tokens.accept('variable')) {
      const name = tokens.names(['{']).join(' ')
      if (statesByName.has(name)) throw tokens.error(`variable ${name} is declared twice.`, position)
      statesByName.set(name, readStates(tokens, name))
    } else if (tokens.accept('probability')) {
      const [name, ...parents] = readFamily(tokens, statesByName)
      if (blocks.has(name)) throw tokens.error(`${name} has a second probability block.`, position)
      blocks.set(name, { parents, entries: readEntries(tokens, parents.length), position })
    } else throw tokens.unexpected('"network", "variable" or "probability"')
    tokens.expect('}')
  }

  const statesOf = (name: string, { position }: ProbabilityBlock): string[] => {
    const states = statesByName.get(name)
    if (!states) throw tokens.error(`${name} is not declared as a variable.`, position)
    return states
  }
  for (const [name, block] of blocks) statesOf(name, block)
  let entries = 0
  const specs = [...statesByName].map(([name, states]): NodeSpec => {
    const block = blocks.get(name)
    if (!block) throw new ModelError('bad-bif', `Variable ${name} has no probability block.`)
    const parentStates = block.parents.map((parent) => statesOf(parent, block))
    const rows = parentStates.reduce((count, { length }) => count * length, 1)
    // A "default" line can describe a huge table in a few bytes.
    if ((entries += rows * states.length) > NETWORK_LIMITS.entries) {
      throw new ModelError(
        'network-too-large',
        `The network is too large: with ${name} its tables pass ${NETWORK_LIMITS.entries} entries.`,
      )
    }
    return {
      name,
      states,
      parents: block.parents,
      table: tableOf(tokens, name, block, parentStates, rows, states.length),
    }
  })
  return createNetwork(networkName, specs)
}

export function formatBif({ name, nodes }: BayesNetwork): string {
  const variables = nodes.map(
    (node) =>
      `variable ${quoted(node.name)} {\n  type discrete [ ${node.states.length} ] { ${node.states.map(quoted).join(', ')} };\n}\n`,
  )
  const blocks = nodes.map((node) => {
    const parents = node.parents.map((parent) => nodes[parent])
    const width = node.states.length
    const rows = parentCombinations(parents.map((parent) => parent.states.length)).map((states, row) => {
      const label = states.map((state, slot) => quoted(parents[slot].states[state])).join(', ')
      // Twelve digits hide the last bits that normalising disturbs, so a file that is read and written stays the same.
      const values = [...node.table.subarray(row * width, (row + 1) * width)].map((value) =>
        Number(value.toPrecision(12)),
      )
      return `  ${parents.length > 0 ? `(${label})` : 'table'} ${values.join(', ')};\n`
    })
    const given = parents.length > 0 ? ` | ${parents.map((parent) => quoted(parent.name)).join(', ')}` : ''
    return `probability ( ${quoted(node.name)}${given} ) {\n${rows.join('')}}\n`
  })
  return [`network ${quoted(name)} {\n}\n`, ...variables, ...blocks].join('')
}

function quoted(name: string): string {
  if (/["\r\n]/.test(name))
    throw new ModelError('bad-bif', `BIF cannot hold the name ${JSON.stringify(name)}. Rename it.`)
  return /^$|[\s{}()[\],;|]|^\/[/*]/.test(name) ? `"${name}"` : name
}

function readStates(tokens: BifTokens, name: string): string[] {
  tokens.expect('{')
  tokens.skipProperties()
  for (const word of ['type', 'discrete', '[']) tokens.expect(word)
  const count = tokens.name()
  tokens.expect(']')
  tokens.expect('{')
  const states = tokens.names(['}'], Number(count))
  if (states.length !== Number(count))
    throw tokens.error(`${name} declares ${count} states but lists ${states.length}.`)
  tokens.expect('}')
  tokens.accept(';')
  tokens.skipProperties()
  return states
}

/** The node, then its parents. */
function readFamily(tokens: BifTokens, declared: ReadonlyMap<string, unknown>): string[] {
  tokens.expect('(')
  const names = tokens.names([')', '|'])
  if (names.length === 0) throw tokens.unexpected('a name')
  if (tokens.accept('|')) names.push(...tokens.names([')']))
  tokens.expect(')')
  return names.flatMap((name) => (declared.has(name) ? name : name.split(/\s+/)))
}

function readEntries(tokens: BifTokens, parentCount: number): Entry[] {
  const entries: Entry[] = []
  tokens.expect('{')
  for (tokens.skipProperties(); !tokens.sees('}'); tokens.skipProperties()) {
    const { position } = tokens
    let of: Entry['of']
    if (tokens.accept('table')) of = 'table'
    else if (tokens.accept('default')) of = 'default'
    else if (tokens.accept('(')) {
      of = tokens.names([')'], parentCount)
      tokens.expect(')')
    } else throw tokens.unexpected('"table", "default", "(" or "}"')
    entries.push({ of, values: tokens.numbers(), position })
  }
  return entries
}

function tableOf(
  tokens: BifTokens,
  name: string,
  block: ProbabilityBlock,
  parentStates: readonly string[][],
  rows: number,
  width: number,
): Float64Array {
  const table = new Float64Array(rows * width).fill(Number.NaN)
  const defaults = block.entries.filter((entry) => entry.of === 'default')
  if (defaults.length > 1) throw tokens.error(`${name} has a second default.`, defaults[1].position)
  for (const { of, values, position } of block.entries) {
    const needed = of === 'table' ? table.length : width
    if (values.length !== needed)
      throw tokens.error(`${name} needs ${needed} probabilities here, not ${values.length}.`, position)
    const put = (cell: number, value: number): void => {
      if (!Number.isNaN(table[cell])) throw tokens.error(`this row of ${name} was already given.`, position)
      table[cell] = value
    }
    // In a flat table the node's own state changes slowest.
    if (of === 'table') values.forEach((value, index) => put((index % rows) * width + Math.floor(index / rows), value))
    else if (of !== 'default') {
      if (of.length !== parentStates.length)
        throw tokens.error(`${name} needs one state for each of its ${parentStates.length} parents.`, position)
      const row = of.reduce((sofar, state, slot) => {
        const index = parentStates[slot].indexOf(state)
        if (index < 0) throw tokens.error(`${block.parents[slot]} has no state "${state}".`, position)
        return sofar * parentStates[slot].length + index
      }, 0)
      values.forEach((value, state) => put(row * width + state, value))
    }
  }
  for (let row = 0; row < rows; row++) {
    if (!Number.isNaN(table[row * width])) continue
    if (defaults.length === 0)
      throw tokens.error(
        `row ${row + 1} of the ${rows} rows of ${name} is missing. Add it, or a default.`,
        block.position,
      )
    table.set(defaults[0].values, row * width)
  }
  return table
}
