import { expect, it } from 'vitest'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { eventSchema } from '../../schemas/event.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { healthSchema } from '../../schemas/health.ts'
import { rejectedSchema } from '../../schemas/rejected.ts'
import { stateSchema } from '../../schemas/state.ts'

const SCHEMAS = {
  frame: frameSchema,
  health: healthSchema,
  fault: faultSchema,
  event: eventSchema,
  rejected: rejectedSchema,
  state: stateSchema,
}

// Other languages are written against these files. `vitest -u` rewrites them.
it.each(Object.entries(SCHEMAS))('publishes the %s schema as it is declared', (name, schema) =>
  expect(`${JSON.stringify(avro.toAvsc(schema), null, 2)}\n`).toMatchFileSnapshot(`../../schemas/avsc/${name}.avsc`),
)

it('keeps typed arrays, and the order and odd keys of a map', () => {
  const codec = codecOf(avro.record('R', { odd: avro.string, byName: avro.map('E', avro.nullable(avro.float64Array)) }))
  const byName = new Map([
    ['__proto__', Float64Array.of(0.1)],
    ['2', null],
    ['1', new Float64Array()],
  ])
  expect([...codec.decode(codec.encode({ odd: 'x', byName })).byName]).toEqual([...byName])
})
