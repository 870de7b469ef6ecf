// Bundles as folders.
import { existsSync } from 'node:fs'
import { mkdir, readFile, writeFile } from 'node:fs/promises'
import { findPackageJSON } from 'node:module'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { type Bundle, BUNDLE_FORMAT_VERSION, manifestSchema, sealBundle } from '../schemas/bundle.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { emptyBundle } from '../topologies/subsystem.ts'
import { loadSubsystem, SHIPPED_TOPOLOGIES } from './catalogue.ts'

const MANIFEST_FILE = 'bundle.json'
const DEFAULT_MODELS = join(dirname(findPackageJSON(import.meta.url)!), 'models')

export async function readBundle(folder: string): Promise<Bundle> {
  const { bundle, statedHash } = await readAndSeal(folder)
  if (bundle.manifest.hash === statedHash) return bundle
  throw new InputError(
    'bad-bundle',
    `The bundle in ${folder} does not match its hash. If you changed it on purpose, run: wheeltapper seal ${folder}`,
  )
}

/** Gives a bundle that was edited by hand, such as with a model trained elsewhere, its new hash. */
export async function resealBundle(folder: string): Promise<Bundle> {
  const { bundle } = await readAndSeal(folder)
  await writeBundle(folder, bundle)
  return bundle
}

async function readAndSeal(folder: string): Promise<{ bundle: Bundle; statedHash: string }> {
  try {
    const json: unknown = JSON.parse(await readFile(join(folder, MANIFEST_FILE), 'utf8'))
    if (z.object({ formatVersion: z.number() }).parse(json).formatVersion > BUNDLE_FORMAT_VERSION) {
      throw new Error('it was written by a newer release. Run that release or a later one')
    }
    const manifest = manifestSchema.parse(json)
    const files = new Map<string, Buffer>()
    for (const name of manifest.files) files.set(name, await readFile(join(folder, name)))
    return { bundle: sealBundle(manifest, files), statedHash: manifest.hash }
  } catch (error) {
    const problem = error instanceof z.ZodError ? `in ${MANIFEST_FILE}\n${z.prettifyError(error)}` : messageOf(error)
    throw new InputError('bad-bundle', `The bundle in ${folder} cannot be used: ${problem}`, { cause: error })
  }
}

export async function writeBundle(folder: string, { manifest, files }: Bundle): Promise<void> {
  await mkdir(folder, { recursive: true })
  for (const [name, content] of files) await writeFile(join(folder, name), content)
  await writeFile(join(folder, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`)
}

export async function defaultBundle(topology: string): Promise<Bundle> {
  if (SHIPPED_TOPOLOGIES.includes(topology)) return readBundle(join(DEFAULT_MODELS, topology))
  return (await loadSubsystem(topology)).bundle ?? emptyBundle(topology)
}

/**
 * The bundle of each topology. `models` is one bundle, or a folder with one in each subfolder that is named for its
 * topology. Topologies that it does not cover get their default, but it must cover at least one.
 */
export async function findBundles(topologies: readonly string[], models: string | undefined): Promise<Bundle[]> {
  const given: Bundle[] = []
  if (models !== undefined) {
    for (const folder of [models, ...topologies.map((topology) => join(models, topology))]) {
      if (existsSync(join(folder, MANIFEST_FILE))) given.push(await readBundle(folder))
    }
    if (!given.some(({ manifest }) => topologies.includes(manifest.topology))) {
      const found = given.length > 0 ? ` It holds one for ${given[0].manifest.topology}.` : ''
      const wanted = topologies.join(' or ')
      throw new InputError(
        'no-bundle',
        `${models} holds no bundle for ${wanted}.${found} Give the folder that train or commission wrote.`,
      )
    }
  }
  return Promise.all(
    topologies.map(async (name) => given.find(({ manifest }) => manifest.topology === name) ?? defaultBundle(name)),
  )
}
