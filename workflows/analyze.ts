import { existsSync } from 'node:fs'
import { access, constants, mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname, join, resolve, sep } from 'node:path'
import { AnalysisReport } from '../console/analysis-report.ts'
import { loadMapping, lossWarning, lostShareOf, openGroups, type PartSummary } from '../ingest/index.ts'
import { specOf } from '../operators/admission/input-spec.ts'
import { type Limit, limitsOf } from '../operators/limits/settings.ts'
import { addCounts, type Counts, type Output } from '../runtime/task.ts'
import type { Bundle } from '../schemas/bundle.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { type Fault, faultSchema } from '../schemas/fault.ts'
import { type Health, healthSchema } from '../schemas/health.ts'
import type { Progress } from '../schemas/progress.ts'
import { type Rejected, rejectedSchema } from '../schemas/rejected.ts'
import type { Subsystem } from '../topologies/subsystem.ts'
import { EventAudit, type EventWarnings } from './analysis/event-audit.ts'
import { Threads } from './analysis/threads.ts'
import { findBundles } from './bundles.ts'
import { loadQuantities, loadSubsystem } from './catalogue.ts'
import { describeFiles, type FileChoices, foldersOf } from './files.ts'
import { eventsFromFile, fitBaselines, groupRunner, jobsOf } from './history.ts'
import { RecordFile } from './record-file.ts'
import { buildSettingsOf, buildTopology, type TopologyChoices } from './topologies.ts'

export interface AnalysisRequest extends FileChoices, TopologyChoices {
  readonly topology: string
  readonly events?: string
  readonly out: string
  /** 1 by default. The output is the same for any number. */
  readonly cores?: number
  readonly progress: Progress
  /** Told of each choice made on the user's behalf, before the work starts. */
  readonly note: (text: string) => void
}

export interface Analysis {
  readonly model: string
  readonly counts: Counts
  /** The share of the readings that were rejected. */
  readonly lostShare: number
  /** Which detector each channel went to. */
  readonly detectors: Map<string, string>
  /** Each fault's last record. */
  readonly faults: Fault[]
  /** Each part's newest health. */
  readonly health: Health[]
  /** For each code, how many were rejected and the first of them. */
  readonly rejections: { readonly count: number; readonly first: Rejected }[]
  /** The events that did nothing, or less than they say. */
  readonly eventWarnings: EventWarnings[]
}

/** Runs files through a topology, and writes what a worker would have published. */
export async function analyze(request: AnalysisRequest): Promise<Analysis> {
  const { cores = 1, progress, models, options } = request
  // Started first, so that they load their code meanwhile.
  await using threads = cores > 1 ? new Threads(cores) : undefined
  const subsystem = await loadSubsystem(request.topology)
  const [bundle] = await findBundles([request.topology], models)
  // Before the files, which may take minutes to read.
  const limits = limitsOf(subsystem.name, buildSettingsOf(subsystem, request).limits!)
  await checkFolder(request.out).catch(refuseFolder)
  const events = await eventsFromFile(request.events)
  const files = await openGroups(request.files, {
    mapping: request.mapping === undefined ? undefined : await loadMapping(request.mapping),
    receivedMicros: Date.now() * 1000,
    progress,
    readers: threads?.readers,
  })
  try {
    const notes = [...files.notes, ...notesOnIdleLimits(subsystem, limits, files.parts)]
    const { baselineMicros } = request
    const baselines = baselineMicros
      ? { baselineMicros }
      : fitBaselines(subsystem, files.parts, (text) => notes.push(text))
    for (const text of notes) request.note(text)
    const choices = { ...baselines, options }
    const jobs = jobsOf(files.groups, events)
    const outputs = threads
      ? await threads.run(bundle, choices, jobs)
      : jobs.map(groupRunner((await buildTopology(bundle, choices)).topology))

    using report = new AnalysisReport()
    const audit = new EventAudit(subsystem.name, events, files.parts)
    const records = await writeRecords(outputs, [report, audit], request)
    const { processed, duplicate, rejected } = records.counts
    const analysis = {
      ...records,
      lostShare: lostShareOf(files.losses, { used: processed + duplicate, rejected }),
      eventWarnings: audit.warnings(),
      model: bundle.manifest.hash,
      detectors: detectorsOf(subsystem, bundle, limits, files.parts),
    }
    const warning = lossWarning(analysis.lostShare)
    if (warning) notes.unshift(warning)
    const title = `Analysis of ${describeFiles(request.files)}`
    const warnings = new Map(analysis.eventWarnings.map((each) => [each.event.id, each.warnings]))
    const page = await report.render({
      ...analysis,
      title,
      notes,
      events: events.map(({ event }) => ({ event, warnings: warnings.get(event.id), isRead: true })),
      quantities: await loadQuantities([subsystem.name]),
      folders: foldersOf([...request.files, request.mapping ?? [], request.events ?? []].flat()),
    })
    await writeFile(join(request.out, 'report.html'), page)
    return analysis
  } finally {
    files.close()
  }
}

/** `groups` holds each group's output. */
async function writeRecords(
  groups: readonly AsyncIterable<Output>[],
  readers: readonly { add(output: Output): void }[],
  { out, progress }: AnalysisRequest,
): Promise<Omit<Analysis, 'model' | 'detectors' | 'lostShare' | 'eventWarnings'>> {
  await prepareFolder(out).catch(refuseFolder)
  await using healthFile = await RecordFile.create(join(out, 'health.jsonl'), healthSchema)
  await using faultFile = await RecordFile.create(join(out, 'faults.jsonl'), faultSchema)
  await using rejectedFile = await RecordFile.create(join(out, 'rejected.jsonl'), rejectedSchema)
  const counts = { processed: 0, duplicate: 0, rejected: 0 }
  const faults = new Map<string, Fault>()
  const health = new Map<string, Health>()
  const rejections = new Map<string, { count: number; first: Rejected }>()
  for (const [index, outputs] of groups.entries()) {
    for await (const output of outputs) {
      for (const reader of readers) reader.add(output)
      await healthFile.append(output.health)
      await faultFile.append(output.faults)
      await rejectedFile.append(output.rejected)
      addCounts(counts, output.counts)
      for (const fault of output.faults) faults.set(fault.id, fault)
      for (const record of output.health) if (!record.late) health.set(`${record.train}\n${record.part}`, record)
      for (const rejected of output.rejected) {
        const { count, first } = rejections.get(rejected.code) ?? { count: 0, first: rejected }
        rejections.set(rejected.code, { count: count + 1, first })
      }
      if (groups.length > 1) progress('Assessing trains', index, groups.length)
      else progress('Assessing frames', counts.processed)
    }
  }
  return { counts, faults: [...faults.values()], health: [...health.values()], rejections: [...rejections.values()] }
}

/** Creates nothing, since the input may still be refused. */
async function checkFolder(path: string): Promise<void> {
  if (path === '') throw new Error('it is empty')
  let nearest = resolve(path)
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest)
  // The separator makes a file fail too.
  await access(nearest + sep, constants.W_OK)
}

/** Deletes an earlier report, which could be taken for this run's if the run stops early. */
async function prepareFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true })
  await rm(join(path, 'report.html'), { force: true })
}

function refuseFolder(cause: unknown): never {
  throw new InputError('cannot-write', `--out must name a folder that can be written: ${messageOf(cause)}.`, { cause })
}

/** Names each limit of the user's that matches no channel, which usually means a misspelt name. */
function notesOnIdleLimits(subsystem: Subsystem, limits: readonly Limit[], parts: readonly PartSummary[]): string[] {
  const names = [...new Set(parts.flatMap(({ channels }) => channels.map(({ name }) => name)))]
  return limits
    .filter(({ name }) => !Object.hasOwn(subsystem.limits, name))
    .filter(
      (limit) =>
        !names.some((name) => limit.channels.test(name)) || limit.while.some(({ channel }) => !names.includes(channel)),
    )
    .map(
      ({ name }) =>
        `The limit "${name}" judges nothing, because the files lack its channels. They have: ${names.join(', ')}.`,
    )
}

function detectorsOf(
  subsystem: Subsystem,
  bundle: Bundle,
  limits: readonly Limit[],
  parts: readonly PartSummary[],
): Map<string, string> {
  const { input } = subsystem
  const detectors = new Map<string, Set<string>>()
  for (const channels of new Set(parts.map((part) => part.channels))) {
    const names = channels.map(({ name }) => name)
    for (const name of names) {
      const isRead = specOf(input, name) ?? input.otherChannels
      const used = [
        ...(isRead ? [subsystem.detectorOf(name, names, bundle)] : []),
        ...limits
          .filter(
            (limit) =>
              limit.channels.test(name) || [...limit.while, ...limit.unless].some((gate) => gate.channel === name),
          )
          .map((limit) => `the limit ${limit.name}`),
      ]
      const detector = used.join('; ') || `none: ${subsystem.name} does not read it`
      detectors.set(name, (detectors.get(name) ?? new Set()).add(detector))
    }
  }
  return new Map([...detectors].map(([name, used]) => [name, [...used].join('; ')]))
}
