// Flags that say whether a reading can be believed.
import type { QualityRule } from '../mapping/schema.ts'
import { columnName, type Header, headerKey, requireColumn, splitHeader } from '../tables/header.ts'
import { quoted, type Row, textOf } from '../tables/table.ts'
import { suggests } from './roles.ts'
import { valueKey } from './texts.ts'

export interface QualityFlag {
  readonly column: number
  isBad(cell: unknown): boolean
}

/** The words of OPC and of the usual historians. Numbers differ between them, so a mapping must list those. */
const BAD_WORD = /^(?:bad|uncertain|invalid|questionable|false$|no$|nok$)/
const GOOD_WORD = /^(?:good|valid|true$|yes$|ok$)/
/** These show a flag under a header that may also hold other things, such as `Status`. */
const OPC_WORD = /^\s*(?:good|bad|uncertain)/i
const MAX_REMEMBERED_FLAGS = 1000

/** Undefined for a flag that only a mapping can explain. */
export function meaningOf(header: string, flag: string): 'good' | 'bad' | undefined {
  const key = valueKey(flag)
  if (BAD_WORD.test(key)) return 'bad'
  if (GOOD_WORD.test(key)) return 'good'
  if (!/^[01]$/.test(key) || !/(?:good|valid|ok)$/.test(headerKey(header))) return undefined
  return key === '1' ? 'good' : 'bad'
}

/** An empty flag says nothing. */
function flagFrom(column: number, judge: (flag: string) => boolean): QualityFlag {
  const known = new Map<unknown, boolean>()
  return {
    column,
    isBad(cell) {
      let isBad = known.get(cell)
      if (isBad !== undefined) return isBad
      const flag = textOf(cell).trim()
      isBad = flag !== '' && judge(flag)
      if (known.size < MAX_REMEMBERED_FLAGS) known.set(structuredClone(cell), isBad)
      return isBad
    },
  }
}

/** With no list, the usual words for a bad reading count. */
export function statedFlag(table: Header, { column: rule, good, bad }: QualityRule): QualityFlag {
  const column = requireColumn(table, rule, 'Correct "quality" in the mapping')
  const listed = new Set((good ?? bad ?? []).map((flag) => valueKey(String(flag))))
  return flagFrom(column, (flag) => {
    if (bad) return listed.has(valueKey(flag))
    return good ? !listed.has(valueKey(flag)) : meaningOf(table.header[column], flag) === 'bad'
  })
}

/** The columns that are flags by their headers, or by the sample where a header leaves that open. */
export function flagColumnsOf({ header }: Header, sample: readonly Row[]): number[] {
  return [...header.keys()].filter((column) => {
    if (!/q|good|valid|integrity|status|flag/i.test(header[column])) return false
    const { subject, word } = flagHeaderOf(header[column])
    if (suggests(word, 'quality') || (word === 'q' && subject !== '')) return true
    return suggests(word, 'flag') && sample.some(({ cells }) => OPC_WORD.test(textOf(cells[column])))
  })
}

/** For a flag that no mapping explains. `onUnclear` is told where readings that it marks may pass for good ones. */
export function headedFlag(
  table: Header,
  sample: readonly Row[],
  column: number,
  onUnclear: (problem: string) => void,
): QualityFlag {
  const header = table.header[column]
  const rule = table.header.filter((other) => other === header).length > 1 ? column + 1 : quoted(header)
  const unclear = (problem: string): void =>
    onUnclear(
      `${columnName(table, column)} ${problem}. If it is a quality flag, give "quality: { column: ${rule}, good: [...] }" ` +
        `in a mapping, which \`wheeltapper mapping FILE\` drafts. If not, give "ignore: [${rule}]".`,
    )
  let first = sample.map(({ cells }) => textOf(cells[column]).trim()).find(Boolean)
  return flagFrom(column, (flag) => {
    const meaning = meaningOf(header, flag)
    // Taking a label for a flag would hide the readings of the very parts that are failing.
    if (suggests(header, 'label')) {
      if (meaning === 'bad') unclear('may mark bad readings, or a part that is bad')
      return false
    }
    first ??= flag
    // A flag that never changes marks nothing, whatever it means.
    const isClear = valueKey(flag) === valueKey(first) || (meaning && meaningOf(header, first))
    if (!isClear) unclear('holds several flags, and does not say which are good')
    return meaning === 'bad'
  })
}

/** Splits `T1 quality`, `T1_Q` or `reading.valid` into what it is about and its last word. */
export function flagHeaderOf(header: string): { subject: string; word: string } {
  // pandas numbers a repeated header, as in `Quality.1`.
  return wordsOf(header.replace(/\.\d+$/, ''))
}

function wordsOf(header: string): { subject: string; word: string } {
  const words = headerKey(splitHeader(header).name.replaceAll(/(?<=[a-z\d])(?=[A-Z])|[.:-]/g, ' '))
  const [, subject = '', word] = /^(?:(.*?) )??((?:(?:is|data|opc) )?\S+(?: (?:code|flag))?)$/.exec(words) ?? []
  return { subject, word: word ?? '' }
}

/**
 * Which of `flags` is about the readings in `column`. One that is headed with their name comes first. A header that names
 * no readings is about the whole row, unless it is repeated: then each is about the columns before it.
 */
export function flagOf(
  header: readonly string[],
  column: number,
  flags: readonly number[],
): { readonly column: number; readonly scope: 'own' | 'row' } | undefined {
  const others = flags.filter((flag) => flag !== column && splitHeader(header[flag]).unit === undefined)
  if (others.length === 0) return undefined
  const value = wordsOf(header[column])
  const subjects = [`${value.subject} ${value.word}`.trim(), suggests(value.word, 'value') ? value.subject : '']
  const headed = others.map((flag) => ({ flag, ...flagHeaderOf(header[flag]) }))
  const named = headed.find(({ subject }) => subject !== '' && subjects.includes(subject))
  if (named) return { column: named.flag, scope: 'own' }
  const bare = headed.filter(({ subject }) => subject === '')
  const twins = bare.filter(({ word }) => word === bare[0].word)
  if (twins.length < 2) return twins.length === 0 ? undefined : { column: twins[0].flag, scope: 'row' }
  const next = twins.find(({ flag }) => flag > column)
  return next && { column: next.flag, scope: 'own' }
}
