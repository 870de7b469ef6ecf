import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { mean, median, quantile, standardDeviation } from '../../algorithms/statistics.ts'
import { type Example, learnClassifier } from './classifier.ts'

const INVERTER_FILES = {
  NORMAL_OP: 'healthy',
  HB2_HIGH_SIDE_OC: '2 upper open',
  HB1_LOW_SIDE_SC: '1 lower short',
  HB2_HIGH_SIDE_SC: '2 upper short',
  HB1_OVER_TEMP: '1 hot',
  HB1_2_OVER_TEMP: '1 and 2 hot',
}
/** In rows, at 10 Hz. */
const WINDOW = 40
const STRIDE = 5
/** Shares of each recording. `development` lies wholly within the training part of `test`. */
export const SPLITS = {
  development: { training: [0, 0.36], scored: [0.42, 0.6] },
  test: { training: [0, 0.6], scored: [0.7, 1] },
}

interface InverterWindow {
  readonly label: string
  readonly currents: readonly number[]
  /** Of half bridges 1 and 2, in counts that fall with heat. */
  readonly temperatures: readonly number[]
}

function inverterWindows(folder: string, [from, to]: readonly number[]): InverterWindow[] {
  return Object.entries(INVERTER_FILES).flatMap(([file, label]) => {
    const lines = readFileSync(join(folder, `${file}.txt`), 'utf8')
      .trim()
      .split('\n')
    const rows = lines
      .slice(Math.floor(from * lines.length), Math.floor(to * lines.length))
      .map((line) => line.split('->')[1].trim().split(/\s+/).map(Number))
    const windows: InverterWindow[] = []
    for (let start = 0; start + WINDOW <= rows.length; start += STRIDE) {
      const column = (index: number): number[] => rows.slice(start, start + WINDOW).map((row) => row[index])
      // How far each half-wave reaches, as in the topology, and whether the motor turns at all.
      const currents = [column(0), column(1)].flatMap((amps) => [
        quantile(amps, 0.05),
        quantile(amps, 0.95),
        Math.log(1 + standardDeviation(amps)),
      ])
      windows.push({ label, currents, temperatures: [median(column(4)), median(column(5))] })
    }
    return windows
  })
}

export function macroF1(pairs: readonly (readonly [actual: string, predicted: string])[]): number {
  return mean(
    [...new Set(pairs.map(([actual]) => actual))].map((label) => {
      const hits = pairs.filter((pair) => pair[0] === label && pair[1] === label).length
      return (2 * hits) / pairs.flat().filter((one) => one === label).length
    }),
  )
}

export function scoreInverter(
  folder: string,
  split: keyof typeof SPLITS,
): { windows: number; allSignals: number; currents: number; currentsWithoutHeat: number } {
  const [training, scored] = [SPLITS[split].training, SPLITS[split].scored].map((span) => inverterWindows(folder, span))
  // Temperatures differ between recordings for reasons other than the fault, so each is read only as hot or not.
  const limits = [
    (label: string): boolean => label.endsWith('hot'),
    (label: string): boolean => label.endsWith('2 hot'),
  ].map((isHot, bridge) => {
    const countsOf = (wanted: boolean): number[] =>
      training.filter(({ label }) => isHot(label) === wanted).map(({ temperatures }) => temperatures[bridge])
    return (Math.min(...countsOf(false)) + median(countsOf(true))) / 2
  })
  const score = (exampleOf: (window: InverterWindow) => Example): number => {
    const classify = learnClassifier(training.map(exampleOf))
    return macroF1(scored.map(exampleOf).map(({ label, features }) => [label, classify(features)]))
  }
  return {
    windows: scored.length,
    allSignals: score(({ label, currents, temperatures }) => ({
      label,
      features: [...currents, ...temperatures.map((count, bridge) => Number(count < limits[bridge]))],
    })),
    currents: score(({ label, currents }) => ({ label, features: currents })),
    currentsWithoutHeat: score(({ label, currents }) => ({
      label: label.endsWith('hot') ? 'healthy' : label,
      features: currents,
    })),
  }
}

const WINDING_CYCLES_PER_SAMPLE = 60 / 1000

/** The negative sequence over the positive, whose angle points at the phase and whose size grows with the short; and the positive's size. */
function sequenceFeatures(rows: readonly (readonly number[])[]): number[] {
  const lineAt = (direction: number): { size: number; angle: number } => {
    let [real, imaginary] = [0, 0]
    rows.forEach(([a, b, c], index) => {
      const [alpha, beta] = [(2 * a - b - c) / 3, (b - c) / Math.sqrt(3)]
      const turned = -2 * Math.PI * direction * WINDING_CYCLES_PER_SAMPLE * index
      real += alpha * Math.cos(turned) - beta * Math.sin(turned)
      imaginary += alpha * Math.sin(turned) + beta * Math.cos(turned)
    })
    return { size: Math.hypot(real, imaginary) / rows.length, angle: Math.atan2(imaginary, real) }
  }
  const [positive, negative] = [lineAt(1), lineAt(-1)].sort((one, other) => other.size - one.size)
  const [ratio, angle] = [negative.size / positive.size, negative.angle + positive.angle]
  return [ratio * Math.cos(angle), ratio * Math.sin(angle), positive.size]
}

/** Leaves one repetition out at a time. */
export function scoreWindings(folder: string): { files: number; wrong: string[] } {
  const files = readdirSync(folder).flatMap((file) => {
    const [, label, repetition] = /^SC_(.+)_(\d+)\.csv\.gz$/.exec(file) ?? []
    if (!label) return []
    const rows = gunzipSync(readFileSync(join(folder, file)))
      .toString()
      .trim()
      .split('\n')
      .map((line) => line.split(',').map(Number))
    return { label, repetition, features: sequenceFeatures(rows) }
  })
  const wrong = [...Map.groupBy(files, ({ repetition }) => repetition)].flatMap(([repetition, heldOut]) => {
    const classify = learnClassifier(files.filter((file) => file.repetition !== repetition))
    return heldOut.flatMap(({ label, features }) =>
      classify(features) === label ? [] : `${label}_${repetition} as ${classify(features)}`,
    )
  })
  return { files: files.length, wrong }
}
