// The fleet in figures and in tiles.
import type { JSX } from 'preact'
import { SEVERITIES } from '../../../schemas/fault.ts'
import type { FleetView, TrainSummary } from '../../views.ts'
import { coverageOf, SHOWN_STATUSES, type StatusCounts, sumCounts, totalOf, worstOf } from '../../vocabulary.ts'
import { faultQueryOf, isNarrowing, useFilter } from '../filter.ts'
import { countOf, formatAge, formatNumber, formatShare, formatTime, wordsOf } from '../format.ts'
import { trainLink } from '../routes.ts'
import { Loaded, useSession } from '../session.tsx'
import { ExportButton } from './export-button.tsx'
import { Mark, SeverityTag, SimulatedTag, StatusKey } from './marks.tsx'
import { Panel } from './shell.tsx'
import { TrainDrawing } from './train-drawing.tsx'

/** Up to this many trains are all drawn. A larger fleet gets tiles, and drawings of its most urgent trains. */
const MAX_DRAWN = 3
const MAX_LARGE_TILES = 48
/** Tiles are as wide as the longest name, up to this. A longer name wraps. */
const MAX_TILE_LETTERS = 20
const KNOWN_ORDER = ['running-gear', 'vibration', 'suspension', 'brake', 'traction']

export function topologiesOf({ trains }: FleetView): string[] {
  const present = new Set(trains.flatMap(({ topologies }) => topologies.map(({ topology }) => topology)))
  return [...new Set([...KNOWN_ORDER.filter((name) => present.has(name)), ...present])]
}

function countsOf({ topologies }: TrainSummary, name: string): StatusCounts | undefined {
  return topologies.find(({ topology }) => topology === name)?.parts
}

function describe(counts: StatusCounts): string {
  return SHOWN_STATUSES.filter((status) => counts[status] > 0)
    .map((status) => `${formatNumber(counts[status])} ${status}`)
    .join(', ')
}

export function Figures({ fleet }: { fleet: FleetView }): JSX.Element {
  return (
    <div class="figures">
      {SEVERITIES.toReversed().map((severity) => {
        const [open, acknowledged, shelved] = ['open', 'acknowledged', 'shelved'].map(
          (state) => fleet.faults.find((each) => each.severity === severity && each.state === state)?.count ?? 0,
        )
        return (
          <div class={`figure faults ${open + acknowledged > 0 ? severity : 'none'}`}>
            <b>{formatNumber(open + acknowledged)}</b>
            <SeverityTag severity={severity} />
            <small>
              {open} unacknowledged{shelved > 0 && `, ${shelved} shelved`}
            </small>
          </div>
        )
      })}
      {topologiesOf(fleet).map((topology) => {
        const counts = sumCounts(fleet.trains.flatMap((train) => countsOf(train, topology) ?? []))
        const present = SHOWN_STATUSES.filter((status) => counts[status] > 0)
        return (
          <div class="figure subsystem" title={describe(counts)}>
            <span class="line">
              <b>{wordsOf(topology)}</b>
              <small>
                {formatShare(coverageOf(counts))} of {formatNumber(totalOf(counts))} assessed
              </small>
            </span>
            <span class="bar">
              {present.map((status) => (
                <i class={status} style={{ flexGrow: counts[status] }} />
              ))}
            </span>
            <span class="key" role="img" aria-label={describe(counts)}>
              {present.map((status) => (
                <span>
                  <Mark status={status} />
                  {formatNumber(counts[status])}
                </span>
              ))}
            </span>
          </div>
        )
      })}
    </div>
  )
}

export function Trains({ fleet }: { fleet: FleetView }): JSX.Element {
  const [filter] = useFilter()
  if (fleet.trains.length === 0) return <p class="panel empty">No part has been assessed.</p>
  if (!isNarrowing(filter)) return <FoundTrains fleet={fleet} trains={fleet.trains} />
  const query = faultQueryOf(filter)
  return (
    <Loaded request={query} load={async (data) => new Set(await data.trains(query))}>
      {(names) => <FoundTrains fleet={fleet} trains={fleet.trains.filter(({ train }) => names.has(train))} />}
    </Loaded>
  )
}

function FoundTrains({ fleet, trains }: { fleet: FleetView; trains: readonly TrainSummary[] }): JSX.Element {
  const ranked = trains.toSorted((a, b) => (a.rank ?? fleet.trains.length) - (b.rank ?? fleet.trains.length))
  const isLarge = fleet.trains.length > MAX_DRAWN
  const drawn = ranked.slice(0, MAX_DRAWN).filter(({ faults }) => faults > 0 || trains.length <= MAX_DRAWN)
  return (
    <>
      {isLarge && <Tiles fleet={fleet} found={ranked} />}
      {drawn.map((train, at) => (
        <DrawnTrain key={train.train} summary={train} aside={at === 0 && !isLarge && <StatusKey />} />
      ))}
    </>
  )
}

function DrawnTrain({ summary, aside }: { summary: TrainSummary; aside: JSX.Element | false }): JSX.Element {
  const { train, simulated, time } = summary
  const { nowMs, status } = useSession()
  const title = (
    <>
      <a href={trainLink(train)}>{train}</a> {simulated && <SimulatedTag />}{' '}
      {time !== null && (
        <small>
          {status?.clock === 'wall' ? `newest data ${formatAge(time, nowMs)} old` : `data to ${formatTime(time)}`}
        </small>
      )}
    </>
  )
  return (
    <Panel title={title} aside={aside}>
      <Loaded load={(data) => data.train(train)}>{(view) => <TrainDrawing train={view} />}</Loaded>
    </Panel>
  )
}

function Tiles({ fleet, found }: { fleet: FleetView; found: readonly TrainSummary[] }): JSX.Element {
  const [filter] = useFilter()
  const longest = Math.max(...found.map(({ train }) => train.length))
  const topologies = topologiesOf(fleet)
  const simulated = fleet.trains.filter((train) => train.simulated).length
  const title = (
    <>
      {found.length < fleet.trains.length && `${found.length} of `}
      {countOf(fleet.trains.length, 'train')}{' '}
      {simulated > 0 && <SimulatedTag text={simulated < fleet.trains.length ? `${simulated} simulated` : undefined} />}
    </>
  )
  const aside = (
    <>
      <StatusKey />
      <ExportButton file="parts.csv" query={{ ...faultQueryOf(filter) }} />
    </>
  )
  return (
    <Panel title={title} aside={aside}>
      <div
        class={fleet.trains.length > MAX_LARGE_TILES ? 'tiles' : 'tiles large'}
        style={{ '--letters': Math.min(longest, MAX_TILE_LETTERS) }}
      >
        {found.map((train) => (
          <Tile key={train.train} train={train} topologies={topologies} />
        ))}
      </div>
      <small>
        Left to right, each train's worst part in: {topologies.map((name) => wordsOf(name).toLowerCase()).join(', ')}. A
        number counts its faults.
      </small>
    </Panel>
  )
}

function Tile({ train, topologies }: { train: TrainSummary; topologies: readonly string[] }): JSX.Element {
  const { nowMs } = useSession()
  const counts = sumCounts(train.topologies.map(({ parts }) => parts))
  const isSilent = counts.stale === totalOf(counts)
  const lines = train.topologies.map(({ topology, parts }) => `${wordsOf(topology)}: ${describe(parts)}`)
  const faults = train.severity === null ? [] : [`${countOf(train.faults, 'fault')}, at worst ${train.severity}`]
  return (
    <a
      class={`tile ${train.severity ?? ''}`}
      href={trainLink(train.train)}
      title={[train.train, ...faults, ...lines].join('\n')}
    >
      <span class="name">{train.train}</span>
      {train.faults > 0 && <b class="count">{train.faults}</b>}
      <span class="cells">
        {isSilent ? (
          <>
            <Mark status="stale" />
            <span>{train.time === null ? 'no data' : formatAge(train.time, nowMs)}</span>
          </>
        ) : (
          topologies.map((topology) => {
            const parts = countsOf(train, topology)
            return parts ? <Mark status={worstOf(parts)} /> : <i class="absent" />
          })
        )}
      </span>
    </a>
  )
}
