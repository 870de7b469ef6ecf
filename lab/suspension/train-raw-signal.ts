// Trains the raw-signal networks: the paper's, the default bundle's, or those for a user's labelled recordings.
import { multiplyAdds } from '../../algorithms/cnn/architecture.ts'
import type { EpochReport, Schedule } from '../../algorithms/cnn/train.ts'
import { Random } from '../../algorithms/random.ts'
import { jsonFile, sealBundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import type { ReportSection } from '../../schemas/report.ts'
import { LINES } from '../../simulator/suspension/lines.ts'
import { WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import { MODEL_FILE, type ModelFile, type NetworkSettings } from '../../topologies/suspension/raw-signal/model.ts'
import { type Damper, DAMPERS } from '../../topologies/suspension/dampers.ts'
import { DESIGNS, type NetworkKind } from '../../topologies/suspension/raw-signal/networks.ts'
import { DAMPER_LIMITS, LONE_ROUGHEST_DB } from '../../topologies/suspension/raw-signal/tuning.ts'
import { type LabelledWindow, learnFamiliar, learnNetwork, type WindowExample, exampleOf } from './recipe.ts'
import { lossPlot, SCHEDULES, splitByGroup } from './recipe.ts'
import type { TrainingJob, Workbench } from '../workbench.ts'
import { paperWindows, recordedWindows, variedWindows } from './sources.ts'

const RUNS = { quick: 400, full: 36_000 }
/** 72 minutes are the paper's 864 windows a class. */
const PAPER_RUNS_PER_CLASS = { quick: 2, full: 72 }
/** About 4 GB. */
const MOST_RECORDED_WINDOWS = 1_000_000
/** A network needs at least this many sound windows, and as many of a failed damper. */
const LEAST_WINDOWS = 24
/** A small training set gets more epochs, so that training takes at least this many steps. */
const LEAST_STEPS = { quick: 150, full: 1500 }
const SPEED_MARGIN_KMH = 5

interface Source {
  readonly windows: Iterable<LabelledWindow> | AsyncIterable<LabelledWindow>
  readonly description: string
  readonly speedsKmh?: [number, number]
}

function sourceOf({ recordings, method, effort, progress }: TrainingJob, random: Random): Source {
  if (recordings) return { windows: recordedWindows(recordings), description: recordings.description }
  if (method === 'paper') {
    const runs = PAPER_RUNS_PER_CLASS[effort]
    const description = `${runs} simulated minutes of each class at 250 km/h on line A, with new and with worn wheels`
    return { windows: paperWindows(LINES.A, [0, WORN_MILEAGE_KM], runs, random), description }
  }
  const description = `${RUNS[effort]} simulated vehicles like the paper's car`
  return { windows: variedWindows(RUNS[effort], random, progress), description, speedsKmh: [190, 360] }
}

/** The dampers of which there are enough sound and enough failed windows. */
function learnableIn(examples: readonly WindowExample[]): Damper[] {
  return DAMPERS.filter((damper) => {
    const failed = examples.filter(({ health }) => health[damper] < 0.75).length
    return Math.min(failed, examples.length - failed) >= LEAST_WINDOWS
  })
}

function scheduleOf(kind: NetworkKind, windows: number, effort: TrainingJob['effort']): Schedule {
  const usual = SCHEDULES[kind]
  if (kind === 'paper') return effort === 'full' ? usual : { ...usual, epochs: 2 }
  const epochs = Math.ceil(LEAST_STEPS[effort] / Math.ceil(windows / usual.batch))
  return { ...usual, epochs: effort === 'full' ? Math.max(epochs, usual.epochs) : epochs }
}

async function gather(
  { windows }: Source,
  kinds: readonly NetworkKind[],
): Promise<{ examples: WindowExample[][]; speedsKmh: [number, number] }> {
  const examples = kinds.map((): WindowExample[] => [])
  const speedsKmh: [number, number] = [Infinity, 0]
  let count = 0
  for await (const window of windows) {
    if (++count > MOST_RECORDED_WINDOWS) {
      throw new InputError(
        'too-many-windows',
        `Training takes at most ${MOST_RECORDED_WINDOWS} labelled windows of 5 s. Label less time.`,
      )
    }
    speedsKmh[0] = Math.min(speedsKmh[0], Math.round(window.observation.own.speedKmh) - SPEED_MARGIN_KMH)
    speedsKmh[1] = Math.max(speedsKmh[1], Math.round(window.observation.own.speedKmh) + SPEED_MARGIN_KMH)
    for (const [index, kind] of kinds.entries()) {
      const example = exampleOf(DESIGNS[kind], window)
      if (example) examples[index].push(example)
    }
  }
  return { examples, speedsKmh }
}

export async function trainRawSignal(job: TrainingJob): ReturnType<Workbench['train']> {
  const random = new Random(job.seed).fork('training')
  const kinds: NetworkKind[] = job.method === 'paper' ? ['paper'] : ['hunting', 'paired', 'lone']
  const source = sourceOf(job, random.fork('trials'))
  const { examples, speedsKmh } = await gather(source, kinds)
  const model: ModelFile = { formatVersion: 1, networks: {} }
  const files = new Map<string, Buffer>()
  const figures: Record<string, number> = {}
  const sections: ReportSection[] = []
  for (const [index, kind] of kinds.entries()) {
    const dampers = learnableIn(examples[index])
    // The lone network stands in for the paired one. Nothing stands in for the hunting network, so it must judge both dampers.
    if (dampers.length < (kind === 'hunting' ? DAMPERS.length : 1)) {
      const text = `It is left out: the ${examples[index].length} windows that it can take show too few sound or too few failed dampers.`
      sections.push({ heading: `The ${kind} network`, text })
      continue
    }
    const split = splitByGroup(examples[index], random.fork(`split ${kind}`))
    const schedule = scheduleOf(kind, split.training.length, job.effort)
    const epochs: EpochReport[] = []
    const onEpoch = (report: EpochReport): void =>
      job.progress(`Training the ${kind} network`, epochs.push(report), schedule.epochs)
    const setup = { design: DESIGNS[kind], schedule, ...split, random: random.fork(kind), onEpoch }
    files.set(`${kind}.onnx`, await learnNetwork(setup))
    const limits: NetworkSettings['limits'] = Object.fromEntries(
      dampers.map((damper) => [damper, DAMPER_LIMITS[kind][damper]]),
    )
    if (kind === 'lone' && !job.recordings)
      limits.lateral = { ...DAMPER_LIMITS.lone.lateral, roughestDb: LONE_ROUGHEST_DB }
    model.networks[kind] = { limits, familiar: learnFamiliar(setup, random.fork(`familiar ${kind}`)) }
    figures[`${kind}TrainingWindows`] = split.training.length
    if (split.validation.length > 0)
      figures[`${kind}ValidationLoss`] = Math.min(...epochs.map(({ validationLoss }) => validationLoss))
    sections.push(describe(kind, dampers, split, epochs))
  }
  if (files.size === 0) {
    throw new InputError(
      'one-class',
      `Training needs two minutes of steady running labelled healthy, and two labelled lateral-damper or yaw-damper, but ` +
        `${examples.at(-1)!.length} windows of 5 s do not give both. Check the labels' trains, parts and times, or use commission, which needs none.`,
    )
  }
  files.set(MODEL_FILE, jsonFile(model))
  const trainedOn = { source: job.recordings ? 'recorded' : 'simulated', description: source.description } as const
  const validConditions = { speedKmh: source.speedsKmh ?? speedsKmh }
  const bundle = sealBundle(
    { topology: 'suspension', method: job.method, trainedOn, validConditions, rebuild: job.rebuild },
    files,
  )
  return { bundle, report: { title: `Suspension, trained on ${source.description}`, figures, sections } }
}

function describe(
  kind: NetworkKind,
  dampers: Damper[],
  split: ReturnType<typeof splitByGroup>,
  epochs: EpochReport[],
): ReportSection {
  const heldOut =
    split.validation.length > 0
      ? `${split.validation.length} from other runs chose the epoch`
      : 'none could be held out, since each kind of label has only one group'
  return {
    heading: `The ${kind} network`,
    text:
      `It judges the ${dampers.join(' and ')} dampers${dampers.length < DAMPERS.length ? ' only, since too few of its windows show the others both sound and failed' : ''}, ` +
      `at ${multiplyAdds(DESIGNS[kind].architecture)} multiply-adds a window. It learned from ${split.training.length} windows; ${heldOut}.`,
    plots: [lossPlot(epochs)],
  }
}
