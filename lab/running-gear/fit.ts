import { ModelError } from '../../algorithms/errors.ts'
import type { Random } from '../../algorithms/random.ts'
import { fitSlowFeatures, type SlowFeatures } from '../../algorithms/sfa.ts'
import { mean, standardDeviation } from '../../algorithms/statistics.ts'
import { trainStm } from '../../algorithms/stm.ts'
import { columnsOf } from '../../algorithms/vectors.ts'
import type { Method } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import {
  type GraderInput,
  wearIndexOf,
  inputOf,
  quantitiesIn,
  QUANTITY_SETS,
  shapeOf,
  tensorOf,
} from '../../topologies/running-gear/grader.ts'
import { type Grade, type Grader, GRADES } from '../../topologies/running-gear/model.ts'
import { rawInputs } from '../../topologies/running-gear/paper.ts'
import type { Example } from './examples.ts'

/** The paper does not give its C. */
export const COST = 1
/** C times the number of tensors. It leaves a margin of about a grade's width, so most tensors are support vectors. */
const SUMMED_COST = 5
/** Sound points lie far from every boundary, so a few of them are enough. */
const SOUND_SHARE = 0.2
const LEAST_OF_EACH_GRADE = 10

/** Everything that one kind of input is learned from. */
export interface TrainingSet {
  readonly key: string
  readonly slowFeatures: SlowFeatures
  readonly cost: number
  readonly tensors: readonly number[][]
  readonly grades: readonly Grade[]
  readonly healthyTensors: readonly number[][]
}

/** `every-subset` also learns each smaller set of channels, for parts that have fewer or lose one. */
export function* trainingSets(
  runs: readonly (readonly Example[])[],
  plan: { method: Method; inputs: 'every-subset' | 'as-fitted'; tensors: number },
  random: Random,
): Generator<TrainingSet> {
  const inputsOf = ({ own, neighbour }: Example): GraderInput[] => {
    if (plan.method === 'paper') return [rawInputs(neighbour ? [own, neighbour] : [own])[0]!]
    const fitted = quantitiesIn(own)
    return QUANTITY_SETS.filter((set) =>
      plan.inputs === 'as-fitted' ? set === fitted : (set & fitted) === set,
    ).flatMap((set) => [
      inputOf(set, own.rows),
      ...(neighbour && (quantitiesIn(neighbour) & set) === set ? [inputOf(set, own.rows, neighbour.rows)] : []),
    ])
  }
  const keyed = runs.flatMap((run) => [
    ...Map.groupBy(
      run.flatMap((example) => inputsOf(example).map((input) => ({ key: input.key, rows: input.rows, example }))),
      ({ key }) => key,
    ).values(),
  ])
  for (const [key, ownRuns] of Map.groupBy(keyed, ([{ key }]) => key)) {
    const all = random.fork(key).shuffle(ownRuns.flat())
    const { wears = [], sound = [] } = Object.groupBy(all, ({ example }) => example.history)
    const sample = [...wears.slice(0, (1 - SOUND_SHARE) * plan.tensors), ...sound.slice(0, SOUND_SHARE * plan.tensors)]
    const grades = sample.map(({ example }) => example.grade)
    if (GRADES.some((grade) => grades.filter((each) => each === grade).length < LEAST_OF_EACH_GRADE)) continue
    const isCalm = ({ example }: { example: Example }): boolean =>
      sound.length >= LEAST_OF_EACH_GRADE ? example.history === 'sound' : example.grade === 'healthy'
    const healthy = all.filter(isCalm)
    const slowFeatures =
      plan.method === 'paper'
        ? fitSlowFeatures(ownRuns.map((run) => run.map(({ rows }) => rows[1])))
        : featuresOfNoise(ownRuns.map((run) => run.filter(isCalm)))
    const [tensors, healthyTensors] = [sample, healthy].map((inputs) =>
      inputs.map(({ rows }) => tensorOf(slowFeatures, rows)),
    )
    const cost = plan.method === 'paper' ? COST : SUMMED_COST / tensors.length
    yield { key, slowFeatures, cost, tensors, grades, healthyTensors }
  }
}

/**
 * Whitened on healthy points, every direction has the same noise, so the machine's widest margin is also its least
 * noisy. All features are kept. The paper's rule would keep one, which suppresses hourly noise but not noise that lasts days.
 */
function featuresOfNoise(healthyRuns: readonly (readonly GraderInput[])[]): SlowFeatures {
  const fitted = fitSlowFeatures(healthyRuns.map((run) => run.map(({ rows }) => rows[0])))
  return { ...fitted, kept: fitted.weights.length }
}

function machineOf({ slowFeatures, cost, tensors, grades }: TrainingSet, rank: number): Grader['machine'] {
  try {
    return trainStm(tensors, grades, { shape: shapeOf(slowFeatures), rank, cost }) as Grader['machine']
  } catch (cause) {
    if (!(cause instanceof ModelError && cause.code === 'inseparable')) throw cause
    throw new InputError(
      'too-few-examples',
      'The readings do not tell two of the grades apart. Check the times and points in the labels, and give several ' +
        'days of each grade: wear that takes only a day is too quick to learn from.',
      { cause },
    )
  }
}

export function fitGrader(set: TrainingSet, rank: number): Grader {
  const { slowFeatures, healthyTensors } = set
  const machine = machineOf(set, rank)
  const healthyTensor = columnsOf(healthyTensors).map(mean)
  const wears = healthyTensors.map(wearIndexOf({ machine, healthyTensor }))
  return { slowFeatures, machine, healthyTensor, healthyDeviation: standardDeviation(wears) }
}
