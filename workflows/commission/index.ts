import type { Survey } from '../../ingest/index.ts'
import { factsOf } from '../../lab/facts.ts'
import { loadWorkbench, WORKBENCH_NAMES } from '../../lab/workbenches.ts'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { BASELINES_FILE, type Bundle, sealBundle, withBaselines } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Input } from '../../schemas/input.ts'
import type { Label } from '../../schemas/label.ts'
import type { Report } from '../../schemas/report.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { inspectionsIn } from '../inspections.ts'
import { openAtAfterInspections, sickAfterInspections } from './inspected.ts'
import { type PartStrengths, StrengthRecord } from './strength-record.ts'
import { buildTopology, type TopologyChoices } from '../topologies.ts'
import { LEAST_FORESEEN_FAULTS, type Cohort } from './rate.ts'
import { commissioningReport, type Findings } from './report.ts'
import { chooseHeldOut, chooseOpenAt, estimateFalseFaults, findSickParts, trainDaysOf } from './thresholds.ts'

export interface CommissioningRequest extends Pick<
  TopologyChoices,
  'baselineMicros' | 'partBaselinesMicros' | 'options'
> {
  /** Its detectors are kept. Its baselines and thresholds are learned anew. */
  readonly base: Bundle
  /** Mostly healthy, with any events merged in. */
  readonly history: AsyncIterable<readonly Input[]>
  /** What inspections found, as `event export` writes it. */
  readonly labels?: readonly Label[]
  readonly description: string
  readonly survey: Survey
  readonly budgetPerTrainDay: number
  readonly rebuild: string
}

/** Learns each part's baseline, and thresholds that meet a false-fault budget, without labels. */
export async function commission(request: CommissioningRequest): Promise<{ bundle: Bundle; report: Report }> {
  const files = new Map(request.base.files)
  files.delete(BASELINES_FILE)
  const { manifest } = request.base
  const { record, baselines, faults, health, rejected } = await runHistory(
    sealBundle({ ...manifest, openAt: {} }, files),
    request,
  )
  const { parts, conditions } = record
  if (parts.length === 0) {
    const unknown = health.find(({ reason }) => reason)?.reason ?? 'It holds too little.'
    const why =
      health.length === 0 && rejected.firstReason
        ? rejected.firstReason
        : `${unknown} Give more history, or a shorter --baseline.`
    throw new InputError('no-history', `No part in the history could be assessed. ${why}`)
  }

  const inspections = request.labels && inspectionsIn(request.labels).length
  if (inspections && parts.every(({ inspected }) => inspected.length === 0)) {
    const remedy = "Check the labels' trains and parts, or leave out --labels."
    throw new InputError('unmatched-labels', `No label is about a part that was assessed. ${remedy}`)
  }

  const sick = sickAfterInspections(parts, findSickParts(parts, conditions))
  const partsPerTrain = parts.length / new Set(parts.map(({ train }) => train)).size
  const healthy = parts.filter((part) => !sick.has(part))
  const heldOutTrains = chooseHeldOut(healthy)
  const calibration = healthy.filter(({ train }) => !heldOutTrains.has(train))
  const withinBudget = chooseOpenAt(
    calibration,
    conditions,
    // Without this floor, a short history would allow almost no faults, and double every threshold.
    Math.max(LEAST_FORESEEN_FAULTS, request.budgetPerTrainDay * trainDaysOf(calibration, partsPerTrain)),
  )
  const openAt = openAtAfterInspections(parts, conditions, withinBudget)
  const cohortOf = (tried: readonly PartStrengths[]): Cohort => ({
    parts: tried,
    trainDays: trainDaysOf(tried, partsPerTrain),
    estimate: estimateFalseFaults(tried, conditions, openAt),
  })

  const [learnedFrom] = manifest.trainedOn.description.split(' Commissioned on ')
  const description = `${learnedFrom.replace(/\.?$/, '.')} Commissioned on ${request.description}.`
  const trainedOn = { ...manifest.trainedOn, description }
  const bundle = withBaselines(
    { manifest: { ...manifest, openAt, rebuild: request.rebuild, trainedOn }, files },
    baselines,
  )
  const workbench = WORKBENCH_NAMES.includes(manifest.topology) ? await loadWorkbench(manifest.topology) : undefined
  const report = commissioningReport({
    bundle,
    conditions,
    budgetPerTrainDay: request.budgetPerTrainDay,
    calibration: cohortOf(calibration),
    heldOut: cohortOf(healthy.filter(({ train }) => heldOutTrains.has(train))),
    parts,
    sick,
    faults,
    health,
    rejected,
    survey: request.survey,
    facts: factsOf(bundle, workbench, request.description),
    inspections,
    smallest: workbench?.smallestDetectable(bundle) ?? [],
  })
  return { bundle, report }
}

interface Outcome extends Pick<Findings, 'faults' | 'health' | 'rejected'> {
  readonly record: StrengthRecord
  readonly baselines: StateRecord[]
}

async function runHistory(bundle: Bundle, request: CommissioningRequest): Promise<Outcome> {
  const { topology } = await buildTopology(bundle, request)
  const record = new StrengthRecord(inspectionsIn(request.labels ?? []))
  const driver = new EmbeddedDriver(topology, { observe: record.observe })
  const faults = new Map<string, Fault>()
  const health = new Map<string, Health>()
  const rejected: { count: number; firstReason?: string } = { count: 0 }
  for await (const output of driver.stream(request.history)) {
    rejected.count += output.rejected.length
    rejected.firstReason ??= output.rejected[0]?.reason
    for (const fault of output.faults) faults.set(fault.id, fault)
    for (const latest of output.health) if (!latest.late) health.set(`${latest.train}\n${latest.part}`, latest)
  }
  const baselines = driver.task.seeds()
  return { record, baselines, faults: [...faults.values()], health: [...health.values()], rejected }
}
