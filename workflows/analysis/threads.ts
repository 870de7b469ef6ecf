// Spreads an analysis over threads. The caller's own thread only writes what they find, in the order of a single one.
import { extname } from 'node:path'
import { deserialize } from 'node:v8'
import { Worker } from 'node:worker_threads'
import { silenceTelemetry } from '../../algorithms/cnn/runtime.ts'
import { ModelError } from '../../algorithms/errors.ts'
import { readStored, type Written } from '../../ingest/framing/scratch-file.ts'
import type { Reader } from '../../ingest/index.ts'
import type { Output } from '../../runtime/task.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import { registeredFiles } from '../catalogue.ts'
import type { GroupJob } from '../history.ts'
import type { TopologyChoices } from '../topologies.ts'
import type { Call, Reply, Service } from './thread.ts'

/** TypeScript in a clone, and JavaScript once built. */
const ENTRY = new URL(`./thread${extname(import.meta.filename)}`, import.meta.url)

export class Threads implements AsyncDisposable {
  readonly #threads: Thread[]

  constructor(count: number) {
    silenceTelemetry()
    this.#threads = Array.from({ length: count }, () => new Thread())
  }

  get readers(): readonly Reader[] {
    return this.#threads
  }

  /** Starts on the jobs, in their order, and gives each one's output. A failure comes out in its job's place. */
  async run(bundle: Bundle, choices: TopologyChoices, jobs: readonly GroupJob[]): Promise<AsyncIterable<Output>[]> {
    const threads = this.#threads.slice(0, jobs.length)
    const job = { topologyFiles: registeredFiles(), bundle, choices }
    await Promise.all(threads.map((thread) => thread.build(job, () => {})))
    const queues = jobs.map(() => new OutputQueue())
    const waiting = jobs.entries()
    const work = async (thread: Thread): Promise<void> => {
      for (const [index, job] of waiting) await queues[index].fill((onOutput) => thread.run(job, onOutput))
    }
    // Two at a time for each thread, so that its next job is at hand when it ends one.
    for (const thread of [...threads, ...threads]) void work(thread)
    return queues
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#threads.map((thread) => thread.stop()))
  }
}

class OutputQueue implements AsyncIterable<Output> {
  readonly #written: Written[] = []
  #ending: { readonly kind: 'done' } | { readonly kind: 'failed'; readonly error: unknown } | undefined
  #wake: (() => void) | undefined

  async fill(work: (onOutput: (output: Written) => void) => Promise<void>): Promise<void> {
    try {
      await work((output) => {
        this.#written.push(output)
        this.#wake?.()
      })
      this.#ending = { kind: 'done' }
    } catch (error) {
      this.#ending = { kind: 'failed', error }
    }
    this.#wake?.()
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Output> {
    for (;;) {
      const written = this.#written.shift()
      if (written) {
        const bytes = Buffer.allocUnsafeSlow(written.size)
        readStored(written, 0, bytes)
        yield deserialize(bytes) as Output
      } else if (this.#ending?.kind === 'failed') throw this.#ending.error
      else if (this.#ending) return
      else await new Promise<void>((resolve) => (this.#wake = resolve))
    }
  }
}

interface Pending extends PromiseWithResolvers<unknown> {
  readonly tell: (news: never) => void
}

/** Answers its calls one after another. */
class Thread implements Service {
  readonly read = this.#method('read')
  readonly plan = this.#method('plan')
  readonly build = this.#method('build')
  readonly run = this.#method('run')
  readonly #worker = new Worker(ENTRY)
  readonly #pending: Pending[] = []
  #failure: Error | undefined

  constructor() {
    this.#worker.on('message', (reply: Reply) => this.#take(reply))
    this.#worker.on('error', (error: Error) => this.#fail(error))
    this.#worker.on('exit', () => this.#fail(new Error('A thread of the analysis ended before its work did.')))
  }

  async stop(): Promise<void> {
    await this.#worker.terminate()
  }

  #method<Method extends keyof Service>(method: Method): Service[Method] {
    const call = (job: unknown, tell: Pending['tell']): Promise<unknown> => {
      if (this.#failure) return Promise.reject(this.#failure)
      this.#worker.postMessage({ method, job } satisfies Call)
      const pending = { ...Promise.withResolvers(), tell }
      this.#pending.push(pending)
      return pending.promise
    }
    return call as Service[Method]
  }

  #take(reply: Reply): void {
    if (reply.kind === 'news') return this.#pending[0]?.tell(reply.value as never)
    const pending = this.#pending.shift()
    if (reply.kind === 'result') pending?.resolve(reply.value)
    else if (reply.kind === 'error') pending?.reject(reply.error)
    else pending?.reject(new (reply.kind === 'input-error' ? InputError : ModelError)(reply.code, reply.message))
  }

  #fail(error: Error): void {
    this.#failure ??= error
    for (const { reject } of this.#pending.splice(0)) reject(this.#failure)
  }
}
