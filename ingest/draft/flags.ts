// Finds quality flags, and which of their values mark a bad reading.
import type { QualityRule } from '../mapping/schema.ts'
import { isNumber } from '../rows/numbers.ts'
import { flagHeaderOf, flagOf, meaningOf } from '../rows/quality.ts'
import { suggests } from '../rows/roles.ts'
import { cellText } from '../rows/texts.ts'
import type { Header } from '../tables/header.ts'
import type { Column } from './columns.ts'

const QUALITY_WORD = /^(?:good|bad|uncertain|valid|invalid|questionable)/i
const MAX_FLAGS = 16

/** `Status` and the like may hold anything, so there the values must be the usual words or OPC's number for good. */
export function isFlagColumn({ header, texts }: Column): boolean {
  if (texts.length === 0 || texts.length > MAX_FLAGS) return false
  const { word } = flagHeaderOf(header)
  if (texts.every((text) => QUALITY_WORD.test(text))) return true
  if (/^(?:status|flag)$/.test(word)) return texts.some((text) => /^(?:good|192$)/i.test(text))
  return suggests(word, 'flag') && texts.every((text) => !/[.,]\d*[1-9]/.test(text))
}

export interface DraftedFlag {
  readonly rule: QualityRule
  /** Set where the bad values are a guess. */
  readonly doubt?: string
}

/** The flag of this column alone, or the one of its whole row. */
export function flagFor(
  { header }: Header,
  column: Column,
  flags: readonly Column[],
  scope: 'own' | 'row',
): Column | undefined {
  const found = flagOf(
    header,
    column.index,
    flags.map(({ index }) => index),
  )
  return found?.scope === scope ? flags.find(({ index }) => index === found.column) : undefined
}

export function draftFlag({ header, rule: column, texts, cells }: Column): DraftedFlag {
  const isTruth = texts.every((text) => /^(?:[01]|true|false|yes|no)$/i.test(text))
  const { word } = flagHeaderOf(header)
  if (isTruth && /bad|invalid|questionable/.test(word)) return { rule: { column, bad: [1, 'true', 'yes'] } }
  if (isTruth && /(?:good|valid|ok)$/.test(word)) return { rule: { column, good: [1, 'true', 'yes'] } }
  if (texts.every((text) => meaningOf(header, text))) return { rule: { column } }
  const [[usual]] = [...Map.groupBy(cells, cellText)].sort((a, b) => b[1].length - a[1].length)
  // OPC's qualities from 192 to 219 are all good.
  const opc = texts.filter((text) => /^good/i.test(text) || (Number(text) >= 192 && Number(text) < 220))
  const good = (opc.length > 0 ? opc : [usual]).map((text) => (isNumber(text) ? Number(text) : text))
  return { rule: { column, good }, doubt: `check which flags are good: it holds ${texts.join(', ')}` }
}
