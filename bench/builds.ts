// The code that a benchmark measures: this working tree, or a past commit beside it.
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { cachedFolder, runProgram } from '../test/support/servers/java.ts'

export interface Build {
  readonly name: string
  readonly root: string
}

export const TODAY: Build = { name: 'today', root: join(import.meta.dirname, '..') }

/** With that commit's own locked dependencies. */
export async function checkOut(commit: string): Promise<Build> {
  const git = (...args: string[]): Promise<{ stdout: string }> => runProgram('git', args, { cwd: TODAY.root })
  const name = (await git('rev-parse', '--short', '--verify', '--end-of-options', `${commit}^{commit}`)).stdout.trim()
  const root = await cachedFolder(`commit-${name}`, async (folder) => {
    await git('archive', `--output=${join(folder, 'source.tar')}`, name)
    await runProgram('tar', ['-xf', 'source.tar'], { cwd: folder })
    await runProgram(process.execPath, ['scripts/setup.js'], { cwd: folder })
  })
  return { name, root }
}

/** Only the public library is the same from one commit to the next. */
export function libraryOf({ root }: Build): Promise<typeof import('../index.ts')> {
  return import(pathToFileURL(join(root, 'index.ts')).href)
}

export async function hasTopology(build: Build, name: string): Promise<boolean> {
  const { InputError, loadTopologies } = await libraryOf(build)
  return loadTopologies([name]).then(
    () => true,
    (error: unknown) => (error instanceof InputError ? false : Promise.reject(error)),
  )
}
