import { deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import { Random } from '../../algorithms/random.ts'
import { fileOf } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Label } from '../../schemas/label.ts'
import { percent, type Report } from '../../schemas/report.ts'
import type { Signals } from '../../simulator/traction/capture.ts'
import { parseCircuit } from '../../topologies/traction/circuit-file.ts'
import { recordOf } from '../../topologies/traction/learn.ts'
import { CIRCUIT_FILE } from '../../topologies/traction/model.ts'
import { SHARE_PER_TRAIN_DAY } from '../../workflows/commission/budget.ts'
import { extrapolate, falseFaultRateOf, runHealthyDrives } from './healthy-fleet.ts'
import { runnerFor } from '../runner.ts'
import { ANY_TIME, isDuring, scoreFaults, shareOf } from '../scorer.ts'
import { type Evaluation, joinReport, type Recordings, type ReportPart } from '../workbench.ts'
import { loneCase } from './cases.ts'
import { DATA_KINDS, type LeafScore, learnGroup, RECORDS, runOnReferenceLeg, scoreLeaves } from './paper-experiment.ts'
import { DRIVE_CLASSES, FAULT_KINDS, type FaultKind, locateFaults, OUTCOMES, SIGNAL_SETS } from './trials.ts'

const GROUPS = 10
const SIZES = {
  quick: { faults: 120, simulatedGroups: 1 },
  full: { faults: 7200, simulatedGroups: GROUPS },
}
const LEAF_COLUMNS = ['leaf', 'accuracy', 'always the commoner', 'Brier', 'calibration error']

export async function evaluate(job: Evaluation): Promise<Report> {
  if (job.recordings) return joinReport('Traction, on recorded data', [await scoreRecordings(job, job.recordings)])
  const parts = [
    await scoreLocation(job),
    await scoreHealthy(job),
    scoreReferenceLeg(job),
    scoreSimulatedPrognosis(job),
  ]
  const report = joinReport('Traction, on simulated data', parts)
  const { locatedWithAllSignals, locatedFromCurrents, pairsLocatedFromCurrents, falseFaults, healthyCaptures } =
    report.figures
  const verdict =
    `From one simulated capture, ${percent(locatedWithAllSignals)} of single faults were located with all signals and ` +
    `${percent(locatedFromCurrents)} from the currents alone, as were ${percent(pairsLocatedFromCurrents)} of pairs of opens, ` +
    `and ${falseFaults} faults opened in ${healthyCaptures} healthy captures.`
  return { ...report, verdict }
}

async function scoreLocation(job: Evaluation): Promise<ReportPart> {
  const trials = await locateFaults(await runnerFor(job), FAULT_KINDS, SIZES[job.effort].faults, job)
  const rows = SIGNAL_SETS.flatMap((signals) =>
    DRIVE_CLASSES.flatMap((driveClass) =>
      FAULT_KINDS.map((kind) => {
        const some = trials.filter(
          (trial) => trial.signals === signals && trial.driveClass === driveClass && trial.kind === kind,
        )
        const counts = OUTCOMES.map((wanted) => some.filter(({ outcome }) => outcome === wanted).length)
        return [signals, driveClass, kind, some.length, ...counts]
      }),
    ),
  )
  const locatedShare = (wanted: Signals, kinds: readonly FaultKind[]): number =>
    shareOf(
      trials.filter(({ signals, kind }) => signals === wanted && kinds.includes(kind)),
      ({ outcome }) => outcome === 'located',
    )
  const figures = {
    locatedWithAllSignals: locatedShare('all', ['open', 'short']),
    locatedFromCurrents: locatedShare('currents', ['open', 'short']),
    pairsLocatedWithAllSignals: locatedShare('all', ['two-opens']),
    pairsLocatedFromCurrents: locatedShare('currents', ['two-opens']),
    opensCalledShorts: trials.filter(({ isOpenCalledShort }) => isOpenCalledShort).length,
  }
  const text =
    'Simulated: one capture of a new drive for each fault, at 20 to 140 Hz, from regeneration to full load, under three kinds ' +
    'of control. A fifth are at even pulse ratios. Foreign drives have other voltages, ratings, carriers and sample rates. ' +
    `Pairs are drawn from all 15. Opens that were called a short: ${figures.opensCalledShorts}.`
  const table = { columns: ['signals', 'drives', 'fault', 'trials', ...OUTCOMES], rows }
  return { figures, sections: [{ heading: 'Faults located to the switch', text, table }] }
}

async function scoreHealthy(job: Evaluation): Promise<ReportPart> {
  const run = await runHealthyDrives(job)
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
  const table = { columns: ['signals', 'nearest (1 opens)', 'false faults a train-day', 'low', 'high', 'budget'], rows }
  return {
    figures: {
      healthyCaptures: captures,
      falseFaults: faults.length,
      falseFaultsPerTrainDay: rates[0].perTrainDay,
      falseFaultsPerTrainDayFromCurrents: rates[1].perTrainDay,
    },
    sections: [{ heading: 'Healthy drives', text: [text, ...opened, falseFaultRateOf(run).method].join(' '), table }],
  }
}

function leafRow({ leaf, accuracy, majorityAccuracy, brier, calibrationError }: LeafScore): (string | number)[] {
  return [leaf, accuracy, majorityAccuracy, brier, calibrationError]
}

function scoreReferenceLeg({ seed }: Evaluation): ReportPart {
  const results = runOnReferenceLeg(GROUPS, new Random(seed).fork('reference leg'))
  const [naturalComplete, naturalIncomplete, complete, incomplete] = results.map(({ posteriorError }) => posteriorError)
  const text =
    "Records drawn from a known network of one leg, tested at its natural fault prevalence. The posterior error is that of the worst leaf's " +
    'probability given a failed IGBT, averaged over ten groups.'
  const rows = results.flatMap(({ sampling, kind, posteriorError, leaves }) =>
    leaves.map((leaf) => [sampling, kind, posteriorError, ...leafRow(leaf)]),
  )
  const table = { columns: ['training', 'records', 'posterior error', ...LEAF_COLUMNS], rows }
  return {
    figures: {
      posteriorErrorComplete: complete,
      posteriorErrorIncomplete: incomplete,
      posteriorErrorNaturalComplete: naturalComplete,
      posteriorErrorNaturalIncomplete: naturalIncomplete,
    },
    sections: [{ heading: "The paper's experiment, on a known network", text, table }],
  }
}

function scoreSimulatedPrognosis({ bundle, seed, effort, progress }: Evaluation): ReportPart {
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
  const table = { columns: ['records', ...LEAF_COLUMNS], rows }
  return { figures: {}, sections: [{ heading: "The paper's experiment, on the simulator", text, table }] }
}

async function scoreRecordings(job: Evaluation, recordings: Recordings): Promise<ReportPart> {
  const { labels, description } = recordings
  const run = await runnerFor(job)
  const opened = (await run({ feed: recordings.read() })).opened.filter(({ condition }) => condition !== 'sensor')
  const faultsDuring = (label: Label): Fault[] => opened.filter((fault) => isDuring(label, fault))
  const faulty = labels.filter(({ condition }) => condition === 'igbt-open' || condition === 'igbt-short')
  // Without the misnamed faults, a detector that named every switch would score in full.
  const switches = faulty.map((label) => ({ ...label, ...ANY_TIME }))
  const figures = {
    labelledFaults: faulty.length,
    located: scoreFaults(faulty, opened).foundMicros.filter(Number.isFinite).length,
    misnamed: new Set(scoreFaults(switches, faulty.flatMap(faultsDuring)).wrong).size,
    falseFaults: new Set(labels.filter(({ status }) => status === 'healthy').flatMap(faultsDuring)).size,
  }
  const rows = faulty.map((label) => [
    `${label.train} ${label.part}`,
    `${label.condition} ${label.component}`,
    faultsDuring(label)
      .map(({ condition, component }) => `${condition} ${component}`)
      .join(', ') || 'nothing',
  ])
  const verdict = `${figures.located} of ${faulty.length} labelled faults were located, ${figures.misnamed} faults named another switch or condition, and ${figures.falseFaults} opened in time labelled healthy.`
  const table = { columns: ['inverter', 'label', 'opened'], rows }
  return { verdict, figures, sections: [{ heading: 'Faults located to the switch', text: description, table }] }
}
