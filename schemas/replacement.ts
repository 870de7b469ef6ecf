// What a replacement removes. The console's page uses this too, so it imports nothing that a browser lacks.
import type { Fault } from './fault.ts'

type Subject = Pick<Fault, 'condition' | 'component'>

/** Conditions of the shipped topologies that are also the names of components. */
const NAMED_BY_CONDITION = ['sensor', 'lateral-damper', 'yaw-damper', 'hunting', 'igbt-short']

/** Whether work on a component affects a name: `A1` touches `A1` and `A1.temperature`, but not `A10`. */
export function touches(component: string | null, name: string): boolean {
  return component === null || name === component || name.startsWith(`${component}.`)
}

/**
 * What is taken to have been replaced to cure a fault, unless someone says otherwise. `components` are the part's, or
 * empty if they are not known. Null is the whole part, which is always accepted and closes any fault.
 */
export function replacedComponentOf({ condition, component }: Subject, components: readonly string[]): string | null {
  const name = component ?? condition
  const isAccepted =
    components.length > 0 ? components.includes(name) : component !== null || NAMED_BY_CONDITION.includes(name)
  return isAccepted ? name : null
}
