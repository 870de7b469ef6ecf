import { ModelError } from '../errors.ts'

/** A machine that tells two classes apart. A decision above 0 is a vote for `positive`. */
export interface Pair<Machine> {
  readonly positive: string
  readonly negative: string
  readonly machine: Machine
}

export interface Vote {
  readonly label: string
  /** One for each pair, in the model's order. */
  readonly decisions: readonly number[]
}

/** Fits one machine for each two classes, in alphabetical order, on the rows of those two alone. */
export function fitPairs<Row, Machine>(
  rows: readonly Row[],
  labels: readonly string[],
  fit: (rows: Row[], signs: Int8Array) => Machine,
): Pair<Machine>[] {
  if (labels.length !== rows.length) {
    throw new ModelError('bad-labels', `There are ${rows.length} rows but ${labels.length} labels.`)
  }
  const classes = [...new Set(labels)].sort()
  if (classes.length < 2) {
    throw new ModelError('one-class', `Every row is labelled "${classes[0]}". Training needs at least two classes.`)
  }
  return classes.flatMap((positive, position) =>
    classes.slice(position + 1).map((negative) => {
      const members = [...labels.keys()].filter((row) => labels[row] === positive || labels[row] === negative)
      const signs = Int8Array.from(members, (row) => (labels[row] === positive ? 1 : -1))
      return {
        positive,
        negative,
        machine: fit(
          members.map((row) => rows[row]),
          signs,
        ),
      }
    }),
  )
}

/** The class with most votes. A tie goes to the largest summed margin. */
export function vote<Machine>(pairs: readonly Pair<Machine>[], decide: (machine: Machine) => number): Vote {
  const decisions = pairs.map((pair) => decide(pair.machine))
  let best = { label: pairs[0].positive, votes: -1, margin: 0 }
  // The first class is paired with every other, so its pairs list all the classes.
  for (let index = -1; index < 0 || pairs[index]?.positive === pairs[0].positive; index++) {
    const label = index < 0 ? pairs[0].positive : pairs[index].negative
    let votes = 0
    let margin = 0
    for (let pair = 0; pair < pairs.length; pair++) {
      const { positive, negative } = pairs[pair]
      if ((decisions[pair] > 0 ? positive : negative) === label) votes++
      if (positive === label) margin += decisions[pair]
      if (negative === label) margin -= decisions[pair]
    }
    if (votes > best.votes || (votes === best.votes && margin > best.margin)) best = { label, votes, margin }
  }
  return { label: best.label, decisions }
}
