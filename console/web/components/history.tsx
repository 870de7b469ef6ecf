import type { JSX } from 'preact'
import { STATUSES } from '../../../schemas/health.ts'
import type { PartView } from '../../views.ts'
import { compareNames } from '../../vocabulary.ts'
import { quantityOf } from '../format.ts'
import { Charts, horizontalAxis, MARGIN, type SparsePlot, Ticks, useWidth } from './chart.tsx'

const LANE_PITCH = 17

/** `A1.temperature` shares a chart with `A2.temperature`, and `belief.a.upper` with `belief.b.lower`. */
function placeOf(name: string): { chart: string; line: string } {
  const [first, ...rest] = name.split('.')
  if (rest.length === 1) return { chart: rest[0], line: first }
  return { chart: first, line: rest.join('.') || first }
}

function plotsOf({ indicators }: PartView['history'], x: number[]): SparsePlot[] {
  return [...Map.groupBy(indicators, ({ name }) => placeOf(name).chart)].map(([chart, members]) => ({
    title: quantityOf(chart).label,
    xLabel: 'time',
    yLabel: quantityOf(chart).unit,
    x,
    series: members
      .toSorted((a, b) => compareNames(a.name, b.name))
      .map(({ name, values }) => ({ name: placeOf(name).line, role: 'observed', y: values })),
  }))
}

export function History({ part: { history } }: { part: PartView }): JSX.Element {
  if (history.times.length === 0) return <p class="empty">No health is on record for this part.</p>
  const x = history.times.map((time) => Date.parse(time) * 1000)
  const plots = plotsOf(history, x)
  return (
    <>
      <StatusLanes x={x} statuses={history.statuses} />
      <Charts plots={plots} height={plots.length > 2 ? 170 : 320} />
    </>
  )
}

/** One stroke for each record, and nothing between them: time without data is not coloured in. */
function StatusLanes({ x, statuses }: { x: number[]; statuses: readonly string[] }): JSX.Element {
  const [ref, width] = useWidth<HTMLElement>()
  const axis = horizontalAxis('time', x, width)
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
