import { BatchedModel } from '../cnn/batched-model.ts'
import { Graph } from '../cnn/graph.ts'
import { ModelError } from '../errors.ts'
import { mean } from '../statistics.ts'
import { binsOf, fourierRows } from './fourier.ts'

export interface WelchSettings {
  readonly rateHz: number
  /** Of each signal. */
  readonly length: number
  readonly segmentLength: number
  readonly overlap: number
  /** Each reaches from its first frequency up to but not including its second. */
  readonly bandsHz: readonly (readonly [number, number])[]
}

/** Power in bands, by Welch's one-sided spectrum: periodic Hann window, and each segment's mean removed. */
export class Welch {
  readonly #settings: WelchSettings
  #model: Promise<BatchedModel<Float32Array>> | undefined

  constructor(settings: WelchSettings) {
    const { length, segmentLength } = settings
    if (length < segmentLength)
      throw new ModelError('short-signal', `A spectrum needs ${segmentLength} samples, not ${length}.`)
    this.#settings = settings
  }

  async bandPowers(signals: readonly Float32Array[]): Promise<Float32Array[]> {
    this.#model ??= BatchedModel.load<Float32Array>(graphOf(this.#settings), {
      signal: { shape: [1, 1, this.#settings.length], write: (signal, row) => row.set(signal) },
    })
    return (await this.#model).run(signals, 'powers')
  }
}

function graphOf({ rateHz, length, segmentLength, overlap, bandsHz }: WelchSettings): Uint8Array {
  const hann = Float64Array.from({ length: segmentLength }, (_, n) => Math.sin((Math.PI * n) / segmentLength) ** 2)
  const binsOfBands = bandsHz.map(([lowHz, highHz]) => {
    const [first, end] = [lowHz, highHz].map((hz) => Math.ceil((hz * segmentLength) / rateHz))
    return binsOf(first, Math.min(end - 1, segmentLength >> 1))
  })
  const bins = [...new Set(binsOfBands.flat())]
  // Removing the filter's mean has the same effect as removing each segment's mean.
  const filters = fourierRows(hann, bins).map((row) => {
    const centre = mean(row)
    return row.map((tap) => tap - centre)
  })
  const scale = 1 / (segmentLength * hann.reduce((total, weight) => total + weight * weight, 0))
  // The two ends of the spectrum have no mirror image to fold in.
  const sidesOf = (bin: number): number => (bin === 0 || 2 * bin === segmentLength ? 1 : 2)
  const shares = [...bins, ...bins].flatMap((bin) =>
    binsOfBands.map((band) => (band.includes(bin) ? scale * sidesOf(bin) : 0)),
  )

  const graph = new Graph()
  const signal = graph.input('signal', ['batch', 1, 1, length])
  // A large offset would otherwise drown the weak bands in rounding. `ReduceMean` rounds by a row's place in the batch.
  const level = graph.apply('MatMul', [signal, graph.floats(new Float32Array(length).fill(1 / length), [length, 1])])
  const centred = graph.apply('Sub', [signal, level])
  const taps = graph.floats(filters.flat(), [filters.length, 1, 1, segmentLength])
  const parts = graph.apply('Conv', [centred, taps], { strides: [1, segmentLength - overlap] })
  const squares = graph.apply('Flatten', [graph.apply('GlobalAveragePool', [graph.apply('Mul', [parts, parts])])])
  const powers = graph.apply('MatMul', [squares, graph.floats(shares, [filters.length, bandsHz.length])])
  graph.output('powers', powers, ['batch', bandsHz.length])
  return graph.toBytes()
}
