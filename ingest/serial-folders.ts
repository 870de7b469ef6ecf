// Folders such as `batch=7` may cut one recording into pieces. As parts of their own, none would show a slow fault.
import { InputError } from '../schemas/errors.ts'
import type { FoundFile } from './find-files.ts'
import type { Mapping } from './mapping/schema.ts'
import { followEachOther, type PartSummary } from './part-list.ts'
import { suggests } from './rows/roles.ts'
import { expectedColumns } from './rows/row-reader.ts'
import { namingColumnsOf, namingKeysOf } from './tables/folder-columns.ts'
import { quoted } from './tables/table.ts'

export class SerialFoldersError extends InputError {
  readonly key: string

  constructor(key: string) {
    const name = quoted(key)
    super(
      'ambiguous-folders',
      `The folders named ${quoted(`${key}=…`)} follow each other in time. If they are pieces of one recording, give ` +
        `"ignore: [${name}]" in a mapping. If they are vehicles, give "train: { column: ${name} }"; if parts, "part".`,
    )
    this.key = key
  }
}

/** Looks at the keys that name trains or parts only because nothing else does. */
export function refuseSerialFolders(
  files: readonly FoundFile[],
  parts: readonly PartSummary[],
  mapping: Mapping,
): void {
  const settled = [...expectedColumns(mapping), ...(mapping.ignore ?? [])]
  const paths = new Map(files.map(({ name, path }) => [name, path]))
  for (const key of namingKeysOf([...paths.values()]).toReversed()) {
    if (settled.includes(key) || suggests(key, 'identity')) continue
    const withoutKey = (name: string): string | undefined =>
      paths.has(name)
        ? JSON.stringify(namingColumnsOf(paths.get(name)!).filter((column) => column.key !== key))
        : undefined
    const named = parts.filter(({ train, part }) => paths.has(train) || paths.has(part))
    const groups = [
      ...Map.groupBy(named, ({ train, part }) => `${withoutKey(train) ?? train}\n${withoutKey(part) ?? part}`).values(),
    ]
    if (groups.length < named.length && groups.every(followEachOther)) throw new SerialFoldersError(key)
  }
}
