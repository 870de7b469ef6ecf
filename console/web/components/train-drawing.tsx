// A train from the side. The layout comes from the parts' names: `car3/bogie1` is drawn on the car `car3`.
import type { JSX } from 'preact'
import type { FaultBrief, PartSummary, TrainView } from '../../views.ts'
import { keyOf } from '../../vocabulary.ts'
import { conditionWordsOf, titleOf, wordsOf } from '../format.ts'
import { faultLink, partLink } from '../routes.ts'
import { GLYPHS, Mark } from './marks.tsx'

const CAR_WIDTH = 240
const MAX_CARS = 20

interface Fitting {
  /** The outline, around the point where the status mark goes. */
  readonly outline: string
  readonly detail?: string
  readonly y: number
  /** Where along the car each of this many sits. Undefined if they do not fit. */
  places(count: number): number[] | undefined
}

function circle(x: number, radius: number): string {
  return `M${x - radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0z`
}

function box(width: number, height: number): string {
  const [across, down] = [width - 8, height - 8]
  return `M${-across / 2} ${-height / 2}h${across}q4 0 4 4v${down}q0 4 -4 4h${-across}q-4 0 -4 -4v${-down}q0 -4 4 -4z`
}

function centred(pitch: number, most: number): Fitting['places'] {
  return (count) =>
    count > most ? undefined : Array.from({ length: count }, (_, at) => CAR_WIDTH / 2 + (at - (count - 1) / 2) * pitch)
}

const bogiePlaces: Fitting['places'] = (count) => (count > 2 ? undefined : [48, 192])

const FITTINGS = new Map<string, Fitting>([
  ['traction', { outline: box(48, 22), detail: 'M-19 -2h7M-19 2h7M11 0q2 -5 4 0t4 0', y: 15, places: centred(54, 4) }],
  [
    'suspension',
    {
      outline: box(54, 19),
      detail: 'M-22 -5l8 2.5l-8 2.5l8 2.5l-8 2.5M22 -5l-8 2.5l8 2.5l-8 2.5l8 2.5',
      y: 91,
      places: bogiePlaces,
    },
  ],
  ['brake', { outline: circle(0, 12), detail: 'M0 -12v-4', y: 95, places: centred(28, 2) }],
  [
    'running-gear',
    {
      outline: circle(-23, 14) + circle(23, 14) + box(20, 18),
      detail: [-23, 23].map((x) => circle(x, 10) + circle(x, 2.5)).join(''),
      y: 116,
      places: bogiePlaces,
    },
  ],
  [
    'vibration',
    {
      outline: box(31, 18),
      detail: 'M-12.5 -2v4M-10 -5v10M10 -5v10M12.5 -2v4',
      y: 120,
      places: (count) => (count > 2 ? undefined : [102, 138]),
    },
  ],
])

function bodyOf(isFirst: boolean, isLast: boolean): string {
  const left = isFirst ? 'H10q-8 0 -8 -9q0 -10 12 -25q16 -19 42 -19z' : 'H7q-4 0 -4 -4V33q0 -7 7 -7z'
  const right = isLast ? 'H184q26 0 42 19q12 15 12 25q0 9 -8 9' : 'H230q7 0 7 7V75q0 4 -4 4'
  return `M120 26${right}${left}`
}

export function statusDetailOf({ status, reported, condition, reason }: PartSummary): string | null {
  if (status === 'unknown' || status === 'healthy') return reason ?? (condition && conditionWordsOf(condition))
  if (status !== 'stale') return [condition && conditionWordsOf(condition), reason].filter(Boolean).join('. ') || null
  return reported === null ? 'No health is on record.' : `No recent data. It was last ${reported}.`
}

function describePart(part: PartSummary): string {
  return `${part.part}, ${wordsOf(part.topology).toLowerCase()}: ${part.status}. ${statusDetailOf(part) ?? ''}`.trim()
}

/** Between `car2` and `car4` there is a `car3`, even if nothing on it is monitored. */
function withUnmonitored(names: string[]): string[] {
  const numbers = names.map((name) => Number(/^car([1-9]\d?)$/.exec(name)?.[1]))
  const count = numbers.at(-1)! - numbers[0] + 1
  if (numbers.some(Number.isNaN) || !(count <= MAX_CARS)) return names
  return Array.from({ length: count }, (_, at) => `car${numbers[0] + at}`)
}

export function TrainDrawing({ train }: { train: TrainView }): JSX.Element {
  const faults = Map.groupBy(
    train.faults.filter(({ state }) => state !== 'shelved'),
    keyOf,
  )
  const cars = Map.groupBy(train.parts, ({ part }) => part.slice(0, Math.max(0, part.indexOf('/'))))
  const loose = cars.get('') ?? []
  const names = withUnmonitored([...cars.keys()].filter((name) => name !== ''))
  return (
    <div class="train">
      <div class="cars" style={{ '--cars': names.length }}>
        {names.map((name, at) => (
          <Car
            key={name}
            name={name}
            parts={cars.get(name) ?? []}
            faults={faults}
            isFirst={at === 0}
            isLast={at === names.length - 1}
          />
        ))}
      </div>
      <PartChips parts={loose} />
      <Callouts parts={loose} faults={faults} />
    </div>
  )
}

interface PartsProps {
  readonly parts: readonly PartSummary[]
  readonly faults: ReadonlyMap<string, FaultBrief[]>
}

function Car({
  name,
  parts,
  faults,
  isFirst,
  isLast,
}: PartsProps & { name: string; isFirst: boolean; isLast: boolean }): JSX.Element {
  const undrawn: PartSummary[] = []
  const drawn = [...Map.groupBy(parts, ({ topology }) => topology)].flatMap(([topology, alike]) => {
    const fitting = FITTINGS.get(topology)
    const places = fitting?.places(alike.length)
    if (!fitting || !places) undrawn.push(...alike)
    // A lone second bogie belongs at the car's far end.
    const skipped = places && places.length > alike.length && /\D0*2$/.test(alike[0].part) ? 1 : 0
    return fitting && places ? alike.map((part, at) => ({ part, fitting, x: places[at + skipped] })) : []
  })
  const windows = [22, 56, 90, 124, 158, 192].filter((x) => !(isFirst && x < 50) && !(isLast && x > 160))
  return (
    <div class="car">
      <svg viewBox={`0 0 ${CAR_WIDTH} 136`} role="group" aria-label={name}>
        <path class="rail" d={`M0 132H${CAR_WIDTH}`} />
        {!isLast && <path class="gangway" d="M236 34h4v38h-4z" />}
        {!isFirst && <path class="gangway" d="M0 34h4v38h-4z" />}
        <path class="body" d={bodyOf(isFirst, isLast)} />
        {windows.map((x) => (
          <rect class="window" x={x} y="35" width="26" height="16" rx="3" />
        ))}
        {isFirst && <path class="window" d="M14 51q11 -14 26 -16h6v16z" />}
        {isLast && <path class="window" d="M226 51q-11 -14 -26 -16h-6v16z" />}
        <text x={CAR_WIDTH / 2} y="70">
          {name}
        </text>
        {bogiePlaces(2)!.map((x) => (
          <path
            class="bare"
            transform={`translate(${x} 116)`}
            d={`${circle(-23, 13.5)}${circle(23, 13.5)}M0 0v-37M-9 0h18`}
          />
        ))}
        {drawn.map(({ part, fitting, x }) => (
          <a class={`fitting ${part.status}`} href={partLink(part)} aria-label={describePart(part)}>
            <title>{describePart(part)}</title>
            <g transform={`translate(${x} ${fitting.y})`}>
              {faults.has(keyOf(part)) && (
                <path class={`halo ${faults.get(keyOf(part))![0].severity}`} d={fitting.outline} />
              )}
              <path class="backing" d={fitting.outline} />
              <path class="outline" d={fitting.outline} />
              <path class="detail" d={fitting.detail} />
              <path class="glyph" d={GLYPHS[part.status]} transform="translate(-8 -8)" />
            </g>
          </a>
        ))}
      </svg>
      <PartChips parts={undrawn} />
      <Callouts parts={parts} faults={faults} />
    </div>
  )
}

/** For parts that have no place in the drawing, such as a test rig's or a custom topology's. */
function PartChips({ parts }: Pick<PartsProps, 'parts'>): JSX.Element {
  return (
    <div class="chips">
      {parts.map((part) => (
        <a class="chip" href={partLink(part)} title={describePart(part)} aria-label={describePart(part)}>
          <Mark status={part.status} />
          {part.part}
        </a>
      ))}
    </div>
  )
}

function Callouts({ parts, faults }: PartsProps): JSX.Element {
  return (
    <div class="callouts">
      {parts
        .flatMap((part) => faults.get(keyOf(part)) ?? [])
        .map((fault) => (
          <a class={`callout ${fault.severity}`} href={faultLink(fault.id)}>
            <b>{titleOf(fault)}</b> {fault.part.slice(fault.part.indexOf('/') + 1)}
          </a>
        ))}
    </div>
  )
}
