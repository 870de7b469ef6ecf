import type { Frame } from '../schemas/frame.ts'
import type { Step } from './step.ts'

/** Named steps in order, from frames to values of type `Out`. */
export class Chain<Out> {
  readonly steps: readonly Step<unknown, unknown>[]
  /** Never set: it makes chains of different outputs different types. */
  declare readonly output?: Out

  private constructor(steps: readonly Step<unknown, unknown>[]) {
    this.steps = steps
  }

  /** Raw frames. Topologies start from `admit`, which checks them. */
  static ofFrames(): Chain<Frame> {
    return new Chain([])
  }

  pipe<Next>(step: Step<Out, Next>): Chain<Next> {
    if (!/^[a-z][a-z0-9-]*$/.test(step.name)) {
      throw new Error(`"${step.name}" cannot name a step. Use lower-case letters, digits and hyphens.`)
    }
    if (this.steps.some(({ name }) => name === step.name)) {
      throw new Error(`Two steps are named "${step.name}". State is stored by name, so rename one.`)
    }
    return new Chain([...this.steps, step as Step<unknown, unknown>])
  }
}
