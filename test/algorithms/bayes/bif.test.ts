import { readFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { formatBif, parseBif } from '../../../algorithms/bayes/bif.ts'
import { createNetwork } from '../../../algorithms/bayes/network.ts'
import { ModelError } from '../../../algorithms/errors.ts'

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}.bif`, import.meta.url), 'utf8')
const tableOf = (text: string, name: string) => [...parseBif(text).nodes.find((node) => node.name === name)!.table]
const near = (values: number[]) => values.map((value) => expect.closeTo(value, 12))
const HEAD =
  'variable a { type discrete [2] {x, y}; }\nvariable b { type discrete [2] {u, v}; }\nprobability (a) { table 0.5, 0.5; }\n'

describe('BIF', () => {
  // Both files were written by those libraries, from one network.
  it.each(['pgmpy', 'pyagrum'])('reads what %s writes', (library) => {
    expect(tableOf(fixture(library), 'door')).toEqual(
      near([0.99, 0.01, 0.8, 0.2, 0.7, 0.3, 0.4, 0.6, 0.05, 0.95, 0, 1]),
    )
    expect(tableOf(fixture(library), 'motor')).toEqual(near([0.9, 0.09999, 0.00001]))
  })

  it.each([
    ['a flat table, in which the child changes slowest', 'probability (b | a) { table 0.1, 0.3, 0.9, 0.7; }'],
    ['a default row', 'probability (b | a) { default 0.3 0.7; (x) 0.1 0.9; }'],
    ['the original dialect', 'probability ( "b" "a" ) { /* rows */ ("y") .3 .7 ; // last\r\n ("x") 1e-1 0.9; }'],
  ])('reads %s', (_, block) => {
    expect(tableOf(HEAD + block, 'b')).toEqual(near([0.1, 0.9, 0.3, 0.7]))
  })

  it('keeps the spaces in unquoted names', () => {
    const text = `variable oil level { type discrete [2] { very low, high }; } variable b { type discrete [1] { x }; }
      probability ( oil level ) { table 1, 0; } probability ( b | oil level ) { ( very low ) 1; ( high ) 1; }`
    expect(parseBif(text).nodes[0]).toMatchObject({ name: 'oil level', states: ['very low', 'high'] })
  })

  it.each([
    ['probability (b | a) { (x) 0.1, 0.9; }', /Line 4: row 2 of the 2 rows of b is missing/],
    ['probability (b | a) { (x) 0.1, 0.9;\n(z) 0.1, 0.9; }', /Line 5: a has no state "z"/],
    ['probability (b | a) { (x) 0.1, 0.9; (x) 0.2, 0.8; }', /already given/],
    ['probability (b | c) { table 1, 0; }', /c is not declared/],
    ['probability (b) { table 0,5 0,5; }', /needs 2 probabilities here, not 4/],
    ['probability (b) { table 0.5', /found the end of the file/],
    ['', /b has no probability block/],
  ])('refuses %s', (block, message) => {
    expect(() => parseBif(HEAD + block)).toThrow(message)
  })

  it('refuses a huge default table before it allocates it', () => {
    const names = Array.from({ length: 40 }, (_, index) => `p${index}`)
    const roots = names.map(
      (name) => `variable ${name} { type discrete [2] {x, y}; } probability (${name}) { table 1, 0; }`,
    )
    expect(() => parseBif(`${HEAD}${roots.join('')} probability (b | ${names.join()}) { default 1, 0; }`)).toThrow(
      /too large/,
    )
  })

  it('reads back whatever names it writes', async () => {
    const names = fc.uniqueArray(
      fc.string({ minLength: 1, maxLength: 5 }).filter((name) => !name.includes('"')),
      { minLength: 4, maxLength: 4 },
    )
    const property = fc.property(names, ([parent, child, ...states]) => {
      const network = createNetwork(parent, [
        { name: child, states, parents: [parent], table: [0.25, 0.75, 1, 0] },
        { name: parent, states, parents: [], table: [0.5, 0.5] },
      ])
      expect(parseBif(formatBif(network))).toEqual(network)
    })
    await fc.assert(property, { seed: 1, numRuns: 500 })
  })

  it('meets a damaged file with its own error', () => {
    const text = fixture('pgmpy')
    for (let at = 0; at < text.length; at++) {
      for (const damaged of [text.slice(0, at), text.slice(0, at) + text.slice(at + 3)]) {
        try {
          parseBif(damaged)
        } catch (error) {
          expect(error).toBeInstanceOf(ModelError)
        }
      }
    }
  })
})
