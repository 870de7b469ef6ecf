// Says what is wrong with a request in whole sentences, for whoever filled in the form.
import type { z } from 'zod'
import { InputError } from '../../schemas/errors.ts'

/** The page shows its message beside that field. */
export class FieldError extends InputError {
  readonly field: string

  constructor(field: string, message: string) {
    super('bad-request', message)
    this.field = field
  }
}

const FIELD_WORDS = new Map([
  ['note', 'The note'],
  ['by', 'Your name ("by")'],
])

export function parseRequest<Input>(shape: z.ZodType<Input>, given: unknown): Input {
  const { data, error } = shape.safeParse(given, { error: sentenceOf })
  if (!error) return data
  const message = error.issues.map((issue) => issue.message).join(' ')
  const [field] = error.issues[0].path
  throw field === undefined ? new InputError('bad-request', message) : new FieldError(String(field), message)
}

function sentenceOf(issue: z.core.$ZodRawIssue): string {
  const field = issue.path?.join('.') ?? ''
  const subject = FIELD_WORDS.get(field) ?? (field === '' ? 'The request' : `"${field}"`)
  const choices = (values: readonly unknown[]): string => `${subject} must be one of: ${values.join(', ')}.`
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? `${subject} is missing.` : `${subject} must be a JSON ${issue.expected}.`
    case 'too_small':
      return issue.origin === 'string' ? `${subject} is empty.` : `${subject} must be ${issue.minimum} or more.`
    case 'too_big':
      return `${subject} must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}.`
    case 'invalid_value':
      return choices(issue.values)
    case 'invalid_union':
      return Array.isArray(issue.options) ? choices(issue.options) : `${subject} is not valid.`
    case 'unrecognized_keys':
      return `This request takes no "${issue.keys.join('" or "')}".`
    default:
      return issue.code === 'invalid_format' && issue.format === 'datetime'
        ? `${subject} must be a time with its zone, such as 2026-03-01T08:30:00Z.`
        : `${subject} is not valid. See openapi.json.`
  }
}
