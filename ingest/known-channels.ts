// The channels that the topologies know by name: how they are spelt, and what a working sensor can read.

export interface KnownChannel {
  readonly unit: string
  /** Of the typical reading. One outside this range suggests a wrong unit or scale. */
  readonly plausible: readonly [least: number, most: number]
}

const KNOWN: readonly (KnownChannel & { readonly name: RegExp })[] = [
  { name: /^speed$/, unit: 'km/h', plausible: [-500, 500] },
  { name: /^ambient$/, unit: 'Cel', plausible: [-60, 60] },
  { name: /\.temperature$/, unit: 'Cel', plausible: [-60, 200] },
  { name: /\.vibration$/, unit: 'm/s2', plausible: [0, 500] },
  { name: /\.impact$/, unit: 'dB', plausible: [-60, 160] },
  { name: /\.shaft$/, unit: 'r/min', plausible: [-15_000, 15_000] },
  { name: /^lateral$/, unit: 'm/s2', plausible: [-50, 50] },
  { name: /^(?:demand|cv[12]|bc|reservoir)$/, unit: 'kPa', plausible: [-50, 1500] },
  { name: /^i[abc]$/, unit: 'A', plausible: [-10_000, 10_000] },
  { name: /^(?:udc|[abc]\.(?:upper|lower)\.vce)$/, unit: 'V', plausible: [-100, 10_000] },
  { name: /^[abc]\.(?:upper|lower)\.(?:gate|desaturation)$/, unit: '1', plausible: [0, 1] },
]

export function knownChannel(name: string): KnownChannel | undefined {
  return KNOWN.find((known) => known.name.test(name))
}

/** `Speed` is `speed`, and `a1.Temperature` is `A1.temperature`. Any name of the user's own keeps its case. */
export function channelNameOf(header: string): string {
  const lower = header.toLowerCase().replace(/^([abc]\d)[ _](?=(?:temperature|vibration|impact)$)/, '$1.')
  if (!knownChannel(lower)) return header
  const [, point, quantity] = /^(.*)\.(temperature|vibration|impact)$/.exec(lower) ?? []
  if (point === undefined || point === 'stator') return lower
  return `${/^[abc]\d$/.test(point) ? point.toUpperCase() : header.slice(0, header.lastIndexOf('.'))}.${quantity}`
}
