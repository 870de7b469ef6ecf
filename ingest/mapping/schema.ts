// The mapping file's format. Its TypeScript type, its checks and its JSON Schema all come from this one declaration.
import * as z from 'zod'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { parseDurationMicros } from '../../schemas/time.ts'

function accepted(check: (text: string) => unknown, message: string): z.ZodString {
  return z.string().refine((text) => {
    try {
      check(text)
      return true
    } catch {
      return false
    }
  }, message)
}

const column = z.union([z.string().min(1), z.int().positive()]).describe('A header in any case, or a number from 1.')
const pattern = accepted((text) => new RegExp(text), 'This is not a regular expression')
const duration = accepted(parseDurationMicros, 'Give a duration such as 10s, 1m or 12h')
const markers = z.array(z.union([z.string(), z.number()])).describe('Values that stand for a missing reading.')

const textRule = z
  .strictObject({
    column: column.optional(),
    file: pattern.describe("Matched on the file's name, or on its path if it holds a /. Takes its groups.").optional(),
    header: pattern
      .describe("For part only. Matched on each header, or on a long table's signal. Takes its groups.")
      .optional(),
    template: z.string().describe('Text with {Column} in it, such as car{Car}/bogie{Bogie}.').optional(),
    pattern: pattern.describe('Keeps only the groups that match.').optional(),
    values: z.record(z.string(), z.string().nullable()).describe('Replaces each value found.').optional(),
    default: z.string().nullable().describe('For a value that is empty or not listed.').optional(),
  })
  .refine(
    (rule) =>
      [rule.column, rule.file, rule.template, rule.header].filter((source) => source !== undefined).length === 1,
    'Give exactly one of column, file, template and header',
  )
const text = z.union([z.string().min(1), z.number(), textRule]).meta({ id: 'text' })

export const DATE_ORDERS = ['iso', 'year-first', 'day-first', 'month-first'] as const
export const ELAPSED_FORMATS = ['microseconds', 'milliseconds', 'seconds', 'minutes', 'hours'] as const
export const EPOCH_FORMATS = ['epoch-seconds', 'epoch-milliseconds', 'epoch-microseconds', 'epoch-nanoseconds'] as const

const time = z
  .strictObject({
    column: z
      .union([column, z.array(column).min(1)])
      .describe('One column, or a date and a time of day.')
      .optional(),
    format: z.enum([...DATE_ORDERS, ...EPOCH_FORMATS, ...ELAPSED_FORMATS, 'time-of-day', 'excel']).optional(),
    zone: accepted(
      (timeZone) => new Intl.DateTimeFormat('en', { timeZone }),
      'Name a zone such as Europe/Berlin or UTC',
    )
      .describe('For times that give no offset.')
      .optional(),
    origin: text.describe('When elapsed times, times of day or counted rows begin.').optional(),
    rateHz: z.number().positive().max(1e6).describe('Rows a second, where rows are counted.').optional(),
    period: duration.describe('The same as rateHz, for slow data.').optional(),
  })
  .refine((rule) => rule.rateHz === undefined || rule.period === undefined, 'Give rateHz or period, not both')

const quality = z
  .strictObject({
    column,
    good: markers.describe('Every other flag marks a missing reading.').optional(),
    bad: markers.describe('The flags that mark a missing reading.').optional(),
  })
  .refine((rule) => rule.good === undefined || rule.bad === undefined, 'Give good or bad, not both')

const onChange = z.strictObject({
  hold: duration.describe('How long a value stands without a new one. After that its sensor is missing.'),
  silence: duration.describe('After this long with no value of the part, nothing is held. By default 2h.').optional(),
})

const channel = z.strictObject({
  column: column.describe("Left out, it is the channel's name.").optional(),
  value: text.describe('In place of a column: one reading for the whole file, such as a speed in its name.').optional(),
  signal: z.union([z.string(), z.number()]).describe('In a long table, the name that its rows carry.').optional(),
  unit: z
    .union([z.string().max(FRAME_LIMITS.nameLength), z.literal(1)])
    .describe('After scale and offset. Left out, it comes from the header.')
    .optional(),
  scale: z.number().optional(),
  offset: z.number().describe('Added after scaling.').optional(),
  decibelsOver: z.number().positive().describe('Gives 20·log10(value / this), after scale and offset.').optional(),
  missing: markers.optional(),
  time: column.describe('Where the channel has a time column of its own.').optional(),
  quality: quality.optional(),
  hold: duration.describe('In place of onChange.hold.').optional(),
  optional: z.boolean().describe('Some files lack this column.').optional(),
})

export const mappingSchema = z
  .strictObject({
    version: z.literal(1, 'This release reads "version: 1"'),
    files: z.string().describe('Which names to read in a folder, such as *.txt.gz.').optional(),
    table: z
      .strictObject({
        separator: z
          .string()
          .regex(/^[^"\r\n]$/, 'Give one character, such as ";" or "\\t"')
          .describe('A space stands for any run of spaces and tabs.')
          .optional(),
        decimal: z.enum(['.', ',']).optional(),
        header: z
          .union([z.literal('none'), z.int().positive()])
          .describe('Its line number, or none.')
          .optional(),
        sheet: z.string().describe('Of a workbook.').optional(),
        encoding: accepted((name) => new TextDecoder(name), 'Name an encoding such as windows-1252').optional(),
        missing: markers.optional(),
      })
      .optional(),
    time: time.optional(),
    train: text.optional(),
    part: text.optional(),
    long: z
      .strictObject({
        signal: text,
        value: z
          .union([column, z.array(column).min(1)])
          .describe('One column, or several of which each row fills one.'),
        unit: text.optional(),
      })
      .describe('For tables with one reading in each row.')
      .optional(),
    channels: z.record(z.string().min(1).max(FRAME_LIMITS.nameLength), channel).optional(),
    quality: quality.describe('A flag for all the readings of a row.').optional(),
    onChange: z
      .union([onChange, z.literal(false)])
      .describe('For values that are logged only when they change. Left out, the data decides.')
      .optional(),
    ignore: z.array(column).describe('Columns to pass over, even if they look like names, times or flags.').optional(),
    labels: z
      .strictObject({
        status: text.optional(),
        condition: text.optional(),
        component: text.optional(),
        group: text.optional(),
      })
      .refine((rule) => (rule.status ?? rule.condition) !== undefined, 'Give status or condition')
      .optional(),
  })
  .refine(({ long, channels }) => !long || Object.values(channels ?? {}).every(({ value }) => value === undefined), {
    path: ['channels'],
    error: 'A long table\'s channels cannot have "value"',
  })
  .meta({ title: 'wheeltapper mapping' })

export type Mapping = z.infer<typeof mappingSchema>
export type ColumnRule = z.infer<typeof column>
export type TextRule = z.infer<typeof text>
export type TimeRule = z.infer<typeof time>
export type ChannelRule = z.infer<typeof channel>
export type QualityRule = z.infer<typeof quality>
export type DateOrder = (typeof DATE_ORDERS)[number]

/** What a plain table is read by. */
export const PLAIN_MAPPING: Mapping = { version: 1 }

export function mappingJsonSchema(): unknown {
  return z.toJSONSchema(mappingSchema, { target: 'draft-7' })
}
