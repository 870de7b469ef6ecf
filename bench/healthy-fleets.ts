// Counts how often the simulators' healthy fleets reach a default limit on readings. It should be never.
//
//   node bench/healthy-fleets.ts
import { EmbeddedDriver } from '../runtime/embedded.ts'
import { DAY_MICROS, HOUR_MICROS } from '../schemas/time.ts'
import { type FleetRun, simulateTrain } from '../simulator/fleet.ts'
import { loadPlant } from '../simulator/plants.ts'
import { loadTopologies } from '../workflows/topologies.ts'

const LIMITS_STEP = 'reading-limits'
/** Trains start in turn through the year, so that they meet every season. */
const FIRST_START_MICROS = Date.UTC(2025, 0, 1) * 1000

/** Every report counts, even that of a single reading, which opens no fault. The detector is left out for speed. */
export async function limitReportsOf(
  name: string,
  run: Omit<FleetRun, 'startMicros'>,
): Promise<{ frames: number; reports: number }> {
  const [{ topology }] = await loadTopologies([name])
  const steps = topology.steps.slice(0, topology.steps.findIndex((step) => step.name === LIMITS_STEP) + 1)
  const plant = await loadPlant(name)
  const totals = { frames: 0, reports: 0 }
  for (let train = 1; train <= run.trains; train++) {
    const startMicros = FIRST_START_MICROS + Math.floor((365 * (train - 1)) / run.trains) * DAY_MICROS
    const driver = new EmbeddedDriver(
      { ...topology, steps },
      {
        observe(step, items) {
          if (step === LIMITS_STEP) totals.reports += items.filter(({ kind }) => kind === 'limit').length
        },
      },
    )
    for await (const { counts } of driver.stream(simulateTrain(plant, { ...run, startMicros }, train).frames))
      totals.frames += counts.processed
  }
  return totals
}

if (import.meta.main) {
  const fleets = {
    'running-gear': { trains: 24, cars: 8, durationMicros: 7 * DAY_MICROS },
    brake: { trains: 12, cars: 2, durationMicros: 16 * HOUR_MICROS },
  }
  for (const [name, fleet] of Object.entries(fleets))
    console.log(name, await limitReportsOf(name, { ...fleet, seed: 4, faults: [] }))
}
