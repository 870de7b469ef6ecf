import { existsSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { describe, it } from 'vitest'
import { SKIPS_NOTHING } from './skips.ts'

// Recordings and outside libraries' results keep their own terms, so they live beside the repository, not in it.
const ROOT = resolve(process.env.WHEELTAPPER_REFERENCE ?? resolve(import.meta.dirname, '../../../shared'))

export const referencePath = (...segments: string[]) => resolve(ROOT, ...segments)

export const readOracle = (name: string) => JSON.parse(readFileSync(referencePath('oracles', `${name}.json`), 'utf8'))

/** A suite that needs reference material. Where that is absent it skips with a message, and under `.ci/run` it fails. */
export function describeWithReference(title: string, needed: string, suite: () => void) {
  if (existsSync(referencePath(needed))) return void describe(title, suite)
  const message = `${referencePath(needed)} is absent; set WHEELTAPPER_REFERENCE to the folder that holds it`
  it(title, (context) => {
    if (SKIPS_NOTHING) throw new Error(message)
    console.warn(`Skipping "${title}": ${message}`)
    context.skip(message)
  })
}
