import type { LogRecord } from '../../kafka/log-record.ts'

/** The records of each key in their order, and the keys in the order in which they first come. */
export function groupByKey(records: readonly LogRecord[]): LogRecord[][] {
  const groups = new Map<string, LogRecord[]>()
  let key = ''
  let group: LogRecord[] | undefined
  for (const record of records) {
    // A train's frames come in runs, so few keys need be decoded.
    if (!group || !record.hasKey(key)) {
      key = record.key?.toString() ?? ''
      group = groups.get(key)
      if (!group) groups.set(key, (group = []))
    }
    group.push(record)
  }
  return [...groups.values()]
}
