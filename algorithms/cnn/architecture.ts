/** A padded convolution, a per-channel PReLU and max-pooling by two. */
export interface ConvolutionBlock {
  readonly kind: 'convolution'
  readonly filters: number
  /** A multiple of the stride. */
  readonly kernel: number
  readonly stride: number
}

/**
 * An unpadded convolution whose outputs are squared. It comes last, and the network takes the logarithm of its average:
 * each filter then measures power in a band, and in a mix of channels, that training chooses.
 */
export interface FilterBankBlock extends Omit<ConvolutionBlock, 'kind'> {
  readonly kind: 'filter-bank'
  /** Where the filters start out, in cycles per sample. */
  readonly band: readonly [low: number, high: number]
}

export type Block = ConvolutionBlock | FilterBankBlock

/** Blocks, an average over time joined by the conditions, dense PReLU layers, and a softmax for each head. */
export interface Architecture {
  readonly channels: number
  readonly length: number
  /** How many single numbers, such as speed, accompany the signal. */
  readonly conditions: number
  readonly blocks: readonly Block[]
  /** For input in which a pattern's place matters, such as a spectrum: no average is taken after the last convolution. */
  readonly keepsPositions?: true
  readonly hidden: readonly number[]
  /** The number of classes in each head. */
  readonly heads: readonly number[]
}

export interface NetworkInput {
  readonly channels: readonly Float32Array[]
  readonly conditions: readonly number[]
}

export interface BlockShape {
  readonly name: string
  readonly block: Block
  readonly inputChannels: number
  readonly inputLength: number
  readonly padBefore: number
  /** Convolution outputs that are used. */
  readonly positions: number
}

export function blockShapes({ blocks, channels, length }: Architecture): BlockShape[] {
  let inputChannels = channels
  let inputLength = length
  return blocks.map((block, index) => {
    const { kernel, stride } = block
    const padded = block.kind === 'convolution'
    const positions = padded
      ? 2 * Math.floor(inputLength / stride / 2)
      : Math.floor((inputLength - kernel) / stride) + 1
    const padBefore = padded ? (kernel - stride) >> 1 : 0
    const shape = { name: `block${index + 1}`, block, inputChannels, inputLength, padBefore, positions }
    inputChannels = block.filters
    inputLength = positions / 2
    return shape
  })
}

export interface DenseShape {
  readonly name: string
  readonly inputs: number
  readonly outputs: number
}

/** The hidden layers, then the output layer. */
export function denseShapes(architecture: Architecture): DenseShape[] {
  const widths = [featureCount(architecture), ...architecture.hidden, outputCount(architecture)]
  return widths.slice(1).map((outputs, index) => ({ name: `dense${index + 1}`, inputs: widths[index], outputs }))
}

export function featureCount(architecture: Architecture): number {
  const { block, positions } = blockShapes(architecture).at(-1)!
  return block.filters * (architecture.keepsPositions ? positions / 2 : 1) + architecture.conditions
}

export function outputCount({ heads }: Pick<Architecture, 'heads'>): number {
  return heads.reduce((total, classes) => total + classes, 0)
}

/** Log powers rise and fall together, so a fixed whitening layer follows them. Without it training converges slowly. */
export function endsInLogPower({ blocks }: Architecture): boolean {
  return blocks[blocks.length - 1].kind === 'filter-bank'
}

/** Keeps the logarithm of a silent band finite. */
export const POWER_FLOOR = 1e-6

export function multiplyAdds(architecture: Architecture): number {
  let total = endsInLogPower(architecture) ? featureCount(architecture) ** 2 : 0
  for (const { block, inputChannels, positions } of blockShapes(architecture)) {
    total += positions * block.kernel * inputChannels * block.filters
  }
  for (const { inputs, outputs } of denseShapes(architecture)) total += inputs * outputs
  return total
}
