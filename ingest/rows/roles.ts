// What a column is likely to hold, by its header.
import { headerKey, splitHeader } from '../tables/header.ts'

const ROLES = {
  train: /^(?:train|trainset|vehicle|fleet|set)(?: ?(?:id|no|number|name))?$/,
  part: /^(?:part|bogie|truck|valve|inverter|position|location|asset)(?: ?(?:id|no|number|name))?$/,
  /** Those of `train` and `part` that cannot be a reading or a place on the line. */
  identity: /^(?:train|trainset|vehicle|part|bogie|truck|car|coach)(?: ?(?:id|no|number|name))?$/,
  signal:
    /^(?:signal|sensor|channel|tag|var|variable|parameter|metric|measurement|quantity|series|field|name)(?: ?(?:id|name|path))?$/,
  value: /^(?:(?:var|tag|numeric|int|integer|float|double|real) ?)?(?:value|reading|val)$/,
  unit: /^(?:unit|units|uom)$/,
  /** Where the usual words for a bad reading can be taken at face value. */
  quality:
    /^(?:(?:is|data|opc) )?(?:quality|qual|qualität|qualité|good|valid|validity|integrity)(?: (?:code|flag))?$|^dataintegrity$/,
  /** Anything that may be a quality flag. */
  flag: /^(?:(?:is|data|opc) )?(?:quality|qual|qualität|qualité|q|qc|good|valid|validity|integrity|ok|status|statuscode|flag|bad|invalid|questionable)(?: (?:code|flag))?$|^dataintegrity$/,
  label: /^(?:anomaly|is anomaly|label|fault|failure|status|class|condition|changepoint)$/,
  time: /time|date|^(?:t|ts|zeit|datum|elapsed|x value|epoch|seconds?)$/,
  /** The part of a time that is under a second, in a column of its own. */
  fraction: /^(?:[mµμun]s|[mun]secs?|(?:milli|micro|nano)(?:s|secs?|seconds?|tm))$/,
}

export type Role = keyof typeof ROLES

export function suggests(header: string, role: Role): boolean {
  return ROLES[role].test(headerKey(splitHeader(header).name))
}
