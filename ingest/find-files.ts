import { readdirSync, realpathSync, statSync } from 'node:fs'
import { basename, join, matchesGlob, resolve, sep } from 'node:path'
import { InputError } from '../schemas/errors.ts'
import { cannotRead } from './file-bytes.ts'
import type { Mapping } from './mapping/schema.ts'
import { nameInLake } from './tables/folder-columns.ts'

export interface FoundFile {
  readonly path: string
  /** The file's name, after as many folders as make it unique. The files of one partition of a lake share theirs. */
  readonly name: string
  readonly size: number
}

const DATA_EXTENSION = /\.(?:(?:csv|tsv|tab|jsonl|ndjson)(?:\.gz)?|xlsx|parquet|avro|wav)$/i
const ANY_EXTENSION = /(?<=.)(?:\.[a-z]\w*)?(?:\.gz)?$/i
/** Hidden files, the markers that Spark and Hadoop leave, and Excel's locks. */
const HIDDEN = /^(?:[._]|~\$)/

/** Each file once, in an order that does not depend on how it was asked for. The mapping's `files` picks names within folders. */
export function findFiles(
  paths: readonly string[],
  { files: wanted, ignore = [] }: Pick<Mapping, 'files' | 'ignore'>,
  note: (text: string) => void,
): FoundFile[] {
  const found = new Map<string, { path: string; size: number }>()
  const visited = new Set<string>()
  const passedOver: string[] = []
  const isWanted = (name: string): boolean => (wanted ? matchesGlob(name, wanted) : DATA_EXTENSION.test(name))
  const visit = (path: string, nameInFolder?: string): void => {
    let names: string[] = []
    try {
      const [status, real] = [statSync(path), realpathSync(path)]
      if (visited.has(real)) return
      if (status.isDirectory()) names = readdirSync(path).filter((name) => !HIDDEN.test(name))
      else if (nameInFolder === undefined || isWanted(nameInFolder))
        found.set(resolve(path), { path, size: status.size })
      else return void passedOver.push(path)
      visited.add(real)
    } catch (error) {
      throw cannotRead(path, error)
    }
    for (const name of names.toSorted()) visit(join(path, name), name)
  }
  for (const path of paths) visit(path)

  const remedy = 'Name them, or choose them with "files" in a mapping'
  if (found.size === 0) {
    const others = passedOver.length > 0 ? ` There are others, such as ${passedOver[0]}. ${remedy}.` : ''
    throw new InputError(
      'no-files',
      `No ${wanted ?? 'CSV, TSV, JSON Lines, .xlsx, Parquet, Avro or WAV'} file in ${paths.join(', ')}.${others}`,
    )
  }
  if (passedOver.length > 0) note(`Files not read: ${passedOver.length}, such as ${passedOver[0]}. ${remedy}.`)
  const absolute = [...found.keys()].toSorted()
  const names = uniqueNames(absolute)
  return absolute.map((key, index) => {
    const { path, size } = found.get(key)!
    return { path, size, name: nameInLake(path, basename(path).replace(ANY_EXTENSION, ''), ignore) ?? names[index] }
  })
}

function uniqueNames(absolutePaths: readonly string[]): string[] {
  const stems = absolutePaths.map((path) => path.replace(ANY_EXTENSION, ''))
  const byStem = Map.groupBy(stems, (stem) => stem)
  // Where only extensions tell two files apart, they stay.
  const segments = stems.map((stem, index) => (byStem.get(stem)!.length > 1 ? absolutePaths[index] : stem).split(sep))
  const byName = Map.groupBy(segments, (each) => each.at(-1))
  const depths = new Map<string | undefined, number>()
  for (const [name, clashing] of byName) {
    let depth = 1
    while (new Set(clashing.map((each) => each.slice(-depth).join('/'))).size < clashing.length) depth++
    depths.set(name, depth)
  }
  return segments.map((each) => each.slice(-depths.get(each.at(-1))!).join('/'))
}
