// What a depot's findings say of a history. They cover only faults that someone inspected, and grade nothing else.
import type { Fault } from '../schemas/fault.ts'
import type { Label } from '../schemas/label.ts'

export interface Inspection extends Pick<Label, 'train' | 'part' | 'component' | 'fromMicros' | 'toMicros'> {
  readonly result: 'confirmed' | 'sound'
}

/**
 * The stages of one confirmed fault become one inspection. A component that was found sound counts as sound until a
 * fault on it is confirmed, so that a false fault which merely opens later is not taken for one avoided.
 * Findings about sensors are left out, since no threshold governs them.
 */
export function inspectionsIn(labels: readonly Label[]): Inspection[] {
  const judged = labels.filter(({ status }) => status !== 'unknown').toSorted((a, b) => a.fromMicros - b.fromMicros)
  return [...Map.groupBy(judged, ({ train, part }) => `${train}\n${part}`).values()].flatMap((ofPart) => {
    const inspections: Inspection[] = []
    for (const label of ofPart) {
      const { train, part, component, fromMicros, toMicros } = label
      const span = { train, part, component, fromMicros, toMicros }
      if (label.status === 'healthy') {
        const next = ofPart.find((other) => other.fromMicros > fromMicros && concerns(label, other))
        inspections.push({ ...span, toMicros: Math.max(toMicros, next?.fromMicros ?? Infinity), result: 'sound' })
        continue
      }
      const stage = inspections.findIndex(
        (each) => each.result === 'confirmed' && each.component === component && each.toMicros === fromMicros,
      )
      if (stage >= 0) inspections[stage] = { ...inspections[stage], toMicros }
      else inspections.push({ ...span, result: 'confirmed' })
    }
    return inspections
  })
}

/** Whether both are about one component. Null stands for any. */
export function concerns(a: Pick<Fault, 'component'>, b: Pick<Fault, 'component'>): boolean {
  return a.component === null || b.component === null || a.component === b.component
}
