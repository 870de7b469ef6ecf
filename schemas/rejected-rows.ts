// A frame on a topic has no field for the rows that its table lost. `import` adds their count as a last channel, with
// one sample, which a task takes off again. Unlike a record's header, a channel also survives `export` and `replay`.
import type { Frame } from './frame.ts'
import type { Input, RejectedRows } from './input.ts'

const NAME = /^@rejected-(rows|last-rows|cells of (.+))$/s
const AT_SIGN = 0x40

type FrameInput = Pick<Extract<Input, { kind: 'frame' }>, 'frame' | 'rejectedRows'>

/** As in `@rejected-rows`, with the sample 900 and the unit `of 1000`. */
export function withCountChannel({ frame, rejectedRows: rows }: FrameInput): Frame {
  if (!rows) return frame
  const kind = rows.cells ? `cells of ${rows.cells.channel}` : rows.place === 'after' ? 'last-rows' : 'rows'
  const channel = { name: `@rejected-${kind}`, unit: `of ${rows.total}`, samples: Float32Array.of(rows.count) }
  return { ...frame, channels: [...frame.channels, channel] }
}

/** Gives the input itself where its frame has no such channel. */
export function withoutCountChannel(input: FrameInput): FrameInput {
  const { frame } = input
  const last = frame.channels.at(-1)
  const match = last?.name.charCodeAt(0) === AT_SIGN && NAME.exec(last.name)
  if (!match) return input
  const [[, kind, channel], [count]] = [match, last.samples]
  const carried: RejectedRows = {
    place: kind === 'last-rows' ? 'after' : 'throughout',
    count,
    total: Number(last.unit.slice('of '.length)),
    cells: channel ? { channel, fromMicros: frame.start } : undefined,
    code: channel ? 'bad-cell' : 'bad-row',
    reason: 'The rejected topic has each one, with its place and its reason.',
  }
  // An exported table has the column in all of its rows, and it is empty in most.
  return {
    frame: { ...frame, channels: frame.channels.slice(0, -1) },
    rejectedRows: input.rejectedRows ?? (count > 0 ? carried : undefined),
  }
}
