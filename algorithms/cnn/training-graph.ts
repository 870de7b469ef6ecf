import { blockShapes, denseShapes, endsInLogPower, featureCount, outputCount, POWER_FLOOR } from './architecture.ts'
import type { Architecture, BlockShape } from './architecture.ts'
import { FLOAT_TYPE, Graph } from './graph.ts'
import type { Weights } from './weights.ts'

/**
 * The forward and the backward pass as one ordinary ONNX graph, since the runtime's npm build cannot differentiate.
 * It takes `signal` [batch, length, channels], `conditions`, `target` and the weights. It gives `logProbabilities`,
 * `features`, and for each trained weight `NAME.gradient`: that of the batch's mean cross-entropy.
 */
export function buildTrainingGraph(architecture: Architecture, weights: Weights, batch: number): Uint8Array {
  const { length, channels, conditions, heads, hidden } = architecture
  const tape = new Tape(weights, batch)
  const { graph } = tape
  let value = graph.input('signal', [batch, length, channels])
  for (const [index, shape] of blockShapes(architecture).entries()) {
    const { name, block, positions } = shape
    const isLast = index === architecture.blocks.length - 1
    value = tape.linear(name, tape.patches(value, shape))
    if (block.kind === 'filter-bank') {
      value = tape.logPower(value, positions, block.filters)
    } else {
      // Pooling first halves the rectifier's work, and changes nothing while slopes are not negative.
      value = tape.prelu(name, tape.poolPairs(value, block.filters))
      if (isLast && architecture.keepsPositions) value = tape.flatten(value, block.filters)
      else if (isLast) value = tape.averageOverTime(value, positions / 2, block.filters)
    }
  }
  if (conditions > 0) value = tape.append(value, featureCount(architecture) - conditions, conditions)
  graph.output('features', value, [batch, featureCount(architecture)])
  if (endsInLogPower(architecture)) value = tape.linear('whitening', value)
  for (const [index, { name }] of denseShapes(architecture).entries()) {
    value = tape.linear(name, value)
    if (index < hidden.length) value = tape.prelu(name, value)
  }
  const outputShape = [batch, outputCount(architecture)]
  const logProbabilities = graph.perHead('LogSoftmax', value, heads)
  graph.output('logProbabilities', logProbabilities, outputShape)
  const error = graph.apply('Sub', [graph.apply('Exp', [logProbabilities]), graph.input('target', outputShape)])
  tape.unwind(graph.apply('Mul', [error, graph.floats([1 / batch])]))
  return graph.toBytes()
}

/** Each method adds a layer to the graph and records how to take a gradient back through it. Values are matrices. */
class Tape {
  readonly graph = new Graph()
  readonly #weights: Weights
  readonly #batch: number
  readonly #steps: ((gradient: string) => string)[] = []

  constructor(weights: Weights, batch: number) {
    this.#weights = weights
    this.#batch = batch
    for (const [name, { dimensions }] of Object.entries(weights)) this.graph.input(name, dimensions)
  }

  unwind(gradient: string): void {
    this.#steps.reduceRight((carried, step) => step(carried), gradient)
  }

  /** One row for each position of the kernel, which turns a convolution into a matrix product. */
  patches(input: string, { block, inputChannels, inputLength, padBefore, positions }: BlockShape): string {
    const { graph } = this
    const shifts = Array.from({ length: block.kernel / block.stride }, (_, shift) => shift)
    const rows = positions + shifts.length - 1
    const width = block.stride * inputChannels
    const padAfter = rows * block.stride - inputLength - padBefore
    // A negative amount crops.
    const pad = (value: string, before: number, after: number): string =>
      graph.apply('Pad', [value, graph.integers([0, before, 0, 0, after, 0])])
    if (this.#steps.length > 0) {
      this.#steps.push((gradient) => {
        const widths = shifts.map(() => width)
        const parts = graph.split(graph.reshape(gradient, [this.#batch, positions, -1]), 2, widths)
        const shifted = parts.map((part, shift) => pad(part, shift, rows - positions - shift))
        const padded = graph.reshape(graph.apply('Sum', shifted), [this.#batch, -1, inputChannels])
        return graph.reshape(pad(padded, -padBefore, -padAfter), [-1, inputChannels])
      })
    }
    const padded = pad(graph.reshape(input, [this.#batch, inputLength, inputChannels]), padBefore, padAfter)
    const strides = graph.reshape(padded, [this.#batch, rows, width])
    const slices = shifts.map((shift) =>
      graph.apply('Slice', [
        strides,
        graph.integers([shift]),
        graph.integers([shift + positions]),
        graph.integers([1]),
      ]),
    )
    return graph.reshape(graph.apply('Concat', slices, { axis: 2 }), [-1, shifts.length * width])
  }

  linear(layer: string, input: string): string {
    const { graph } = this
    const weight = `${layer}.weight`
    const biases = [`${layer}.bias`].filter((name) => name in this.#weights)
    const isFirst = this.#steps.length === 0
    this.#steps.push((gradient) => {
      if (this.#weights[weight].role !== 'fixed') {
        this.#report(weight, graph.apply('Gemm', [input, gradient], { transA: 1 }))
        for (const bias of biases) this.#report(bias, this.#sumRows(gradient))
      }
      return isFirst ? gradient : graph.apply('Gemm', [gradient, weight], { transB: 1 })
    })
    return graph.apply('Gemm', [input, weight, ...biases])
  }

  prelu(layer: string, input: string): string {
    const { graph } = this
    const slope = `${layer}.slope`
    const positive = graph.apply('Relu', [input])
    const negative = graph.apply('Sub', [input, positive])
    this.#steps.push((gradient) => {
      this.#report(slope, this.#sumRows(graph.apply('Mul', [gradient, negative])))
      const passed = graph.apply('Mul', [gradient, this.#atLeast(input, graph.floats([0]))])
      return graph.apply('Add', [passed, graph.apply('Mul', [graph.apply('Sub', [gradient, passed]), slope])])
    })
    return graph.apply('Add', [positive, graph.apply('Mul', [negative, slope])])
  }

  poolPairs(input: string, width: number): string {
    const { graph } = this
    const [first, second] = graph.split(graph.reshape(input, [-1, 2 * width]), 1, [width, width])
    this.#steps.push((gradient) => {
      const toFirst = graph.apply('Mul', [gradient, this.#atLeast(first, second)])
      const toSecond = graph.apply('Sub', [gradient, toFirst])
      return graph.reshape(graph.apply('Concat', [toFirst, toSecond], { axis: 1 }), [-1, width])
    })
    return graph.apply('Max', [first, second])
  }

  flatten(input: string, width: number): string {
    this.#steps.push((gradient) => this.graph.reshape(gradient, [-1, width]))
    return this.graph.reshape(input, [this.#batch, -1])
  }

  averageOverTime(input: string, positions: number, width: number): string {
    const { graph } = this
    const shape = [this.#batch, positions, width]
    this.#steps.push((gradient) => {
      const share = graph.reshape(graph.apply('Mul', [gradient, graph.floats([1 / positions])]), [-1, 1, width])
      return graph.reshape(graph.apply('Expand', [share, graph.integers(shape)]), [-1, width])
    })
    return graph.apply('ReduceMean', [graph.reshape(input, shape)], { axes: [1], keepdims: 0 })
  }

  logPower(input: string, positions: number, width: number): string {
    const { graph } = this
    this.#steps.push((gradient) => graph.apply('Mul', [gradient, input]))
    const meanSquare = this.averageOverTime(graph.apply('Mul', [input, input]), positions, width)
    const power = graph.apply('Add', [meanSquare, graph.floats([POWER_FLOOR])])
    // The square's factor of two is taken here, where the tensor is small.
    this.#steps.push((gradient) => graph.apply('Div', [graph.apply('Add', [gradient, gradient]), power]))
    return graph.apply('Log', [power])
  }

  append(input: string, width: number, conditions: number): string {
    const { graph } = this
    this.#steps.push((gradient) => graph.split(gradient, 1, [width, conditions])[0])
    return graph.apply('Concat', [input, graph.input('conditions', [this.#batch, conditions])], { axis: 1 })
  }

  #atLeast(left: string, right: string): string {
    return this.graph.apply('Cast', [this.graph.apply('GreaterOrEqual', [left, right])], { to: FLOAT_TYPE })
  }

  #sumRows(value: string): string {
    return this.graph.apply('ReduceSum', [value, this.graph.integers([0])], { keepdims: 0 })
  }

  #report(name: string, gradient: string): void {
    this.graph.output(`${name}.gradient`, gradient, this.#weights[name].dimensions)
  }
}
