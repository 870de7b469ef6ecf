// The simulated recordings on which commands are timed.
import { CARS } from './fleet/traffic.ts'

/** Long enough to learn a baseline and then find the faults, which `train` needs too. */
interface Recording {
  readonly duration: string
  readonly baseline?: string
  /** In every train. */
  readonly faults: readonly string[]
  /** Fewer where a whole train's table would take hundreds of megabytes. */
  readonly tableCars: number
}

export const RECORDINGS: Readonly<Record<string, Recording>> = {
  'running-gear': {
    duration: '112h',
    baseline: '1d',
    faults: [1, 2, 3, 4, 5, 6].map((car) => `wear,part=car${car}/bogie1,component=A1,at=30h,size=3`),
    tableCars: 2,
  },
  suspension: {
    duration: '12m',
    baseline: '3m',
    faults: ['lateral-damper,part=car1/bogie1,at=5m', 'yaw-damper,part=car2/bogie2,at=5m'],
    tableCars: 1,
  },
  brake: {
    duration: '90m',
    baseline: '40m',
    faults: ['internal-leak,part=car1/valve1,at=50m', 'external-leak,part=car2/valve2,at=50m'],
    tableCars: 1,
  },
  traction: { duration: '3m', faults: ['igbt-open,part=car2/inverter1,component=b.lower,at=2m'], tableCars: 2 },
  vibration: { duration: '20m', faults: ['outer-race,part=car1/bogie1,component=A2,at=10m'], tableCars: 1 },
}

/** The arguments of `simulate` that write one, as `TOPOLOGY.FORMAT` in the folder. */
export function simulation(topology: string, trains: number, format: 'csv' | 'avro', folder: string): string[] {
  const { duration, faults, tableCars } = RECORDINGS[topology]
  const cars = format === 'csv' ? tableCars : CARS
  return [
    ...`simulate --topology ${topology} --trains ${trains} --cars ${cars} --duration ${duration} --json`.split(' '),
    `--format=${format}`,
    `--out=${folder}`,
    ...faults
      .filter((fault) => Number(/car(\d+)/.exec(fault)![1]) <= cars)
      .flatMap((fault) => Array.from({ length: trains }, (_, index) => `--fault=${fault},train=${index + 1}`)),
  ]
}

export function baselineFlags(topology: string): string[] {
  const { baseline } = RECORDINGS[topology]
  return baseline ? ['--baseline', baseline] : []
}
