// Faults on simulated trains under weather, load and cut-out drives: node bench/running-gear/service.ts [TRAINS] [SEED]
import { faultFigures, gradeFigures } from '../../lab/running-gear/evaluate.ts'
import { fleetOf } from '../../lab/running-gear/fleets.ts'
import { FleetScores } from '../../lab/running-gear/scores.ts'
import { runnerOf } from '../../lab/runner.ts'
import { ALL_POINTS } from '../../simulator/running-gear/index.ts'
import { type Service, SERVICES } from '../../simulator/running-gear/service.ts'
import { buildRunningGear } from '../../topologies/running-gear/index.ts'
import { defaultBundle } from '../../workflows/bundles.ts'

const [trains = 10, seed = 1] = process.argv.slice(2).map(Number)
const FLEETS: Record<string, readonly Service[]> = {
  plain: [],
  'in service': SERVICES.filter((name) => name !== 'temperatures-only'),
  'in service, temperatures only': SERVICES,
}

const run = runnerOf(buildRunningGear(await defaultBundle('running-gear')))
for (const [name, service] of Object.entries(FLEETS)) {
  const scores = new FleetScores()
  for (const { frames, labels } of fleetOf('test', seed, { trains, days: 60, points: ALL_POINTS, service }))
    await scores.add(run, frames, labels)
  const wrong = scores.falseFaults.map(({ train, part, summary }) => `${train} ${part}: ${summary}`)
  console.log(name, { ...gradeFigures(scores.grades), ...faultFigures(scores) }, wrong)
}
