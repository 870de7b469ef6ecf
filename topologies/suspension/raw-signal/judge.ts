// Judges a block by the raw-signal networks' estimates of its windows. These networks see no baseline, so the loss is
// measured from the estimate that is usual for the bogie.
import { mean, quantile } from '../../../algorithms/statistics.ts'
import { CLEAR_STRENGTH } from '../../../operators/verdict/assessment.ts'
import * as avro from '../../../schemas/avro.ts'
import type { Block } from '../blocks.ts'
import { type Damper, type DamperEstimate, DAMPERS, UNFAMILIAR_REASON } from '../dampers.ts'
import type { DamperJudge } from '../judge.ts'
import type { Reading } from '../reading.ts'
import { decibelsOf, type Spectra } from '../spectra.ts'
import { FLANGING_SHARE, HUNTING_TONALITY } from '../tuning.ts'
import type { Estimate } from './model.ts'
import { NETWORK_KINDS } from './networks.ts'
import {
  CONFIRMING_SHARE,
  LEAST_FAMILIAR_SHARE,
  LEAST_SOUND_HEALTH,
  LIKE_TRACK_DB,
  SPEED_BAND_KMH,
  WIDENING,
} from './tuning.ts'

export const windowEstimateSchema = avro.record('WindowEstimate', {
  damper: avro.oneOf(DAMPERS),
  network: avro.oneOf(NETWORK_KINDS),
  /** Null where the track is too rough for this network. */
  health: avro.nullable(avro.double),
  absolute: avro.double,
  relative: avro.double,
})
export type WindowEstimate = avro.Infer<typeof windowEstimateSchema>

export const usualEstimatesSchema = avro.record('UsualEstimates', {
  /** The fingerprint of the networks that gave them. */
  model: avro.string,
  /** Under keys such as `250 yaw paired`. */
  means: avro.map('UsualEntry', avro.record('UsualEstimate', { windows: avro.double, health: avro.double })),
})
export type UsualEstimates = avro.Infer<typeof usualEstimatesSchema>

/** The bands from 0.75 to 2.25 Hz, whose level follows the track's roughness. */
const ROUGHNESS_BANDS = 3

export function noteEstimate(estimates: WindowEstimate[], estimate: Estimate, own: Reading): void {
  if (estimate.kind !== 'estimated' || estimate.fit === 'marginal') return
  const { network } = estimate
  for (const damper of DAMPERS) {
    if (!estimate.limits[damper]) continue
    const { absolute, relative, roughestDb } = estimate.limits[damper]
    const isTooRough =
      roughestDb !== undefined && mean(decibelsOf(own.densities!.subarray(0, ROUGHNESS_BANDS))) > roughestDb
    // The hunting network reads the yaw dampers from the shape of a steady wave, which rough track breaks up.
    const widening = damper === 'yaw' && network === 'hunting' && own.tonality < HUNTING_TONALITY ? WIDENING : 1
    const health = isTooRough ? null : estimate.health[damper]
    estimates.push({ damper, network, health, absolute: widening * absolute, relative: widening * relative })
  }
}

/** The key of the nearest speed band, or of the one nearest to a speed this many bands higher. */
function keyOf({ spectra }: Block, { damper, network }: WindowEstimate, offset = 0): string {
  return `${SPEED_BAND_KMH * Math.round(spectra.speedKmh / SPEED_BAND_KMH + offset)} ${damper} ${network}`
}

export function forgetEstimates({ means }: UsualEstimates, damper: Damper): void {
  for (const key of means.keys()) if (key.split(' ')[1] === damper) means.delete(key)
}

export function rawSignalJudge(model: string, huntingRms: number): DamperJudge {
  function estimateOf(
    block: Block,
    windows: WindowEstimate[],
    normal: Spectra | undefined,
    { means }: UsualEstimates,
  ): DamperEstimate {
    const isLikeTrack =
      normal !== undefined && Math.abs(mean(block.spectra.levelsDb) - mean(normal.levelsDb)) < LIKE_TRACK_DB
    const isFlanging = block.huntingRms > FLANGING_SHARE * huntingRms
    const losses = windows.map((window) => {
      const isLateral = window.damper === 'lateral'
      // Without a sibling to cancel it, a change of track moves the estimate as much as a weak damper does.
      const isComparable = (isLikeTrack || window.network === 'paired') && !(isLateral && isFlanging)
      // A speed near a band's edge wanders across it, so the next band stands in.
      const usual = isComparable
        ? [0, -0.2, 0.2].map((offset) => means.get(keyOf(block, window, offset))).find(Boolean)
        : undefined
      const absolute = (1 - window.health!) / window.absolute
      const limit = window.relative * (isLateral && !isLikeTrack ? WIDENING : 1)
      return { usual, absolute, score: usual ? (usual.health - window.health!) / limit : absolute }
    })
    const scores = losses.map(({ score }) => score)
    return {
      health: mean(windows.map(({ health }) => health!)),
      // A sound damper's estimate dips deeply in odd windows, whereas a weak damper is weak in all of them.
      score: windows[0].network === 'paper' ? mean(scores) : quantile(scores, 1 - CONFIRMING_SHARE),
      doubt: mean(losses.map(({ absolute, score }) => Math.max(absolute, score / WIDENING))) - CLEAR_STRENGTH,
      certainty: 1,
      isAgainstBaseline: 2 * losses.filter(({ usual }) => usual).length > losses.length,
    }
  }

  return {
    judge(block, { reference, usual }) {
      const dampers: Partial<Record<Damper, DamperEstimate>> = {}
      const least = LEAST_FAMILIAR_SHARE * block.spectra.windows
      let reason: string | undefined = UNFAMILIAR_REASON
      let isTooRough = false
      for (const damper of DAMPERS) {
        const familiar = block.estimates.filter((window) => window.damper === damper)
        const windows = familiar.filter(({ health }) => health !== null)
        if (familiar.length < least) continue
        reason = undefined
        if (2 * windows.length > familiar.length) dampers[damper] = estimateOf(block, windows, reference, usual)
        else isTooRough = true
      }
      return {
        dampers,
        reason: isTooRough ? 'The track is too rough to judge all the dampers without the other bogie.' : reason,
      }
    },
    learn(block, usual, isOpen) {
      // This waits for a block free of faults, since the old networks' estimates are the only record of the sound dampers.
      if (usual.model !== model) Object.assign(usual, { model, means: new Map() })
      const known = block.estimates.filter(({ health }) => health !== null)
      for (const [key, windows] of Map.groupBy(known, (window) => keyOf(block, window))) {
        const health = mean(windows.map((window) => window.health!))
        const held = usual.means.get(key) ?? { windows: 0, health }
        const isTooFew = held.windows === 0 && 2 * windows.length < block.spectra.windows
        if (
          isTooFew ||
          !isOpen(held.windows) ||
          (held.windows === 0 && health < LEAST_SOUND_HEALTH[windows[0].network])
        )
          continue
        held.windows += windows.length
        held.health += ((health - held.health) * windows.length) / held.windows
        usual.means.set(key, held)
      }
    },
  }
}
