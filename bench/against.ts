// A past commit and today's code in turns, so that a machine's drifting speed falls on both alike.
import { median } from '../algorithms/statistics.ts'
import { note } from '../cli/output.ts'
import type { Report } from '../schemas/report.ts'
import { type Build, TODAY } from './builds.ts'

export async function compareBuilds(
  past: Build,
  rounds: number,
  measure: (build: Build) => Promise<Report[]>,
): Promise<Report> {
  const runs = new Map<Build, Report['figures'][]>([past, TODAY].map((build) => [build, []]))
  for (let round = 1; round <= rounds; round++) {
    // Going second has its own effect, through the page cache and the broker's compiler.
    for (const build of round % 2 === 1 ? [past, TODAY] : [TODAY, past]) {
      note(`Round ${round}, ${build.name}:`)
      runs.get(build)!.push(Object.assign({}, ...(await measure(build)).map(({ figures }) => figures)))
    }
  }
  const rows = Object.keys(runs.get(TODAY)![0]).map((figure) => {
    const [before, now] = [past, TODAY].map((build) => runs.get(build)!.map((figures) => figures[figure]))
    const eachRound = now.map((value, round) => (value / before[round]).toFixed(2)).join(' ')
    return [figure, median(before), median(now), median(now) / median(before), eachRound]
  })
  const table = { columns: ['Figure', past.name, TODAY.name, 'Ratio', 'In each round'], rows }
  return { title: `Against ${past.name}`, figures: {}, sections: [{ heading: `Medians of ${rounds}`, table }] }
}
