import { sum } from '../../algorithms/statistics.ts'
import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { EvidenceNetwork, Plot } from '../../schemas/evidence.ts'
import { CURRENTS, FLAGS, partnerOf, SWITCHES, VCES } from './channels.ts'
import type { InverterModel } from './model.ts'
import { plotCurrents, plotFlags, plotVce } from './plots.ts'
import type { Observation } from './read-signatures.ts'

/** What a fault can name: a switch, a leg, or (null) the bridge. */
export interface Suspect {
  readonly condition: 'igbt-open' | 'igbt-short'
  readonly component: string | null
  /** Its failure modes. */
  readonly members: readonly number[]
}

interface Sign {
  readonly channel: string
  readonly sentence: string
  readonly plot: Plot
}

export function explain(
  model: InverterModel,
  suspect: Suspect,
  beliefs: readonly number[],
  observation: Observation,
  sinceMicros: number,
): Explanation {
  const { condition, component, members } = suspect
  const likeliest = members.toSorted((one, other) => beliefs[other] - beliefs[one]).map((mode) => model.modes[mode])
  const candidates = likeliest
    .slice(0, 2)
    .map((mode) => mode.component)
    .join(' or ')
  const prognosis = model.prognose(beliefs)
  const values = Object.fromEntries(
    model.consequences.map((node) => [`prognosis.${model.network.nodes[node].name}`, prognosis[node]]),
  )
  const switchIndex = SWITCHES.indexOf(likeliest[0].component)
  const signs = signsOf(switchIndex, observation)
  const plots = signs.map(({ plot }) => plot)
  if (!signs.some(({ channel }) => CURRENTS.includes(channel)))
    plots.push(plotCurrents(observation.excerpt, switchIndex % 3))
  const isOpen = condition === 'igbt-open'
  return {
    severity: 'urgent',
    sinceMicros: sinceMicros || observation.excerpt.onsetMicros,
    summary: `IGBT ${candidates} ${isOpen ? 'does not turn on' : 'is shorted, and the inverter has tripped'}: ${signs.map(({ sentence }) => sentence).join(', and ') || 'its earlier signs stand'}.`,
    advice: isOpen
      ? `Cut out this inverter, since the motor now carries DC and pulsating torque. Check the gate driver of ${candidates}, its supply and its lead, and the phase's cable; if they are sound, replace the module.`
      : `Keep this inverter cut out and do not reset it. With the link discharged, test ${candidates} from collector to emitter and replace the module. Test the other switch of ${component === null ? 'its' : 'this'} leg and both gate drivers, which took the short-circuit current.`,
    values: { ...observation.values, belief: Math.min(1, sum(members.map((mode) => beliefs[mode]))), ...values },
    plots,
    network: propagationOf(model, likeliest[0].node, prognosis),
  }
}

export function explainOtherMode(
  { component, mode }: InverterModel['modes'][number],
  belief: number,
  { excerpt }: Observation,
  sinceMicros: number,
): Explanation {
  return {
    severity: 'plan',
    sinceMicros: sinceMicros || excerpt.onsetMicros,
    summary: `The signals are best explained by the failure "${mode}" of ${component}.`,
    advice: `Inspect ${component} at the next depot visit.`,
    values: { belief },
    plots: [plotCurrents(excerpt)],
  }
}

/** What the sensors show of this switch, the plainest first. Each sign that the summary cites has its plot. */
function signsOf(switchIndex: number, { signatures, values, excerpt }: Observation): Sign[] {
  const leg = switchIndex % 3
  const current = CURRENTS[leg]
  const partner = partnerOf(switchIndex)
  const surge = `${current} surged one way, to ${Math.round(values.peakAmps)} A, after the trip`
  const signOf = (channel: string, sentences: Record<string, string>, plot: () => Plot): Sign[] => {
    const sentence = sentences[signatures.get(channel) ?? '']
    return sentence ? [{ channel, sentence, plot: plot() }] : []
  }
  const ofCurrent = {
    'no-positive': `${current} has lost its positive half-wave`,
    'no-negative': `${current} has lost its negative half-wave`,
    none: `${current} carries nothing while the other phases run`,
    'surge-positive': surge,
    'surge-negative': surge,
  }
  const ofVce = {
    'blocks-when-on': 'the switch holds off the link voltage with its gate on',
    'conducts-when-off': 'the switch conducts with its gate off',
  }
  const ofFlag = { raised: `${SWITCHES[partner]} desaturated when it fired into the short` }
  return [
    ...signOf(current, ofCurrent, () => plotCurrents(excerpt, leg)),
    ...signOf(FLAGS[partner], ofFlag, () => plotFlags(excerpt, partner)),
    ...signOf(VCES[switchIndex], ofVce, () => plotVce(excerpt, switchIndex)),
  ]
}

/** The path runs from the failed component to its likeliest consequence, through the likeliest cause of each step. */
function propagationOf(
  { network, physicalCount, consequences }: InverterModel,
  root: number,
  prognosis: readonly number[],
): EvidenceNetwork {
  const { nodes } = network
  const legOf = (node: number): string => nodes[node].name.split('.')[0]
  // All three phases are disturbed, and the path keeps to the faulty one.
  const merit = (node: number): number => prognosis[node] + (legOf(node) === legOf(root) ? 1 : 0)
  const paths = new Map([[root, [root]]])
  const bestOf = (choices: readonly number[]): number[] | undefined =>
    paths.get(choices.filter((node) => paths.has(node)).sort((one, other) => merit(other) - merit(one))[0])
  for (const node of network.order) {
    const before = bestOf(nodes[node].parents)
    if (before) paths.set(node, [...before, node])
  }
  return {
    nodes: nodes.slice(0, physicalCount).map(({ name, parents }, node) => ({
      name,
      probability: prognosis[node],
      parents: parents.map((parent) => nodes[parent].name),
    })),
    path: (bestOf(consequences) ?? [root]).map((node) => nodes[node].name),
  }
}
