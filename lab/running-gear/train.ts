import { Random } from '../../algorithms/random.ts'
import { type Bundle, jsonFile, type Method, sealBundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Report } from '../../schemas/report.ts'
import { type Grader, type Model, MODEL_FILE } from '../../topologies/running-gear/model.ts'
import type { Job, TrainingJob } from '../workbench.ts'
import { type Example, Examples } from './examples.ts'
import { fitGrader, trainingSets } from './fit.ts'
import { CARS, fleetOf, planOf } from './fleets.ts'

export const TENSORS = { quick: 600, full: 3000 }
/** The paper's rank. On wear a higher rank scores the same, which `evaluate` shows. */
const RANK = 1

export async function examplesOf(job: Job, methods: readonly Method[]): Promise<Example[][][]> {
  const collections = methods.map((method) => new Examples(method, job.baselineMicros))
  if (job.recordings) {
    for (const examples of collections) await examples.read(job.recordings.read(), job.recordings.labels)
  } else {
    const plan = planOf('training', job.effort)
    let done = 0
    for (const { frames, labels } of fleetOf('training', job.seed, plan)) {
      job.progress('Simulating trains to learn from', done++, plan.trains)
      const kept = [...frames]
      for (const examples of collections) await examples.read(kept, labels)
    }
  }
  return collections.map(({ runs }) => runs)
}

export async function train(job: TrainingJob): Promise<{ bundle: Bundle; report: Report }> {
  const { method, rebuild, recordings } = job
  const [runs] = await examplesOf(job, [method])
  const graders = new Map<string, Grader>()
  for (const set of trainingSets(
    runs,
    { method, inputs: 'every-subset', tensors: TENSORS[job.effort] },
    new Random(job.seed),
  )) {
    job.progress('Fitting graders', graders.size)
    graders.set(set.key, fitGrader(set, RANK))
  }
  if (graders.size === 0) {
    throw new InputError(
      'too-few-examples',
      'The grader needs at least 10 running hours each of healthy, degraded and faulty points, after the baseline. ' +
        'For data without those, no training is needed: use analyze or commission.',
    )
  }

  const { trains, days } = planOf('training', job.effort)
  const description =
    recordings?.description ?? `${trains} simulated trains of ${2 * CARS} bogies over ${days} days, seed ${job.seed}`
  const model: Model = { formatVersion: 1, graders: Object.fromEntries(graders) }
  const bundle = sealBundle(
    {
      topology: 'running-gear',
      method,
      trainedOn: { source: recordings ? 'recorded' : 'simulated', description },
      validConditions: {},
      rebuild,
    },
    new Map([[MODEL_FILE, jsonFile(model)]]),
  )
  const rows = Array.from(graders, ([key, grader]) => [
    key,
    `${grader.slowFeatures.kept} of ${grader.slowFeatures.mean.length}`,
    Number(grader.healthyDeviation.toFixed(3)),
  ])
  const section = {
    heading: 'Graders',
    text: `Learned from ${description}. Score it on other trains with evaluate.`,
    table: {
      columns: ['channels', 'slow features kept', 'healthy deviation of the wear index'],
      rows,
    },
  }
  return {
    bundle,
    report: { title: 'Running gear: training', figures: { graders: graders.size }, sections: [section] },
  }
}
