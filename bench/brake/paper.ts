// The published filter and SPRT on the simulated bench, against leaks that shift the hold by 5 kPa at each of three
// levels. Usage: node bench/brake/paper.ts
import { Random } from '../../algorithms/random.ts'
import { mean } from '../../algorithms/statistics.ts'
import { formatTable, print } from '../../cli/output.ts'
import { admit } from '../../operators/admission/admit.ts'
import { resultsOf, runEmbedded } from '../../runtime/embedded.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { BENCH_TEST, type BenchTest, runBenchTest } from '../../simulator/brake/bench.ts'
import type { Cycle } from '../../topologies/brake/cycle.ts'
import { input } from '../../topologies/brake/input.ts'
import { paperCycles } from '../../topologies/brake/paper.ts'
import { START_MICROS } from '../../lab/brake/service.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import type { Frame } from '../../schemas/frame.ts'

const LEVELS_KPA = [150, 254.45, 350]
const PROCESS_VARIANCES = [1e-2, 1e-3, 1e-4]
const CYCLES = 10
const BASELINE_CYCLES = 50
const FOLLOWING_ERROR_KPA = -17.1
const random = new Random('paper')
const [{ topology }] = await loadTopologies(['brake'])

function framesOf(test: BenchTest, count: number, first = 0): Frame[] {
  return Array.from({ length: count }, (_, index) =>
    runBenchTest(test, START_MICROS + (first + index) * MINUTE_MICROS, random),
  )
}

async function cyclesOf(frames: readonly Frame[], processVariance?: number): Promise<Cycle[]> {
  const cycles = []
  for await (const results of resultsOf(paperCycles(admit(input), FOLLOWING_ERROR_KPA, processVariance), frames)) {
    for (const { value } of results) if (value.kind === 'cycle') cycles.push(value)
  }
  return cycles
}

async function followingErrorOf(frames: readonly Frame[]): Promise<number> {
  return mean((await cyclesOf(frames)).map(({ features }) => features!.followingErrorKpa!))
}

/** Finds by bisection the orifice that moves the following error by 5 kPa. */
async function fiveKpaLeak(
  sound: BenchTest,
  leak: 'internalLeakMm2' | 'externalLeakMm2',
  mostMm2: number,
): Promise<BenchTest> {
  const soundKpa = await followingErrorOf(framesOf(sound, 1))
  let [low, high] = [0, mostMm2]
  for (let halving = 0; halving < 10; halving++) {
    const middle = (low + high) / 2
    const shiftKpa = (await followingErrorOf(framesOf({ ...sound, [leak]: middle }, 1))) - soundKpa
    if (Math.abs(shiftKpa) < 5) low = middle
    else high = middle
  }
  return { ...sound, [leak]: high }
}

const rows = []
for (const demandKpa of LEVELS_KPA) {
  const sound = { ...BENCH_TEST, demandKpa }
  const baseline = framesOf(sound, BASELINE_CYCLES)
  const soundKpa = await followingErrorOf(baseline)
  const tests = {
    none: sound,
    internal: await fiveKpaLeak(sound, 'internalLeakMm2', 0.3),
    external: await fiveKpaLeak(sound, 'externalLeakMm2', 30),
  }
  for (const [leak, test] of Object.entries(tests)) {
    const frames = framesOf(test, CYCLES, BASELINE_CYCLES)
    const published = []
    for (const processVariance of PROCESS_VARIANCES) {
      published.push((await cyclesOf(frames, processVariance)).filter(({ peaks }) => peaks.includes(1)).length)
    }
    const { health } = await runEmbedded(topology, [...baseline, ...frames])
    const ours = health.filter(({ indicators }) => indicators.sprtUp === 1 || indicators.sprtDown === 1).length
    rows.push([demandKpa, leak, ((await followingErrorOf(frames)) - soundKpa).toFixed(1), ...published, ours])
  }
}
print(`Holds out of ${CYCLES} in which the SPRT declared a leak (simulated).`)
const columns = ['demand kPa', 'leak', 'shift kPa', ...PROCESS_VARIANCES.map((q) => `paper, q ${q}`), 'ours']
print(formatTable({ columns, rows }))
