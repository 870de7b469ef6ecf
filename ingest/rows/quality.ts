// Flags that say whether a reading can be believed.
import type { QualityRule } from '../mapping/schema.ts'
import { type Header, headerKey, requireColumn, splitHeader } from '../tables/header.ts'
import { textOf } from '../tables/table.ts'
import { suggests } from './roles.ts'
import { valueKey } from './texts.ts'

export interface QualityFlag {
  readonly column: number
  isBad(cell: unknown): boolean
}

/** The words of OPC and of the usual historians. Numbers differ between them, so a mapping must list those. */
const BAD_WORD = /^(?:bad|uncertain|invalid|questionable|false$|no$|nok$)/
const MAX_REMEMBERED_FLAGS = 1000

export function isBadFlag(header: string, flag: string): boolean {
  const key = valueKey(flag)
  return BAD_WORD.test(key) || (key === '0' && /(?:good|valid|ok)$/.test(headerKey(header)))
}

/** With no list, the usual words for a bad reading count. An empty flag says nothing. */
export function qualityFlag(table: Header, { column: rule, good, bad }: QualityRule): QualityFlag {
  const column = requireColumn(table, rule, 'Correct "quality" in the mapping')
  const listed = new Set((good ?? bad ?? []).map((flag) => valueKey(String(flag))))
  const judge = (flag: string): boolean => {
    if (bad) return listed.has(valueKey(flag))
    return good ? flag !== '' && !listed.has(valueKey(flag)) : isBadFlag(table.header[column], flag)
  }
  const known = new Map<unknown, boolean>()
  return {
    column,
    isBad(cell) {
      let isBad = known.get(cell)
      if (isBad !== undefined) return isBad
      isBad = judge(textOf(cell).trim())
      if (known.size < MAX_REMEMBERED_FLAGS) known.set(structuredClone(cell), isBad)
      return isBad
    },
  }
}

/** Splits `T1 quality`, `T1_Q` or `reading.valid` into what it is about and its last word. */
export function flagHeaderOf(header: string): { subject: string; word: string } {
  const words = headerKey(splitHeader(header).name.replaceAll(/(?<=[a-z\d])(?=[A-Z])|[.:-]/g, ' '))
  const [, subject = '', word] = /^(?:(.*?) )??((?:(?:is|data|opc) )?\S+(?: (?:code|flag))?)$/.exec(words) ?? []
  return { subject, word: word ?? '' }
}

/** Whether a header names a flag of the value in `valueHeader`: of the whole row, or of that column by its name. */
export function isFlagOf(header: string, valueHeader: string, role: 'quality' | 'flag'): boolean {
  const { subject, word } = flagHeaderOf(header)
  if (header === valueHeader || splitHeader(header).unit !== undefined || !suggests(word, role)) return false
  const value = flagHeaderOf(valueHeader)
  const isSibling = value.subject === subject && suggests(value.word, 'value')
  return subject === '' || isSibling || subject === `${value.subject} ${value.word}`.trim()
}
