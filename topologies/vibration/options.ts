// What the user may say about the bearings and the wheels.
import { z } from 'zod'

export const RACES = ['outer-race', 'inner-race', 'roller'] as const
export type Race = (typeof RACES)[number]

export interface Bearing {
  /** In orders of the shaft. Empty where nothing is known of the bearing. */
  readonly orders: Readonly<Partial<Record<Race, number>>>
  readonly gearRatio?: number
  readonly wheelDiameterMm?: number
}

/** A new wheel of most main-line trains. */
export const USUAL_WHEEL_MM = 920

const order = z.number().min(1.5).max(30).optional()
const geometry = z
  .strictObject({
    rollers: z.int().min(4).max(50),
    rollerDiameterMm: z.number().positive(),
    pitchDiameterMm: z.number().positive(),
    contactAngleDegrees: z.number().min(0).max(60).default(0),
  })
  .refine((own) => own.rollerDiameterMm < own.pitchDiameterMm / 2, 'The pitch diameter must be over twice the roller’s')
const point = z.strictObject({
  outerOrder: order.describe("The outer race's defect frequency, in orders of the shaft."),
  innerOrder: order.describe("The inner race's defect frequency, in orders of the shaft."),
  rollerOrder: order.describe("A roller's defect frequency, which is twice its spin, in orders of the shaft."),
  geometry: geometry.optional().describe('The dimensions of the bearing, from which the three orders follow.'),
  gearRatio: z.number().min(1).max(20).optional().describe("Turns of the motor's pinion in one of the shaft."),
  wheelDiameterMm: z.number().min(200).max(2000).optional().describe(`${USUAL_WHEEL_MM} unless given.`),
})

export const options = point.extend({
  points: z.record(z.string(), point).default({}).describe('The same options for single points, by name.'),
})
export type Options = z.infer<typeof options>

/** A point's own settings come before the common ones, and at each level an order comes before a geometry. */
export function bearingOf(common: Options, name: string): Bearing {
  const own = Object.hasOwn(common.points, name) ? common.points[name] : {}
  return {
    orders: { ...ordersOf(common), ...ordersOf(own) },
    gearRatio: own.gearRatio ?? common.gearRatio,
    wheelDiameterMm: own.wheelDiameterMm ?? common.wheelDiameterMm,
  }
}

function ordersOf(settings: z.infer<typeof point>): Bearing['orders'] {
  const given = { 'outer-race': settings.outerOrder, 'inner-race': settings.innerOrder, roller: settings.rollerOrder }
  const stated = Object.entries(given).filter(([, value]) => value !== undefined)
  return { ...(settings.geometry && ordersFrom(settings.geometry)), ...Object.fromEntries(stated) }
}

/** With n rollers and r = (d / D) cos φ: outer = n (1 − r) / 2, inner = n (1 + r) / 2, roller = (D / d) (1 − r²). */
function ordersFrom(dimensions: z.infer<typeof geometry>): Bearing['orders'] {
  const { rollers, rollerDiameterMm, pitchDiameterMm, contactAngleDegrees } = dimensions
  const ratio = (rollerDiameterMm / pitchDiameterMm) * Math.cos((contactAngleDegrees * Math.PI) / 180)
  return {
    'outer-race': (rollers * (1 - ratio)) / 2,
    'inner-race': (rollers * (1 + ratio)) / 2,
    roller: (pitchDiameterMm / rollerDiameterMm) * (1 - ratio ** 2),
  }
}
