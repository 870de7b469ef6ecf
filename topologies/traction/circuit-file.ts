import { parse } from 'yaml'
import { z } from 'zod'
import { type Bond, type Circuit, ELEMENT_TYPES, type Quantity } from '../../algorithms/bond-graph/model.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'

const PHASE = '$'

const name = z.string().regex(/^[\p{L}\p{N}_$.-]+$/u, 'must be made of letters, digits and _ $ . -')
const elementType = z.preprocess(String, z.enum(ELEMENT_TYPES))
const element = z.preprocess(
  (value) => (typeof value === 'object' ? value : { type: value }),
  z.strictObject({ type: elementType, failures: z.record(name, z.number().positive()).default({}) }),
)
const quantities = z.record(name, z.strictObject({ of: z.array(z.string()).min(1), states: z.array(name).min(2) }))
const circuitFile = z.strictObject({
  version: z.literal(1),
  phases: z.array(name).min(1).max(24).default(['a']),
  supply: name,
  horizonHours: z.number().positive(),
  elements: z.record(name, element),
  bonds: z.array(z.string().includes('->')),
  quantities,
  sensors: quantities.default({}),
})

/** Reads a bond graph from YAML, and writes out each name that holds `$` once for each phase. */
export function parseCircuit(text: string, source: string): Circuit {
  let file: z.infer<typeof circuitFile>
  try {
    file = circuitFile.parse(parse(text))
  } catch (error) {
    const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)
    throw new InputError('bad-circuit', `${source} is not a usable bond graph.\n${problem}`, { cause: error })
  }
  const phasesOf = (template: string): string[] => (template.includes(PHASE) ? file.phases : [PHASE])
  const inPhase = (template: string, phase: string): string => template.replaceAll(PHASE, () => phase)
  const expand = (template: string): string[] => phasesOf(template).map((phase) => inPhase(template, phase))
  const expandQuantities = (templates: z.infer<typeof quantities>): Quantity[] =>
    Object.entries(templates).flatMap(([template, { of, states }]) =>
      phasesOf(template).map((phase) => ({
        name: inPhase(template, phase),
        of: of.flatMap((variable) => expand(inPhase(variable, phase))),
        states,
      })),
    )
  const bondsOf = (chain: string): Bond[] => {
    const ends = chain.split('->').map((end) => end.trim())
    return ends
      .slice(1)
      .flatMap((to, index) =>
        phasesOf(ends[index] + to).map((phase) => ({ from: inPhase(ends[index], phase), to: inPhase(to, phase) })),
      )
  }
  return {
    supply: file.supply,
    horizonHours: file.horizonHours,
    elements: Object.entries(file.elements).flatMap(([template, spec]) =>
      expand(template).map((name) => ({ name, ...spec })),
    ),
    bonds: file.bonds.flatMap(bondsOf),
    quantities: expandQuantities(file.quantities),
    sensors: expandQuantities(file.sensors),
  }
}
