// Names and units for numbers. A topology describes its own, and any other name is read as well as it can be.
import type { Quantities, Quantity } from '../../schemas/quantity.ts'
import { printedUnitOf } from '../../schemas/units.ts'
import { wordsOf } from './format.ts'

const SUFFIX_UNITS: Readonly<Record<string, string>> = {
  Amps: 'A',
  Celsius: '°C',
  Db: 'dB',
  Hz: 'Hz',
  Kelvin: 'K',
  Kmh: 'km/h',
  Kpa: 'kPa',
  Percent: '%',
  Seconds: 's',
  Volts: 'V',
}
const UNIT_SUFFIX = new RegExp(`(?<=[a-z\\d])(${Object.keys(SUFFIX_UNITS).join('|')})$`)

export interface Named extends Quantity {
  /** The name under which it is described. */
  readonly kind: string
  readonly factor: number
  /** Which one of its kind this is, such as `A1`. Empty if it is the only one. */
  readonly member: string
}

/** `A1.temperature` is of the kind `temperature`, and `belief.a.upper` of the kind `belief`. */
export function quantityOf(name: string, described: Quantities = {}): Named {
  const words = name.split('.')
  const kind = [name, ...words].find((each) => Object.hasOwn(described, each)) ?? words[words.length === 2 ? 1 : 0]
  const member = kind === name ? '' : words.toSpliced(words.indexOf(kind), 1).join('.')
  if (Object.hasOwn(described, kind)) {
    const quantity = described[kind]
    return { factor: 1, ...quantity, kind, member: `${member} ${quantity.member ?? ''}`.trim() }
  }
  const [bare, suffix] = kind.split(UNIT_SUFFIX)
  return { label: wordsOf(bare), unit: SUFFIX_UNITS[suffix], factor: 1, kind, member }
}

/** An axis is labelled `bc [kPa]`, or with its unit alone. Words such as `wear index` are no unit. */
export function axisOf(label: string, title = ''): { readonly caption: string; readonly unit: string } {
  const [, name = '', written = label] = /^(.*?)\s*\[(.*)]$/.exec(label) ?? []
  const unit = printedUnitOf(written)
  return {
    caption: [title.split(' ').includes(name) ? '' : name, unit].filter(Boolean).join(', '),
    unit: unit.includes(' ') ? '' : unit,
  }
}
