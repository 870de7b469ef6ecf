// What a replacement may name. One that named anything else would close no fault, and could restart a baseline under one.
import type { InputSpec } from './input-spec.ts'

/** A sensor fault that names no single channel is closed by replacing this. */
const ALL_SENSORS = 'sensor'

/** Of a part that has sent these channels. Empty where the topology does not say, or the channels are yet to show. */
export function componentsOf(input: InputSpec, sent: readonly string[]): string[] {
  const isOpenEnded = input.otherChannels !== undefined || input.channels.some(({ name }) => typeof name !== 'string')
  if (!input.components || (isOpenEnded && sent.length === 0)) return []
  const expected = input.channels.filter(({ presence }) => presence === 'required' || sent.length === 0)
  const channels = [...expected.map(({ name }) => String(name)), ...sent]
  // `A1.temperature` is a sensor on the point `A1`.
  const points = channels.flatMap((name) => [...name.matchAll(/(?<=.)\./g)].map(({ index }) => name.slice(0, index)))
  return [...new Set([...input.components, ...points.sort(), ...channels.sort(), ALL_SENSORS])]
}
