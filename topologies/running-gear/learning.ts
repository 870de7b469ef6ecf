// The windows of a baseline, kept until they are fitted. Each channel has its own start, so a new bearing learns alone.
import { fade } from '../../algorithms/fading-mean.ts'
import type { Part } from '../../operators/item.ts'
import * as avro from '../../schemas/avro.ts'
import { formatDuration } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import { layoutOf, MISSING } from './channels.ts'
import type { Reading } from './duty.ts'
import { EVIDENCE, LEARNING } from './tuning.ts'

export type BaselineOf = (part: Part) => number

const learnerSchema = avro.record('Learner', {
  sinceMicros: avro.double,
  lastMicros: avro.double,
  runningMicros: avro.double,
  windows: avro.int,
  /** The fading mean of the rise that older normals show on the same point. */
  rise: avro.double,
})
export const learningSchema = avro.record('Learning', {
  learners: avro.map('NamedLearner', learnerSchema),
  names: avro.array(avro.string),
  rows: avro.array(avro.record('LearnedRow', { timeMicros: avro.double, values: avro.float32Array })),
  /** One window in this many is kept. */
  stride: avro.int,
  skipped: avro.int,
})
export type Learning = avro.Infer<typeof learningSchema>

export function newLearning(): Learning {
  return { learners: new Map(), names: [], rows: [], stride: 1, skipped: 0 }
}

/** A baseline's rows. A value that was not read is missing. */
export interface Table {
  readonly stride: number
  column(name: string): number[]
}

/** One window's work on a part's learning. */
export class Intake {
  readonly #learning: Learning
  readonly #reading: Reading
  readonly #baselineMicros: number
  #isWanted = false

  constructor(learning: Learning, reading: Reading, baselineMicros: number) {
    this.#learning = learning
    this.#reading = reading
    this.#baselineMicros = baselineMicros
  }

  /**
   * Counts the window for a learner, or returns the fitted model once its baseline is complete. While older normals show
   * a `rise` the baseline starts again, because it would learn a fault.
   */
  learn<Model>(key: string, rise: number, fit: (table: Table) => Model | undefined): Model | undefined {
    const { learners, rows, names, stride } = this.#learning
    const { timeMicros, coveredMicros } = this.#reading
    const fresh = { sinceMicros: timeMicros, lastMicros: timeMicros, runningMicros: 0, windows: 0 }
    const learner = entryOf(learners, key, () => ({ ...fresh, rise: 0 }))
    learner.rise = fade(learner.rise, Math.min(rise, 1), 1 / EVIDENCE.scales[2])
    if (learner.rise > LEARNING.suspectRise) Object.assign(learner, fresh)
    if (timeMicros - learner.sinceMicros >= this.#baselineMicros && !lackOf(learner, this.#baselineMicros)) {
      const own = rows.filter((row) => row.timeMicros >= learner.sinceMicros)
      const column = (name: string, at = names.indexOf(name)): number[] =>
        own.map(({ values }) => values[at] ?? MISSING)
      const model = fit({ stride, column })
      if (model) learners.delete(key)
      if (model) return model
    }
    learner.lastMicros = timeMicros
    learner.runningMicros += coveredMicros
    learner.windows++
    this.#isWanted = true
    return undefined
  }

  /** Keeps the window if a learner wants it, and drops the rows that none does. */
  finish(mostRows: number, columnsOf: () => Iterable<readonly [name: string, value: number]>): void {
    const learning = this.#learning
    const { learners, names } = learning
    const { timeMicros } = this.#reading
    if (learners.size === 0 && names.length === 0) return
    // A channel that has gone must not hold the rows for ever. A part that only stood keeps its learners.
    const isIdle = (lastMicros: number): boolean => timeMicros - lastMicros > this.#baselineMicros
    forget(learners, (_, { lastMicros }) => isIdle(lastMicros))
    let sinceMicros = Infinity
    for (const learner of learners.values()) sinceMicros = Math.min(sinceMicros, learner.sinceMicros)
    if (learning.rows[0]?.timeMicros < sinceMicros)
      learning.rows = learning.rows.filter((row) => row.timeMicros >= sinceMicros)
    if (learning.rows.length === 0) Object.assign(learning, { stride: 1, skipped: 0 }).names.length = 0
    if (!this.#isWanted || ++learning.skipped < learning.stride) return
    learning.skipped = 0
    const values: number[] = names.map(() => MISSING)
    let at = -1
    for (const [name, value] of columnsOf()) {
      if (names[++at] !== name) at = names.indexOf(name)
      if (at < 0 && names.length < MOST_COLUMNS) at = names.push(name) - 1
      if (at >= 0) values[at] = value
    }
    if (learning.rows.push({ timeMicros, values: Float32Array.from(values) }) <= mostRows) return
    learning.rows = learning.rows.filter((_, index) => index % 2 === 0)
    learning.stride *= 2
  }
}

const MOST_COLUMNS = 640

/** The name of the column that holds a place of `Reading.duty`. No channel's name is empty before its dot. */
export const DUTY_COLUMNS = Array.from({ length: 16 }, (_, place) => `.duty${place}`)

/** A reading's duty, and the levels of these channels unless they are past a limit. */
export function columnsOf(reading: Reading, kind: 'pointChannels' | 'others'): [string, number][] {
  const { duty, levels, layout, pastLimit } = reading
  const columns = Array.from(duty, (value, place): [string, number] => [DUTY_COLUMNS[place], value])
  for (const { name, index } of layoutOf(layout)[kind])
    columns.push([name, pastLimit.includes(name) ? MISSING : levels[index]])
  return columns
}

/** Whether a column was read in nearly all of the rows in which another was. */
export function isMostlyRead(column: readonly number[], beside: readonly number[]): boolean {
  const wanted = column.filter((_, row) => beside[row] !== MISSING)
  return wanted.filter((value) => value === MISSING).length <= LEARNING.mostMissingShare * wanted.length
}

function lackOf(
  { runningMicros, windows }: avro.Infer<typeof learnerSchema>,
  baselineMicros: number,
): string | undefined {
  const leastMicros = LEARNING.leastRunningShare * baselineMicros
  if (windows < LEARNING.leastRows)
    return `has ${windows} of the ${LEARNING.leastRows} windows of running that it needs`
  if (runningMicros >= leastMicros) return undefined
  return `has ${formatDuration(runningMicros)} of the ${formatDuration(leastMicros)} of running that it needs`
}

/** Completes "A1 is learning …". */
export function progressOf(
  { learners }: Learning,
  key: string,
  { timeMicros }: Reading,
  baselineMicros: number,
): string {
  const learner = learners.get(key)
  if (!learner) return 'its baseline, which needs live readings that are within the limits'
  if (learner.rise > LEARNING.suspectRise) return 'its baseline, which waits until the part reads normal again'
  if (timeMicros - learner.sinceMicros < baselineMicros)
    return `its baseline, which takes ${formatDuration(baselineMicros)}`
  return `its baseline, which ${lackOf(learner, baselineMicros) ?? 'has too few windows in which all its channels were read'}`
}
