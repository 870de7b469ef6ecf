import type { Weights } from './weights.ts'

const MOMENTUM = 0.9
const SQUARE_MOMENTUM = 0.999
/** Tuned filters start close to useful, and large steps would fill their stop bands with noise. */
const FILTER_RATE_SHARE = 0.5

/** Adam with decoupled weight decay (Loshchilov and Hutter). It updates the weights in place. */
export class Adam {
  readonly #weights: Weights
  readonly #weightDecay: number
  readonly #moments: { readonly name: string; readonly means: Float32Array; readonly squares: Float32Array }[]
  #stepCount = 0

  constructor(weights: Weights, weightDecay: number) {
    this.#weights = weights
    this.#weightDecay = weightDecay
    this.#moments = Object.entries(weights)
      .filter(([, { role }]) => role !== 'fixed')
      .map(([name, { values }]) => ({ name, means: values.map(() => 0), squares: values.map(() => 0) }))
  }

  step(outputs: Readonly<Record<string, Float32Array>>, learningRate: number): void {
    this.#stepCount++
    const correction = Math.sqrt(1 - SQUARE_MOMENTUM ** this.#stepCount) / (1 - MOMENTUM ** this.#stepCount)
    for (const { name, means, squares } of this.#moments) {
      const { values, role } = this.#weights[name]
      const gradient = outputs[`${name}.gradient`]
      const rate = learningRate * correction * (role === 'filter' ? FILTER_RATE_SHARE : 1)
      const kept = role === 'matrix' ? 1 - learningRate * this.#weightDecay : 1
      // The training graph pools before it rectifies, which is right only for slopes that are not negative.
      const lowest = role === 'slope' ? 0 : -Infinity
      for (let index = 0; index < values.length; index++) {
        const slope = gradient[index]
        const mean = (means[index] = MOMENTUM * means[index] + (1 - MOMENTUM) * slope)
        const square = (squares[index] = SQUARE_MOMENTUM * squares[index] + (1 - SQUARE_MOMENTUM) * slope * slope)
        const moved = kept * values[index] - (rate * mean) / (Math.sqrt(square) + 1e-8)
        values[index] = moved < lowest ? lowest : moved
      }
    }
  }
}
