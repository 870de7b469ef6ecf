// The paper's own experiments: its network with and without added noise, and with and without edge-sample training.
import { Network } from '../../algorithms/cnn/network.ts'
import type { Random } from '../../algorithms/random.ts'
import type { Plot } from '../../schemas/evidence.ts'
import { percent } from '../../schemas/report.ts'
import { LINES } from '../../simulator/suspension/lines.ts'
import { WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import {
  PAPER_CLASSES,
  PAPER_NOISE_SHARE,
  paperClassOf,
  paperDesign,
} from '../../topologies/suspension/raw-signal/networks.ts'
import { learnNetwork, exampleOf, SCHEDULES, splitByGroup } from './recipe.ts'
import type { Job, ReportPart } from '../workbench.ts'
import { accuracyOf, lateralMissesOf } from './scores.ts'
import { PAPER_HEALTHS, paperWindows } from './sources.ts'

/** A quarter of the paper's filters, which is a sixteenth of its work. */
const WIDTH = 8
const SIZES = {
  quick: { trainingRuns: 2, testRuns: 1, epochs: 1 },
  full: { trainingRuns: 72, testRuns: 25, epochs: 15 },
}
const CAVEATS = {
  quick: ' A quick run leaves these networks almost untrained, so this table and the curves say nothing of the method.',
  full: '',
}
const CURVES_PER_CLASS = 6
const CURVE_POINTS = 161

/** Andrews' function: x₁/√2 + x₂ sin t + x₃ cos t + x₄ sin 2t + … */
export function andrewsAt(values: ArrayLike<number>, t: number): number {
  let total = values[0] / Math.SQRT2
  for (let index = 1; index < values.length; index++)
    total += values[index] * (index % 2 === 1 ? Math.sin : Math.cos)(((index + 1) >> 1) * t)
  return total
}

function andrewsPlot(title: string, hidden: readonly Float32Array[], classes: readonly number[]): Plot {
  const x = Array.from({ length: CURVE_POINTS }, (_, point) => Math.PI * ((2 * point) / (CURVE_POINTS - 1) - 1))
  const series = PAPER_CLASSES.flatMap((name, index) => {
    const rows = hidden.filter((_, row) => classes[row] === index)
    const spread = rows.filter((_, row) => row % Math.ceil(rows.length / CURVES_PER_CLASS) === 0)
    return spread.map((row) => ({
      name,
      role: 'observed' as const,
      y: x.map((t) => Number(andrewsAt(row, t).toPrecision(4))),
    }))
  })
  return { title, xLabel: 't [rad]', yLabel: 'f(t)', x, series }
}

export async function runAblation({ effort, progress }: Job, random: Random): Promise<ReportPart> {
  const { trainingRuns, testRuns, epochs } = SIZES[effort]
  const conditions = Object.entries({
    'line A, new': [LINES.A, 0],
    'line B, new': [LINES.B, 0],
    'line C, new': [LINES.C, 0],
    'line A, mid-wear': [LINES.A, WORN_MILEAGE_KM / 2],
    'line B, mid-wear': [LINES.B, WORN_MILEAGE_KM / 2],
    'line C, mid-wear': [LINES.C, WORN_MILEAGE_KM / 2],
  } as const)
  const tests = await Array.fromAsync(conditions, async ([name, [line, mileageKm]]) => ({
    name,
    windows: await Array.fromAsync(paperWindows(line, [mileageKm], testRuns, random.fork(name))),
  }))
  const rows: string[][] = []
  const plots: Plot[] = []
  const figures: Record<string, number> = {}
  for (const [wheels, mileagesKm] of Object.entries({ new: [0], edge: [0, WORN_MILEAGE_KM] })) {
    const windows = await Array.fromAsync(paperWindows(LINES.A, mileagesKm, trainingRuns, random.fork(wheels)))
    for (const [noise, noiseShare] of Object.entries({ 'no noise': 0, noise: PAPER_NOISE_SHARE })) {
      const name = `${wheels} wheels, ${noise}`
      const design = paperDesign(WIDTH, noiseShare)
      const onnx = await learnNetwork({
        design,
        schedule: { ...SCHEDULES.paper, epochs },
        ...splitByGroup(
          windows.map((window) => exampleOf(design, window)!),
          random.fork('split'),
        ),
        random: random.fork('weights'),
        onEpoch: ({ epoch }) => progress(`Ablation: ${name}`, epoch, epochs),
      })
      const network = await Network.load(onnx, design.architecture)
      const row = [name]
      for (const test of tests) {
        const inputs = test.windows.map(({ observation }) => design.inputOf(observation))
        const calls = (await network.predict(inputs)).map((probabilities, index) => ({
          truth: test.windows[index].health,
          estimate: PAPER_HEALTHS[probabilities.indexOf(Math.max(...probabilities))],
        }))
        row.push(`${percent(accuracyOf(calls))} (${percent(lateralMissesOf(calls))})`)
        figures[`ablation: ${name}; ${test.name}`] = accuracyOf(calls)
        if (test !== tests[3]) continue
        const classes = calls.map(({ truth }) => paperClassOf(truth))
        plots.push(andrewsPlot(`Trained on ${name}`, await network.predict(inputs, 'hidden'), classes))
      }
      rows.push(row)
      await network.release()
    }
  }
  return {
    figures,
    sections: [
      {
        heading: "The paper's method, with and without its two remedies",
        text: `Simulated, at 250 km/h, with a quarter of the paper's filters and ${epochs} of its ${SCHEDULES.paper.epochs} epochs, trained on line A. Each cell is the accuracy per window on ${4 * testRuns} new vehicles, and in brackets the lateral faults missed.${CAVEATS[effort]}`,
        table: { columns: ['trained on', ...tests.map(({ name }) => name)], rows },
      },
      {
        heading: 'Andrews curves',
        text: 'Of the 64 hidden activations, for simulated mid-wear windows on line A.',
        plots,
      },
    ],
  }
}
