import { isRecord } from './fields.ts'
import { applyConnectSchema } from './logical-types.ts'

/** A string, which may be unclosed, or a word that Python and C write for a number and that JSON does not have. */
const STRING_OR_BARE_WORD = /"[^"\\]*(?:\\[^][^"\\]*)*"?|-?\b(?:nan|inf(?:inity)?)\b/gi

function quoteBareWord(word: string): string {
  if (word.startsWith('"')) return word
  return /nan/i.test(word) ? '"bare NaN"' : `"${word}"`
}

/** One line of JSON Lines, or one message. A bare NaN becomes a cell that is not a number. Undefined if it is not JSON. */
export function parseJsonRecord(text: string): unknown {
  const value = parsed(text) ?? parsed(text.replaceAll(STRING_OR_BARE_WORD, quoteBareWord))
  if (isRecord(value)) applyConnectSchema(value)
  return value
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
