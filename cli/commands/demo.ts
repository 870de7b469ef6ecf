import type { Command } from 'commander'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { TOPOLOGY_NAMES } from '../../workflows/catalogue.ts'
import { startDemo } from '../../workflows/demo.ts'
import { formatFaults } from '../fault-text.ts'
import { jsonOption } from '../options.ts'
import { note, print, printJson, showProgress } from '../output.ts'
import { addTopologyOptions, topologyChoicesOf, topologyOption } from '../topology-options.ts'

export function define(command: Command): void {
  addTopologyOptions(command)
    .description('Run a simulated train with injected faults through every topology, without a broker.')
    .addOption(topologyOption('only this topology'))
    .addOption(jsonOption())
    .action(async (options: { topology?: string; json?: true }) => {
      const choices = await topologyChoicesOf(command)
      const progress = showProgress()
      note('All data in this demo is simulated.')
      for (const name of options.topology ? [options.topology] : TOPOLOGY_NAMES) {
        const latest = new Map<string, Fault>()
        for await (const { faults } of (await startDemo(name, choices, progress)).outputs) {
          for (const fault of faults) latest.set(fault.id, fault)
        }
        if (options.json) for (const fault of latest.values()) printJson(faultSchema.display(fault))
        else print(`\n== ${name} ==\n${formatFaults([...latest.values()]) || 'No faults.'}`)
      }
    })
}
