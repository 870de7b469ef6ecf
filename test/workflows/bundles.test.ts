import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { sealBundle } from '../../schemas/bundle.ts'
import { findBundles, readBundle, resealBundle, writeBundle } from '../../workflows/bundles.ts'

const description = {
  topology: 'brake',
  method: 'default',
  trainedOn: { source: 'simulated', description: 'x' },
  validConditions: {},
  rebuild: 'x',
} as const
const bundle = sealBundle(description, new Map([['weights.json', Buffer.from('[1]')]]))

async function written() {
  const folder = mkdtempDisposableSync(join(tmpdir(), 'bundle-'))
  await writeBundle(join(folder.path, 'brake'), bundle)
  return folder
}

it('finds a bundle in its own folder or in a folder of bundles, and never falls back in silence', async () => {
  using folder = await written()
  expect(await findBundles(['brake'], folder.path)).toEqual([bundle])
  expect(await findBundles(['brake'], join(folder.path, 'brake'))).toEqual([bundle])
  await expect(findBundles(['traction'], join(folder.path, 'brake'))).rejects.toThrow(
    /no bundle for traction. It holds one for brake/,
  )
})

it('refuses an edited bundle until it is sealed again, under another hash', async () => {
  using folder = await written()
  const path = join(folder.path, 'brake')
  writeFileSync(join(path, 'weights.json'), '[2]')
  await expect(readBundle(path)).rejects.toThrow(/wheeltapper seal/)
  await resealBundle(path)
  expect((await readBundle(path)).manifest.hash).not.toBe(bundle.manifest.hash)
})

it.each([
  [{ formatVersion: 99 }, /newer release/],
  [{ files: ['../secret'] }, /plain file name/],
])('refuses a manifest with %o', async (change, message) => {
  using folder = await written()
  const path = join(folder.path, 'brake', 'bundle.json')
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...change }))
  await expect(readBundle(join(folder.path, 'brake'))).rejects.toThrow(message)
})
