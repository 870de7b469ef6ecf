// The history that commissioning reads: files, or a topology's frames topic with the events.
import { type OpenedFiles, surveyFiles } from '../../ingest/index.ts'
import { PartList } from '../../ingest/part-list.ts'
import type { EventSchedule } from '../../runtime/event-schedule.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Label } from '../../schemas/label.ts'
import type { Progress } from '../../schemas/progress.ts'
import type { Report } from '../../schemas/report.ts'
import { findBundles } from '../bundles.ts'
import { loadSubsystem } from '../catalogue.ts'
import { fitBaselines, scheduleFromFile, scheduleOf, withEvents } from '../history.ts'
import { describeFiles, type FileChoices, withFiles } from '../files.ts'
import { type KafkaSettings, openFrames, readRecords } from '../kafka/index.ts'
import type { TopologyChoices } from '../topologies.ts'
import { commission } from './index.ts'

export interface Commissioning extends TopologyChoices {
  readonly topology: string
  readonly budgetPerTrainDay: number
  readonly labels?: readonly Label[]
  readonly progress: Progress
  readonly note: (text: string) => void
}

type Commissioned = Promise<{ bundle: Bundle; report: Report }>

export async function commissionFromFiles(request: Commissioning & FileChoices & { events?: string }): Commissioned {
  const events = await scheduleFromFile(request.events)
  return withFiles(request, request.progress, (files) => run(request, files, events, describeFiles(request.files)))
}

export async function commissionFromTopic(request: Commissioning, kafka: KafkaSettings): Commissioned {
  const events = await Array.fromAsync(
    readRecords(kafka, 'events', { from: 'start', until: 'end', onUnreadable: request.note }),
  )
  const batches = await openFrames(kafka, request.topology, request.progress)
  const parts = new PartList(Date.now() * 1000)
  for await (const batch of batches) {
    for (const input of batch) if (input.kind === 'frame') parts.addFrame(input.frame, input.origin.source)
  }
  const history = { parts: parts.summaries(), batches, notes: [] }
  return run(request, history, scheduleOf(events.flat(), 'events'), `the frames under ${kafka.prefix}`)
}

async function run(
  request: Commissioning,
  files: Pick<OpenedFiles, 'parts' | 'batches' | 'notes'>,
  events: EventSchedule,
  description: string,
): Commissioned {
  const { topology, note } = request
  for (const text of files.notes) note(text)
  const [base] = await findBundles([topology], request.models)
  const { baselineMicros, partBaselinesMicros } = request.baselineMicros
    ? { baselineMicros: request.baselineMicros }
    : fitBaselines(await loadSubsystem(topology), files.parts, note)
  const baseline = baselineMicros === undefined || partBaselinesMicros ? '' : ` --baseline ${baselineMicros / 1e6}s`
  const labels = request.labels ? ' --labels LABELS' : ''
  return commission({
    ...request,
    base,
    baselineMicros,
    partBaselinesMicros,
    description,
    survey: await surveyFiles(files, request.progress),
    history: withEvents(files.batches, events),
    rebuild: `wheeltapper commission ${topology} HISTORY${labels}${baseline} --out models/${topology}`,
  })
}
