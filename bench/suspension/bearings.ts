// The suspension's trainer on real vibration: the bearing recordings of the Sensing and Measurement Laboratory, Harbin
// Institute of Technology (Wang, Huang, Chen, Jiang and Peng, Meas. Sci. Technol. 33, 105109). Bearings, not dampers.
//
//   node bench/suspension/bearings.ts FOLDER
//
// FOLDER holds spectraquest/ and self-built/, each with <class>_<rpm>.txt.gz: one sample a line, at 51.2 kHz.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import type { Architecture } from '../../algorithms/cnn/architecture.ts'
import { exportOnnx } from '../../algorithms/cnn/export.ts'
import { Network } from '../../algorithms/cnn/network.ts'
import { type Example, trainNetwork } from '../../algorithms/cnn/train.ts'
import { Random } from '../../algorithms/random.ts'
import { mean, standardDeviation } from '../../algorithms/statistics.ts'
import { percent } from '../../schemas/report.ts'

const CLASSES = ['Normal', 'IR2', 'IR5', 'IR8', 'OR2', 'OR5', 'OR8']
const WINDOW = 2048
const WINDOWS_PER_RECORDING = 600
const SEEDS = [1, 2, 3]
const architecture: Architecture = {
  channels: 1,
  length: WINDOW,
  conditions: 0,
  blocks: [{ kind: 'filter-bank', filters: 64, kernel: 128, stride: 16, band: [0.002, 0.48] }],
  hidden: [128, 64],
  heads: [CLASSES.length],
}

interface Recording {
  readonly label: number
  readonly samples: Float32Array
}

function read(rig: string, rpm: number): Recording[] {
  return CLASSES.map((name, label) => {
    const text = gunzipSync(readFileSync(join(process.argv[2], rig, `${name}_${rpm}.txt.gz`))).toString()
    return { label, samples: Float32Array.from(text.trim().split('\n'), Number) }
  })
}

/** Standardised, because these recordings' gains differ for no physical reason. */
function exampleOf(samples: Float32Array, label: number): Example {
  const [centre, spread] = [mean(samples), standardDeviation(samples)]
  const target = CLASSES.map((_, index) => Number(index === label))
  return { channels: [samples.map((sample) => (sample - centre) / spread)], conditions: [], target }
}

/** Another speed tilts the spectrum and moves the signal against the noise floor, so training sees both vary. */
function variedExample({ samples, label }: Recording, random: Random): Example {
  const start = 1 + random.integer(samples.length - WINDOW - 1)
  const window = samples.subarray(start, start + WINDOW)
  const tilt = random.uniform(-0.6, 0.6)
  const noise = standardDeviation(window) * 10 ** random.uniform(-2.5, -0.5)
  return exampleOf(
    window.map((sample, index) => sample + tilt * samples[start + index - 1] + noise * random.normal()),
    label,
  )
}

async function transfer(from: Recording[], to: Recording[], seed: number): Promise<number> {
  const random = new Random(seed)
  const training = from.flatMap((recording) =>
    Array.from({ length: WINDOWS_PER_RECORDING }, () => variedExample(recording, random)),
  )
  // Each class has one recording at a speed, so there is no other run to hold out.
  const schedule = { epochs: 8, batch: 64, learningRate: 0.002, weightDecay: 0.1 }
  const weights = await trainNetwork({ architecture, schedule, training, validation: [], random })
  const network = await Network.load(exportOnnx(architecture, weights), architecture)
  const test = to.flatMap(({ samples, label }) =>
    Array.from({ length: samples.length / WINDOW }, (_, index) =>
      exampleOf(samples.subarray(index * WINDOW, (index + 1) * WINDOW), label),
    ),
  )
  const rows = await network.predict(test)
  await network.release()
  return mean(rows.map((row, index) => test[index].target[row.indexOf(Math.max(...row))]))
}

async function score(name: string, from: Recording[], to: Recording[]): Promise<number> {
  const accuracies: number[] = []
  for (const seed of SEEDS) accuracies.push(await transfer(from, to, seed))
  console.log(`${name}: ${percent(mean(accuracies))} (${accuracies.map(percent).join(', ')})`)
  return mean(accuracies)
}

const rigs = ['spectraquest', 'self-built'].map((name) => ({ name, slow: read(name, 600), fast: read(name, 1200) }))
const transfers: number[] = []
for (const { name, slow, fast } of rigs) {
  transfers.push(
    await score(`${name}, 600 to 1200 rpm`, slow, fast),
    await score(`${name}, 1200 to 600 rpm`, fast, slow),
  )
}
console.log(`Mean of the four speed transfers: ${percent(mean(transfers))}`)
for (const [from, to] of [rigs, rigs.toReversed()]) {
  await score(`${from.name} to ${to.name}`, [...from.slow, ...from.fast], [...to.slow, ...to.fast])
}
