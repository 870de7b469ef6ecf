import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { STATUSES } from '../../../schemas/health.ts'
import type { Quantities } from '../../../schemas/quantity.ts'
import type { FaultBrief, PartView } from '../../views.ts'
import { compareNames } from '../../vocabulary.ts'
import { conditionWordsOf, countOf, microsOf } from '../format.ts'
import { quantityOf } from '../quantities.ts'
import { Loaded, useSession } from '../session.tsx'
import {
  Chart,
  Charts,
  horizontalAxis,
  MARGIN,
  type Moment,
  momentsNear,
  type SparsePlot,
  Ticks,
  useWidth,
} from './chart.tsx'

const LANE_PITCH = 17
const MAX_LEADING_CHARTS = 3
const MAX_MARKED_FAULTS = 50
const WORK_WORDS = new Map([
  ['inspection-finding', 'inspected'],
  ['part-replaced', 'replaced'],
  ['wheels-reprofiled', 'reprofiled'],
])

/** One for each label. Those named after a fault of the part lead, with those that the topology puts first. */
function plotsOf(
  { indicators }: PartView['history'],
  x: number[],
  faults: readonly FaultBrief[],
  described: Quantities = {},
): Record<'leading' | 'folded', SparsePlot[]> {
  const named = indicators.map(({ name, values }) => ({ ...quantityOf(name, described), values }))
  const kinds = [...Map.groupBy(named, ({ label, unit }) => `${label} [${unit}]`).values()]
  const order = Object.keys(described)
  const chosen = kinds
    .filter(([{ leads, kind }]) => leads || faults.some(({ condition }) => condition === kind))
    .sort(([a], [b]) => order.indexOf(a.kind) - order.indexOf(b.kind))
  const leading = (chosen.length > 0 ? chosen : kinds).slice(0, MAX_LEADING_CHARTS)
  const plotOf = (members: typeof named): SparsePlot => {
    const [{ label, unit = '', factor, scale = [0], limits = {} }] = members
    const shown = (values: readonly (number | null)[]): (number | null)[] =>
      values.map((value) => value && value * factor)
    const lines = members.toSorted((a, b) => compareNames(a.member, b.member))
    const series: SparsePlot['series'] = [
      ...lines.map(({ member, values }) => ({ name: member || label, role: 'observed' as const, y: shown(values) })),
      ...Object.entries(limits).map(([name, limit]) => ({
        name,
        role: 'limit' as const,
        y: x.map(() => limit * factor),
      })),
    ]
    return { title: label, xLabel: 'time', yLabel: unit, x, scale: scale.map((end) => end * factor), series }
  }
  return { leading: leading.map(plotOf), folded: kinds.filter((each) => !leading.includes(each)).map(plotOf) }
}

function momentsOf({ events }: PartView, faults: readonly FaultBrief[]): Moment[] {
  return [
    ...faults.map(({ since, condition }) => ({ micros: microsOf(since), label: conditionWordsOf(condition) })),
    ...events.flatMap(({ kind, effective }) =>
      WORK_WORDS.has(kind) ? { micros: microsOf(effective), label: WORK_WORDS.get(kind)! } : [],
    ),
  ]
}

export function History({ part: view }: { part: PartView }): JSX.Element {
  const { train, topology, part, history } = view
  const described = useSession().quantities[topology]
  const [isUnfolded, setUnfolded] = useState(false)
  if (history.times.length === 0) return <p class="empty">No health is on record for this part.</p>
  const x = history.times.map(microsOf)
  return (
    <Loaded load={(data) => data.faults({ train, topology, part, state: 'all', limit: MAX_MARKED_FAULTS })}>
      {({ items }) => {
        const { leading, folded } = plotsOf(history, x, items, described)
        const moments = momentsNear({ xLabel: 'time', x }, momentsOf(view, items))
        return (
          <>
            <StatusLanes x={x} statuses={history.statuses} moments={moments} />
            {leading.map((plot) => (
              <Chart plot={plot} moments={moments} height={200} />
            ))}
            {folded.length > 0 && (
              <details onToggle={(event) => setUnfolded(event.currentTarget.open)}>
                <summary>{countOf(folded.length, 'more chart')}</summary>
                {isUnfolded && <Charts plots={folded} moments={moments} height={170} />}
              </details>
            )}
          </>
        )
      }}
    </Loaded>
  )
}

/** One stroke for each record, and nothing between them: time without data is not coloured in. */
function StatusLanes({
  x,
  statuses,
  moments,
}: {
  x: number[]
  statuses: readonly string[]
  moments: readonly Moment[]
}): JSX.Element {
  const [ref, width] = useWidth<HTMLElement>()
  const axis = horizontalAxis('time', [...x, ...moments.map(({ micros }) => micros)], width)
  const height = STATUSES.length * LANE_PITCH + MARGIN.bottom
  return (
    <figure class="chart lanes" ref={ref}>
      <svg viewBox={`0 0 ${width} ${height}`} role="img" aria-label="Status over time">
        {STATUSES.map((status, lane) => (
          <g class={status} transform={`translate(0 ${lane * LANE_PITCH + 8})`}>
            <text y="4">{status}</text>
            <path class="grid" d={`M${MARGIN.left} 0H${width - MARGIN.right}`} />
            <path
              class="strokes"
              d={x.map((time, at) => (statuses[at] === status ? `M${axis.at(time).toFixed(1)} -6v12` : '')).join('')}
            />
          </g>
        ))}
        <Ticks axis={axis} height={height} />
      </svg>
    </figure>
  )
}
