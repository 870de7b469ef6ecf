import { execFile, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, rmSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import type { Launched } from './server.ts'

export const runProgram = promisify(execFile)

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'wheeltapper')

/** Quick to start and small, which suits a server that shares its machine with the tests. */
export const SMALL_JVM = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-Djava.net.preferIPv4Stack=true']

export function hasJava(): boolean {
  const version = /version "(\d+)/.exec(spawnSync('java', ['-version'], { encoding: 'utf8' }).stderr ?? '')
  return Number(version?.[1]) >= 17 && spawnSync('mvn', ['--version']).status === 0
}

/** A folder in the user's cache, filled once. It appears whole or not at all. */
export async function cachedFolder(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(CACHE, name)
  if (existsSync(folder)) return folder
  console.error(`Fetching ${name} into ${CACHE}. This happens once.`)
  await mkdir(CACHE, { recursive: true })
  const partial = await mkdtemp(`${folder}.partial-`)
  try {
    await fill(partial)
    await rename(partial, folder)
  } catch (error) {
    // Another run may have filled it meanwhile.
    if (!existsSync(folder)) throw error
  } finally {
    await rm(partial, { recursive: true, force: true })
  }
  return folder
}

export async function maven(folder: string, ...goalAndOptions: string[]): Promise<void> {
  await runProgram('mvn', ['--quiet', '--batch-mode', ...goalAndOptions], { cwd: folder })
}

export interface JavaProcess extends Launched {
  signal(signal: 'SIGSTOP' | 'SIGCONT'): void
  /** Ends it at once, and keeps its data for `restart`. */
  kill(): Promise<unknown>
  restart(): void
}

/** Starts a Java process that owns the scratch folder `home`, and removes that when stopped. */
export function launchJava(home: string, javaArguments: string[]): JavaProcess {
  let lastOutput = ''
  const start = () => {
    const child = spawn('java', [...SMALL_JVM, ...javaArguments], { cwd: home, stdio: ['ignore', 'pipe', 'pipe'] })
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk: Buffer) => (lastOutput = (lastOutput + chunk.toString()).slice(-4000)))
    }
    return { child, exited: once(child, 'exit') }
  }
  let running = start()
  let isStopped = false
  // Its data is thrown away, so there is nothing to shut down gracefully.
  const kill = () => (running.child.kill('SIGKILL'), running.exited)
  const abandon = (): void => {
    running.child.kill('SIGKILL')
    rmSync(home, { recursive: true, force: true, maxRetries: 5 })
  }
  process.once('exit', abandon)
  return {
    failure: () =>
      (running.child.exitCode ?? running.child.signalCode) === null ? undefined : `it exited.\n${lastOutput}`,
    signal: (signal) => void running.child.kill(signal),
    kill,
    restart() {
      if (!isStopped) running = start()
    },
    async stop() {
      isStopped = true
      process.off('exit', abandon)
      await kill()
      await rm(home, { recursive: true, force: true })
    },
  }
}
