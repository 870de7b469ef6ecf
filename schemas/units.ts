/** `to = from * scale + offset`. */
export interface Conversion {
  readonly scale: number
  readonly offset: number
}

interface Unit extends Conversion {
  readonly quantity: string
}

const STANDARD_GRAVITY = 9.80665

/** Each row is a scale to the quantity's first unit, its spellings, and any offset. Pressures are all gauge. */
const QUANTITIES: Record<string, [scale: number, spellings: string, offset?: number][]> = {
  temperature: [
    [1, 'Cel °C ºC degC C Celsius degreesC degreeC degreesCelsius oC'],
    [1, 'K kelvin degK °K', -273.15],
    [5 / 9, 'degF °F ºF F Fahrenheit degreesF degreeF degreesFahrenheit oF', -160 / 9],
  ],
  acceleration: [
    [1, 'm/s2 m/s/s m.s-2 ms-2 mps2 m/sec2'],
    [STANDARD_GRAVITY, 'g gn g0 grms gpk'],
    [STANDARD_GRAVITY / 1000, 'mg'],
    [0.01, 'cm/s2 Gal'],
    [0.001, 'mm/s2'],
    [0.3048, 'ft/s2'],
    [0.0254, 'in/s2'],
  ],
  speed: [
    [1, 'km/h kph kmh kmph km/hr km.h-1 kmh-1'],
    [3.6, 'm/s m.s-1 ms-1 mps m/sec'],
    [0.0036, 'mm/s'],
    [1.609344, 'mph mi/h mi_i/h'],
    [1.09728, 'ft/s'],
    [0.09144, 'in/s ips'],
  ],
  rotation: [
    [1, 'r/min rpm rev/min 1/min /min min-1'],
    [60, 'r/s rps rev/s'],
    [30 / Math.PI, 'rad/s'],
  ],
  pressure: [
    [1, 'kPa kPag kPa(g) kPagauge'],
    [0.001, 'Pa'],
    [0.1, 'hPa mbar'],
    [1000, 'MPa'],
    [100, 'bar barg bar(g) bargauge'],
    [6.894757293168361, 'psi psig psi(g)'],
    [STANDARD_GRAVITY * 10, 'kgf/cm2 kg/cm2'],
  ],
  current: [
    [1, 'A amp amps ampere amperes'],
    [1000, 'kA'],
    [0.001, 'mA'],
  ],
  voltage: [
    [1, 'V volt volts'],
    [1000, 'kV'],
    [0.001, 'mV'],
  ],
  level: [[1, 'dB decibel decibels']],
  ratio: [
    [1, '1 -'],
    [0.01, '% percent'],
  ],
}

/** Superscripts become digits, and spaces, carets and UCUM's square brackets go. */
function tidy(spelling: string): string {
  return spelling
    .normalize('NFKC')
    .replaceAll('−', '-')
    .replaceAll('·', '.')
    .replaceAll(/[\s^*[\]]/g, '')
}

/** Case is forgiven, except in a leading m: mPa and MPa are a billion apart. */
function keyOf(spelling: string): string {
  const text = tidy(spelling)
  return /^m(pa|[agv])$/i.test(text) ? text[0] + text.slice(1).toLowerCase() : text.toLowerCase()
}

const UNITS = new Map<string, Unit>()
for (const [quantity, units] of Object.entries(QUANTITIES)) {
  for (const [scale, spellings, offset = 0] of units) {
    for (const spelling of spellings.split(' ')) UNITS.set(keyOf(spelling), { quantity, scale, offset })
  }
}

const unitOf = (spelling: string): Unit | undefined => UNITS.get(keyOf(spelling) || '1')

/** Undefined where the units measure different things, or differ and one is unknown. Callers on a hot path cache it. */
export function conversionBetween(from: string, to: string): Conversion | undefined {
  if (tidy(from) === tidy(to)) return { scale: 1, offset: 0 }
  const [source, target] = [unitOf(from), unitOf(to)]
  if (!source || source.quantity !== target?.quantity) return undefined
  return { scale: source.scale / target.scale, offset: (source.offset - target.offset) / target.scale }
}

/** What a unit measures, such as `pressure`, if it is one that can be converted. */
export function quantityOf(unit: string): string | undefined {
  return unitOf(unit)?.quantity
}

const PRINTED_UNITS = new Map([
  ['Cel', '°C'],
  ['m/s2', 'm/s²'],
  ['1', ''],
])

/** As people write it. A plain number has none. */
export function printedUnitOf(unit: string): string {
  return PRINTED_UNITS.get(unit) ?? unit
}
