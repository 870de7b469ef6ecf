import type { JSX, RefObject } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { Plot } from '../../../schemas/evidence.ts'
import { type Axis, extentOf, numberAxis, timeAxis, valueAxis } from '../axis.ts'
import { formatAmount, formatNumber, formatSpan, formatTime } from '../format.ts'
import { gapsIn } from '../gaps.ts'
import { axisOf } from '../quantities.ts'

type Series = Omit<Plot['series'][number], 'y'> & { readonly y: readonly (number | null)[] }
/** A plot in which a series may have holes. */
export type SparsePlot = Omit<Plot, 'series'> & {
  readonly series: readonly Series[]
  /** Values that the vertical axis reaches, whatever the series hold. */
  readonly scale?: readonly number[]
}

/** Something that happened, marked on each plot over time. */
export interface Moment {
  readonly micros: number
  readonly label: string
}

const COLOURS = 12
/** With more lines than this, they are drawn thin and pale so that their density shows. */
const MAX_BOLD_LINES = 12
const MAX_DOTS = 40
export const MARGIN = { left: 62, right: 16, top: 18, bottom: 24 } as const
const TICK_PITCH = 85
const LETTER_WIDTH = 6.5

export function useWidth<Box extends HTMLElement>(): [RefObject<Box | null>, number] {
  const ref = useRef<Box>(null)
  const [width, setWidth] = useState(600)
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.max(200, entry.contentRect.width)))
    observer.observe(ref.current!)
    return () => observer.disconnect()
  }, [])
  return [ref, width]
}

export function horizontalAxis(label: string, values: readonly number[], width: number): Axis {
  const inner = width - MARGIN.left - MARGIN.right
  return (label === 'time' ? timeAxis : numberAxis)(
    extentOf([values]),
    [MARGIN.left, MARGIN.left + inner],
    Math.max(2, inner / TICK_PITCH),
  )
}

export function Ticks({ axis, height }: { axis: Axis; height: number }): JSX.Element {
  return (
    <g>
      {axis.ticks.map(({ value, label }) => (
        <g transform={`translate(${axis.at(value)} ${height - MARGIN.bottom})`}>
          <path class="grid" d="M0 0v4" />
          <text y="17" text-anchor="middle">
            {label}
          </text>
        </g>
      ))}
    </g>
  )
}

/** Series of one name share a look. Each role has its own kind of line, so that colour is not the only cue. */
function looksOf(series: readonly Series[]): Map<string, string> {
  const names = (role: Series['role']): string[] => [
    ...new Set(series.filter((each) => each.role === role).map(({ name }) => name)),
  ]
  // Limits are listed from mild to grave, and the gravest gets the first look, which is red.
  const ranked = { observed: names('observed'), reference: names('reference'), limit: names('limit').reverse() }
  return new Map(series.map(({ name, role }) => [name, `${role} look-${ranked[role].indexOf(name) % COLOURS}`]))
}

/** A label that would run into the one before it is left to the line's tooltip. */
export function Moments({
  moments,
  axis,
  floor,
  width,
}: {
  moments: readonly Moment[]
  axis: Axis
  floor: number
  width: number
}): JSX.Element {
  let takenUntil = 0
  const marks = moments
    .toSorted((a, b) => a.micros - b.micros)
    .map(({ micros, label }, at, all) => {
      const x = axis.at(micros)
      const size = (label.length + 1) * LETTER_WIDTH
      const roomAfter = (at + 1 < all.length ? width - (all[at + 1].label.length + 1) * LETTER_WIDTH : width) - size
      const left = Math.min(Math.max(takenUntil, x - size / 2), roomAfter)
      const fits = left >= takenUntil && left <= x + size / 2
      if (fits) takenUntil = left + size
      return (
        <g class="moment">
          <title>{`${label}, ${formatTime(micros / 1000)}`}</title>
          <path d={`M${x} ${MARGIN.top - 4}V${floor}`} />
          {fits && (
            <text x={left + size / 2} y="10" text-anchor="middle">
              {label}
            </text>
          )}
        </g>
      )
    })
  return <g>{marks}</g>
}

/** A plot is stretched by up to its own length to reach a moment. One further off would squash it. */
export function momentsNear({ xLabel, x }: Pick<Plot, 'xLabel' | 'x'>, moments: readonly Moment[]): Moment[] {
  if (xLabel !== 'time' || x.length === 0) return []
  const span = x.at(-1)! - x[0] || Infinity
  return moments.filter(({ micros }) => micros >= x[0] - span && micros <= x.at(-1)! + span)
}

interface ChartOptions {
  readonly height?: number
  readonly moments?: readonly Moment[]
}

export function Chart({ plot, height = 220, moments = [] }: ChartOptions & { plot: SparsePlot }): JSX.Element {
  const [ref, width] = useWidth<HTMLElement>()
  const [pointed, setPointed] = useState<number>()
  const { title, xLabel, x, series, scale = [] } = plot
  const { caption, unit } = axisOf(plot.yLabel, title)
  const marked = momentsNear(plot, moments)
  const across = horizontalAxis(xLabel, [...x, ...marked.map(({ micros }) => micros)], width)
  const gaps = xLabel === 'time' ? gapsIn(x) : []
  const floor = height - MARGIN.bottom
  const up = valueAxis(extentOf([scale, ...series.map(({ y }) => y)]), [floor, MARGIN.top], 6)
  const pointAt = (y: Series['y'], at: number): string => `${across.at(x[at]).toFixed(1)} ${up.at(y[at]!).toFixed(1)}`
  const isKnown = (y: Series['y'], at: number): boolean => typeof y[at] === 'number'
  // The zero-length stroke shows a point that has holes on both sides.
  const lineOf = (y: Series['y'], role: Series['role']): string =>
    x
      .map((_, at) =>
        !isKnown(y, at)
          ? ''
          : isKnown(y, at - 1) && (!gaps[at] || role === 'limit')
            ? `L${pointAt(y, at)}`
            : `M${pointAt(y, at)}h0`,
      )
      .join('')
  const looks = looksOf(series)
  const isCrowded = series.filter(({ role }) => role !== 'limit').length > MAX_BOLD_LINES
  const shown = pointed !== undefined && pointed < x.length ? pointed : undefined
  const point = (event: PointerEvent & { currentTarget: SVGSVGElement }): void => {
    const left = event.clientX - event.currentTarget.getBoundingClientRect().left
    const distance = (at: number): number => Math.abs(across.at(x[at]) - left)
    setPointed(x.reduce((best, _, at) => (distance(at) < distance(best) ? at : best), 0))
  }
  const isObserved = ({ role }: Series): number => Number(role === 'observed')
  return (
    <figure class={isCrowded ? 'chart crowded' : 'chart'} ref={ref}>
      <figcaption>
        <b>{title}</b> <span class="muted">{caption}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${width} ${height}`}
        role="img"
        aria-label={title}
        onPointerMove={point}
        onPointerDown={point}
        onPointerLeave={({ pointerType }) => pointerType === 'mouse' && setPointed(undefined)}
      >
        {up.ticks.map(({ value, label }) => (
          <g transform={`translate(${MARGIN.left} ${up.at(value)})`}>
            <path class="grid" d={`M0 0H${width - MARGIN.left - MARGIN.right}`} />
            <text x="-8" y="4" text-anchor="end">
              {label}
            </text>
          </g>
        ))}
        <Ticks axis={across} height={height} />
        <Moments moments={marked} axis={across} floor={floor} width={width} />
        {series
          .toSorted((a, b) => isObserved(a) - isObserved(b))
          .map(({ name, role, y }) => (
            <g class={`series ${looks.get(name)}`}>
              <path d={lineOf(y, role)} />
              {role === 'observed' && x.length <= MAX_DOTS && !isCrowded && (
                <path class="dots" d={x.map((_, at) => (isKnown(y, at) ? `M${pointAt(y, at)}h0` : '')).join('')} />
              )}
            </g>
          ))}
        {shown !== undefined && <path class="cursor" d={`M${across.at(x[shown])} ${MARGIN.top}V${floor}`} />}
      </svg>
      <p class="x-label">
        {captionOf(
          plot,
          shown,
          moments.find((moment) => moment.label === 'onset' && !marked.includes(moment)),
        )}
      </p>
      <p class="key">
        {[...looks].map(([name, look]) => {
          const named = series.filter((each) => each.name === name)
          const value = shown !== undefined && named.length === 1 ? named[0].y[shown] : null
          return (
            <span>
              <svg class={`series swatch ${look}`} viewBox="0 0 22 8" aria-hidden="true">
                <path d="M1 4h20" />
              </svg>
              {name} {typeof value === 'number' && <b>{formatAmount(value, unit)}</b>}
            </span>
          )
        })}
      </p>
    </figure>
  )
}

function captionOf({ xLabel, x }: SparsePlot, pointed: number | undefined, unmarked: Moment | undefined): string {
  const { caption } = axisOf(xLabel)
  if (xLabel !== 'time') return pointed === undefined ? caption : `${caption}: ${formatNumber(x[pointed])}`
  if (x.length === 0) return ''
  if (pointed !== undefined) return formatTime(x[pointed] / 1000)
  const earlier =
    unmarked && unmarked.micros < x[0]
      ? `. The onset was ${formatSpan((x[0] - unmarked.micros) / 1000)} before this plot.`
      : ''
  return `to ${formatTime(x.at(-1)! / 1000)}${earlier}`
}

export function Charts({ plots, ...options }: ChartOptions & { plots: readonly SparsePlot[] }): JSX.Element {
  return (
    <div class="charts">
      {plots.map((plot) => (
        <Chart plot={plot} {...options} />
      ))}
    </div>
  )
}
