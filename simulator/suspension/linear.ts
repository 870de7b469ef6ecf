// A car's steady response to track, for small motions. It takes a hundredth of the time of stepping through two minutes,
// and its equations are those of `Dynamics`, linearised: ẋ = A x + B r, so x(s) = (sI − A)⁻¹ B r(s).
import { Random } from '../../algorithms/random.ts'
import { Dynamics, FRAME_RATES, RAIL_INPUTS, STATE_LENGTH } from './dynamics.ts'
import { Track } from './track.ts'
import type { DamperHealth, Vehicle } from './vehicle.ts'

const SLOPE_COLUMNS = STATE_LENGTH + RAIL_INPUTS
const AXLES = 4
/** The right-hand sides are each axle's alignment, and then the cross-level under all of them. */
const SIDES = AXLES + 1
const COLUMNS = STATE_LENGTH + SIDES
let perfectTrack: Track | undefined

/** Coordinates, dampers and wheelsets are eliminated before the frames and the body, which keeps the matrix sparse. */
const ORDER = ((): number[] => {
  const all = Array.from({ length: STATE_LENGTH }, (_, index) => index)
  const last = [...FRAME_RATES.flat(), ...all.slice(-6).filter((index) => index % 2 === 1)]
  const first = all.filter((index) => !last.includes(index))
  return [...first.filter((index) => index % 2 === 0), ...first.filter((index) => index % 2 === 1), ...last]
})()
const FIRST_SOLVED = ORDER.indexOf(FRAME_RATES[0][0])

/** At each frequency, the sensor's power for a unit power of each input. */
export interface Response {
  readonly alignment: Float64Array
  /** Of an alignment error that each wheelset meets alone. */
  readonly wheelError: Float64Array
  readonly crossLevel: Float64Array
  /** In radians, against the track under the bogie's own centre. */
  readonly alignmentPhase: Float64Array
  readonly crossLevelPhase: Float64Array
}

export class LinearCar {
  readonly #vehicle: Vehicle
  readonly #speedMs: number
  readonly #slopes: Float64Array

  constructor(vehicle: Vehicle, dampers: readonly DamperHealth[], speedKmh: number) {
    perfectTrack ??= new Track({ alignment: () => 0, crossLevel: () => 0 }, new Random(0), 0)
    const dynamics = new Dynamics(vehicle, perfectTrack, 0)
    for (const [bogie, health] of dampers.entries()) dynamics.setDampers(bogie, health)
    this.#vehicle = vehicle
    this.#speedMs = speedKmh / 3.6
    this.#slopes = dynamics.linearised(this.#speedMs)
  }

  /** Whether a disturbance is smaller after 8 s than after 4 s, by repeated squaring of exp(A h). */
  isStable(): boolean {
    const halvings = 12
    const step = new Float64Array(STATE_LENGTH ** 2).map(
      (_, at) => this.#slopes[Math.floor(at / STATE_LENGTH) * SLOPE_COLUMNS + (at % STATE_LENGTH)] / 2 ** halvings,
    )
    let flow = squared(step).map((value, at) => Number(at % (STATE_LENGTH + 1) === 0) + step[at] + value / 2)
    for (let doubling = 0; doubling < halvings + 2; doubling++) flow = squared(flow)
    const sizeOf = (matrix: Float64Array): number =>
      Math.hypot(
        ...FRAME_RATES.flat().flatMap((row) => FRAME_RATES.flat().map((at) => matrix[row * STATE_LENGTH + at])),
      )
    return sizeOf(squared(flow)) < sizeOf(flow)
  }

  /** Of the leading and of the trailing sensor. */
  responses(frequenciesHz: readonly number[]): Response[] {
    const { halfBogieSpacing, halfWheelbase, bogies, sensorHeight } = this.#vehicle
    const slopes = this.#slopes
    const matrix = new Float64Array(STATE_LENGTH * COLUMNS)
    const railsOf = ORDER.map((row) => slopes.subarray(row * SLOPE_COLUMNS + STATE_LENGTH, (row + 1) * SLOPE_COLUMNS))
    const driven = railsOf.flatMap((rails, row) => (rails.some((slope) => slope !== 0) ? row : []))
    for (let row = 0; row < STATE_LENGTH; row++) {
      for (let at = 0; at < STATE_LENGTH; at++)
        matrix[row * COLUMNS + at] = -slopes[ORDER[row] * SLOPE_COLUMNS + ORDER[at]]
    }
    const [real, imaginary] = [matrix.slice(), matrix.slice()]
    const [cosines, sines] = [new Float64Array(AXLES), new Float64Array(AXLES)]
    const empty = (): Float64Array => new Float64Array(frequenciesHz.length)
    const responses = bogies.map(() => ({
      alignment: empty(),
      wheelError: empty(),
      crossLevel: empty(),
      alignmentPhase: empty(),
      crossLevelPhase: empty(),
    }))
    let plan: Plan | undefined
    for (const [point, frequencyHz] of frequenciesHz.entries()) {
      const omega = 2 * Math.PI * frequencyHz
      const wavenumber = omega / this.#speedMs
      for (let axle = 0; axle < AXLES; axle++) {
        const aheadM = (axle < 2 ? halfBogieSpacing : -halfBogieSpacing) + (axle & 1 ? -halfWheelbase : halfWheelbase)
        cosines[axle] = Math.cos(wavenumber * aheadM)
        sines[axle] = Math.sin(wavenumber * aheadM)
      }
      real.set(matrix)
      imaginary.fill(0)
      for (let row = 0; row < STATE_LENGTH; row++) imaginary[row * COLUMNS + row] = omega
      for (const row of driven) {
        const rails = railsOf[row]
        const sides = row * COLUMNS + STATE_LENGTH
        for (let axle = 0; axle < AXLES; axle++) {
          const [level, slope] = [rails[3 * axle + 1], rails[3 * axle + 2] * wavenumber]
          real[sides + axle] = rails[3 * axle] * cosines[axle]
          imaginary[sides + axle] = rails[3 * axle] * sines[axle]
          real[sides + AXLES] += level * cosines[axle] - slope * sines[axle]
          imaginary[sides + AXLES] += level * sines[axle] + slope * cosines[axle]
        }
      }
      solve(real, imaginary, (plan ??= planOf(real, imaginary)))
      for (const [bogie, response] of responses.entries()) {
        const { sensorLead, sensorGain } = bogies[bogie]
        const sway = (FIRST_SOLVED + 3 * bogie) * COLUMNS + STATE_LENGTH
        const sensed = (part: Float64Array, side: number): number =>
          omega *
          sensorGain *
          (part[sway + side] +
            sensorLead * part[sway + COLUMNS + side] -
            sensorHeight * part[sway + 2 * COLUMNS + side])
        let [totalReal, totalImaginary] = [0, 0]
        for (let axle = 0; axle < AXLES; axle++) {
          totalReal += sensed(real, axle)
          totalImaginary += sensed(imaginary, axle)
          response.wheelError[point] += sensed(real, axle) ** 2 + sensed(imaginary, axle) ** 2
        }
        response.alignment[point] = totalReal ** 2 + totalImaginary ** 2
        response.crossLevel[point] = sensed(real, AXLES) ** 2 + sensed(imaginary, AXLES) ** 2
        const lead = wavenumber * (bogie === 0 ? halfBogieSpacing : -halfBogieSpacing)
        response.alignmentPhase[point] = Math.atan2(totalImaginary, totalReal) - lead
        response.crossLevelPhase[point] = Math.atan2(sensed(imaginary, AXLES), sensed(real, AXLES)) - lead
      }
    }
    return responses
  }
}

function squared(matrix: Float64Array): Float64Array<ArrayBuffer> {
  const size = STATE_LENGTH
  const result = new Float64Array(size * size)
  // Two rows and two columns at a time, which halves the reads.
  for (let top = 0; top < size * size; top += 2 * size) {
    for (let left = 0; left < size; left += 2) {
      let a = 0,
        b = 0,
        c = 0,
        d = 0
      for (let inner = 0, at = left; inner < size; inner++, at += size) {
        const upper = matrix[top + inner]
        const lower = matrix[top + size + inner]
        a += upper * matrix[at]
        b += upper * matrix[at + 1]
        c += lower * matrix[at]
        d += lower * matrix[at + 1]
      }
      result[top + left] = a
      result[top + left + 1] = b
      result[top + size + left] = c
      result[top + size + left + 1] = d
    }
  }
  return result
}

/** For each pivot, the rows that it clears and the columns in which its own row is not zero. */
type Plan = readonly { readonly rows: readonly number[]; readonly columns: readonly number[] }[]

function planOf(real: Float64Array, imaginary: Float64Array): Plan {
  const isFilled = new Uint8Array(real.length)
  for (let at = 0; at < real.length; at++) isFilled[at] = Number(real[at] !== 0 || imaginary[at] !== 0)
  return ORDER.map((_, pivot) => {
    const [rows, columns]: number[][] = [[], []]
    for (let column = pivot + 1; column < COLUMNS; column++)
      if (isFilled[pivot * COLUMNS + column]) columns.push(column)
    for (let row = Math.min(pivot, FIRST_SOLVED); row < STATE_LENGTH; row++) {
      if (row === pivot || !isFilled[row * COLUMNS + pivot]) continue
      rows.push(row)
      for (const column of columns) isFilled[row * COLUMNS + column] = 1
    }
    return { rows, columns }
  })
}

/** Gauss-Jordan elimination. The rows from `FIRST_SOLVED` on end with their solutions. */
function solve(real: Float64Array, imaginary: Float64Array, plan: Plan): void {
  for (let pivot = 0; pivot < STATE_LENGTH; pivot++) {
    const { rows, columns } = plan[pivot]
    const own = pivot * COLUMNS
    const size = real[own + pivot] ** 2 + imaginary[own + pivot] ** 2
    const inverseReal = real[own + pivot] / size
    const inverseImaginary = -imaginary[own + pivot] / size
    for (const column of columns) {
      const a = real[own + column] * inverseReal - imaginary[own + column] * inverseImaginary
      const b = real[own + column] * inverseImaginary + imaginary[own + column] * inverseReal
      real[own + column] = a
      imaginary[own + column] = b
      for (let index = 0; index < rows.length; index++) {
        const other = rows[index] * COLUMNS
        real[other + column] -= real[other + pivot] * a - imaginary[other + pivot] * b
        imaginary[other + column] -= real[other + pivot] * b + imaginary[other + pivot] * a
      }
    }
  }
}
