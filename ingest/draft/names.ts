// The topologies' names for what exports usually call their signals, and the parts that those names hold.
import { quantityOf } from '../../schemas/units.ts'
import { channelNameOf, knownChannel } from '../known-channels.ts'
import { partNameSplitter } from '../rows/texts.ts'
import { splitHeader } from '../tables/header.ts'

/** Matched on a name's words, which are in lower case with a space on each side. */
const WHOLE_NAMES: readonly (readonly [RegExp, string])[] = [
  [/^ (?:(?:train|veh|vehicle|ref|reference|actual|gps) )?(?:speed|spd|velocity|geschwindigkeit|vitesse) $/, 'speed'],
  [
    /^ (?:(?:t|temp|temperature) )?(?:amb|ambient|outside|outdoor|external|ext|au(?:ss|ß)en(?:temp(?:eratur)?)?) (?:air )?(?:temp(?:erature)? )?$/,
    'ambient',
  ],
  [/ (?:lat|lateral) (?:acc|accel|acceleration) | (?:acc|accel|acceleration) (?:lat|lateral) /, 'lateral'],
  [/^ (?:bcp|(?:bc|brake (?:cyl|cylinder))(?: press(?:ure)?)?) $/, 'bc'],
  [/^ (?:brake (?:demand|request)|demand)(?: press(?:ure)?)? $/, 'demand'],
  [
    /^ (?:mrp|mr press(?:ure)?|(?:(?:main|aux|auxiliary|brake|supply) )?(?:res|reservoir)(?: press(?:ure)?)?) $/,
    'reservoir',
  ],
  [/^ (?:[uv] dc|vdc|dc (?:(?:link|bus) )?volt(?:age)?) $/, 'udc'],
  [/^ (?:motor )?(?:stator|winding) temp(?:erature)? $/, 'stator.temperature'],
  [/^ (?:iu|i [au]|(?:phase )?current [au]|phase [au] current) $/, 'ia'],
  [/^ (?:iv|i [bv]|(?:phase )?current [bv]|phase [bv] current) $/, 'ib'],
  [/^ (?:iw|i [cw]|(?:phase )?current [cw]|phase [cw] current) $/, 'ic'],
]
const POINTS: readonly (readonly [RegExp, letter: string])[] = [
  [/ (?:gear|gearbox) /, 'C'],
  [/ motor (?:bearing|brg) /, 'B'],
  [/(?: (?:ax|axle|axlebox|journal|achslager|radsatzlager)|^ box)(?:temp\w*)? /, 'A'],
]
const QUANTITIES: readonly (readonly [RegExp, string])[] = [
  [/ (?:impact|shock|spm) /, 'impact'],
  [/temp| (?:tmp|heat) /, 'temperature'],
  [/ (?:vib|vibration|rms) /, 'vibration'],
]

/** The unit in a name such as `temp_c` or `SpeedKmh`. A, B and C also name phases, and V a direction. */
export function unitInName(name: string): string | undefined {
  const suffix = /(?:[_ ]|(?<=[a-z])(?=Km|Mph|Deg|Bar|Kpa))([^_ ]+)$/.exec(name)?.[1]
  const isUnit = suffix && quantityOf(suffix) && (!/^[abcfkv1-]$/i.test(suffix) || /temp.*[cfk]$/i.test(name))
  return isUnit ? suffix : undefined
}

/** `AxleBoxTemp_1L` is `A1.temperature`, and `1R` and `2L` follow it. Undefined for a name that is not a usual one. */
export function suggestName(header: string): string | undefined {
  const { name } = splitHeader(header)
  if (knownChannel(channelNameOf(name))) return channelNameOf(name)
  const bare = name.slice(0, name.length - (unitInName(name)?.length ?? 0))
  const split = bare.replaceAll(/(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]|\d)|(?<=\d)(?=\p{L})/gu, ' ')
  const wordsOf = (text: string): string =>
    ` ${text
      .toLowerCase()
      .split(/[^\p{L}\d]+/u)
      .filter(Boolean)
      .join(' ')} `
  const found = (table: readonly (readonly [RegExp, string])[], text: string): string | undefined =>
    table.find(([pattern]) => pattern.test(wordsOf(text)))?.[1]
  const whole = found(WHOLE_NAMES, split) ?? found(WHOLE_NAMES, split.slice(split.search(/[^./]*$/)))
  const [point, quantity] = [found(POINTS, split), found(QUANTITIES, split)]
  const numbers = wordsOf(split).match(/\d+/g) ?? []
  // The numbers in a tag's folders may be those of its train and part.
  if (!whole && numbers.length > 1 && name.includes('/')) return suggestName(name.slice(name.indexOf('/') + 1))
  if (whole || !point || !quantity || numbers.length !== 1 || Number(numbers[0]) === 0) return whole
  const side = / (l|left|links|r|right|rechts) /.exec(wordsOf(split))?.[1]
  return `${point}${side ? 2 * Number(numbers[0]) - Number(side.startsWith('l')) : Number(numbers[0])}.${quantity}`
}

const CAR = 'car|coach|wagon|wagen|vehicle|veh|mc|tc|[cmtw]'
const BOGIE = 'bogie|truck|drehgestell|valve|inverter|bog|bcu|inv|bg|dg|b'
const PART_IN_NAME = new RegExp(
  `(?<![a-z\\d])(?:(${CAR})([_ ]?)\\d+([\\W_]*))?(?:(${BOGIE})([_ ]?)\\d+)?(?<=\\d[\\W_]*)`,
  'gi',
)

const escaped = (text: string): string => text.replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&')

/** A pattern for `part.header`, if several parts have the same signals under names such as `C1_B2_AxleBoxTemp_1L`. */
export function partPatternOf(names: readonly string[]): string | undefined {
  const matches = names.flatMap((name) =>
    knownChannel(channelNameOf(splitHeader(name).name)) && !splitHeader(name).name.includes(' ')
      ? []
      : [...name.matchAll(PART_IN_NAME)],
  )
  const full = matches.filter(([, car, , , bogie]) => car && bogie)
  const patterns = (full.length > 0 ? full : matches).flatMap(([, car, carGap, between, bogie, bogieGap], _at, all) => {
    const cars = [...new Set(all.flatMap((match) => match[1] ?? []))].join('|')
    const [carGroup, bogieGroup] = [
      `((?:${cars})${carGap}\\d+)`.replace(/\(\?:(\w+)\)/, '$1'),
      `(${bogie}${bogieGap}\\d+)`,
    ]
    return car && bogie ? carGroup + escaped(between) + bogieGroup : car ? carGroup : bogie ? bogieGroup : []
  })
  return [...new Set(patterns)].find((header) => {
    const splits = names.flatMap((name) => partNameSplitter({ header })!(name) ?? [])
    const rests = new Set(splits.map(({ rest }) => splitHeader(rest).name))
    // `T1` and `B2_temp` are sensors. A lone letter names a part only before the full name of a signal.
    const isSpelt = /[a-z]{3}|\).*\(/i.test(header) || [...rests].some((rest) => suggestName(rest))
    return isSpelt && !rests.has('') && new Set(splits.map(({ part }) => part)).size > 1 && rests.size < splits.length
  })
}
