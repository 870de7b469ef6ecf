// report.html: the console's own store and screens, over the output of one analysis.
import { basename } from 'node:path'
import type { Rejected } from '../schemas/rejected.ts'
import type { ReportSection } from '../schemas/report.ts'
import { formatInstant } from '../schemas/time.ts'
import type { QuantitiesByTopology, Snapshot } from './contents.ts'
import { Fleet } from './fleet.ts'
import { renderPage } from './page.ts'
import type { LoggedEvent, RecordBatch } from './source.ts'
import { Store } from './store/store.ts'
import { keyOf, type PartAddress, SHOWN_STATUSES } from './vocabulary.ts'

const MAX_LISTED_FAULTS = 2000
/** For the faults' evidence, and again for the parts' histories. */
const DETAIL_BYTES = 6_000_000

export interface AnalysisFacts {
  readonly title: string
  readonly model: string
  readonly counts: { readonly processed: number; readonly duplicate: number; readonly rejected: number }
  /** Which detector each channel went to. */
  readonly detectors: ReadonlyMap<string, string>
  readonly rejections: readonly { readonly count: number; readonly first: Rejected }[]
  /** Choices that were made on the user's behalf. */
  readonly notes?: readonly string[]
  readonly events?: readonly LoggedEvent[]
  readonly quantities?: QuantitiesByTopology
  /** The input's folders, each with its last separator. They are left out of the page, since reports get shared. */
  readonly folders?: readonly string[]
}

/** Its memory does not grow with the length of the input, since history is thinned and the store spills to disk. */
export class AnalysisReport {
  readonly #store = new Store()

  add({ health, faults }: RecordBatch): void {
    if (health.length > 0 || faults.length > 0) this.#store.apply({ health, faults })
  }

  render(facts: AnalysisFacts): Promise<string> {
    const { title, events, quantities = {} } = facts
    this.#store.apply({ health: [], faults: [], events })
    // A recording has no present time, so none of its parts is stale.
    const { snapshot, omissions } = snapshotOf(new Fleet(this.#store, 'data', Infinity))
    const sections = sectionsOf(facts, omissions)
    return renderPage(title, { kind: 'analysis', title, sections, snapshot, quantities })
  }

  [Symbol.dispose](): void {
    this.#store[Symbol.dispose]()
  }
}

function snapshotOf(fleet: Fleet): { snapshot: Snapshot; omissions: string[] } {
  const overview = fleet.overview()
  const trains = overview.trains.map(({ train }) => fleet.train(train)!)
  const { items: faults, next } = fleet.faults({ state: 'all', limit: MAX_LISTED_FAULTS })
  const byStatus = trains
    .flatMap(({ parts }) => parts)
    .sort((a, b) => SHOWN_STATUSES.indexOf(a.status) - SHOWN_STATUSES.indexOf(b.status))
  const parts = [...new Map<string, PartAddress>([...faults, ...byStatus].map((each) => [keyOf(each), each])).values()]
  const faultViews = takeWhileFits(faults, ({ id }) => fleet.fault(id))
  const partViews = takeWhileFits(parts, (part) => fleet.part(part))
  const omissions = [
    next !== null && `It lists the ${MAX_LISTED_FAULTS} most pressing faults.`,
    faultViews.length < faults.length && `It holds the evidence of ${faultViews.length} faults.`,
    partViews.length < byStatus.length && `It holds the history of ${partViews.length} of ${byStatus.length} parts.`,
  ].filter((text) => text !== false)
  const now = formatInstant(fleet.nowMicros)
  return {
    snapshot: { now, fleet: overview, trains, faults, findings: fleet.findings(), faultViews, partViews },
    omissions,
  }
}

function takeWhileFits<Key, View>(keys: readonly Key[], viewOf: (key: Key) => View | undefined): View[] {
  const views: View[] = []
  let room = DETAIL_BYTES
  for (const key of keys) {
    const view = viewOf(key)
    if (view === undefined) continue
    if ((room -= JSON.stringify(view).length) < 0) break
    views.push(view)
  }
  return views
}

function sectionsOf(facts: AnalysisFacts, omissions: readonly string[]): ReportSection[] {
  const { model, counts, detectors, rejections, events = [], notes = [], folders = [] } = facts
  const longestFirst = folders.toSorted((a, b) => b.length - a.length)
  const withoutFolders = (text: string): string =>
    longestFirst.reduce((rest, folder) => rest.replaceAll(folder, ''), text)
  const channels = Map.groupBy(detectors.keys(), (channel) => detectors.get(channel)!)
  const warned = events.filter(({ warnings }) => warnings?.length)
  const sections: (ReportSection | false)[] = [
    warned.length > 0 && {
      heading: 'Warnings on events',
      text: 'These events did nothing, or less than they say.',
      table: {
        columns: ['Event', 'For', 'Effective', 'Warning'],
        rows: warned.map(({ event: { kind, train, part, component, effective }, warnings }) => [
          kind,
          [train, part, component].filter(Boolean).join(' '),
          formatInstant(effective),
          warnings!.join(' '),
        ]),
      },
    },
    {
      heading: 'Input',
      text: withoutFolders(notes.join('\n')),
      table: {
        columns: ['Frames processed', 'Duplicate', 'Rejected', 'Bundle'],
        rows: [[counts.processed, counts.duplicate, counts.rejected, model]],
      },
    },
    rejections.length > 0 && {
      heading: 'Rejected input',
      text: 'rejected.jsonl has each one.',
      table: {
        columns: ['Count', 'Kind', 'First at', 'Reason'],
        rows: rejections.map(({ count, first }) => [
          count,
          first.code,
          `${basename(first.source)}:${first.position}`,
          withoutFolders(first.reason),
        ]),
      },
    },
    {
      heading: 'Detectors',
      table: { columns: ['Detector', 'Channels'], rows: [...channels].map(([name, used]) => [name, used.join(', ')]) },
    },
    omissions.length > 0 && {
      heading: 'Left out of this file',
      text: `${omissions.join(' ')} faults.jsonl and health.jsonl have everything.`,
    },
  ]
  return sections.filter((section) => section !== false)
}
