import { InputError } from '../schemas/errors.ts'
import { parseDurationMicros } from '../schemas/time.ts'
import type { FleetFault } from '../simulator/fleet.ts'
import type { Plant } from '../simulator/plant.ts'

const KEYS = ['train', 'part', 'component', 'at', 'size']

/** Reads `wear,train=2,part=car3/bogie1,component=A1,at=10d,size=1`. All but the condition may be left out. */
export function parseFaultSpec(
  text: string,
  plants: readonly Plant[],
  run: { readonly cars: number; readonly durationMicros: number },
): { plant: Plant; fault: FleetFault } {
  const refuse = (problem: string): never => {
    throw new InputError('bad-fault', `--fault ${text} cannot be used: ${problem}.`)
  }
  const [condition, ...pairs] = text.split(',').map((term) => term.trim())
  const fields = new Map(pairs.map((pair) => pair.split('=', 2) as [string, string | undefined]))
  for (const [key, value] of fields)
    if (!KEYS.includes(key) || !value) refuse(`after the condition come ${KEYS.join('=, ')}=`)
  const able = plants.filter(({ faultSizes }) => Object.hasOwn(faultSizes, condition))
  const conditions = new Set(plants.flatMap(({ faultSizes }) => Object.keys(faultSizes)))
  if (able.length === 0) refuse(`choose a condition from ${[...conditions].join(', ')}`)
  if (able.length > 1) refuse('several topologies have that condition, so choose one with --topology')

  const [plant] = able
  const at = fields.get('at')
  const size = fields.has('size') ? Number(fields.get('size')) : null
  const trainNumber = Number(fields.get('train')?.replace(/^sim-/, '') ?? 1)
  if (size !== null && !Number.isFinite(size)) refuse('size must be a number')
  if (!Number.isInteger(trainNumber)) refuse('train must be a number, counted from 1')
  const part = fields.get('part') ?? plant.partsOf(run.cars)[0]
  const onsetMicros =
    at === undefined ? Math.round(run.durationMicros / 3) : /^0[a-z]*$/.test(at) ? 0 : parseDurationMicros(at)
  return {
    plant,
    fault: { trainNumber, part, condition, component: fields.get('component') ?? null, onsetMicros, size },
  }
}
