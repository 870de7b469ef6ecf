// The workload on which docs/measurements.md compares wheeltapper with Kafka Streams, written with the public library.
// The peers' harness starts it, and gives its settings as PEERS_* variables.
import * as tapper from '../index.ts'
import { frameSchema } from '../schemas/frame.ts'
import { serveFixedRegistry } from './peers/fixed-registry.ts'

const { avro } = tapper
const { PEERS_BROKERS, PEERS_INPUT, PEERS_OUTPUT, PEERS_APP_ID, PEERS_MODEL } = process.env as Record<string, string>

const WINDOW_SAMPLES = 1250
const DRIFT = 0.5

interface Window {
  readonly endMicros: number
  readonly signal: Float32Array
}
interface Scored {
  readonly endMicros: number
  readonly score: number
}

const verdictSchema = avro.record('Verdict', {
  train: avro.string,
  part: avro.string,
  end: avro.long,
  score: avro.double,
  evidence: avro.double,
})
const fillingSchema = avro.record('Filling', { endMicros: avro.long, filled: avro.int, signal: avro.float32Array })

/** `close` is lent the window, whose samples the next frame overwrites. */
function windows<Out>(close: (window: Window) => Out): tapper.Step<tapper.Frame, Out> {
  return tapper.keyedStep<tapper.Frame, Out, tapper.avro.Infer<typeof fillingSchema>>({
    name: 'window',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: fillingSchema,
      version: 1,
      initial: () => ({ endMicros: 0, filled: 0, signal: new Float32Array(WINDOW_SAMPLES) }),
    },
    onData(open, frame, context) {
      if (frame.start < open.endMicros) return context.send('duplicate', null)
      if (frame.start > open.endMicros) open.filled = 0
      const samples = tapper.samplesOf(frame, 'lateral')!
      open.signal.set(samples, open.filled)
      open.filled += samples.length
      open.endMicros = frame.start + frame.durationMicros
      if (open.filled < WINDOW_SAMPLES) return
      open.filled = 0
      context.emit(close(open))
    },
  })
}

const square = (value: number): number => value * value

function rootMeanSquare({ endMicros, signal }: Window): Scored {
  let sum = 0
  // Five at a time, so that each addition need not wait for the one before.
  for (let at = 0; at < WINDOW_SAMPLES; at += 5) {
    sum +=
      square(signal[at]) +
      square(signal[at + 1]) +
      square(signal[at + 2]) +
      square(signal[at + 3]) +
      square(signal[at + 4])
  }
  return { endMicros, score: Math.sqrt(sum / WINDOW_SAMPLES) }
}

const copyOf = ({ endMicros, signal }: Window): Window => ({ endMicros, signal: tapper.copySamples(signal) })

const evidence = tapper.keyedStep<Scored, tapper.avro.Infer<typeof verdictSchema>, { sum: number }>({
  name: 'evidence',
  scope: 'part',
  lanes: 'separate',
  state: { schema: avro.record('Evidence', { sum: avro.double }), version: 1, initial: () => ({ sum: 0 }) },
  onData(state, { endMicros, score }, context) {
    state.sum = Math.max(0, state.sum + score - DRIFT)
    context.emit({ train: context.part.train, part: context.part.name, end: endMicros, score, evidence: state.sum })
  },
})

const model = !PEERS_MODEL
  ? undefined
  : await tapper.runOnnx<Window, Scored>({
      name: 'model',
      onnx: PEERS_MODEL,
      inputs: { window: { shape: [1, 1, WINDOW_SAMPLES], of: ({ signal }) => signal } },
      output: 'probabilities',
      resultOf: ({ endMicros }, probabilities) => ({ endMicros, score: 1 - probabilities[0] }),
    })
const verdicts = tapper.defineDerivedTopic({
  name: 'verdicts',
  from: PEERS_INPUT,
  to: PEERS_OUTPUT,
  schema: verdictSchema,
  input: 'unchecked',
  derive: (frames) =>
    (model ? frames.pipe(windows(copyOf)).pipe(model) : frames.pipe(windows(rootMeanSquare))).pipe(evidence),
})

const schemas = new Map<string, tapper.avro.Schema<unknown>>([
  [PEERS_INPUT, frameSchema],
  [PEERS_OUTPUT, verdictSchema],
])
const kafka = {
  cluster: { brokers: PEERS_BROKERS.split(',') },
  prefix: PEERS_APP_ID,
  registry: { url: await serveFixedRegistry(schemas) },
}
const stop = new AbortController()
process.once('SIGTERM', () => stop.abort())
await tapper.ensureTopics(kafka, { topologies: [verdicts] })
await tapper.runOnKafka([verdicts], kafka, { name: 'peer', signal: stop.signal })
