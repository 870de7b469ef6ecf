import { describe, expect, it } from 'vitest'
import { admit, avro, checkSteps, type Frame, keyedStep, mapStep, type Step } from '../../index.ts'
import { around, frameAt, gaugeInput } from '../support/gauge.ts'

const log = around(0, 400).map((level, second) => frameAt(second, [level]))
const levelOf = (frame: Frame) => frame.channels[0].samples[0]
const check = (step: Step<Frame, unknown>) => checkSteps(admit(gaugeInput).pipe(step), log)

type Memory = { values: number[]; unsaved?: number }
const remembering = (onData: (state: Memory, frame: Frame, emit: (value: unknown) => void) => void) =>
  keyedStep<Frame, unknown, Memory>({
    name: 'suspect',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: avro.record('Memory', { values: avro.array(avro.double) }),
      version: 1,
      maxBytes: 1000,
      initial: () => ({ values: [] }),
    },
    onData: (state, frame, context) => onData(state, frame, (value) => context.emit(value)),
  })

describe('the common checks catch a step that', () => {
  it('is impure', () =>
    expect(check(mapStep('suspect', (_frame, context) => context.emit(Math.random())))).rejects.toThrow(/"suspect"/))

  it('emits its own state', () =>
    expect(
      check(
        remembering((state, frame, emit) => {
          state.values[0] = frame.start
          emit(state.values)
        }),
      ),
    ).rejects.toThrow(/"suspect" gives other output in larger batches/))

  it('leaves something out of its schema', () =>
    expect(
      check(remembering((state, _frame, emit) => emit((state.unsaved = (state.unsaved ?? 0) + 1)))),
    ).rejects.toThrow(/"suspect".*after a restore/))

  it('shares something between trains', () => {
    const firstLevelAt = new Map<number, number>()
    const leaky = mapStep<Frame, unknown>('suspect', (frame, context) => {
      context.emit(firstLevelAt.get(frame.start) ?? null)
      firstLevelAt.clear()
      firstLevelAt.set(frame.start, levelOf(frame))
    })
    return expect(check(leaky)).rejects.toThrow(/"suspect".*another train/)
  })

  it('lets NaN into its state', () =>
    expect(
      check(remembering((state, frame) => (state.values[0] = (state.values[0] ?? 0) + levelOf(frame)))),
    ).rejects.toThrow(/NaN.*state\.values/))

  it('grows without bound', () =>
    expect(check(remembering((state) => state.values.push(1)))).rejects.toThrow(/over its bound of 1000/))

  it('throws', () =>
    expect(check(mapStep('suspect', (frame) => levelOf(frame).toFixed(-1)))).rejects.toThrow(/"suspect" failed/))
})
