// What a column is likely to hold, by its header.
import { headerKey, splitHeader } from '../tables/header.ts'

const ROLES = {
  train: /^(?:train|trainset|vehicle|fleet|set)(?: ?(?:id|no|number|name))?$/,
  part: /^(?:part|bogie|truck|valve|inverter|position|location|asset)(?: ?(?:id|no|number|name))?$/,
  /** Those of `train` and `part` that cannot be a reading or a place on the line. */
  identity: /^(?:train|trainset|vehicle|part|bogie|truck|car|coach)(?: ?(?:id|no|number|name))?$/,
  signal:
    /^(?:signal|sensor|channel|tag|variable|parameter|metric|measurement|quantity|series|field|name)(?: ?(?:id|name))?$/,
  value: /^(?:value|reading|val)$/,
  unit: /^(?:unit|units|uom)$/,
  /** Where the usual words for a bad reading can be taken at face value. */
  quality: /^(?:(?:is|data|opc) )?(?:quality|qual|good|valid|validity)(?: (?:code|flag))?$/,
  /** Anything that may be a quality flag. */
  flag: /^(?:(?:is|data|opc) )?(?:quality|qual|qualität|qualité|q|qc|good|valid|validity|ok|status|statuscode|flag|bad|invalid|questionable)(?: (?:code|flag))?$/,
  label: /^(?:anomaly|is anomaly|label|fault|failure|status|class|condition|changepoint)$/,
  time: /time|date|^(?:t|ts|zeit|datum|elapsed|x value|epoch|seconds?)$/,
}

export type Role = keyof typeof ROLES

export function suggests(header: string, role: Role): boolean {
  return ROLES[role].test(headerKey(splitHeader(header).name))
}
