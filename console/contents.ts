import type { Quantities } from '../schemas/quantity.ts'
import type { Report } from '../schemas/report.ts'
import type { FaultBrief, FaultView, FindingTally, FleetView, PartView, TrainView } from './views.ts'

/** The views that the API would give, fixed at the end of an analysis. */
export interface Snapshot {
  readonly now: string
  readonly fleet: FleetView
  readonly trains: readonly TrainView[]
  readonly faults: readonly FaultBrief[]
  readonly findings: readonly FindingTally[]
  /** These two hold the most urgent faults and parts, up to the file's size limit. */
  readonly faultViews: readonly FaultView[]
  readonly partViews: readonly PartView[]
}

export type QuantitiesByTopology = Readonly<Record<string, Quantities | undefined>>

type Document = Omit<Report, 'figures'>

/** What the server writes into a page, for its script to show. */
export type PageContents =
  | { readonly kind: 'live'; readonly quantities: QuantitiesByTopology }
  | ({ readonly kind: 'report' } & Document)
  | ({ readonly kind: 'analysis'; readonly snapshot: Snapshot; readonly quantities: QuantitiesByTopology } & Document)
