// Sensor checks that need a physical reference, which a standstill gives: cold bearings agree, and nothing shakes.
import { touches } from '../../operators/item.ts'
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import { type LaidOutChannel, layoutOf } from './channels.ts'
import { type Compared, ZERO_UNIT_KELVIN } from './own-baseline.ts'

const suspicionSchema = avro.record('Suspicion', {
  /** The smoothed error over its limit. */
  level: avro.double,
  standing: avro.oneOf(['sound', 'failed']),
  soundMicros: avro.double,
})
const stateSchema = avro.record('Standstill', { suspicions: avro.map('SuspectChannel', suspicionSchema) })
type State = avro.Infer<typeof stateSchema>

const SMOOTHING_MICROS = 2 * HOUR_MICROS
const LIMIT_DEVIATIONS = 5
/** From here on a thermometer is not yet reported, but its error could pass for wear, so it is not used either. */
const DOUBTFUL_LEVEL = 0.5
const SOUND_LEVEL = 0.3
/** Caps one window's say, so that it takes more than an hour to fail a sensor. */
const GREATEST_LEVEL = 2

export function checkAtStandstill(): Step<Compared, Compared> {
  return keyedStep<Compared, Compared, State>({
    name: 'standstill',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ suspicions: new Map() }) },
    onData(state, compared, context) {
      const { reading, zeroErrors, shaking } = compared
      const { speed, ambient, pointChannels } = layoutOf(reading.layout)
      if (speed && (shaking !== 'not-judged' || reading.motion === 'running')) {
        const level = shaking === 'as-if-running' ? GREATEST_LEVEL : 0
        // The nights would clear a speed that is stuck at zero, so only running does.
        if (level > 0 || reading.motion === 'running' || state.suspicions.get(speed.name)?.standing !== 'failed') {
          weigh(
            state,
            speed,
            level,
            { problem: 'contradicted', describe: () => 'reads zero while the bearings shake as they do at speed' },
            compared,
            context,
          )
        }
      }
      // Where the speed is in doubt, the bearings may not be cold at all.
      const isCold = zeroErrors.length > 0 && isTrusted(state.suspicions.get('speed'))
      for (const channel of !isCold ? [] : [...pointChannels, ...(ambient ? [ambient] : [])]) {
        const error = zeroErrors[channel.index]
        if (!error) continue
        const level = error.residual / Math.max(1, LIMIT_DEVIATIONS * error.spread.deviation)
        const describe = (): string => {
          const kelvin = Math.abs(error.residual * ZERO_UNIT_KELVIN).toFixed(0)
          return `has drifted: on the cold, parked bogie it reads ${kelvin} K too ${level > 0 ? 'high' : 'low'}`
        }
        weigh(
          state,
          channel,
          Math.max(-GREATEST_LEVEL, Math.min(GREATEST_LEVEL, level)),
          { problem: 'drifting', describe },
          compared,
          context,
        )
      }
      context.emit(reading.motion === 'running' ? withoutDoubtful(state, compared) : compared)
    },
    onRenewal({ suspicions }, { component }) {
      forget(suspicions, (name) => touches(component, name))
    },
  })
}

function weigh(
  { suspicions }: State,
  { name: channel }: LaidOutChannel,
  level: number,
  { problem, describe }: { problem: string; describe: () => string },
  { reading: { timeMicros, coveredMicros } }: Compared,
  context: Context<Compared>,
): void {
  const suspicion = entryOf(suspicions, channel, () => ({
    level: 0,
    standing: 'sound' as const,
    soundMicros: timeMicros,
  }))
  suspicion.level += -Math.expm1(-coveredMicros / SMOOTHING_MICROS) * (level - suspicion.level)
  const size = Math.abs(suspicion.level)
  context.noteNearness(problem, size)
  if (size < SOUND_LEVEL) suspicion.soundMicros = timeMicros
  if (suspicion.standing === 'sound' ? size < 1 : size >= SOUND_LEVEL) return
  suspicion.standing = size >= 1 ? 'failed' : 'sound'
  const change = size >= 1 ? 'failed' : 'recovered'
  context.send('sensor', {
    problem,
    detail: describe(),
    change,
    channel,
    sinceMicros: suspicion.soundMicros,
    timeMicros,
  })
}

function isTrusted(suspicion: avro.Infer<typeof suspicionSchema> | undefined): boolean {
  return !suspicion || (suspicion.standing === 'sound' && Math.abs(suspicion.level) < DOUBTFUL_LEVEL)
}

function withoutDoubtful({ suspicions }: State, compared: Compared): Compared {
  const doubtful: string[] = []
  for (const [name, suspicion] of suspicions) if (name !== 'speed' && !isTrusted(suspicion)) doubtful.push(name)
  if (doubtful.length === 0) return compared
  const [own, siblings] = [[...compared.own], [...compared.siblings]]
  for (const { index, name, quantity } of layoutOf(compared.reading.layout).pointChannels) {
    if (doubtful.includes(name) || (quantity === 'temperature' && doubtful.includes('ambient')))
      own[index] = siblings[index] = undefined
  }
  return { ...compared, own, siblings }
}
