import { z } from 'zod'
import { RATE_HZ } from './features.ts'
import { ANOMALY_DB, HUNTING_BAND_HZ, HUNTING_RMS, HUNTING_SECONDS } from './tuning.ts'

const frequencyHz = z
  .number()
  .positive()
  .lt(RATE_HZ / 2)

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
    huntingLowHz: frequencyHz.default(HUNTING_BAND_HZ[0]).describe('The lower edge of the hunting band.'),
    huntingHighHz: frequencyHz.default(HUNTING_BAND_HZ[1]).describe('The upper edge of the hunting band.'),
    anomalyDb: z
      .number()
      .positive()
      .default(ANOMALY_DB)
      .describe('How much louder than its baseline, against its sibling, a bogie may become in any band.'),
  })
  .refine((options) => options.huntingLowHz < options.huntingHighHz, 'huntingLowHz must be below huntingHighHz')

export type SuspensionOptions = z.infer<typeof optionsSchema>
