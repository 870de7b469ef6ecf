// No train depends on another, so a fleet can be worked through a few trains at a time, and in several threads.
import { setImmediate } from 'node:timers/promises'
import type { Input } from '../schemas/input.ts'
import { inputsOfLog, type LogPiece } from './container/log-pieces.ts'
import { mergeByTime, type TimedSource } from './framing/merge.ts'
import { framesOf, type TablePart, type Upcoming } from './framing/part-frames.ts'
import { rejectedInputsOf } from './framing/rejections.ts'
import type { Run } from './framing/runs.ts'
import { SpareRows } from './framing/spare-rows.ts'
import type { PartSummary } from './part-list.ts'
import { withEndsApart } from './whole-recordings.ts'

/** About one train's. Their state then fits the processor's cache, and starting a group costs little beside them. */
const LEAST_PARTS = 16
/** Small enough that a batch, and what a topology makes of it, dies young. */
const BATCH = { inputs: 512, channels: 2048, samples: 1 << 19 }

export type FrameSource =
  | ({ readonly kind: 'table' } & TablePart)
  | { readonly kind: 'log'; readonly pieces: readonly LogPiece[] }

/** Says where some trains' inputs are. It is plain data, which any thread can read while the files are open. */
export interface TrainGroup {
  readonly trains: ReadonlySet<string>
  /** On a tie in time, the earlier one goes first. */
  readonly sources: readonly FrameSource[]
  readonly rejections: readonly Run<null>[]
  /** Trains that have one long frame for each part. */
  readonly recordedWhole: ReadonlySet<string>
  readonly receivedMicros: number
  readonly memoryBytes: number
}

/** Each train is in exactly one group, and the first also has the unusable rows. The logs' trains must be apart. */
export function groupByTrain(fleet: TrainGroup, parts: readonly PartSummary[]): TrainGroup[] {
  const partsOf = Map.groupBy(parts, ({ train }) => train)
  const sourcesOf = Map.groupBy(fleet.sources, (each) => (each.kind === 'log' ? each.pieces[0] : each.stored).train!)
  const groups: string[][] = [[]]
  let count = 0
  for (const train of sourcesOf.keys()) {
    if (count >= LEAST_PARTS) {
      groups.push([])
      count = 0
    }
    groups.at(-1)!.push(train)
    count += partsOf.get(train)!.length
  }
  return groups.map((trains, index) => ({
    ...fleet,
    trains: new Set(trains),
    sources: trains.flatMap((train) => sourcesOf.get(train)!),
    rejections: index === 0 ? fleet.rejections : [],
    recordedWhole: new Set(trains.filter((train) => fleet.recordedWhole.has(train))),
  }))
}

/** Unusable rows first, then frames in time order. A `lent` batch may be overwritten once the next is asked for. */
export async function* batchesOf(group: TrainGroup, terms: 'given' | 'lent' = 'given'): AsyncGenerator<Input[]> {
  const { rejections, receivedMicros, recordedWhole } = group
  const spares = terms === 'lent' ? new SpareRows() : undefined
  const merged = framesIn(group, spares)
  const frames = recordedWhole.size > 0 ? withEndsApart(merged, recordedWhole) : merged
  for (const inputs of [rejectedInputsOf(rejections, receivedMicros), frames]) {
    try {
      for (let batch = takeBatch(inputs); batch.length > 0; batch = takeBatch(inputs)) {
        yield batch
        spares?.takeBack()
        // Nothing here waits on the event loop, so signals and timers would otherwise never have their turn.
        await setImmediate()
      }
    } finally {
      inputs.return(undefined)
    }
  }
}

function framesIn(
  { sources, receivedMicros, memoryBytes }: TrainGroup,
  spares: SpareRows | undefined,
): Generator<Input> {
  if (sources.length === 1 && sources[0].kind === 'log') return inputsOfLog(sources[0].pieces, receivedMicros)
  const timed = sources.map((source): TimedSource<Upcoming> => {
    if (source.kind === 'table') {
      const bufferBytes = memoryBytes / 2 / sources.length
      return {
        firstMicros: source.plan.firstRowMicros,
        open: () => framesOf(source, receivedMicros, bufferBytes, spares),
      }
    }
    const inputs = inputsOfLog(source.pieces, receivedMicros)
    const open = (): Iterator<Upcoming> => inputs.map((input) => ({ timeMicros: input.frame.start, make: () => input }))
    return { firstMicros: source.pieces[0].firstMicros, open }
  })
  return made(mergeByTime(timed, (next) => next.timeMicros))
}

function* made(upcoming: Iterable<Upcoming>): Generator<Input> {
  for (const next of upcoming) yield next.make()
}

function takeBatch(inputs: Iterator<Input>): Input[] {
  const batch: Input[] = []
  let channels = 0
  let samples = 0
  while (batch.length < BATCH.inputs && channels < BATCH.channels && samples < BATCH.samples) {
    const next = inputs.next()
    if (next.done) break
    const input = next.value
    batch.push(input)
    if (input.kind === 'frame') {
      channels += input.frame.channels.length
      for (const channel of input.frame.channels) samples += channel.samples.length
    } else samples += input.origin.bytes?.length ?? 0
  }
  return batch
}
