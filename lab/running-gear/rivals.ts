// The classifiers that the paper compares, each on the paper's inputs and on ours.
import { classifyNaiveBayes, trainNaiveBayes } from '../../algorithms/naive-bayes.ts'
import { Random } from '../../algorithms/random.ts'
import { classifyStm, trainStm } from '../../algorithms/stm.ts'
import { classifySvm, trainSvm } from '../../algorithms/svm/index.ts'
import type { Method } from '../../schemas/bundle.ts'
import type { Status } from '../../schemas/health.ts'
import { type PointRows, shapeOf, tensorOf } from '../../topologies/running-gear/grader.ts'
import { correctedInputs } from '../../topologies/running-gear/neighbours.ts'
import { rawInputs } from '../../topologies/running-gear/paper.ts'
import type { Grade } from '../../topologies/running-gear/model.ts'
import type { Job } from '../workbench.ts'
import { worstOf } from './confusion.ts'
import { COST, type TrainingSet, trainingSets } from './fit.ts'
import { examplesOf, TENSORS } from './train.ts'

type Classifier = (tensor: readonly number[]) => string

function tensorMachine(rank: number): (set: TrainingSet) => Classifier {
  return ({ tensors, grades, slowFeatures, cost }) => {
    const model = trainStm(tensors, grades, { shape: shapeOf(slowFeatures), rank, cost })
    return (tensor) => classifyStm(model, tensor).label
  }
}

const LEARNERS: Readonly<Record<string, (set: TrainingSet) => Classifier>> = {
  'STM, rank 1': tensorMachine(1),
  'STM, rank 2': tensorMachine(2),
  'flat SVM'({ tensors, grades }) {
    const model = trainSvm(tensors, grades, { kernel: { kind: 'linear' }, cost: COST })
    return (tensor) => classifySvm(model, tensor).label
  },
  'naive Bayes'({ tensors, grades }) {
    const model = trainNaiveBayes(tensors, grades)
    return (tensor) => classifyNaiveBayes(model, tensor)
  },
}

export interface Rivals {
  readonly method: Method
  readonly names: readonly string[]
  /** A bogie's grade by each of them. */
  grade(points: readonly PointRows[]): (Grade | undefined)[]
}

export async function trainRivals(job: Job): Promise<Rivals[]> {
  const methods = ['paper', 'default'] as const
  const examples = await examplesOf(job, methods)
  return methods.map((method, index) => {
    job.progress('Fitting the rivals', index, methods.length)
    const sets = trainingSets(
      examples[index],
      { method, inputs: 'as-fitted', tensors: TENSORS[job.effort] },
      new Random(job.seed),
    )
    const fitted = new Map(
      Array.from(sets, (set) => [
        set.key,
        { slowFeatures: set.slowFeatures, classifiers: Object.values(LEARNERS).map((learn) => learn(set)) },
      ]),
    )
    const names = Object.keys(LEARNERS).map((name) => `${name}, ${method === 'paper' ? 'raw' : 'corrected'} inputs`)
    return {
      method,
      names: method === 'paper' ? names.with(0, `the paper's method (${names[0]})`) : names,
      grade(points) {
        const votes = (method === 'paper' ? rawInputs : correctedInputs)(points).flatMap((input) => {
          const known = input && fitted.get(input.key)
          if (!known) return []
          const tensor = tensorOf(known.slowFeatures, input.rows)
          return [known.classifiers.map((classify) => classify(tensor) as Status)]
        })
        // They know only the full set of channels, and a bogie's worst point may be the one that lacks some.
        if (votes.length < points.length) return []
        return names.map((_, rival) => worstOf(votes.map((vote) => vote[rival])))
      },
    }
  })
}
