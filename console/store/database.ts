import { mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { InputError, messageOf } from '../../schemas/errors.ts'

/** Raise it only with a migration: a database holds history that its topics have since deleted. */
export const FORMAT_VERSION = 2
/** "WTAP", which marks a file as ours to empty. */
const APPLICATION_ID = 0x57544150
const SQLITE_BUSY = 5

const ADDED_IN_2 = {
  components: '(part_id INTEGER PRIMARY KEY, names TEXT NOT NULL)',
  events: `(id TEXT NOT NULL UNIQUE, train TEXT NOT NULL, topology TEXT, part TEXT, fault TEXT, finding TEXT,
    log_offset INTEGER, is_read INTEGER NOT NULL, record TEXT NOT NULL, warnings TEXT NOT NULL)`,
  // Which events changed which faults.
  effects: '(event TEXT NOT NULL, fault TEXT NOT NULL, PRIMARY KEY (event, fault)) WITHOUT ROWID',
  // A fault's first evidence of its present condition, which later records replace.
  openings: '(fault TEXT NOT NULL UNIQUE, opening TEXT NOT NULL)',
}

const INDEXES_IN_2 = `
  CREATE INDEX events_by_train ON events (train);
  CREATE INDEX unread_events ON events (log_offset) WHERE NOT is_read;
  CREATE INDEX effects_by_fault ON effects (fault);`

function creationOf(tables: Readonly<Record<string, string>>): string {
  return Object.entries(tables)
    .map(([name, columns]) => `CREATE TABLE ${name} ${columns};`)
    .join('')
}

const TABLES = {
  ...ADDED_IN_2,
  meta: '(key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID',
  positions: '(stream TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID',
  // Narrow, because the fleet screen and every scrape read all of it. The rest of the record is in `history`.
  parts: `(id INTEGER PRIMARY KEY, train TEXT NOT NULL, topology TEXT NOT NULL, part TEXT NOT NULL,
    time INTEGER NOT NULL, status TEXT NOT NULL, kept INTEGER NOT NULL, UNIQUE (train, topology, part))`,
  history: `(part_id INTEGER NOT NULL, time INTEGER NOT NULL, status TEXT NOT NULL, condition TEXT, reason TEXT,
    indicators TEXT NOT NULL, late INTEGER NOT NULL, model TEXT NOT NULL, UNIQUE (part_id, time))`,
  faults: `(id TEXT NOT NULL UNIQUE, train TEXT NOT NULL, topology TEXT NOT NULL, part TEXT NOT NULL,
    state TEXT NOT NULL, severity TEXT NOT NULL, since INTEGER NOT NULL, time INTEGER NOT NULL, until INTEGER,
    brief TEXT NOT NULL, evidence TEXT NOT NULL)`,
  changes: '(fault TEXT NOT NULL, change TEXT NOT NULL)',
}

const INDEXES = `${INDEXES_IN_2}
  CREATE INDEX faults_by_state ON faults (state);
  CREATE INDEX faults_by_train ON faults (train);
  CREATE INDEX changes_by_fault ON changes (fault);`

/** From each version to the next. In version 1, a fault kept one condition and component for life. */
const MIGRATIONS: Readonly<Record<number, string>> = {
  1: `${creationOf(ADDED_IN_2)} ${INDEXES_IN_2}
    INSERT OR IGNORE INTO effects SELECT change ->> '$.event', fault FROM changes WHERE change ->> '$.event' IS NOT NULL;
    UPDATE faults SET brief = json_insert(brief, '$.actions', json_array());
    UPDATE changes SET change = json_insert(change,
      '$.condition', brief ->> '$.condition', '$.component', brief ->> '$.component')
    FROM faults WHERE faults.id = changes.fault`,
}

/** Without a path the database is temporary: it spills to disk when large, and goes when closed. */
export function openDatabase(path = ''): DatabaseSync {
  let database: DatabaseSync | undefined
  try {
    if (path !== '') mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    database = new DatabaseSync(path)
    prepare(database)
    return database
  } catch (error) {
    database?.close()
    const problem =
      (error as { errcode?: number }).errcode === SQLITE_BUSY ? 'another process is using it' : messageOf(error)
    throw new InputError(
      'bad-database',
      `${path} cannot be used: ${problem}. You can name another file with --database.`,
    )
  }
}

function prepare(database: DatabaseSync): void {
  const numberOf = (sql: string): unknown => Object.values(database.prepare(sql).get()!)[0]
  const isOurs = numberOf('PRAGMA application_id') === APPLICATION_ID
  if (!isOurs && numberOf('SELECT count(*) FROM sqlite_schema') !== 0) {
    throw new Error('it is not a wheeltapper database')
  }
  const version = Number(numberOf('PRAGMA user_version'))
  if (isOurs && version > FORMAT_VERSION) {
    throw new Error('it was written by a newer release, and was left as it is. Run that release or a later one')
  }
  // A power cut may lose the last transactions but never splits one, and their records are then read again.
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL')
  database.exec('PRAGMA cache_size = -32768')
  inTransaction(database, () => {
    if (!isOurs) return empty(database)
    for (let from = version; from < FORMAT_VERSION; from++) {
      database.exec(`${MIGRATIONS[from]}; PRAGMA user_version = ${from + 1}`)
    }
  })
}

/** Call it inside a transaction. */
export function empty(database: DatabaseSync): void {
  const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
  for (const { name } of tables.all()) database.exec(`DROP TABLE "${String(name)}"`)
  database.exec(creationOf(TABLES))
  database.exec(`${INDEXES} PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${FORMAT_VERSION}`)
}

export function inTransaction(database: DatabaseSync, work: () => void): void {
  database.exec('BEGIN IMMEDIATE')
  try {
    work()
    database.exec('COMMIT')
  } catch (error) {
    if (database.isTransaction) database.exec('ROLLBACK')
    throw error
  }
}
