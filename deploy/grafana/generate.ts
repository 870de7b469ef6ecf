// `npm run dashboards`: writes dashboards/*.json, which are committed so that Grafana needs no build.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fleetDashboard } from './fleet.ts'
import { pipelineDashboard } from './pipeline.ts'
import { trainDashboard } from './train.ts'

/** Each file's text, by its path. */
export function dashboardFiles(): Map<string, string> {
  const builders = { fleet: fleetDashboard(), train: trainDashboard(), pipeline: pipelineDashboard() }
  const files = new Map<string, string>()
  for (const [name, builder] of Object.entries(builders)) {
    const dashboard = builder.build()
    // Links to a panel go by its id.
    for (const [index, panel] of dashboard.panels!.entries()) panel.id = index + 1
    files.set(join(import.meta.dirname, 'dashboards', `${name}.json`), `${JSON.stringify(dashboard, null, 2)}\n`)
  }
  return files
}

if (import.meta.main) for (const [path, text] of dashboardFiles()) writeFileSync(path, text)
