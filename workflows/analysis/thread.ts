// One thread of an analysis. It reads a share of the files, and then assesses one group of trains after another.
import { serialize } from 'node:v8'
import { parentPort } from 'node:worker_threads'
import { ModelError } from '../../algorithms/errors.ts'
import { ScratchFile, type Written } from '../../ingest/framing/scratch-file.ts'
import { FileReader, type Reader } from '../../ingest/index.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import { registerTopologies } from '../catalogue.ts'
import { type GroupJob, groupRunner } from '../history.ts'
import { buildTopology, type TopologyChoices } from '../topologies.ts'

const PROGRESS_INTERVAL_MS = 100

interface BuildJob {
  readonly topologyFiles: readonly string[]
  readonly bundle: Bundle
  readonly choices: TopologyChoices
}

/** Each takes a job, and may tell of its progress before it returns. */
export interface Service extends Reader {
  build(job: BuildJob, tell: (news: never) => void): Promise<void>
  /** Outputs go to a scratch file, so that no thread waits for its turn and none piles them up in memory. */
  run(job: GroupJob, onOutput: (output: Written) => void): Promise<void>
}

export interface Call {
  readonly method: keyof Service
  readonly job: unknown
}

export type Reply =
  | { readonly kind: 'news'; readonly value: unknown }
  | { readonly kind: 'result'; readonly value: unknown }
  /** An error loses its class when it is sent between threads. */
  | { readonly kind: 'input-error' | 'model-error'; readonly code: string; readonly message: string }
  | { readonly kind: 'error'; readonly error: unknown }

tuneGc()

// Their files stay open until the thread ends.
const reader = new FileReader()
const outputs = new ScratchFile()
let runGroup: ReturnType<typeof groupRunner>

const service: Service = {
  read: (job, onDone) => reader.read(job, throttled(onDone)),
  plan: (job, onDone) => reader.plan(job, throttled(onDone)),
  async build({ topologyFiles, bundle, choices }) {
    await registerTopologies(topologyFiles)
    // A Buffer arrives as a plain array of bytes.
    const files = new Map([...bundle.files].map(([name, bytes]) => [name, Buffer.from(bytes)]))
    runGroup = groupRunner((await buildTopology({ ...bundle, files }, choices)).topology)
  },
  async run(job, onOutput) {
    for await (const output of runGroup(job)) onOutput(outputs.append(serialize(output)))
  },
}

function throttled(tell: (done: number) => void): (done: number) => void {
  let dueMs = 0
  return (done) => {
    if (performance.now() < dueMs) return
    dueMs = performance.now() + PROGRESS_INTERVAL_MS
    tell(done)
  }
}

function reply(message: Reply): void {
  parentPort!.postMessage(message)
}

function failureOf(error: unknown): Reply {
  if (!(error instanceof InputError || error instanceof ModelError)) return { kind: 'error', error }
  return { kind: error instanceof InputError ? 'input-error' : 'model-error', code: error.code, message: error.message }
}

async function answer({ method, job }: Call): Promise<void> {
  try {
    const value = await service[method](job as never, (news: unknown) => reply({ kind: 'news', value: news }))
    reply({ kind: 'result', value })
  } catch (error) {
    reply(failureOf(error))
  }
}

let answered = Promise.resolve()
parentPort!.on('message', (call: Call) => {
  answered = answered.then(() => answer(call))
})
