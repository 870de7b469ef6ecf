// State that is kept for each channel or point.
const MOST_ENTRIES = 512

export function forget<T>(entries: Map<string, T>, isGone: (name: string, entry: T) => boolean): void {
  for (const [name, entry] of entries) if (isGone(name, entry)) entries.delete(name)
}

/** Where names keep changing, the first half stay and the rest take turns. */
export function keep<T>(entries: Map<string, T>, name: string, entry: T): T {
  if (entries.size >= MOST_ENTRIES && !entries.has(name)) entries.delete([...entries.keys()][MOST_ENTRIES / 2])
  entries.set(name, entry)
  return entry
}

export function entryOf<T>(entries: Map<string, T>, name: string, make: () => T): T {
  return entries.get(name) ?? keep(entries, name, make())
}
