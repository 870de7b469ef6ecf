import { EigenvalueDecomposition, Matrix } from 'ml-matrix'
import type { Random } from '../random.ts'
import { blockShapes, denseShapes, endsInLogPower, featureCount } from './architecture.ts'
import type { Architecture, FilterBankBlock } from './architecture.ts'
import type { Tensor } from './runtime.ts'

export interface Parameter extends Tensor {
  /** `fixed` ones are set from the data and not trained. */
  readonly role: 'matrix' | 'filter' | 'bias' | 'slope' | 'fixed'
}

/** Under names such as `block1.weight`. A convolution's weight is [tap × input channel, filter]. */
export type Weights = Readonly<Record<string, Parameter>>

const INITIAL_SLOPE = 0.25

export function initialWeights(architecture: Architecture, random: Random): Weights {
  const weights: Record<string, Parameter> = {}
  const addLayer = (name: string, inputs: number, outputs: number, gain: number): void => {
    const values = Float32Array.from({ length: inputs * outputs }, () => random.normal() * Math.sqrt(gain / inputs))
    weights[`${name}.weight`] = { role: 'matrix', values, dimensions: [inputs, outputs] }
    weights[`${name}.bias`] = { role: 'bias', values: new Float32Array(outputs), dimensions: [outputs] }
  }
  const addRectifiedLayer = (name: string, inputs: number, outputs: number): void => {
    addLayer(name, inputs, outputs, 2 / (1 + INITIAL_SLOPE ** 2))
    const values = new Float32Array(outputs).fill(INITIAL_SLOPE)
    weights[`${name}.slope`] = { role: 'slope', values, dimensions: [outputs] }
  }
  for (const { name, block, inputChannels } of blockShapes(architecture)) {
    if (block.kind === 'convolution') addRectifiedLayer(name, block.kernel * inputChannels, block.filters)
    else weights[`${name}.weight`] = tunedFilters(block, inputChannels, random)
  }
  if (endsInLogPower(architecture)) {
    const count = featureCount(architecture)
    const identity = Float32Array.from(Matrix.eye(count).to1DArray())
    weights['whitening.weight'] = { role: 'fixed', values: identity, dimensions: [count, count] }
    weights['whitening.bias'] = { role: 'fixed', values: new Float32Array(count), dimensions: [count] }
  }
  for (const [index, { name, inputs, outputs }] of denseShapes(architecture).entries()) {
    if (index < architecture.hidden.length) addRectifiedLayer(name, inputs, outputs)
    else addLayer(name, inputs, outputs, 0.1)
  }
  return weights
}

/**
 * Windowed tones, closer together at low frequencies. Each frequency gets a filter on every channel alone and, with
 * several channels, one on all in antiphase and one in quadrature: together those determine a cross-spectrum.
 */
function tunedFilters(
  { filters, kernel, band: [low, high] }: FilterBankBlock,
  channels: number,
  random: Random,
): Parameter {
  const values = new Float32Array(kernel * channels * filters)
  const mixes = channels === 1 ? 1 : channels + 2
  const tones = Math.ceil(filters / mixes)
  const phases = Array.from({ length: tones }, () => random.uniform(0, 2 * Math.PI))
  for (let filter = 0; filter < filters; filter++) {
    const tone = Math.floor(filter / mixes)
    const mix = filter % mixes
    const frequency = low + (high - low) * (tone / Math.max(1, tones - 1)) ** 1.5
    for (let channel = 0; channel < channels; channel++) {
      if (mix < channels && mix !== channel) continue
      const phase = phases[tone] + (mix < channels ? 0 : channel * (mix === channels ? Math.PI : Math.PI / 2))
      for (let tap = 0; tap < kernel; tap++) {
        const taper = Math.sin((Math.PI * (tap + 0.5)) / kernel) * (2 / Math.sqrt(kernel))
        values[(tap * channels + channel) * filters + filter] = taper * Math.cos(2 * Math.PI * frequency * tap + phase)
      }
    }
  }
  return { role: 'filter', values, dimensions: [kernel * channels, filters] }
}

/** Stops directions in which features barely vary, which are mostly noise, from being blown up. */
const WHITENING_RIDGE = 0.01

/** Sets the whitening layer so that these rows of features come out centred and nearly uncorrelated. */
export function fitWhitening(weights: Weights, rows: readonly Float32Array[]): void {
  const features = new Matrix(rows.map((row) => Array.from(row)))
  const centre = Matrix.rowVector(features.mean('column'))
  features.subRowVector(centre)
  const covariance = features.transpose().mmul(features).div(rows.length)
  const { eigenvectorMatrix, realEigenvalues } = new EigenvalueDecomposition(covariance, { assumeSymmetric: true })
  const scales = realEigenvalues.map((variance) => 1 / Math.sqrt(Math.max(0, variance) + WHITENING_RIDGE))
  const whitening = eigenvectorMatrix.clone().mulRowVector(scales).mmul(eigenvectorMatrix.transpose())
  weights['whitening.weight'].values.set(whitening.to1DArray())
  weights['whitening.bias'].values.set(centre.mmul(whitening).neg().to1DArray())
}
