// Cuts each capture into whole seconds from its start, whatever the frames' lengths, with the shaft's speed beside them.
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { type Channel, type Frame, samplesOf } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { bearingOf, type Options, USUAL_WHEEL_MM } from './options.ts'
import { MOST_MISSING_SHARE, SPEED_READINGS } from './tuning.ts'

export const ACCELERATION = '.acceleration'
/** A point in any other unit is not calibrated. */
export const CALIBRATED = 'm/s2'

export interface PointSecond {
  readonly point: string
  readonly unit: string
  /** Where the shaft's speed came from: the point's own channel, or the train's speed and the wheel. */
  readonly drive: 'shaft' | 'wheel'
  readonly samples: Float32Array
  /** Evenly spread over the second. */
  readonly shaftHz: readonly number[]
}

export interface Second {
  readonly endMicros: number
  readonly points: readonly PointSecond[]
  /** Why each other point cannot be judged. */
  readonly problems: readonly string[]
}

const fillingSchema = avro.record('FillingPoint', {
  unit: avro.string,
  drive: avro.oneOf(['shaft', 'wheel']),
  pieces: avro.array(avro.float32Array),
  /** The time that has samples. */
  knownMicros: avro.double,
  shaftHz: avro.array(avro.double),
  /** The last speed, which holds through frames of the capture that have none. */
  heldHz: avro.nullable(avro.double),
})
type Filling = avro.Infer<typeof fillingSchema>
const stateSchema = avro.record('FillingSecond', {
  /** Null between captures. */
  startMicros: avro.nullable(avro.long),
  hasWholeSecond: avro.boolean,
  points: avro.map('NamedFillingPoint', fillingSchema),
})
type State = avro.Infer<typeof stateSchema>

export function cutSeconds(options: Options): Step<Frame, Second> {
  return keyedStep<Frame, Second, State>({
    name: 'seconds',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 4 << 20, initial: betweenCaptures },
    onData(state, frame, context) {
      const channels = frame.channels.filter(({ name }) => name.endsWith(ACCELERATION))
      const endMicros = frame.start + frame.durationMicros
      if (channels.length === 0) {
        Object.assign(state, betweenCaptures())
        return context.unknown(endMicros, `It has no channel such as A1${ACCELERATION}.`)
      }
      const slackMicros = frame.durationMicros / channels[0].samples.length / 2
      const speeds = channels.map((channel) => speedOf(frame, pointOf(channel), options))
      for (state.startMicros ??= frame.start; state.startMicros < endMicros; state.startMicros += SECOND_MICROS) {
        for (const [index, channel] of channels.entries()) fill(state, frame, channel, speeds[index])
        if (state.startMicros + SECOND_MICROS > endMicros + slackMicros) return
        state.hasWholeSecond = true
        context.emit(takeSecond(state))
      }
    },
    onGap(state, { timeMicros }, context) {
      if (state.startMicros !== null && !state.hasWholeSecond)
        context.unknown(timeMicros, 'A capture was shorter than 1 s.')
      Object.assign(state, betweenCaptures())
    },
    onRenewal({ points }, renewal) {
      for (const point of points.keys()) if (touches(renewal.component, point + ACCELERATION)) points.delete(point)
    },
  })
}

function betweenCaptures(): State {
  return { startMicros: null, hasWholeSecond: false, points: new Map() }
}

function pointOf({ name }: Channel): string {
  return name.slice(0, -ACCELERATION.length)
}

interface Speed {
  readonly drive: PointSecond['drive']
  hzAt(micros: number): number
}

/** Straight lines join the readings, and the last line goes on to the frame's end. A step would blur the spectrum. */
function speedOf(frame: Frame, point: string, options: Options): Speed | undefined {
  const shaft = samplesOf(frame, `${point}.shaft`)
  const drive = shaft?.some(Number.isFinite) ? 'shaft' : 'wheel'
  const readings = (drive === 'shaft' ? shaft : samplesOf(frame, 'speed')) ?? new Float32Array()
  const { wheelDiameterMm = USUAL_WHEEL_MM } = bearingOf(options, point)
  const scale = drive === 'shaft' ? 1 / 60 : 1000 / 3.6 / (Math.PI * wheelDiameterMm)
  const known: number[] = []
  for (let index = 0; index < readings.length; index++) if (!Number.isNaN(readings[index])) known.push(index)
  if (known.length === 0) return undefined
  let next = Math.min(1, known.length - 1)
  return {
    drive,
    // Times never go back.
    hzAt(micros) {
      const position = ((micros - frame.start) * readings.length) / frame.durationMicros
      while (next + 1 < known.length && known[next] < position) next++
      const [from, to] = [known[Math.max(0, next - 1)], known[next]]
      const share = from === to ? 0 : Math.max(0, Math.min(2, (position - from) / (to - from)))
      return scale * Math.abs(readings[from] + share * (readings[to] - readings[from]))
    },
  }
}

/** Adds what the frame holds of the second that is filling. */
function fill({ startMicros, points }: State, frame: Frame, channel: Channel, speed: Speed | undefined): void {
  const { unit, samples } = channel
  const known = points.get(pointOf(channel))
  const own: Filling =
    known?.unit === unit ? known : { unit, drive: 'wheel', pieces: [], knownMicros: 0, shaftHz: [], heldHz: null }
  points.set(pointOf(channel), own)
  const periodMicros = frame.durationMicros / samples.length
  const [from, to] = [startMicros!, startMicros! + SECOND_MICROS].map((micros) =>
    Math.max(0, Math.round((micros - frame.start) / periodMicros)),
  )
  const piece = samples.slice(from, to)
  let missing = 0
  for (let index = 0; index < piece.length; index++) {
    if (!Number.isNaN(piece[index])) continue
    piece[index] = index > 0 ? piece[index - 1] : (own.pieces.at(-1)?.at(-1) ?? piece.find(Number.isFinite) ?? 0)
    missing++
  }
  if (piece.length > 0) own.pieces.push(piece)
  own.knownMicros += (piece.length - missing) * periodMicros

  if (speed) own.drive = speed.drive
  while (own.shaftHz.length < SPEED_READINGS) {
    const micros = startMicros! + ((own.shaftHz.length + 0.5) * SECOND_MICROS) / SPEED_READINGS
    const hz = micros < frame.start + frame.durationMicros ? (speed?.hzAt(micros) ?? own.heldHz) : null
    if (hz === null) break
    own.shaftHz.push((own.heldHz = hz))
  }
}

function takeSecond(state: State): Second {
  const points: PointSecond[] = []
  const problems: string[] = []
  for (const [point, own] of state.points) {
    const { unit, drive, pieces, knownMicros, shaftHz } = own
    if (knownMicros < (1 - MOST_MISSING_SHARE) * SECOND_MICROS) problems.push(`${point} has missing samples.`)
    else if (shaftHz.length < SPEED_READINGS) problems.push(`${point} has no speed. Send speed, or ${point}.shaft.`)
    else points.push({ point, unit, drive, samples: joined(pieces), shaftHz })
    if (pieces.length === 0) state.points.delete(point)
    Object.assign(own, { pieces: [], knownMicros: 0, shaftHz: [] })
  }
  return { endMicros: state.startMicros! + SECOND_MICROS, points, problems }
}

export function joined(pieces: readonly Float32Array[]): Float32Array {
  const whole = new Float32Array(pieces.reduce((length, piece) => length + piece.length, 0))
  let offset = 0
  for (const piece of pieces) {
    whole.set(piece, offset)
    offset += piece.length
  }
  return whole
}
