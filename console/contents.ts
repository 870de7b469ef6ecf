import type { ReportSection } from '../schemas/report.ts'
import type { FaultBrief, FaultView, FleetView, PartView, TrainView } from './views.ts'

/** The views that the API would give, fixed at the end of an analysis. */
export interface Snapshot {
  readonly now: string
  readonly fleet: FleetView
  readonly trains: readonly TrainView[]
  readonly faults: readonly FaultBrief[]
  /** These two hold the most urgent faults and parts, up to the file's size limit. */
  readonly faultViews: readonly FaultView[]
  readonly partViews: readonly PartView[]
}

interface Document {
  readonly title: string
  readonly sections: readonly ReportSection[]
}

/** What the server writes into a page, for its script to show. */
export type PageContents =
  | { readonly kind: 'live' }
  | ({ readonly kind: 'report' } & Document)
  | ({ readonly kind: 'analysis'; readonly snapshot: Snapshot } & Document)
