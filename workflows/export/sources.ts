// What the fleet's metrics need of health and fault records, from an analysis's files or from topics.
import { join } from 'node:path'
import * as z from 'zod'
import { readLines } from '../../ingest/tables/text-lines.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { type Fault, FAULT_STATES, SEVERITIES } from '../../schemas/fault.ts'
import { STATUSES } from '../../schemas/health.ts'
import type { KafkaSettings } from '../kafka/connection.ts'
import { readRecords } from '../kafka/read.ts'

const instant = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text) * 1000)
const placed = { train: z.string(), part: z.string(), topology: z.string(), time: instant }
const healthLine = z.object({ ...placed, status: z.enum(STATUSES), late: z.boolean() })
const faultLine = z.object({
  ...placed,
  id: z.string(),
  condition: z.string(),
  component: z.string().nullable(),
  state: z.enum(FAULT_STATES),
  severity: z.enum(SEVERITIES),
  since: instant,
  until: instant.nullable(),
  event: z.string().nullable(),
})

export type HealthChange = z.infer<typeof healthLine>
export type FaultChange = Pick<Fault, keyof z.infer<typeof faultLine>>

/** In any order, except that the records of one fault keep theirs. */
export interface Changes {
  readonly health: AsyncIterable<readonly HealthChange[]>
  readonly faults: AsyncIterable<readonly FaultChange[]>
}

export function changesInFolder(folder: string): Changes {
  return {
    health: readJsonLines(join(folder, 'health.jsonl'), healthLine),
    faults: readJsonLines(join(folder, 'faults.jsonl'), faultLine),
  }
}

export function changesOnTopics(kafka: KafkaSettings): Changes {
  const all = { from: 'start', until: 'end' } as const
  return { health: readRecords(kafka, 'health', all), faults: readRecords(kafka, 'faults', all) }
}

async function* readJsonLines<T>(path: string, shape: z.ZodType<T>): AsyncGenerator<T[]> {
  for await (const { text, firstLine } of readLines(path)) {
    yield text.split('\n').flatMap((line, index) => {
      try {
        return line === '' ? [] : [shape.parse(JSON.parse(line))]
      } catch (error) {
        const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)
        throw new InputError('bad-record', `${path} line ${firstLine + index} is not as analyze wrote it.\n${problem}`)
      }
    })
  }
}
