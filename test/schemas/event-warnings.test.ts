import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { NO_HISTORY, warningsOn } from '../../schemas/event-warnings.ts'
import { replacedComponentOf } from '../../schemas/replacement.ts'
import { faultOf } from '../../bench/console/made-up-fleet.ts'
import { around, at, eventAt, frameAt, gauge } from '../support/gauge.ts'

const NAMES = [null, 'A1', 'A2', 'A1.level', 'A2.level', 'sensor']
const READINGS = { sound: around(0, 20), worn: around(2, 20), dead: Array(20).fill(NaN) }

test('a replacement is warned of exactly when it leaves open the fault that it names', async () => {
  const reading = fc.constantFrom(...Object.values(READINGS))
  const seen = new Set<boolean>()
  await fc.assert(
    fc.asyncProperty(
      fc.tuple(reading, reading),
      fc.constantFrom(...NAMES),
      fc.constantFrom(10, 20, 50),
      async ([first, second], component, seconds) => {
        const driver = new EmbeddedDriver(gauge())
        const before = await driver.run([
          frameAt(0, { 'A1.level': READINGS.sound, 'A2.level': READINGS.sound }),
          frameAt(20, { 'A1.level': first, 'A2.level': second }),
        ])
        const faults = [...new Map(before.faults.map((fault) => [fault.id, fault])).values()]
        fc.pre(faults.length > 0)
        const [{ id }] = faults
        const event = eventAt(seconds, { kind: 'part-replaced', component, fault: id, recorded: at(50) })
        const warnings = warningsOn(event, { ...NO_HISTORY, faults, parts: [] })
        const isClosed = (await driver.run([event])).faults.some((fault) => fault.id === id && fault.state === 'closed')
        seen.add(isClosed)
        expect(warnings.some((text) => text.includes(id) && text.includes('stays open'))).toBe(!isClosed)
      },
    ),
    { seed: 1, numRuns: 300 },
  )
  expect(seen.size).toBe(2)
})

const PLACE = { train: 'T1', topology: 'gauge', since: at(0), time: at(10) }
const known = { ...NO_HISTORY, faults: [faultOf(PLACE)], parts: [] }
const seen = { kind: 'fault-acknowledged', fault: 'f1' } as const
const replaced = { kind: 'part-replaced', component: 'A1' } as const

test.each([
  ['an acknowledgement', seen, {}, []],
  ['a replacement', replaced, {}, []],
  ['an unknown id', { ...seen, fault: 'f9' }, {}, ['no fault with the id "f9"']],
  ['a closed fault', seen, { faults: [faultOf({ state: 'closed' })] }, ['cannot be acknowledged']],
  ['an orphan', seen, { orphans: ['f1'] }, ['wheeltapper orphans --close-by']],
  ['a stopped worker', seen, { earlier: [eventAt(20, seen)] }, ['Check that a worker is running']],
  ['an exact repeat', replaced, { earlier: [eventAt(1000, replaced)] }, ['ana has already recorded this with']],
  ['a near repeat', replaced, { earlier: [eventAt(900, replaced)] }, ['restarts the baseline again']],
  [
    'wheels of a train with no suspension data',
    { kind: 'wheels-reprofiled', topology: null },
    { parts: [{ part: 'car1/bogie1', topology: 'brake', components: [] }] },
    ['only suspension and vibration use reprofiling'],
  ],
] as const)('warnings on %s', (_, fields, circumstances, words) => {
  const warnings = warningsOn(eventAt(1000, fields), { ...known, ...circumstances } as never)
  expect(warnings).toEqual(words.map((text) => expect.stringContaining(text)))
})

test.each([
  ['wear', 'A1', ['A1', 'A1.temperature', 'sensor'], 'A1'],
  ['hot-bearing', 'A1', [], 'A1'],
  ['yaw-damper', null, ['yaw-damper', 'lateral', 'sensor'], 'yaw-damper'],
  ['yaw-damper', null, [], 'yaw-damper'],
  ['internal-leak', null, ['bc', 'sensor'], null],
  ['dragging', null, [], null],
  ['sensor', 'bc', ['bc', 'sensor'], 'bc'],
  ['sensor', null, ['bc', 'sensor'], 'sensor'],
  ['sensor', null, [], 'sensor'],
])('a %s fault at %s, among %j, is cured by replacing %s', (condition, component, components, name) => {
  expect(replacedComponentOf({ condition, component }, components)).toBe(name)
})
