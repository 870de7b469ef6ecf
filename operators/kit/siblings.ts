import * as avro from '../../schemas/avro.ts'
import { type Context, keyedStep, type Step } from '../step.ts'

/** A part that has missed this many windows in a row is no longer waited for, until it sends again. */
const FORGET_AFTER_MISSES = 100

export interface Member<T> {
  readonly part: string
  readonly value: T
}

export interface WithSiblings<T> {
  readonly own: T
  /** Every part that has this window, this one too, by name. All of them get the same array. */
  readonly group: readonly Member<T>[]
}

export interface SiblingOptions<T> {
  readonly name: string
  readonly scope: 'car' | 'train'
  readonly schema: avro.Schema<T>
  /** Of `schema`. Waiting windows are few, so a change of version or parameters simply drops them. */
  readonly version: number
  readonly parameters?: unknown
  /** Windows coincide when they end at the same time, so they must lie on a grid. */
  readonly endMicrosOf: (value: T) => number
  /** For windows on no grid, such as stops: they coincide when they end within this time of the first. */
  readonly toleranceMicros?: number
  /** A window waits for absentees until a frame of the group starts this long after its end. */
  readonly maxWaitMicros: number
  /** Past this many waiting windows of one part, the oldest goes on without the absentees. */
  readonly maxWaitingPerPart: number
  readonly maxStateBytes: number
  /** Where the size of a whole group is known, its first windows need not wait for further members to show up. */
  readonly fullGroup?: number
}

/** Waits until all known siblings have passed a window, then gives each part its own together with theirs. */
export function pairSiblings<T>(options: SiblingOptions<T>): Step<T, WithSiblings<T>> {
  const { name, scope, endMicrosOf, maxWaitMicros, maxWaitingPerPart, toleranceMicros = 0 } = options
  // A signal queues behind its part's waiting windows, or it would overtake them.
  const signalSchema = avro.record('QueuedSignal', {
    kind: avro.oneOf(['gap', 'unknown', 'part-replaced', 'wheels-reprofiled']),
    timeMicros: avro.double,
    text: avro.nullable(avro.string),
  })
  const schema = avro.record('Siblings', {
    /** Until then the group's members are still making themselves known. */
    gatherUntilMicros: avro.nullable(avro.double),
    members: avro.array(
      avro.record('Sibling', {
        part: avro.string,
        passedMicros: avro.double,
        misses: avro.int,
        waiting: avro.array(
          avro.record('WaitingWindow', {
            endMicros: avro.double,
            value: options.schema,
            signals: avro.array(signalSchema),
          }),
        ),
      }),
    ),
  })
  type State = avro.Infer<typeof schema>
  type Signal = avro.Infer<typeof signalSchema>
  type Out = Context<WithSiblings<T>>

  const frameStartOf = ({ input }: Out): number => (input.kind === 'frame' ? input.frame.start : 0)

  function memberOf(state: State, context: Out): State['members'][number] {
    const part = context.part.name
    for (const member of state.members) if (member.part === part) return member
    const member = { part, passedMicros: 0, misses: 0, waiting: [] }
    state.members.push(member)
    state.members.sort((a, b) => (a.part < b.part ? -1 : 1))
    state.gatherUntilMicros ??= frameStartOf(context) + maxWaitMicros
    if (state.members.length === options.fullGroup) state.gatherUntilMicros = 0
    return member
  }

  function release(state: State, context: Out, nowMicros: number): void {
    for (;;) {
      let oldestMicros = Infinity
      let passedMicros = nowMicros >= (state.gatherUntilMicros ?? 0) ? Infinity : 0
      let mostWaiting = 0
      for (const member of state.members) {
        if (member.waiting.length > 0) oldestMicros = Math.min(oldestMicros, member.waiting[0].endMicros)
        passedMicros = Math.min(passedMicros, member.passedMicros)
        mostWaiting = Math.max(mostWaiting, member.waiting.length)
      }
      const isDue = passedMicros >= oldestMicros || nowMicros >= oldestMicros + maxWaitMicros
      if (mostWaiting === 0 || (!isDue && mostWaiting <= maxWaitingPerPart)) return
      releaseWindow(state, context, oldestMicros)
    }
  }

  function releaseWindow(state: State, context: Out, endMicros: number): void {
    const present = state.members.filter(({ waiting }) => waiting[0]?.endMicros <= endMicros + toleranceMicros)
    const group = present.map(({ part, waiting }) => ({ part, value: waiting[0].value }))
    for (const { part, waiting } of present) {
      const { value, signals } = waiting.shift()!
      const target = context.to(part)
      target.emit({ own: value, group })
      for (const { kind, timeMicros, text } of signals) {
        if (kind === 'gap') target.send('gap', { timeMicros })
        else if (kind === 'unknown') target.unknown(timeMicros, text!)
        else target.send('renewal', { timeMicros, cause: kind, component: text })
      }
    }
    if (present.length === state.members.length) return
    state.members = state.members.filter(
      (member) => member.passedMicros >= endMicros || ++member.misses < FORGET_AFTER_MISSES,
    )
  }

  function onSignal(state: State, signal: Signal, context: Out): 'taken' | undefined {
    const member = memberOf(state, context)
    if (signal.kind === 'gap' && context.lane === 'late' && signal.timeMicros < member.passedMicros) {
      // An older backlog begins, and nothing that waits can still find its siblings.
      release(state, context, Infinity)
      for (const other of state.members) other.passedMicros = 0
      state.gatherUntilMicros = signal.timeMicros + maxWaitMicros
    }
    if (signal.kind === 'gap' || signal.kind === 'unknown') {
      member.passedMicros = Math.max(member.passedMicros, signal.timeMicros)
      member.misses = 0
    }
    release(state, context, frameStartOf(context))
    const queued = member.waiting.at(-1)?.signals
    if (!queued) return undefined
    // Only the newest of a run of like signals matters, which bounds the queue.
    if (queued.at(-1)?.kind === signal.kind && queued.at(-1)?.text === signal.text) queued.pop()
    queued.push(signal)
    return 'taken'
  }

  return keyedStep<T, WithSiblings<T>, State>({
    name,
    scope,
    lanes: 'separate',
    state: {
      schema,
      version: 1,
      parameters: [options.version, options.parameters],
      maxBytes: options.maxStateBytes,
      initial: () => ({ gatherUntilMicros: null, members: [] }),
    },
    onData(state, value, context) {
      const member = memberOf(state, context)
      const endMicros = endMicrosOf(value)
      member.waiting.push({ endMicros, value, signals: [] })
      member.passedMicros = Math.max(member.passedMicros, endMicros)
      member.misses = 0
      release(state, context, frameStartOf(context))
    },
    onGap: (state, { timeMicros }, context) => onSignal(state, { kind: 'gap', timeMicros, text: null }, context),
    onUnknown: (state, { timeMicros, reason }, context) =>
      onSignal(state, { kind: 'unknown', timeMicros, text: reason }, context),
    onRenewal: (state, { timeMicros, cause, component }, context) =>
      onSignal(state, { kind: cause, timeMicros, text: component }, context),
  })
}
