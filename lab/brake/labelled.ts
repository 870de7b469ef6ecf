import type { Chain } from '../../operators/chain.ts'
import type { Feed } from '../../runtime/embedded.ts'
import { indexLabels, type Label } from '../../schemas/label.ts'
import { CLASSES, type Cycle, type CycleClass } from '../../topologies/brake/cycle.ts'
import { runChain } from '../runner.ts'

export interface LabelledFrames {
  read(): Feed
  readonly labels: readonly Label[]
}

/** Returns a look-up of a span's class. It is undefined unless all labels that cover the span give the same brake class. */
export function classLookup(
  labels: readonly Label[],
): (train: string, part: string, fromMicros: number, toMicros: number) => CycleClass | undefined {
  const labelsAt = indexLabels(labels)
  return (...span) => {
    const names = new Set(
      labelsAt(...span).map(({ status, condition }) => (status === 'healthy' ? 'normal' : condition)),
    )
    return names.size === 1 ? CLASSES.find((name) => names.has(name)) : undefined
  }
}

export interface Example<Value> {
  readonly value: Value
  readonly label: CycleClass
  readonly valve: string
}

/** What `pick` takes from a chain's results, for each labelled cycle. */
export async function examplesOf<Out, Value>(
  chain: Chain<Out>,
  source: LabelledFrames,
  pick: (result: Out) => { cycle: Pick<Cycle, 'fromMicros' | 'toMicros'>; value: Value | null } | undefined,
): Promise<Example<Value>[]> {
  const classOf = classLookup(source.labels)
  const examples: Example<Value>[] = []
  for await (const { part, value: result } of runChain(chain, source.read())) {
    const picked = pick(result)
    if (!picked || picked.value === null) continue
    const label = classOf(part.train, part.name, picked.cycle.fromMicros, picked.cycle.toMicros)
    if (label) examples.push({ value: picked.value, label, valve: `${part.train}\n${part.name}` })
  }
  return examples
}
