import { isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml'
import type * as z from 'zod'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { withFile } from '../file-bytes.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import { type Mapping, mappingSchema } from './schema.ts'

const EMPTY = 'This is empty. Fill it in, or remove it'

export async function loadMapping(path: string): Promise<Mapping> {
  const text = withFile(path, (file) => {
    if (file.size > FILE_LIMITS.mappingBytes) throw overLimit(path, 'a mapping may be 1 MiB', 'Is this the right file')
    return file.read(0, file.size).toString()
  })
  return parseMapping(text, path)
}

/** Throws an InputError that lists each mistake with its line. */
export function parseMapping(text: string, source: string): Mapping {
  const lineCounter = new LineCounter()
  const document = parseDocument(text, { lineCounter, prettyErrors: false })
  const at = (offset: number): string => `${source} line ${lineCounter.linePos(offset).line}`
  const [syntax] = document.errors
  if (syntax) throw new InputError('bad-mapping', `${at(syntax.pos[0])}: ${syntax.message}.`)
  let value: unknown
  try {
    value = document.toJS()
  } catch (error) {
    throw new InputError('bad-mapping', `${source}: ${messageOf(error)}.`)
  }
  const result = mappingSchema.safeParse(value, { error: ({ input }) => (input === null ? EMPTY : undefined) })
  if (result.success) return result.data
  const lines = result.error.issues.flatMap(innermost).map((issue) => {
    const keys = issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path
    return `${at(offsetOf(document.contents, keys))}: ${issue.path.join('.') || 'the mapping'}: ${issue.message}.`
  })
  throw new InputError('bad-mapping', `${lines.join('\n')}\n\`wheeltapper mapping FILE\` drafts a mapping.`)
}

/** Of the forms that a value may take, complains about the one that its author evidently meant. */
function innermost(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue]
  const meant = issue.errors.find((branch) => branch.every((each) => each.code !== 'invalid_type' || each.path.length))
  return (meant ?? issue.errors[0]).flatMap((each) => innermost({ ...each, path: [...issue.path, ...each.path] }))
}

/** Where the deepest of these keys that exists is written. */
function offsetOf(root: unknown, keys: readonly PropertyKey[]): number {
  let node = root
  let offset = isNode(root) ? (root.range?.[0] ?? 0) : 0
  for (const key of keys) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key) : null
    if (!pair || !isScalar(pair.key)) break
    offset = pair.key.range?.[0] ?? offset
    node = pair.value
  }
  return offset
}
