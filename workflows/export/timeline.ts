import { DatabaseSync } from 'node:sqlite'
import type { RecordBatch } from '../../console/source.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Changes, FaultChange, HealthChange } from './sources.ts'

const EMPTY_FAULT_FIELDS = { late: false, model: '', summary: '', advice: '', by: null, note: null }

interface Row {
  readonly time: number
  readonly kind: 'health' | 'fault'
  readonly json: string
}

/** Records in order of event time. They wait in a temporary database, which spills to disk. */
export class Timeline implements Disposable {
  /** The span of the evidence. What people did does not count, since it is dated by other clocks. */
  firstMicros = Infinity
  lastMicros = -Infinity
  readonly #database = new DatabaseSync('')

  async fill({ health, faults }: Changes): Promise<void> {
    this.#database.exec('CREATE TABLE changes (time INTEGER, kind TEXT, json TEXT); BEGIN')
    const insert = this.#database.prepare('INSERT INTO changes VALUES (?, ?, ?)')
    for await (const batch of health) {
      for (const { train, part, topology, time, status, late } of batch) {
        insert.run(time, 'health', JSON.stringify({ train, part, topology, time, status, late }))
        this.#cover(time)
      }
    }
    const newestMicros = new Map<string, number>()
    for await (const batch of faults) {
      for (const fault of batch) {
        // A back-dated replacement must still come after the opening that it closes.
        const time = Math.max(fault.time, newestMicros.get(fault.id) ?? -Infinity)
        newestMicros.set(fault.id, time)
        insert.run(time, 'fault', JSON.stringify({ ...fault, evidence: undefined }))
        if (fault.event === null) this.#cover(time)
      }
    }
    this.#database.exec('COMMIT')
  }

  /** Gives a function that takes the records up to a time, to be called with rising times. */
  reader(): (untilMicros: number) => Iterable<RecordBatch> {
    const query = this.#database.prepare('SELECT * FROM changes ORDER BY time, rowid')
    const rows = query.iterate() as Iterator<unknown, undefined> as Iterator<Row, undefined>
    let next = rows.next().value
    return function* (untilMicros) {
      while (next && next.time <= untilMicros) {
        const batch = { health: [] as Health[], faults: [] as Fault[] }
        for (let count = 0; next && next.time <= untilMicros && count < 10_000; count++, next = rows.next().value) {
          if (next.kind === 'health') batch.health.push(healthOf(JSON.parse(next.json) as HealthChange))
          else batch.faults.push(faultOf(JSON.parse(next.json) as FaultChange))
        }
        yield batch
      }
    }
  }

  [Symbol.dispose](): void {
    this.#database.close()
  }

  #cover(timeMicros: number): void {
    this.firstMicros = Math.min(this.firstMicros, timeMicros)
    this.lastMicros = Math.max(this.lastMicros, timeMicros)
  }
}

function healthOf(change: HealthChange): Health {
  return { condition: null, reason: null, indicators: {}, model: '', components: [], ...change }
}

function faultOf(change: FaultChange): Fault {
  const evidence = { from: change.since, to: change.time, values: {}, plots: [], network: null, outlook: null }
  return { ...EMPTY_FAULT_FIELDS, ...change, evidence, actions: [] }
}
