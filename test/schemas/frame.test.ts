import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { toAvsc } from '../../schemas/avro.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { describeWithReference, referencePath } from '../support/reference.ts'

describeWithReference('the frame schema', 'schemas/frame.avsc', () => {
  it('is exactly the one that gateways are written against', () => {
    expect(toAvsc(frameSchema)).toEqual(JSON.parse(readFileSync(referencePath('schemas/frame.avsc'), 'utf8')))
  })
})
