// Runs `wheeltapper` as a user does, in a process of its own.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { freePorts, LOOPBACK } from '../test/support/servers/server.ts'
import { type Build, TODAY } from './builds.ts'
import type { Used } from './usage.ts'

const REPORT_USAGE = import.meta.resolve('./report-usage.js')

export interface Usage extends Used {
  readonly output: string
}

export interface Launch {
  readonly build?: Build
  /** Confines all its threads to this core. It needs `taskset`. */
  readonly core?: number
  /** Where to write a CPU profile. */
  readonly profiles?: string
}

export interface Running extends Disposable {
  /** Rejects with the command's own words if it fails. */
  readonly ended: Promise<Usage>
  stop(): Promise<Usage>
}

export function start(args: readonly string[], { build = TODAY, core, profiles }: Launch = {}): Running {
  const [program, ...rest] = [
    ...(core === undefined ? [] : ['taskset', '--cpu-list', String(core)]),
    process.execPath,
    ...(profiles === undefined ? [] : ['--cpu-prof', `--cpu-prof-dir=${profiles}`]),
    `--import=${REPORT_USAGE}`,
    join(build.root, 'cli/main.ts'),
    ...args,
  ]
  const child = spawn(program, rest, { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] })
  const streams = child.stdio.slice(1).map((stream) => text(stream as Readable))
  const ended = Promise.all([once(child, 'exit'), ...streams]).then(([[status, signal], output, errors, usage]) => {
    if (status !== 0) throw new Error(`wheeltapper ${args.join(' ')} ended with ${status ?? signal}:\n${errors}`)
    return { ...(JSON.parse(usage) as Used), output }
  })
  // Whoever next waits for it hears of a failure.
  ended.catch(() => {})
  return { ended, stop: () => (child.kill('SIGTERM'), ended), [Symbol.dispose]: () => void child.kill('SIGKILL') }
}

export interface Service extends Running {
  readonly url: string
  /** Fails if the command does. */
  pause(ms: number): Promise<unknown>
}

/** A command with a port, once it says that it is ready. */
export async function startService(args: readonly string[], launch?: Launch): Promise<Service> {
  const [port] = await freePorts(0)
  const url = `http://${LOOPBACK}:${port}`
  const running = start([...args, '--port', String(port)], launch)
  const pause = (ms: number): Promise<unknown> => Promise.race([running.ended, sleep(ms)])
  while (!(await fetch(`${url}/readyz`).catch(() => undefined))?.ok) await pause(50)
  return { ...running, url, pause }
}

/** Gives the sum of a metric's series, or of those that have all these labels. */
export type Metrics = (name: string, labels?: Readonly<Record<string, string>>) => number

export async function scrape({ url, ended }: Service): Promise<Metrics> {
  const response = await fetch(`${url}/metrics`).catch((error: unknown) => ended.then(() => Promise.reject(error)))
  const series = [...(await response.text()).matchAll(/^(\w+)(\S*) (\S+)$/gm)]
  return (name, labels = {}) =>
    series
      .filter(([, own]) => own === name)
      .filter(([, , own]) => Object.entries(labels).every(([label, value]) => own.includes(`${label}="${value}"`)))
      .reduce((sum, [, , , value]) => sum + Number(value), 0)
}

export function increase(before: Metrics, after: Metrics): Metrics {
  return (name, labels) => after(name, labels) - before(name, labels)
}
