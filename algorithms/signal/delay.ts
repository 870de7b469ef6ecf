import { BatchedModel } from '../cnn/batched-model.ts'
import { Graph } from '../cnn/graph.ts'
import { binsOf, fourierRows } from './fourier.ts'

export interface Delay {
  /** By how many samples the second signal follows the first. Negative if it leads. */
  readonly samples: number
  /** From -1 to 1. Near 0 for unrelated signals, and negative if one is inverted. */
  readonly agreement: number
}

export interface DelaySettings {
  /** Only this many samples from the start are read. */
  readonly length: number
  /** In cycles per sample. */
  readonly band: readonly [low: number, high: number]
  /** The delay may have either sign, and its size lies between these. */
  readonly leastSamples: number
  readonly mostSamples: number
}

export type SignalPair = readonly [Float32Array, Float32Array]

/**
 * Finds the delay between two signals by cross-correlation with the phase transform (Knapp and Carter, 1976). Every
 * frequency in the band counts alike, so a strong resonance cannot pull the answer a whole cycle off.
 */
export class DelayFinder {
  readonly #settings: DelaySettings
  #model: Promise<BatchedModel<SignalPair>> | undefined

  constructor(settings: DelaySettings) {
    this.#settings = settings
  }

  /** `find` calls it too. */
  load(): Promise<BatchedModel<SignalPair>> {
    const { length } = this.#settings
    this.#model ??= BatchedModel.load<SignalPair>(graphOf(this.#settings), {
      pair: {
        shape: [2, length],
        write([first, second], row) {
          row.set(first.subarray(0, length))
          row.set(second.subarray(0, length), length)
        },
      },
    })
    return this.#model
  }

  async find(pairs: readonly SignalPair[]): Promise<Delay[]> {
    const correlations = await (await this.load()).run(pairs, 'correlation')
    return correlations.map((correlation) => peakOf(correlation, this.#settings.leastSamples))
  }
}

/** Gives the correlation at each lag, to one beyond the most on either side. */
function graphOf({ length, band: [low, high], mostSamples }: DelaySettings): Uint8Array {
  // Without a taper a strong tone leaks into every bin, and then dominates the phase transform.
  const taper = Float64Array.from(
    { length },
    (_, n) => Math.sin(Math.PI * Math.min(0.25, n / length, 1 - n / length) * 2) ** 2,
  )
  const bins = binsOf(Math.ceil(low * length), Math.floor(high * length))
  const lags = binsOf(-mostSamples - 1, mostSamples + 1)
  const forward = fourierRows(taper, bins)
  const backward = fourierRows(new Float64Array(length).fill(1 / bins.length), bins).flatMap((row) =>
    lags.map((lag) => row.at(lag)!),
  )

  const graph = new Graph()
  const times = (a: string, b: string): string => graph.apply('Mul', [a, b])
  const signals = graph.reshape(graph.input('pair', ['batch', 2, length]), [-1, length])
  const spectra = graph.apply('Gemm', [signals, graph.floats(forward.flat(), [forward.length, length])], { transB: 1 })
  const sizes = Array.from({ length: 4 }, () => bins.length)
  // The first's spectrum is a + bi, and the second's c + di.
  const [a, b, c, d] = graph.split(graph.reshape(spectra, [-1, 4 * bins.length]), 1, sizes)
  const real = graph.apply('Add', [times(a, c), times(b, d)])
  const imaginary = graph.apply('Sub', [times(a, d), times(b, c)])
  const size = graph.apply('Sqrt', [graph.apply('Add', [times(real, real), times(imaginary, imaginary)])])
  const safeSize = graph.apply('Add', [size, graph.floats([Number.EPSILON])])
  const phases = [real, imaginary].map((part) => graph.apply('Div', [part, safeSize]))
  const waves = graph.floats(backward, [forward.length, lags.length])
  graph.output('correlation', graph.apply('MatMul', [graph.apply('Concat', phases, { axis: 1 }), waves]), [
    'batch',
    lags.length,
  ])
  return graph.toBytes()
}

function peakOf(correlation: Float32Array, leastSamples: number): Delay {
  const zero = correlation.length >> 1
  let best = zero + leastSamples
  for (let at = 1; at < correlation.length - 1; at++) {
    if (Math.abs(at - zero) >= leastSamples && Math.abs(correlation[at]) > Math.abs(correlation[best])) best = at
  }
  const [before, peak, after] = [correlation[best - 1], correlation[best], correlation[best + 1]]
  const vertex = (before - after) / (2 * (before - 2 * peak + after))
  return { samples: best - zero + (Math.abs(vertex) <= 0.5 ? vertex : 0), agreement: peak }
}
