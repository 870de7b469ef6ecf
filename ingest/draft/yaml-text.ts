import { stringify } from 'yaml'

export type FlowValue = string | number | readonly FlowValue[] | { readonly [key: string]: FlowValue | undefined }

/** One YAML value on one line, whatever its texts hold. */
export function flow(value: FlowValue): string {
  if (typeof value === 'number') return String(value)
  if (typeof value === 'string') {
    return /^[\p{L}_][\p{L}\d_./ -]*$/u.test(value) ? stringify(value, { lineWidth: 0 }).trim() : JSON.stringify(value)
  }
  if (Array.isArray(value)) return `[${value.map(flow).join(', ')}]`
  const given = Object.entries(value).flatMap(([key, own]) => (own === undefined ? [] : `${key}: ${flow(own)}`))
  return `{ ${given.join(', ')} }`
}

/** A comment may quote the table, whose text must not start a line of its own. */
export const comment = (text: string): string => `# ${text.replaceAll(/[\p{Cc}\u2028\u2029]/gu, ' ')}`

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`)
