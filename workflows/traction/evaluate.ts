import { deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import { Random } from '../../algorithms/random.ts'
import { poissonInterval } from '../../algorithms/tail.ts'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { type Bundle, fileOf } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Label } from '../../schemas/label.ts'
import type { Report, ReportSection } from '../../schemas/report.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { CAPTURE_EVERY_MICROS, plant } from '../../simulator/traction/index.ts'
import { parseCircuit } from '../../topologies/traction/circuit-file.ts'
import { recordOf } from '../../topologies/traction/learn.ts'
import { CIRCUIT_FILE } from '../../topologies/traction/model.ts'
import { buildTopology } from '../topologies.ts'
import type { FalseFaultRate, Job, Recordings } from '../workbench.ts'
import { loneCase } from './cases.ts'
import { DATA_KINDS, type LeafScore, learnGroup, RECORDS, runOnReferenceLeg, scoreLeaves } from './paper-experiment.ts'
import { DRIVE_CLASSES, type HealthyRun, locateFaults, runHealthy, SIGNAL_SETS } from './trials.ts'

type Evaluation = Job & { readonly bundle: Bundle }
interface Part {
  readonly figures: Record<string, number>
  readonly section: ReportSection
}

const SIZES = {
  quick: { faults: 120, healthy: 400, groups: 10, simulatedGroups: 1 },
  full: { faults: 4800, healthy: 50_000, groups: 10, simulatedGroups: 10 },
}
const RUNNING_HOURS_A_DAY = 16
const CAPTURES_PER_TRAIN_DAY = (plant.partsOf(8).length * RUNNING_HOURS_A_DAY * HOUR_MICROS) / CAPTURE_EVERY_MICROS
const LEAF_COLUMNS = ['leaf', 'accuracy', 'always the commoner', 'Brier', 'calibration error']

export async function evaluate(job: Evaluation): Promise<Report> {
  const parts = job.recordings
    ? [await scoreRecordings(job.bundle, job.recordings)]
    : [await scoreLocation(job), await scoreHealthy(job), scoreReferenceLeg(job), scoreSimulatedPrognosis(job)]
  return {
    title: `Traction, on ${job.recordings ? 'recorded' : 'simulated'} data`,
    figures: Object.assign({}, ...parts.map(({ figures }) => figures)),
    sections: parts.map(({ section }) => section),
  }
}

async function scoreLocation(job: Evaluation): Promise<Part> {
  const trials = await locateFaults((await buildTopology(job.bundle)).topology, SIZES[job.effort].faults, job)
  const locatedShare = (some: typeof trials): number =>
    some.filter(({ outcome }) => outcome === 'located').length / some.length
  const rows = SIGNAL_SETS.flatMap((signals) =>
    DRIVE_CLASSES.flatMap((driveClass) =>
      ['open', 'short'].map((mode) => {
        const some = trials.filter(
          (trial) => trial.signals === signals && trial.driveClass === driveClass && trial.mode === mode,
        )
        const counts = ['missed', 'wrong'].map((wanted) => some.filter(({ outcome }) => outcome === wanted).length)
        return [signals, driveClass, mode, some.length, locatedShare(some), ...counts]
      }),
    ),
  )
  const [locatedWithAllSignals, locatedFromCurrents] = SIGNAL_SETS.map((wanted) =>
    locatedShare(trials.filter(({ signals }) => signals === wanted)),
  )
  const text =
    'Simulated: one capture of a new drive for each fault, at 20 to 140 Hz, from regeneration to full load, under three kinds ' +
    'of control. A fifth are at even pulse ratios. Foreign drives have other voltages, ratings, carriers and sample rates.'
  return {
    figures: { locatedWithAllSignals, locatedFromCurrents },
    section: {
      heading: 'Faults located to the switch',
      text,
      table: { columns: ['signals', 'drives', 'fault', 'trials', 'located', 'missed', 'wrong'], rows },
    },
  }
}

/** `evaluate` asks for the report and then for the false-fault rate, and this is the long part of both. */
const healthyRuns = new WeakMap<Bundle, { readonly key: string; readonly run: HealthyRun }>()

async function healthyRunOf(job: Evaluation): Promise<HealthyRun> {
  const key = `${job.seed} ${job.effort}`
  if (healthyRuns.get(job.bundle)?.key !== key) {
    healthyRuns.set(job.bundle, {
      key,
      run: await runHealthy((await buildTopology(job.bundle)).topology, SIZES[job.effort].healthy, job),
    })
  }
  return healthyRuns.get(job.bundle)!.run
}

async function scoreHealthy(job: Evaluation): Promise<Part> {
  const { captures, byManoeuvre, atEvenRatio, faults } = await healthyRunOf(job)
  const text =
    `Simulated: ${captures} healthy captures (${[...byManoeuvre].map(([kind, count]) => `${count} ${kind}`).join(', ')}; ` +
    `${atEvenRatio} at even pulse ratios), each judged with all signals and from the currents alone. Faults opened: ${faults.length}.`
  const rows = faults.slice(0, 20).map(({ signals, fault }) => [fault.train, signals, fault.summary])
  return {
    figures: { healthyCaptures: captures, falseFaults: faults.length },
    section: {
      heading: 'Healthy drives',
      text,
      table: rows.length > 0 ? { columns: ['drive', 'signals', 'fault'], rows } : undefined,
    },
  }
}

export async function falseFaults(job: Evaluation): Promise<FalseFaultRate> {
  const { captures, faults } = await healthyRunOf(job)
  const sensorFaults = faults.filter(({ fault }) => fault.condition === 'sensor').length
  const detectorFaults = faults.length - sensorFaults
  const simulatedTrainDays = captures / CAPTURES_PER_TRAIN_DAY
  const [low, high] = poissonInterval(detectorFaults).map((count) => count / simulatedTrainDays)
  const method =
    `Counted, for four inverters with a capture every 5 s, ${RUNNING_HOURS_A_DAY} hours a day. Each capture is at an independent ` +
    'operating point. The evidence is discrete and has no tail to extrapolate, so the interval is that of a Poisson count.'
  return {
    perTrainDay: detectorFaults / simulatedTrainDays,
    low,
    high,
    method,
    simulatedTrainDays,
    detectorFaults,
    sensorFaults,
  }
}

function leafRow({ leaf, accuracy, majorityAccuracy, brier, calibrationError }: LeafScore): (string | number)[] {
  return [leaf, accuracy, majorityAccuracy, brier, calibrationError]
}

function scoreReferenceLeg({ seed, effort }: Evaluation): Part {
  const results = runOnReferenceLeg(SIZES[effort].groups, new Random(seed).fork('reference leg'))
  const [naturalComplete, naturalIncomplete, complete, incomplete] = results.map(({ posteriorError }) => posteriorError)
  const text =
    "Records drawn from a known network of one leg, tested at its natural fault prevalence. The posterior error is that of the worst leaf's " +
    'probability given a failed IGBT, averaged over ten groups.'
  const rows = results.flatMap(({ sampling, kind, posteriorError, leaves }) =>
    leaves.map((leaf) => [sampling, kind, posteriorError, ...leafRow(leaf)]),
  )
  return {
    figures: {
      posteriorErrorComplete: complete,
      posteriorErrorIncomplete: incomplete,
      posteriorErrorNaturalComplete: naturalComplete,
      posteriorErrorNaturalIncomplete: naturalIncomplete,
    },
    section: {
      heading: "The paper's experiment, on a known network",
      text,
      table: { columns: ['training', 'records', 'posterior error', ...LEAF_COLUMNS], rows },
    },
  }
}

function scoreSimulatedPrognosis({ bundle, seed, effort, progress }: Evaluation): Part {
  const { network } = deriveNetwork({
    ...parseCircuit(fileOf(bundle, CIRCUIT_FILE).toString(), CIRCUIT_FILE),
    sensors: [],
  })
  const random = new Random(seed).fork('traction prognosis')
  const groups = Array.from({ length: SIZES[effort].simulatedGroups }, (_, group) => {
    progress('Simulating records', group, SIZES[effort].simulatedGroups)
    const records = Array.from({ length: RECORDS.training + RECORDS.test }, (_, index) => {
      const kind = random.pick(['healthy', 'open', 'open', 'short'] as const)
      return recordOf(
        network,
        loneCase(kind, 'reference', 'currents', random.fork(`${group} ${index}`), 'sim-prognosis').truth,
      )
    })
    return { training: records.slice(0, RECORDS.training), test: records.slice(RECORDS.training) }
  })
  const rows = DATA_KINDS.flatMap((kind) =>
    scoreLeaves(
      groups.map(({ training }) => learnGroup(network, training, kind, random)),
      groups,
    ).map((leaf) => [kind, ...leafRow(leaf)]),
  )
  const text =
    `Simulated: ${groups.length} group(s) of three-leg drives, a quarter healthy, half with an open and a quarter with a short. The leaves ` +
    'are predicted from the switches alone, so the load, which decides whether an open overheats the motor, is unknown.'
  return {
    figures: {},
    section: {
      heading: "The paper's experiment, on the simulator",
      text,
      table: { columns: ['records', ...LEAF_COLUMNS], rows },
    },
  }
}

async function scoreRecordings(bundle: Bundle, recordings: Recordings): Promise<Part> {
  const { labels, description } = recordings
  const opened = new Map<string, Fault>()
  for await (const { faults } of new EmbeddedDriver((await buildTopology(bundle)).topology).stream(recordings.read())) {
    for (const fault of faults) if (fault.condition !== 'sensor' && !opened.has(fault.id)) opened.set(fault.id, fault)
  }
  const faultsDuring = (label: Label): Fault[] =>
    [...opened.values()].filter(
      ({ train, part, time }) =>
        train === label.train && part === label.part && time > label.fromMicros && time <= label.toMicros,
    )
  const faulty = labels.filter(({ condition }) => condition === 'igbt-open' || condition === 'igbt-short')
  const isLocated = (label: Label): boolean =>
    faultsDuring(label).some(
      ({ condition, component }) => condition === label.condition && component === label.component,
    )
  const figures = {
    labelledFaults: faulty.length,
    located: faulty.filter(isLocated).length,
    falseFaults: new Set(labels.filter(({ status }) => status === 'healthy').flatMap(faultsDuring)).size,
  }
  const rows = faulty.map((label) => [
    `${label.train} ${label.part}`,
    `${label.condition} ${label.component}`,
    faultsDuring(label)
      .map(({ condition, component }) => `${condition} ${component}`)
      .join(', ') || 'nothing',
  ])
  const text = `${description}: ${figures.located} of ${faulty.length} labelled faults were located, and ${figures.falseFaults} opened in time labelled healthy.`
  return {
    figures,
    section: {
      heading: 'Faults located to the switch',
      text,
      table: { columns: ['inverter', 'label', 'opened'], rows },
    },
  }
}
