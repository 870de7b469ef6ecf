// Labelled rows for training, taken from the same steps that run in service.
import { hash32 } from '../../algorithms/random.ts'
import type { DataItem } from '../../operators/item.ts'
import type { Feed } from '../../runtime/embedded.ts'
import type { Method } from '../../schemas/bundle.ts'
import { indexLabels, type Label } from '../../schemas/label.ts'
import { dayOf, HOUR_MICROS } from '../../schemas/time.ts'
import { mayBeNeighbours, neighbourOf } from '../../topologies/running-gear/channels.ts'
import { type PointRows, quantitiesIn, type Rows } from '../../topologies/running-gear/grader.ts'
import { levelOf } from '../../topologies/running-gear/neighbours.ts'
import { rowsChain } from '../../topologies/running-gear/index.ts'
import type { Grade } from '../../topologies/running-gear/model.ts'
import type { Window } from '../../topologies/running-gear/windows.ts'
import { runChain } from '../runner.ts'

export interface Example {
  readonly own: PointRows
  readonly neighbour: PointRows | undefined
  readonly grade: Grade
  /** Whether the labels ever show wear on this point or beside it. */
  readonly history: 'wears' | 'sound'
}

const MOST_EXAMPLES_OF_EACH_HISTORY = 16_000

/** Runs of hourly examples, each of one point on one day. It thins itself evenly, so memory is bounded. */
export class Examples {
  readonly #method: Method
  readonly #baselineMicros: number | undefined
  readonly #shelves = { wears: newShelf(), sound: newShelf() }

  constructor(method: Method, baselineMicros: number | undefined) {
    this.#method = method
    this.#baselineMicros = baselineMicros
  }

  get runs(): Example[][] {
    return Object.values(this.#shelves).flatMap(({ runs }) => [...runs.values()])
  }

  async read(feed: Feed, labels: readonly Label[]): Promise<void> {
    const labelsAt = indexLabels(labels)
    const sickness = Map.groupBy(labels.filter(isSick), ({ train, part }) => `${train}\n${part}`)
    for await (const item of runChain(rowsChain(this.#method, this.#baselineMicros), feed)) {
      const { timeMicros } = item.value.window
      if (!isHourly(item.value.window)) continue
      const { train, name } = item.part
      this.#take(item, labelsAt(train, name, timeMicros, timeMicros), sickness.get(`${train}\n${name}`) ?? [])
    }
  }

  #take({ part, value }: DataItem<Rows>, now: readonly Label[], ever: readonly Label[]): void {
    if (now.length === 0 || now.some(({ status }) => status === 'unknown')) return
    const points = value.points.filter((evidence) => quantitiesIn(evidence) !== 0)
    // A label that names no point is taken to mean the one that stands highest.
    const highest = points.toSorted((left, right) => levelOf(right) - levelOf(left))[0]?.point.name
    for (const own of points) {
      const { name } = own.point
      const label = now.find((each) => isSick(each) && (each.component ?? highest) === name)
      const isBeside = ever.some(({ component }) => component !== null && mayBeNeighbours(name, component))
      const history = isBeside || ever.some(({ component }) => (component ?? name) === name) ? 'wears' : 'sound'
      // A worn point also raises its neighbour's readings. Our method corrects those before grading, so only the paper's trains on them.
      if (this.#method === 'default' && isBeside && !ever.some(({ component }) => component === name)) continue
      const neighbour = points.find(({ point }) => point.name === neighbourOf(name))
      const run = `${part.train}\n${part.name}\n${name}\n${dayOf(value.window.timeMicros)}`
      shelve(this.#shelves[history], run, {
        own,
        neighbour,
        grade: (label?.status ?? 'healthy') as Grade,
        history,
      })
    }
  }
}

/** Picks one window an hour. Neighbouring ones are nearly the same. */
export function isHourly({ endMicros, lengthMicros, coveredMicros }: Window): boolean {
  return endMicros % HOUR_MICROS < Math.max(lengthMicros, coveredMicros)
}

export function isSick({ status }: Label): boolean {
  return status === 'degraded' || status === 'faulty'
}

interface Shelf {
  readonly runs: Map<string, Example[]>
  count: number
  /** One run in this many is kept, chosen by its name. */
  oneIn: number
}

function newShelf(): Shelf {
  return { runs: new Map(), count: 0, oneIn: 1 }
}

function shelve(shelf: Shelf, run: string, example: Example): void {
  if (hash32(run) % shelf.oneIn !== 0) return
  if (!shelf.runs.get(run)?.push(example)) shelf.runs.set(run, [example])
  if (++shelf.count <= MOST_EXAMPLES_OF_EACH_HISTORY) return
  shelf.oneIn *= 2
  for (const [name, examples] of shelf.runs) {
    if (hash32(name) % shelf.oneIn !== 0 && shelf.runs.delete(name)) shelf.count -= examples.length
  }
}
