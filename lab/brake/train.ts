import { Random } from '../../algorithms/random.ts'
import { median, robustDeviation } from '../../algorithms/statistics.ts'
import { type SvmModel, trainSvm } from '../../algorithms/svm/index.ts'
import { admit } from '../../operators/admission/admit.ts'
import { jsonFile, type Method, sealBundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import { TRAIN_LOG } from '../../simulator/brake/index.ts'
import { cutCycles } from '../../topologies/brake/cut-cycles.ts'
import { CLASSES, type Cycle } from '../../topologies/brake/cycle.ts'
import { type Fleet, FLEET_FILE } from '../../topologies/brake/fleet.ts'
import { DEFAULT_OPTIONS, scoredCycles } from '../../topologies/brake/index.ts'
import { input } from '../../topologies/brake/input.ts'
import { svmRowOf } from '../../topologies/brake/name-fault.ts'
import { paperRow } from '../../topologies/brake/paper.ts'
import { LEAST_CYCLES } from '../../topologies/brake/tuning.ts'
import type { Workbench } from '../workbench.ts'
import { type Example, examplesOf, type LabelledFrames } from './labelled.ts'
import { type Service, simulateService } from './service.ts'

const TRAINS = { quick: 2, full: 12 } as const
const SOUND_APPLICATIONS = 65
const FAULTY_APPLICATIONS = 20
/** More would cost time and add nothing to models this small. */
const MOST_EXAMPLES = 4000

export const train: Workbench['train'] = async (job) => {
  const { recordings, method, progress } = job
  const source = recordings ?? simulatedFleet(TRAINS[job.effort], method, new Random(job.seed).fork('train'))
  const cyclesWith = (followingErrorKpa: number): Promise<Example<Cycle>[]> =>
    examplesOf(admit(input).pipe(cutCycles({ followingErrorKpa, peaksOf: [] })), source, (cycle) =>
      cycle.kind === 'cycle' ? { cycle, value: cycle } : undefined,
    )

  // The rise time needs a target, which is not known until the following error is.
  progress('Measuring the following error')
  const followingError = followingErrorOf(healthyOf(await cyclesWith(0)))
  const cycles = await cyclesWith(followingError?.kpa ?? 0)
  const healthy = healthyOf(cycles)
  const levelsKpa = healthy.map(({ demand }) => Math.round(Math.max(...demand)))
  const [least, most] = [Math.min(...levelsKpa), Math.max(...levelsKpa)]
  const unclassified: Fleet = { demandKpa: [least, most], followingError, classifier: null }

  progress('Training the classifier')
  const settings = { baselineMicros: job.baselineMicros, options: DEFAULT_OPTIONS }
  const examples =
    method === 'paper'
      ? cycles.flatMap(({ value, ...rest }) =>
          [paperRow(value)].flatMap((row) => (row ? [{ ...rest, value: row }] : [])),
        )
      : await examplesOf(scoredCycles(admit(input), unclassified, settings), source, (judged) =>
          judged.kind === 'compared' ? { cycle: judged, value: svmRowOf(judged) } : undefined,
        )
  const fleet = { ...unclassified, classifier: classifierOf(examples) }
  if (method === 'paper' && !fleet.classifier) {
    const remedy = 'Label some as internal-leak or external-leak, or use the default method, which needs none.'
    throw new InputError('no-leak-labels', `The paper's method needs leaking cycles as well as healthy ones. ${remedy}`)
  }

  const valves = new Set(cycles.map(({ valve }) => valve)).size
  const trainedOn = recordings
    ? ({ source: 'recorded', description: recordings.description } as const)
    : ({ source: 'simulated', description: `${valves} simulated valves at mixed levels and loads` } as const)
  const description = { topology: 'brake', method, trainedOn, rebuild: job.rebuild }
  const validConditions = { demandKpa: [least, most] as [number, number] }
  const figures = {
    valves,
    healthyCycles: healthy.length,
    ...(followingError && { followingErrorKpa: followingError.kpa, scatterKpa: followingError.scatterKpa }),
  }
  const rows = CLASSES.map((name) => [name, examples.filter(({ label }) => label === name).length])
  return {
    bundle: sealBundle({ ...description, validConditions }, new Map([[FLEET_FILE, jsonFile(fleet)]])),
    report: {
      title: `Brake bundle, from ${trainedOn.description}`,
      figures,
      sections: [
        {
          heading: "The fleet's model",
          text: followingError
            ? `Healthy cycles at ${least} to ${most} kPa follow the pilot with an error of ${followingError.kpa.toFixed(2)} kPa, scattered by ${followingError.scatterKpa.toFixed(2)} kPa.`
            : 'None: it needs steady holds with a pilot. Each valve is then judged only once it has its own baseline.',
        },
        {
          heading: 'The classifier',
          text: fleet.classifier
            ? 'An SVM, trained on these cycles. `evaluate` scores it on others.'
            : "None: it needs healthy and faulty cycles after a valve's baseline. Faults are found without it.",
          table: { columns: ['class', 'cycles'], rows },
        },
      ],
    },
  }
}

function followingErrorOf(healthy: readonly Cycle[]): Fleet['followingError'] {
  const errorsKpa = healthy.flatMap(({ features }) => features?.followingErrorKpa ?? [])
  if (errorsKpa.length < LEAST_CYCLES) return null
  const kpa = median(errorsKpa)
  return { kpa, scatterKpa: robustDeviation(errorsKpa.map((each) => each - kpa)) }
}

function healthyOf(cycles: readonly Example<Cycle>[]): Cycle[] {
  const healthy = cycles.filter(({ label }) => label === 'normal')
  if (healthy.length >= LEAST_CYCLES) return thinned(healthy).map(({ value }) => value)
  throw new InputError(
    'too-few-cycles',
    `Only ${healthy.length} whole applications lie inside a healthy label, and ${LEAST_CYCLES} are needed. ` +
      'Check that the labels name the same trains and parts as the files, and that holds last 5 s or more.',
  )
}

function classifierOf(allExamples: readonly Example<readonly number[]>[]): SvmModel | null {
  const examples = thinned(allExamples)
  const labels = examples.map(({ label }) => label)
  if (!labels.includes('normal') || new Set(labels).size < 2) return null
  return trainSvm(
    examples.map(({ value }) => value),
    labels,
    { kernel: { kind: 'linear' }, cost: 1 },
  )
}

function thinned<T>(items: readonly T[]): T[] {
  return items.length <= MOST_EXAMPLES ? [...items] : new Random('thin').shuffle([...items]).slice(0, MOST_EXAMPLES)
}

/** Three valves of each train come to leak, by varied amounts. The default method also learns other faults, and coarse logs. */
function simulatedFleet(trains: number, method: Method, random: Random): LabelledFrames {
  const after = SOUND_APPLICATIONS
  const services = Array.from({ length: trains }, (_, index): Service => {
    const isLog = method !== 'paper' && index % 3 === 2
    const leaks = [
      {
        part: 'car1/valve2',
        condition: 'internal-leak',
        after,
        size: index % 2 === 0 && !isLog ? 0.055 : random.uniform(0.1, 1),
      },
      { part: 'car2/valve1', condition: 'external-leak', after, size: isLog ? random.uniform(2, 8) : undefined },
      {
        part: 'car2/valve2',
        condition: 'external-leak',
        after,
        size: isLog ? random.uniform(2, 8) : random.uniform(0.06, 0.3),
      },
    ]
    const others = [
      { part: 'car3/valve1', condition: 'low-pressure', after, size: random.uniform(8, 40) },
      { part: 'car4/valve1', condition: 'slow-release', after, size: random.uniform(1.6, 3) },
    ]
    const service = { train: `sim-${index + 1}`, applications: after + FAULTY_APPLICATIONS }
    if (method === 'paper') return { ...service, cars: 2, faults: leaks }
    // With more cars, so that most of a valve's peers are sound.
    return { ...service, cars: 5, faults: [...leaks, ...others], settings: isLog ? TRAIN_LOG : { tailSeconds: 10 } }
  })
  return {
    labels: services.flatMap((service) => simulateService(service, random).labels),
    *read() {
      for (const service of services) yield* simulateService(service, random).frames
    },
  }
}
