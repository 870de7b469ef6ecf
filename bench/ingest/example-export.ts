// Rebuilds the guide's example from the simulator: node bench/ingest/example-export.ts > examples/depot-export.csv
import { samplesOf } from '../../schemas/frame.ts'
import { DAY_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { plant } from '../../simulator/running-gear/index.ts'

const part = 'car1/bogie1'
const startMicros = Date.UTC(2026, 2, 2, 5) * 1000
const fault = { trainNumber: 1, part, condition: 'wear', component: 'A2', onsetMicros: 1.5 * DAY_MICROS, size: 3 }
const run = { cars: 1, startMicros, durationMicros: 6 * DAY_MICROS, seed: 1, faults: [fault] }
const columns: [header: string, channel: string, scale: number, decimals: number][] = [
  ['Speed (km/h)', 'speed', 1, 0],
  ['Outside (°C)', 'ambient', 1, 1],
  ['Box 1 heat (°C)', 'A1.temperature', 1, 1],
  ['Box 1 rms', 'A1.vibration', 1 / 9.80665, 2],
  ['Box 2 heat (°C)', 'A2.temperature', 1, 1],
  ['Box 2 rms', 'A2.vibration', 1 / 9.80665, 2],
]

console.log('Axle box export (simulated)\n')
console.log(['Date', 'Time', 'Vehicle', 'Bogie', ...columns.map(([header]) => header)].join(';'))
for (const frame of simulateTrain(plant, run, 1).frames) {
  if (frame.part !== part || (frame.start - startMicros) % (5 * MINUTE_MICROS) !== 0) continue
  const local = new Date(frame.start / 1000).toLocaleString('en-GB', { timeZone: 'Europe/Berlin' })
  const cells = columns.map(([, name, scale, decimals]) => (samplesOf(frame, name)![0] * scale).toFixed(decimals))
  console.log([...local.slice(0, -3).split(', '), frame.train, 'B1', ...cells].join(';').replaceAll('.', ','))
}
