// Writes records to the database.
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema } from '../../schemas/event.ts'
import { byFaultAge, type Fault, faultSchema } from '../../schemas/fault.ts'
import { type Health, STATUSES } from '../../schemas/health.ts'
import type { LoggedEvent, LogIdentity, Positions, RecordBatch } from '../source.ts'
import type { FaultChange, FaultRecord } from '../views.ts'
import { hasWords } from '../vocabulary.ts'
import { empty, inTransaction, openDatabase } from './database.ts'
import { chooseDropped, type HistoryPoint, MAX_HISTORY } from './thinning.ts'

/** The topic is the audit trail. This is only what the fault's screen lists. */
export const MAX_CHANGES = 200
/** Over ten times what 300 trains have in the shipped topologies. */
export const MAX_PARTS = 200_000
/** Dropping goes below the limit, so that it is seldom needed. */
const KEPT_SHARE_OF_PARTS = 0.9
/** A part with this many health records counts as real, and not as a mistaken name. */
export const ESTABLISHED_RECORDS = 10

type MetaKey = 'log' | 'generation' | 'complete' | 'newest'

export class Store {
  readonly #path: string | undefined
  readonly #database: DatabaseSync
  readonly #statements = new Map<string, StatementSync>()
  readonly #maxParts: number
  #revision = 0
  #hasNewParts = false

  constructor(path?: string, maxParts = MAX_PARTS) {
    this.#path = path
    this.#maxParts = maxParts
    this.#database = openDatabase(path)
    this.#database.function('has_words', (text, search) => Number(hasWords(String(text), String(search))))
  }

  /** Rises with every write. */
  get revision(): number {
    return this.#revision
  }

  /** Whether it has ever caught up with its source. Until then, a fault that it holds as open may be long closed. */
  get isComplete(): boolean {
    return this.#meta('complete') !== undefined
  }

  /** The time of the newest evidence, or 0. What people did does not count, since it is dated by other clocks. */
  get newestMicros(): number {
    return Number(this.#meta('newest') ?? 0)
  }

  resume({ name, generation, topics = [] }: LogIdentity): Positions {
    const known = this.#meta('log')
    if (known !== undefined && known !== name) {
      throw new InputError(
        'bad-database',
        `${this.#path} was filled from "${known}", not "${name}". Name another file with --database, or delete it.`,
      )
    }
    const before = this.#meta('generation')
    if (before !== generation) {
      const recreated = topics.filter((_, index) => before?.split(' ')[index] !== generation.split(' ')[index])
      const isNewLog = recreated.length === topics.length
      // It may hold the last copy of what the old topics had.
      if (isNewLog && this.#path && this.get('SELECT 1 FROM faults LIMIT 1'))
        this.#database
          .prepare('VACUUM INTO ?')
          .run(`${this.#path}.until-${new Date().toISOString().replaceAll(':', '')}`)
      this.#write(() => {
        if (isNewLog) empty(this.#database)
        for (const topic of recreated) this.#run('DELETE FROM positions WHERE instr(stream, ?) = 1', `${topic}/`)
        this.#setMeta('log', name)
        this.#setMeta('generation', generation)
      })
    }
    const rows = this.all<{ stream: string; next: number }>('SELECT stream, next FROM positions')
    return Object.fromEntries(rows.map(({ stream, next }) => [stream, next]))
  }

  /** Takes all of a batch and its positions, or none. */
  apply({ health, faults, events = [], positions = {}, link = 'current' }: RecordBatch): void {
    this.#write(() => {
      let newestMicros = this.newestMicros
      for (const record of health) {
        this.#addHealth(record)
        newestMicros = Math.max(newestMicros, record.time)
      }
      if (this.#hasNewParts) this.#dropExcessParts()
      for (const fault of faults) {
        this.#addFault(fault)
        newestMicros = Math.max(newestMicros, fault.evidence.to)
      }
      for (const event of events) this.#addEvent(event)
      for (const [stream, next] of Object.entries(positions)) {
        this.#run('INSERT OR REPLACE INTO positions VALUES (?, ?)', stream, next)
      }
      this.#setMeta('newest', String(newestMicros))
      if (link === 'current') this.#setMeta('complete', 'yes')
    })
  }

  /** `offsets` says how far each topology's workers have read. An event with no topology is for all of its train's. */
  markEventsRead(offsets: ReadonlyMap<string, number>): void {
    this.#run(
      `UPDATE events SET is_read = 1 WHERE NOT is_read AND log_offset < (
         SELECT min(value) FROM json_each(?) WHERE key = events.topology
           OR (events.topology IS NULL AND key IN (SELECT topology FROM parts WHERE train = events.train)))`,
      JSON.stringify(Object.fromEntries(offsets)),
    )
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#prepared(sql).all(...values) as Row[]
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#prepared(sql).get(...values) as Row | undefined
  }

  [Symbol.dispose](): void {
    this.#database.close()
  }

  #addHealth(record: Health): void {
    const { train, topology, part, time, condition, indicators, model } = record
    // A later release may publish a status that this one does not know.
    const status = STATUSES.includes(record.status) ? record.status : 'unknown'
    const reason = status === record.status ? record.reason : `Its status is "${record.status}".`
    const held =
      this.get<{ id: number; time: number; kept: number }>(
        'SELECT id, time, kept FROM parts WHERE train = ? AND topology = ? AND part = ?',
        train,
        topology,
        part,
      ) ??
      this.get<{ id: number; time: number; kept: number }>(
        'INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, 0) RETURNING id, time, kept',
        train,
        topology,
        part,
        time,
        status,
      )!
    if (held.kept === 0) this.#hasNewParts = true
    // An empty list means that it is not known, as in a backlog's records.
    if (record.components.length > 0) {
      this.#run(
        'INSERT INTO components VALUES (?, ?) ON CONFLICT DO UPDATE SET names = excluded.names WHERE names <> excluded.names',
        held.id,
        JSON.stringify(record.components),
      )
    }
    // At equal times a live record replaces the stored one, since a worker corrects a status that way.
    const written = this.#run(
      `INSERT OR ${record.late ? 'IGNORE' : 'REPLACE'} INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
      held.id,
      time,
      status,
      condition,
      reason,
      JSON.stringify(indicators),
      Number(record.late),
      model,
    )
    if (written === 0) return
    const kept = held.kept < MAX_HISTORY ? held.kept + 1 : this.#thin(held.id)
    if (time < held.time) this.#run('UPDATE parts SET kept = ? WHERE id = ?', kept, held.id)
    else this.#run('UPDATE parts SET time = ?, status = ?, kept = ? WHERE id = ?', time, status, kept, held.id)
  }

  /** Parts with the least history go first, then those that have been silent longest. Their faults stay. */
  #dropExcessParts(): void {
    this.#hasNewParts = false
    const { count } = this.get<{ count: number }>('SELECT count(*) AS count FROM parts')!
    if (count <= this.#maxParts) return
    const dropped = this.all<{ id: number }>(
      'DELETE FROM parts WHERE id IN (SELECT id FROM parts ORDER BY min(kept, ?), time LIMIT ?) RETURNING id',
      ESTABLISHED_RECORDS,
      count - Math.floor(this.#maxParts * KEPT_SHARE_OF_PARTS),
    )
    const ids = JSON.stringify(dropped.map(({ id }) => id))
    for (const table of ['history', 'components']) {
      this.#run(`DELETE FROM ${table} WHERE part_id IN (SELECT value FROM json_each(?))`, ids)
    }
  }

  /** Returns how many records are left. */
  #thin(partId: number): number {
    const points = this.all<HistoryPoint & { rowid: number }>(
      'SELECT rowid, time, status FROM history WHERE part_id = ? ORDER BY time DESC',
      partId,
    )
    const dropped = chooseDropped(points).map(({ rowid }) => rowid)
    this.#run('DELETE FROM history WHERE rowid IN (SELECT value FROM json_each(?))', JSON.stringify(dropped))
    return points.length - dropped.length
  }

  #addFault(fault: Fault): void {
    const { id, train, topology, part, state, severity, since, time, until } = fault
    const { evidence, ...shown } = faultSchema.display(fault) as FaultRecord
    const brief = JSON.stringify({ ...shown, outlook: evidence.outlook })
    const before = this.get<Pick<Fault, 'time' | 'state' | 'severity'> & { brief: string }>(
      'SELECT time, state, severity, brief FROM faults WHERE id = ?',
      id,
    )
    for (const { event } of [fault, ...fault.actions]) {
      if (event !== null) this.#run('INSERT OR IGNORE INTO effects VALUES (?, ?)', event, id)
    }
    // Workers publish the open faults again on a topic that was created again.
    if (before?.brief === brief) return
    const held = before && (JSON.parse(before.brief) as FaultRecord)
    if (!held || byFaultAge(fault, { ...before, actions: held.actions }) >= 0) {
      const row = [id, train, topology, part, state, severity, since, time, until, brief, JSON.stringify(evidence)]
      this.#run('INSERT OR REPLACE INTO faults VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)', ...row)
      // The plot on which `wear` opened would look sound under the heading `hot-bearing`.
      if (held?.condition !== fault.condition) {
        const opening = { time: shown.time, summary: shown.summary, plot: evidence.plots[0] ?? null }
        this.#run('INSERT OR REPLACE INTO openings VALUES (?, ?)', id, JSON.stringify(opening))
      }
    }
    this.#run('INSERT INTO changes VALUES (?, ?)', id, JSON.stringify(changeOf(shown, held?.note)))
    this.#run(
      'DELETE FROM changes WHERE rowid IN (SELECT rowid FROM changes WHERE fault = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)',
      id,
      MAX_CHANGES,
    )
  }

  /** An event comes from the request that made it and from the topic, in either order. */
  #addEvent({ event, offset, warnings, isRead = false }: LoggedEvent): void {
    const { id, train, topology, part, fault, finding } = event
    this.#run(
      `INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
         log_offset = coalesce(excluded.log_offset, log_offset),
         warnings = iif(warnings = '[]', excluded.warnings, warnings)`,
      id,
      train,
      topology,
      part,
      fault,
      finding,
      offset ?? null,
      Number(isRead),
      JSON.stringify(eventSchema.display(event)),
      JSON.stringify(warnings ?? []),
    )
  }

  #write(work: () => void): void {
    inTransaction(this.#database, work)
    this.#revision++
  }

  #meta(key: MetaKey): string | undefined {
    return this.get<{ value: string }>('SELECT value FROM meta WHERE key = ?', key)?.value
  }

  #setMeta(key: MetaKey, value: string): void {
    this.#run('INSERT OR REPLACE INTO meta VALUES (?, ?)', key, value)
  }

  #run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#prepared(sql).run(...values).changes)
  }

  #prepared(sql: string): StatementSync {
    let statement = this.#statements.get(sql)
    if (!statement) this.#statements.set(sql, (statement = this.#database.prepare(sql)))
    return statement
  }
}

/** A refresh repeats the last note and its author. They belong only to the change that first had them. */
function changeOf(fault: Omit<FaultRecord, 'evidence'>, earlierNote: string | null | undefined): FaultChange {
  const { time, state, severity, condition, component, event, by, note, until } = fault
  const isRepeated = event === null && state !== 'closed' && (by !== null || note === earlierNote)
  const signature = isRepeated ? { by: null, note: null } : { by, note }
  return { time, state, severity, condition, component, event, ...signature, until }
}
