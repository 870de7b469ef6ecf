import { ModelError } from './errors.ts'
import { mean, variance } from './statistics.ts'
import { checkRow, checkRows, columnsOf, type Rows } from './vectors.ts'

/** Gaussian naive Bayes. Plain data: it survives JSON. */
export type NaiveBayesModel = readonly {
  readonly label: string
  readonly logPrior: number
  readonly means: readonly number[]
  readonly variances: readonly number[]
}[]

/** Added to each variance, as a share of the largest, so that a column constant within a class cannot divide by 0. */
const SMOOTHING = 1e-9

export function trainNaiveBayes(rows: Rows, labels: readonly string[]): NaiveBayesModel {
  checkRows(rows)
  const classes = Map.groupBy(rows, (_, row) => labels[row])
  if (labels.length !== rows.length || classes.size < 2) {
    throw new ModelError('one-class', 'Training needs one label for each row, and at least two classes.')
  }
  const smoothing = SMOOTHING * (Math.max(...columnsOf(rows).map(variance)) || 1)
  return Array.from(classes, ([label, members]) => {
    const columns = columnsOf(members)
    return {
      label,
      logPrior: Math.log(members.length / rows.length),
      means: columns.map(mean),
      variances: columns.map((column) => variance(column) + smoothing),
    }
  })
}

export function classifyNaiveBayes(model: NaiveBayesModel, row: ArrayLike<number>): string {
  checkRow(row, model[0].means.length)
  const scores = model.map(({ logPrior, means, variances }) =>
    variances.reduce(
      (score, spread, column) => score - (Math.log(spread) + (row[column] - means[column]) ** 2 / spread) / 2,
      logPrior,
    ),
  )
  return model[scores.indexOf(Math.max(...scores))].label
}
