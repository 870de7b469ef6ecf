import type { Status } from './health.ts'

/** What was true of a part over a span. Unlisted time is unlabelled, not healthy. */
export interface Label {
  readonly train: string
  readonly part: string
  readonly fromMicros: number
  readonly toMicros: number
  /** Null when healthy. */
  readonly condition: string | null
  readonly component: string | null
  readonly status: Status
  /** Labels of one group never lie on both sides of a split. */
  readonly group: string
}

/** The header of a labels file. */
export const LABEL_COLUMNS = ['train', 'part', 'from', 'to', 'condition', 'component', 'status', 'group'] as const

/** Returns a look-up of the labels that cover the whole of a span. */
export function indexLabels(
  labels: readonly Label[],
): (train: string, part: string, fromMicros: number, toMicros: number) => Label[] {
  const byPart = Map.groupBy(labels, (label) => `${label.train}\n${label.part}`)
  return (train, part, fromMicros, toMicros) =>
    byPart.get(`${train}\n${part}`)?.filter((label) => label.fromMicros <= fromMicros && toMicros <= label.toMicros) ??
    []
}
