// Records for loading the console. They are made up, and come from no detector.
import type { RecordBatch } from '../../console/source.ts'
import { type Fault, SEVERITIES } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { simulatedTrainName } from '../../simulator/fleet.ts'

export const NOON_MICROS = Date.UTC(2026, 5, 1, 12) * 1000

export function healthOf(fields: Partial<Health> = {}): Health {
  const address = { train: 'unit-1', part: 'car1/bogie1', topology: 'running-gear' }
  const verdict = { status: 'healthy', condition: null, reason: null, indicators: { index: 0.1 } } as const
  return { ...address, time: NOON_MICROS, ...verdict, late: false, model: 'made-up', components: [], ...fields }
}

export function faultOf(fields: Partial<Fault> = {}): Fault {
  const { train, part, topology, model } = healthOf()
  const time = fields.time ?? NOON_MICROS
  const since = time - 3 * HOUR_MICROS
  const series = [{ name: 'A1', role: 'observed' as const, y: [40, 55] }]
  const plots = [{ title: 'Temperature', xLabel: 'time', yLabel: 'Cel', x: [since, time], series }]
  return {
    id: 'f1',
    train,
    part,
    topology,
    condition: 'wear',
    component: 'A1',
    state: 'open',
    severity: 'plan',
    since,
    time,
    summary: 'Axle box A1 runs 15 K hotter than its siblings.',
    advice: 'Inspect the bearing within a week.',
    evidence: { from: since, to: time, values: { riseKelvin: 15 }, plots, network: null, outlook: null },
    late: false,
    model,
    event: null,
    by: null,
    note: null,
    until: null,
    actions: [],
    ...fields,
  }
}

/** 56 parts: eight cars, each with two bogies under two topologies, two valves and an inverter. */
export const TRAIN_PARTS = Array.from({ length: 8 }, (_, car) => `car${car + 1}`).flatMap((car) =>
  [
    ...['bogie1', 'bogie2'].flatMap((name) => ['running-gear', 'suspension'].map((topology) => ({ topology, name }))),
    ...['valve1', 'valve2'].map((name) => ({ topology: 'brake', name })),
    { topology: 'traction', name: 'inverter1' },
  ].map(({ topology, name }) => ({ topology, part: `${car}/${name}` })),
)

/** One round of health from every part. Some trains are parked, some have a fault, and some an unknown part. */
export function madeUpFleet(trains: number, timeMicros: number): RecordBatch {
  const health: Health[] = []
  const faults: Fault[] = []
  for (let number = 1; number <= trains; number++) {
    const train = simulatedTrainName(number)
    const time = number % 17 === 0 ? timeMicros - 5 * HOUR_MICROS : timeMicros
    for (const [at, address] of TRAIN_PARTS.entries()) {
      const isPicked = at === number % TRAIN_PARTS.length
      const indicators = { index: Math.abs(Math.sin(time + at)), rise: number / 7, level: at / 3, strength: 0.125 }
      const record = healthOf({ train, ...address, time, indicators })
      if (isPicked && number % 11 === 0) {
        const severity = SEVERITIES[number % 3]
        faults.push(faultOf({ id: `fault-${number}`, train, ...address, time, severity }))
        health.push({ ...record, status: severity === 'urgent' ? 'faulty' : 'degraded', condition: 'wear' })
      } else if (isPicked && number % 13 === 0) health.push({ ...record, status: 'unknown', reason: 'Still learning.' })
      else health.push(record)
    }
  }
  return { health, faults }
}
