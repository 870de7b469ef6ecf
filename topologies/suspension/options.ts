import { z } from 'zod'
import { ANOMALY_DB, HUNTING_BAND_HZ, HUNTING_RMS, HUNTING_SECONDS } from './tuning.ts'

const frequencyHz = z.number().positive()

export const optionsSchema = z
  .strictObject({
    huntingRms: z
      .number()
      .positive()
      .default(HUNTING_RMS)
      .describe('The RMS in the hunting band, in m/s², at which a steady oscillation is hunting.'),
    huntingSeconds: z
      .number()
      .min(5)
      .max(600)
      .default(HUNTING_SECONDS)
      .describe('How long that must last to open a fault.'),
    huntingLowHz: frequencyHz.max(15).default(HUNTING_BAND_HZ[0]).describe('The lower edge of the hunting band.'),
    huntingHighHz: frequencyHz.max(40).default(HUNTING_BAND_HZ[1]).describe('The upper edge of the hunting band.'),
    yawDampers: z
      .enum(['fitted', 'none'])
      .default('fitted')
      .describe('With none, no fault names the yaw dampers and no health record gives their strength.'),
    anomalyDb: z
      .number()
      .positive()
      .default(ANOMALY_DB)
      .describe('How much louder than its baseline, against its sibling, a bogie may become in any band.'),
  })
  .refine((options) => options.huntingLowHz < options.huntingHighHz, 'huntingLowHz must be below huntingHighHz')

export type SuspensionOptions = z.infer<typeof optionsSchema>

export const DEFAULT_OPTIONS = optionsSchema.parse({})
