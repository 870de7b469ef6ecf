// Finds two stretches of rows that cover the same time: a clock that was set back, or two vehicles under one name.
import { InputError } from '../../schemas/errors.ts'
import { formatInstant } from '../../schemas/time.ts'
import { quoted } from '../tables/table.ts'
import type { PartRows, StoredPart } from './part-rows.ts'

/** Rows that are remembered for each channel, which is how many stretches at once can be told apart. */
const RECENT_ROWS = 4
/** So many rows in a row must alternate between stretches. Rows in random order never do. */
const LEAST_ALTERNATIONS = 16
/** The stretches lie at least this many of their own rows apart. */
const LEAST_DISTANCE_ROWS = 4

interface Recent {
  source: string
  /** The newest last. */
  readonly positions: number[]
  timeMicros: number
  stepMicros: number
  stride: number
  alternations: number
  /** The last reading's channel. Files that differ in it hold other sensors of the part. */
  lastChannel: number
  /** Rows on end that came from another file than the row before, at that file's own steady rate. */
  turns: number
  readonly byFile: Map<string, { timeMicros: number; stepMicros: number }>
}

const isNear = (aMicros: number, bMicros: number): boolean => Math.abs(aMicros - bMicros) <= 0.05 * aMicros

/** Takes a part's rows in time order. Those of two stretches then come in turn from two places in the file. */
export class OverlapWatch {
  readonly #part: StoredPart
  readonly #byChannel: Recent[] = []

  constructor(part: StoredPart) {
    this.#part = part
  }

  /** `channel` is the row's first. Throws once an overlap is certain. */
  add(row: PartRows, channel: number): void {
    const { source, position, timeMicros } = row
    const recent = (this.#byChannel[channel] ??= {
      source,
      positions: [],
      timeMicros,
      stepMicros: 0,
      stride: 0,
      alternations: 0,
      lastChannel: -1,
      turns: 0,
      byFile: new Map(),
    })
    const { positions } = recent
    if (recent.source === source) recent.turns = 0
    else {
      this.#changeFile(recent, row)
      ;[recent.source, positions.length] = [source, 0]
    }
    const last = positions.length - 1
    const distance = last < 0 ? 0 : Math.abs(position - positions[last])
    let stride = Infinity
    for (let at = 0; at < last; at++) stride = Math.min(stride, Math.abs(position - positions[at]))
    const stepMicros = timeMicros - recent.timeMicros
    const isAlternating =
      distance > LEAST_DISTANCE_ROWS * stride && stride <= 2 * recent.stride && 2 * stride >= recent.stride
    // Stretches that fill each other's holes evenly are one recording, as the partitions of a topic are.
    const isUneven = !isNear(stepMicros, recent.stepMicros) || stepMicros === 0
    recent.alternations = isAlternating && isUneven ? recent.alternations + 1 : 0
    if (recent.alternations === LEAST_ALTERNATIONS) throw this.#overlap(source, [positions[last], position], timeMicros)
    recent.timeMicros = timeMicros
    recent.stepMicros = stepMicros
    recent.stride = stride
    if (last + 1 < RECENT_ROWS) positions.push(position)
    else {
      for (let at = 0; at < last; at++) positions[at] = positions[at + 1]
      positions[last] = position
    }
  }

  /** Two loggers each keep their own beat, and make an uneven one together. The shards of one recording do not. */
  #changeFile(recent: Recent, { source, timeMicros, channels, count }: PartRows): void {
    const own = recent.byFile.get(source)
    const [ownStepMicros, stepMicros] = [timeMicros - (own?.timeMicros ?? NaN), timeMicros - recent.timeMicros]
    const isTurn =
      channels[count - 1] === recent.lastChannel &&
      isNear(ownStepMicros, own?.stepMicros ?? NaN) &&
      // Readings at one time are rejected as conflicts.
      stepMicros > 0
    recent.turns = isTurn ? recent.turns + Number(!isNear(stepMicros, recent.stepMicros)) : 0
    recent.lastChannel = channels[count - 1]
    recent.byFile.set(source, { timeMicros, stepMicros: ownStepMicros })
    if (recent.turns < LEAST_ALTERNATIONS) return
    throw new InputError(
      'overlapping-rows',
      `${recent.source} and ${source} both give readings of ${quoted(this.#part.part)} around ${formatInstant(timeMicros)}, ` +
        'each at its own times. If they are of two vehicles or parts, give "train" or "part" in a mapping, from a ' +
        "column or the file's name. If they are one recording, join them in one file, sorted by time.",
    )
  }

  #overlap(source: string, positions: number[], timeMicros: number): InputError {
    return new InputError(
      'overlapping-rows',
      `${source}: the time jumps back. The rows near ${Math.min(...positions)} and near ${Math.max(...positions)} give ` +
        `${quoted(this.#part.part)} different readings around ${formatInstant(timeMicros)}. If they are of two vehicles ` +
        'or parts, give "train" or "part" in a mapping. If the clocks went back, give "time.zone". If a logger ' +
        'restarted, save each run as a file of its own. If they are one recording, sort the rows by time.',
    )
  }
}
