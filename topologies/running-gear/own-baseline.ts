// Compares each channel with its own past. That sees what siblings cannot: a lone part, and wear on a whole train.
import { median } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import { FULL_WEAR, type LaidOutChannel, type Layout, layoutOf, MISSING } from './channels.ts'
import { type Departure, departureOf, learn, newNormal, type Normal, normalSchema, residualOf } from './normal.ts'
import type { AgainstSiblings } from './sibling-baseline.ts'
import type { Reading } from './signals.ts'

export const OWN_BASELINE_STEP = 'own-baseline'

export const ownBaselineSchema = avro.record('OwnBaseline', {
  /** Against speed, or for a temperature the heat that speed has built up. */
  running: avro.map('RunningNormal', normalSchema),
  /** Each thermometer against the others, once the part has stood long enough to cool. In `ZERO_UNIT_KELVIN`. */
  cold: avro.map('ColdNormal', normalSchema),
})
type State = avro.Infer<typeof ownBaselineSchema>

export const ZERO_UNIT_KELVIN = 5
const COOLING_MICROS = 3 * HOUR_MICROS
const RUNNING_SHARE_OF_VIBRATION = 0.4

export interface Compared extends AgainstSiblings {
  /** By channel, while running. */
  readonly own: readonly (Departure | undefined)[]
  /** By channel, while cold. */
  readonly zeroErrors: readonly (Departure | undefined)[]
  /** Whether the vibration fits the speed. Only a standstill is judged. */
  readonly shaking: 'fits' | 'as-if-running' | 'not-judged'
  /** The points that have a frozen normal. */
  readonly learned: readonly string[]
}

export function compareOwnPast(baselineMicros: number): Step<AgainstSiblings, Compared> {
  return keyedStep<AgainstSiblings, Compared, State>({
    name: OWN_BASELINE_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: ownBaselineSchema,
      version: 1,
      role: 'baseline',
      maxBytes: 512 * 1024,
      initial: () => ({ running: new Map(), cold: new Map() }),
    },
    onData(state, { reading, siblings }, context) {
      const layout = layoutOf(reading.layout)
      const makeNormal = (): Normal => newNormal(reading)
      const compare = (
        normals: Map<string, Normal>,
        name: string,
        signal: number,
        condition: number,
      ): Departure | undefined => {
        if (signal === MISSING || condition === MISSING) return undefined
        const normal = context.lane === 'live' ? entryOf(normals, name, makeNormal) : normals.get(name)
        if (normal?.phase === 'learning' && context.lane === 'live')
          learn(normal, reading, signal, condition, baselineMicros)
        return normal && departureOf(normal, residualOf(normal, signal, condition))
      }

      const own: (Departure | undefined)[] = []
      if (reading.motion === 'running') {
        for (const { index, name, quantity } of layout.pointChannels) {
          const condition = quantity === 'temperature' ? reading.logHeat : reading.logSpeed
          own[index] = compare(state.running, name, reading.signals[index], condition)
        }
      }
      const zeroErrors: (Departure | undefined)[] = []
      const shaking = reading.motion === 'parked' ? shakingOf(state, reading, layout) : 'not-judged'
      if (reading.parkedMicros >= COOLING_MICROS && shaking !== 'as-if-running') {
        const { thermometers, celsius } = coldReference(reading, layout)
        for (const { index, name } of thermometers) {
          zeroErrors[index] = compare(state.cold, name, (reading.levels[index] - celsius) / ZERO_UNIT_KELVIN, 0)
        }
      }
      const learned = layout.points
        .filter(({ channels }) => channels.some(({ name }) => state.running.get(name)?.phase === 'frozen'))
        .map(({ name }) => name)
      context.emit({ reading, siblings, own, zeroErrors, shaking, learned })
    },
    onRenewal({ running, cold }, { component }) {
      for (const normals of [running, cold]) forget(normals, (name) => touches(component, name))
    },
  })
}

/** Cold bearings and the air agree. Three thermometers can outvote one; of two, only `ambient` can be the reference. */
function coldReference(
  { levels }: Reading,
  { ambient, pointChannels }: Layout,
): { thermometers: LaidOutChannel[]; celsius: number } {
  const thermometers = [
    ...pointChannels.filter(({ quantity }) => quantity === 'temperature'),
    ...(ambient ? [ambient] : []),
  ].filter(({ index }) => levels[index] !== MISSING)
  if (thermometers.length >= 3) return { thermometers, celsius: median(thermometers.map(({ index }) => levels[index])) }
  const celsius = ambient ? levels[ambient.index] : MISSING
  return { thermometers: celsius === MISSING ? [] : thermometers.slice(0, -1), celsius }
}

function shakingOf({ running }: State, { signals }: Reading, { pointChannels }: Layout): Compared['shaking'] {
  const least = Math.log(RUNNING_SHARE_OF_VIBRATION) / FULL_WEAR.vibration
  let [judged, shaking] = [0, 0]
  for (const { index, name, quantity } of pointChannels) {
    const normal = quantity === 'vibration' ? running.get(name) : undefined
    if (normal?.phase !== 'frozen' || signals[index] === MISSING) continue
    judged++
    if (signals[index] - normal.meanSignal > least) shaking++
  }
  // One accelerometer against one speedometer is a tie.
  if (judged < 2) return 'not-judged'
  return 2 * shaking > judged ? 'as-if-running' : 'fits'
}
