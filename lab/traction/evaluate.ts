import { deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import { Random } from '../../algorithms/random.ts'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { type Bundle, fileOf } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Label } from '../../schemas/label.ts'
import type { Report, ReportSection } from '../../schemas/report.ts'
import { parseCircuit } from '../../topologies/traction/circuit-file.ts'
import { recordOf } from '../../topologies/traction/learn.ts'
import { CIRCUIT_FILE } from '../../topologies/traction/model.ts'
import { SHARE_PER_TRAIN_DAY } from '../../workflows/false-faults.ts'
import { extrapolate, falseFaultRateOf, runHealthyFleet } from './healthy-fleet.ts'
import { buildTopology } from '../../workflows/topologies.ts'
import type { Job, Recordings } from '../workbench.ts'
import { loneCase } from './cases.ts'
import { DATA_KINDS, type LeafScore, learnGroup, RECORDS, runOnReferenceLeg, scoreLeaves } from './paper-experiment.ts'
import { DRIVE_CLASSES, locateFaults, SIGNAL_SETS } from './trials.ts'

type Evaluation = Job & { readonly bundle: Bundle }
interface Part {
  readonly figures: Record<string, number>
  readonly section: ReportSection
}

const GROUPS = 10
const SIZES = {
  quick: { faults: 120, simulatedGroups: 1 },
  full: { faults: 4800, simulatedGroups: GROUPS },
}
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

async function scoreHealthy(job: Evaluation): Promise<Part> {
  const run = await runHealthyFleet(job)
  const { captures, byManoeuvre, atEvenRatio, faults } = run
  const text =
    `Simulated: ${captures} healthy captures (${[...byManoeuvre].map(([kind, count]) => `${count} ${kind}`).join(', ')}; ` +
    `${atEvenRatio} at even pulse ratios), each judged with all signals and from the currents alone. Faults opened: ${faults.length}.`
  const rates = SIGNAL_SETS.map((signals) => extrapolate(run, signals))
  const rows = rates.map(({ hazards, perTrainDay, low, high }, index) => [
    SIGNAL_SETS[index],
    Math.max(...hazards.map(({ nearest }) => nearest)),
    ...[perTrainDay, low, high, SHARE_PER_TRAIN_DAY].map((rate) => rate.toExponential(1)),
  ])
  const opened = faults.slice(0, 5).map(({ signals, fault }) => `${fault.train} (${signals}): ${fault.summary}`)
  return {
    figures: {
      healthyCaptures: captures,
      falseFaults: faults.length,
      falseFaultsPerTrainDay: rates[0].perTrainDay,
      falseFaultsPerTrainDayFromCurrents: rates[1].perTrainDay,
    },
    section: {
      heading: 'Healthy drives',
      text: [text, ...opened, falseFaultRateOf(run).method].join(' '),
      table: { columns: ['signals', 'nearest (1 opens)', 'false faults a train-day', 'low', 'high', 'budget'], rows },
    },
  }
}

function leafRow({ leaf, accuracy, majorityAccuracy, brier, calibrationError }: LeafScore): (string | number)[] {
  return [leaf, accuracy, majorityAccuracy, brier, calibrationError]
}

function scoreReferenceLeg({ seed }: Evaluation): Part {
  const results = runOnReferenceLeg(GROUPS, new Random(seed).fork('reference leg'))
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
  const names = (label: Label, { condition, component }: Fault): boolean =>
    condition === label.condition && component === label.component
  // Without this, a detector that named every switch would score in full.
  const isMisnamed = (fault: Fault): boolean =>
    !faulty.some((label) => label.train === fault.train && label.part === fault.part && names(label, fault))
  const figures = {
    labelledFaults: faulty.length,
    located: faulty.filter((label) => faultsDuring(label).some((fault) => names(label, fault))).length,
    misnamed: new Set(faulty.flatMap(faultsDuring).filter(isMisnamed)).size,
    falseFaults: new Set(labels.filter(({ status }) => status === 'healthy').flatMap(faultsDuring)).size,
  }
  const rows = faulty.map((label) => [
    `${label.train} ${label.part}`,
    `${label.condition} ${label.component}`,
    faultsDuring(label)
      .map(({ condition, component }) => `${condition} ${component}`)
      .join(', ') || 'nothing',
  ])
  const text = `${description}: ${figures.located} of ${faulty.length} labelled faults were located. ${figures.misnamed} faults named another switch or condition, and ${figures.falseFaults} opened in time labelled healthy.`
  return {
    figures,
    section: {
      heading: 'Faults located to the switch',
      text,
      table: { columns: ['inverter', 'label', 'opened'], rows },
    },
  }
}
