import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { afterAll, describe, expect, it, vi } from 'vitest'
import { define } from '../../cli/commands/bayes.ts'

const DOOR = join(import.meta.dirname, '../algorithms/bayes/fixtures/pgmpy.bif')
const CIRCUIT = join(import.meta.dirname, '../../models/traction/circuit.yaml')
const folder = mkdtempSync(join(tmpdir(), 'bayes-'))
afterAll(() => rmSync(folder, { recursive: true }))

function file(name: string, text: string) {
  writeFileSync(join(folder, name), text)
  return join(folder, name)
}

async function bayes(...args: string[]) {
  const [out, notes] = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockReturnValue(true))
  try {
    const command = new Command()
    define(command)
    await command.parseAsync([...args, '--json'], { from: 'user' })
    return JSON.parse(String(out.mock.calls[0][0]))
  } finally {
    for (const spy of [out, notes]) spy.mockRestore()
  }
}

describe('bayes', () => {
  it.each(['pearl', 'junction-tree'])('prints posteriors under hard and soft evidence, by %s', async (engine) => {
    const { ice, motor } = await bayes(DOOR, '--engine', engine, '--evidence', 'motor=ok', '--likelihood', 'door=0,2')
    expect(ice[1]).toBeCloseTo((0.25 * 0.2) / (0.25 * 0.2 + 0.75 * 0.01), 12)
    expect(motor).toEqual({ ok: 1, worn: 0, dead: 0 })
  })

  it.each([
    [['motor=dead', 'ice=1', 'door=shuts'], /evidence is impossible/],
    [['motor=ok', 'motor=worn'], /evidence is impossible/],
    [['engine=ok'], /no node "engine". It has door, ice, motor/],
    [['motor'], /Write it as --evidence NODE=STATE/],
  ])('refuses the evidence %j', (evidence, message) =>
    expect(bayes(DOOR, ...evidence.flatMap((finding) => ['--evidence', finding]))).rejects.toThrow(message),
  )

  it('reads a file with a byte order mark, and states that hold "="', async () => {
    const path = file('marked.bif', `\ufeff${readFileSync(DOOR, 'utf8').replaceAll('worn', '>=2')}`)
    expect((await bayes(path, '--evidence', 'motor=>=2')).motor['>=2']).toBe(1)
  })

  it('learns from records with hidden cells, and writes the result', async () => {
    const written = join(folder, 'learned.bif')
    await bayes(
      DOOR,
      '--learn',
      file('records.csv', ';motor;ice\r\n0;ok;1.0\r\n1;ok;\r\n2;?;1\r\n'),
      '--write',
      written,
    )
    expect((await bayes(written)).ice[1]).toBeCloseTo(3 / 4, 5)
    await expect(bayes(DOOR, '--learn', file('typo.csv', 'motor\nok\nwron\n'))).rejects.toThrow(
      /line 3: motor has no state "wron"/,
    )
  })

  it('derives a network from a bond graph', async () => {
    expect((await bayes(CIRCUIT, '--evidence', 'a.upper=open'))['a.voltage'].normal).toBeLessThan(0.11)
  })
})
