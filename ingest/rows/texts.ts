// Names and labels: a fixed text, or one taken from a column, a template or the file's name.
import { basename, resolve, sep } from 'node:path'
import { InputError } from '../../schemas/errors.ts'
import type { ColumnRule, TextRule } from '../mapping/schema.ts'
import { type Header, headerKey, requireColumn } from '../tables/header.ts'
import { badRow, quoted, textOf } from '../tables/table.ts'

/** Gives '' where there is no text. */
export type TextReader = (cells: readonly unknown[]) => string

const PLACEHOLDER = /\{([^{}]+)\}/

export function columnsOfText(rule: TextRule | undefined): ColumnRule[] {
  if (typeof rule !== 'object') return []
  if (rule.template !== undefined) return rule.template.split(PLACEHOLDER).filter((_piece, index) => index % 2 === 1)
  return rule.column === undefined ? [] : [rule.column]
}

/**
 * Normalizes Unicode and spaces, so that one train does not become two. The apostrophe that keeps a
 * spreadsheet from running a text as a formula is not part of it.
 */
export function cellText(cell: unknown): string {
  let text = textOf(cell)
  if (/[^ -~]/.test(text)) {
    text = text
      .normalize('NFC')
      .replaceAll(/\p{Zs}/gu, ' ')
      .replaceAll(/[\u200b\ufeff]/g, '')
  }
  text = text.trim()
  return text.startsWith("'") && /^'[=+@＝＋－＠-]/.test(text) ? text.slice(1) : text
}

/** `key` is the rule's place in the mapping, for messages. */
export function textReader(table: Header, rule: TextRule, key: string): TextReader {
  if (typeof rule !== 'object') return () => String(rule)
  if (rule.header !== undefined) throw new InputError('bad-mapping', `Only "part" can have "header", not "${key}".`)
  const finish = finisher(rule, key)
  if (rule.file !== undefined) {
    const subject = rule.file.includes('/') ? resolve(table.path).replaceAll(sep, '/') : basename(table.path)
    let text: string
    try {
      text = finish(groupsOf(new RegExp(rule.file), subject, rule, `${key}.file`))
    } catch (error) {
      throw new InputError('unmapped-file', `${table.path}: ${(error as Error).message}`)
    }
    return () => text
  }
  const columns = columnsOfText(rule).map((column) => requireColumn(table, column, `Correct "${key}" in the mapping`))
  if (rule.template !== undefined) {
    const pieces = rule.template.split(PLACEHOLDER)
    return (cells) => {
      const texts = pieces.map((piece, index) => (index % 2 === 0 ? piece : cellText(cells[columns[index >> 1]])))
      return finish(texts.some((text, index) => index % 2 === 1 && text === '') ? '' : texts.join(''))
    }
  }
  let [previousCell, previousText]: [unknown, string] = [PLACEHOLDER, '']
  return (cells) => {
    const cell = cells[columns[0]]
    if (cell !== previousCell) {
      previousText = finish(cellText(cell))
      previousCell = cell
    }
    return previousText
  }
}

/** Splits a header or a signal's name into the part that it names and the rest. Undefined if it names none. */
export type PartNameSplitter = (text: string) => { readonly part: string; readonly rest: string } | undefined

/** Undefined unless the rule for the part has `header`. */
export function partNameSplitter(rule: TextRule | undefined): PartNameSplitter | undefined {
  if (typeof rule !== 'object' || rule.header === undefined) return undefined
  const [pattern, finish] = [new RegExp(rule.header), finisher(rule, 'part')]
  return (text) => {
    const match = pattern.exec(text)
    if (!match) return undefined
    const before = text.slice(0, match.index).replace(/[\s_./:-]$/, '')
    const after = text.slice(match.index + match[0].length)
    const rest = (before === '' ? after.replace(/^[\s_./:-]+/, '') : before + after).trim()
    return { part: finish(groupsOf(pattern, text, rule, 'part.header')), rest }
  }
}

type Rule = Exclude<TextRule, string | number>

function groupsOf(pattern: RegExp, text: string, rule: Rule, key: string): string {
  const match = pattern.exec(text)
  if (match) return match.length > 1 ? match.slice(1).filter(Boolean).join('/') : match[0]
  if (rule.default !== undefined) return ''
  throw badRow(`${quoted(text)} does not match "${key}" in the mapping. Widen the pattern, or give a default.`)
}

/** 1, 1.0 and 1,0 are one value, and so are Open and open. */
export function valueKey(text: string): string {
  return headerKey(text).replace(/^(-?\d+)[.,]0+$/, '$1')
}

function finisher(rule: Rule, key: string): (text: string) => string {
  const pattern = rule.pattern === undefined ? undefined : new RegExp(rule.pattern)
  const values = rule.values && new Map(Object.entries(rule.values).map(([from, to]) => [valueKey(from), to ?? '']))
  return (whole) => {
    const text = pattern && whole !== '' ? groupsOf(pattern, whole, rule, `${key}.pattern`) : whole
    const found = values ? values.get(valueKey(text)) : text || undefined
    if (found !== undefined) return found
    if (text === '' || rule.default !== undefined) return rule.default ?? ''
    throw badRow(`${quoted(text)} is not among "${key}.values" in the mapping. List it, or give a default.`)
  }
}
