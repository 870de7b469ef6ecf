// State that is kept for each channel or point.

export function forget<T>(entries: Map<string, T>, isGone: (name: string) => boolean): void {
  for (const name of entries.keys()) if (isGone(name)) entries.delete(name)
}

const MOST_ENTRIES = 512

/** Makes the entry if it is new. Where names keep changing, the oldest entry gives way. */
export function entryOf<T>(entries: Map<string, T>, name: string, make: () => T): T {
  let entry = entries.get(name)
  if (entry !== undefined) return entry
  if (entries.size >= MOST_ENTRIES) entries.delete(entries.keys().next().value!)
  entries.set(name, (entry = make()))
  return entry
}
