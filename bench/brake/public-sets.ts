// The SVM on three public sets. Settings are chosen by cross-validation inside each training split.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { parse } from 'csv-parse/sync'
import { mean } from '../../algorithms/statistics.ts'
import { classifySvm, type SvmSettings, trainSvm } from '../../algorithms/svm/index.ts'

interface Case {
  readonly row: readonly number[]
  readonly label: string
  /** Cross-validation leaves out one group at a time. */
  readonly group: string
}

export interface Outcome {
  readonly label: string
  readonly answer: string
}

interface Candidate {
  readonly settings: SvmSettings
  /** How many of the leading features it uses. */
  readonly width: number
}

export interface Choice extends Candidate {
  readonly validation: number
  readonly test: number
  readonly testCases: number
}

type Score = (outcomes: readonly Outcome[]) => number

export const accuracy: Score = (outcomes) => mean(outcomes.map(({ label, answer }) => Number(label === answer)))

const f1: Score = (outcomes) => {
  const hits = outcomes.filter(({ label, answer }) => label === 'true' && answer === 'true').length
  return (2 * hits) / (2 * hits + outcomes.filter(({ label, answer }) => label !== answer).length)
}

function answer(train: readonly Case[], test: readonly Case[], settings: SvmSettings): Outcome[] {
  const model = trainSvm(
    train.map(({ row }) => row),
    train.map(({ label }) => label),
    settings,
  )
  return test.map(({ row, label }) => ({ label, answer: classifySvm(model, row).label }))
}

function crossValidate(cases: readonly Case[], settings: SvmSettings): Outcome[] {
  return [...Map.groupBy(cases, ({ group }) => group)].flatMap(([held, test]) =>
    answer(
      cases.filter(({ group }) => group !== held),
      test,
      settings,
    ),
  )
}

/** The first of the best candidates wins, so they go from the simplest. The test split is scored once. */
function choose(train: readonly Case[], test: readonly Case[], candidates: readonly Candidate[], score: Score): Choice {
  const narrowed = (cases: readonly Case[], { width }: Candidate): Case[] =>
    cases.map((full) => ({ ...full, row: full.row.slice(0, width) }))
  const best = candidates
    .map((each) => ({ ...each, validation: score(crossValidate(narrowed(train, each), each.settings)) }))
    .reduce((leader, next) => (next.validation > leader.validation ? next : leader))
  return {
    ...best,
    test: score(answer(narrowed(train, best), narrowed(test, best), best.settings)),
    testCases: test.length,
  }
}

function candidatesOf(width: number, linearCosts: readonly number[]): Candidate[] {
  const linear = linearCosts.map((cost): SvmSettings => ({ kernel: { kind: 'linear' }, cost }))
  const radial = [1, 10, 100].map((cost): SvmSettings => ({ kernel: { kind: 'rbf', gamma: 1 / width }, cost }))
  return [...linear, ...radial].map((settings) => ({ settings, width }))
}

function readText(path: string): Buffer {
  return path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)
}

function readRecords(path: string): Record<string, string>[] {
  return parse(readText(path), { columns: true })
}

/** Leaves out one of the paper's 25 bench tests at a time. */
export function scoreTable4(folder: string, scaling: SvmSettings['scaling']): Outcome[] {
  const cases = readRecords(join(folder, 'features.csv')).map(({ test_number, failure_mode, ...features }) => ({
    row: Object.values(features).map(Number),
    label: failure_mode,
    group: test_number,
  }))
  // The paper gives neither kernel nor penalty, so these are the textbook's.
  return crossValidate(cases, { kernel: { kind: 'linear' }, cost: 1, scaling })
}

/** The rig steps through six loads of 10 s. These spans, in seconds, leave out the transients between them. */
const PLATEAUS = [
  [2, 9],
  [12, 19],
  [21, 29],
  [32, 39],
  [42, 49],
  [52, 60],
] as const

/** Accuracy on three grades of pump leakage, from the three pressures alone. */
export function scoreHydraulic(folder: string): Choice {
  const sensors = ['PS1', 'PS2', 'PS3'].map((name) => parse(readText(join(folder, `${name}.csv.gz`))))
  const splits = { train: [] as Case[], test: [] as Case[] }
  for (const [index, { split, unstable, block, pump_leakage }] of readRecords(join(folder, 'cycles.csv')).entries()) {
    if (unstable === '1' || (split !== 'train' && split !== 'test')) continue
    const row = PLATEAUS.flatMap(([from, to], plateau) => {
      const [pump, load, outlet] = sensors.map((cycles) => mean(cycles[index].slice(from, to).map(Number)))
      // The valve is shut on the first plateau. After that the drop across it measures the flow, which a leak lessens.
      return plateau === 0 ? [pump] : [load, pump - load, outlet]
    })
    splits[split].push({ row, label: pump_leakage, group: block })
  }
  const candidates = [2, 3, 6].flatMap((plateaus) => candidatesOf(3 * plateaus - 2, [1, 10, 100]))
  return choose(splits.train, splits.test, candidates, accuracy)
}

/** F1 of the air leaks. */
export function scoreMetro(folder: string): Choice {
  const [train, test] = ['train', 'test'].map((split) =>
    readRecords(join(folder, `${split}.csv.gz`)).map(({ is_anomaly, fold, ...features }) => ({
      row: Object.values(features).map(Number),
      label: is_anomaly,
      group: fold,
    })),
  )
  return choose(train, test, candidatesOf(train[0].row.length, [0.1, 1]), f1)
}
