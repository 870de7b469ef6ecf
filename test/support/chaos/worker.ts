import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { CommitStep } from '../../../runtime/kafka/commit.ts'
import type { Brief, Order, Report } from './worker-process.ts'

/** The parent's side of one worker process. */
export class WorkerProcess {
  readonly brief: Brief
  /** With what went wrong, unless it was killed, or stopped cleanly when asked. */
  readonly ended: Promise<string | undefined>
  phases: Record<string, string> = {}
  /** How often it has been given its partitions of the first topology. */
  takeOvers = 0
  restoredPartitions = 0
  throttledSeconds = 0
  readonly #child: ChildProcess
  #told: 'nothing' | 'SIGTERM' | 'SIGKILL' = 'nothing'

  constructor(brief: Brief, log: (line: string) => void) {
    this.brief = brief
    this.#child = fork(new URL('worker-process.ts', import.meta.url), [JSON.stringify(brief)], {
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      // Starting is most of what these workers cost.
      env: { NODE_COMPILE_CACHE: join(tmpdir(), 'wheeltapper-compile-cache'), ...process.env },
    })
    let lastError = ''
    createInterface(this.#child.stderr!).on('line', (line) => {
      if (/^\w*Error\b/.test(line)) lastError = line
      log(`${this.label}: ${line}`)
    })
    this.onReport((report) => {
      if (report.kind === 'phases') [this.phases, this.throttledSeconds] = [report.phases, report.throttledSeconds]
      if (report.kind !== 'restored') return
      if (report.pipeline === brief.topologies[0]) this.takeOvers++
      this.restoredPartitions += report.partitions.length
    })
    this.ended = once(this.#child, 'close').then(([code, signal]) => {
      // Before it has loaded, a worker has no handler for SIGTERM, and nothing to commit.
      const isAsTold = signal === this.#told || (this.#told === 'SIGTERM' && code === 0)
      return isAsTold ? undefined : `${this.label} ended with ${signal ?? code}. ${lastError}`
    })
  }

  get label(): string {
    return `${this.brief.name ?? 'unnamed'}[${this.#child.pid}]`
  }

  get isAtWork(): boolean {
    return this.brief.topologies.every((name) => this.phases[name] === 'running')
  }

  onReport(listener: (report: Report) => unknown): void {
    this.#child.on('message', listener)
  }

  /** Resolves once it waits after that step, or with false if it has not come to one in time. `go` lets it on. */
  holdAfter(step: CommitStep, withinMs: number): Promise<boolean> {
    this.#order({ kind: 'hold', step })
    return new Promise((resolve) => {
      const finish = (isHeld: boolean) => {
        clearTimeout(timer)
        this.#child.off('message', listen)
        resolve(isHeld)
      }
      const listen = ({ kind }: Report) => kind === 'held' && finish(true)
      const timer = setTimeout(() => (this.go(), finish(false)), withinMs)
      this.#child.on('message', listen)
    })
  }

  go(): void {
    this.#order({ kind: 'go' })
  }

  freeze(): void {
    this.#child.kill('SIGSTOP')
  }

  thaw(): void {
    this.#child.kill('SIGCONT')
  }

  end(signal: 'SIGTERM' | 'SIGKILL'): Promise<string | undefined> {
    this.#told = signal
    this.#child.kill(signal)
    return this.ended
  }

  #order(order: Order): void {
    // It may just have ended.
    this.#child.send(order, () => {})
  }
}
