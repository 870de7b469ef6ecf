import { execSync, type ExecSyncOptions } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** A folder outside the checkout, removed when the script ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'wheeltapper-bench-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** This Node and the machine's programs, but none of the checkout's tools, which a user would not have. */
export const USERS_ENVIRONMENT = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_)|WHEELTAPPER_)/.test(name))),
  PATH: [
    join(process.execPath, '..'),
    ...process.env.PATH!.split(':').filter((folder) => !folder.endsWith('node_modules/.bin')),
  ].join(':'),
}

/** Gives standard output, or throws with what was printed. */
export function shell(command: string, cwd: string, options: ExecSyncOptions = {}): string {
  try {
    return execSync(command, { cwd, env: USERS_ENVIRONMENT, stdio: 'pipe', ...options }).toString()
  } catch (error) {
    const { stdout, stderr } = error as { stdout?: Buffer; stderr?: Buffer }
    throw new Error(`${command} failed in ${cwd}.\n${stdout?.toString()}${stderr?.toString()}`)
  }
}

export function megabytesOf(path: string): string {
  return `${shell('du -sm .', path).split('\t')[0]} MB`
}
