import { execFile } from 'node:child_process'
import { mkdtempDisposableSync, readFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'

const MAIN = resolve(import.meta.dirname, '../../cli/main.ts')

/** An empty folder in which to call the command as a user would. It is removed at the end of its scope. */
export function workspace() {
  const folder = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-'))
  const pathOf = (name: string) => join(folder.path, name)
  return {
    pathOf,
    /** `line` is split at spaces. */
    run: (line: string, env: Record<string, string> = {}) =>
      new Promise<{ status: unknown; stdout: string; stderr: string }>((done) => {
        const options = { cwd: folder.path, env: { ...process.env, ...env }, maxBuffer: 1 << 28 }
        execFile(process.execPath, [MAIN, ...line.split(' ').filter(Boolean)], options, (error, stdout, stderr) =>
          done({ status: error ? error.code : 0, stdout, stderr }),
        )
      }),
    records: (name: string) => jsonLines(readFileSync(pathOf(name), 'utf8')),
    [Symbol.dispose]: () => folder.remove(),
  }
}

export const jsonLines = (text: string): any[] =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
