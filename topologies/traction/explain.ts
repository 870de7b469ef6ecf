import { sum } from '../../algorithms/statistics.ts'
import type { Explanation } from '../../operators/verdict/assessment.ts'
import { EVIDENCE_LIMITS, type EvidenceNetwork, type Plot } from '../../schemas/evidence.ts'
import { CURRENTS, FLAGS, partnerOf, SWITCHES, VCES } from './channels.ts'
import type { Excerpt } from './excerpt.ts'
import type { InverterModel } from './model.ts'
import type { Observation } from './read-signatures.ts'

/** What a fault can name: a switch, a leg, or (null) the bridge. */
export interface Suspect {
  readonly condition: 'igbt-open' | 'igbt-short'
  readonly component: string | null
  /** Its failure modes. */
  readonly members: readonly number[]
}

const PLOTTED_PERIODS = 2
const SECONDS_BEFORE_TRIP = 0.02
const PLOT_TITLES = {
  running: 'Phase currents over two periods',
  surge: 'Phase currents through the trip',
  flagged: 'Phase currents up to the trip',
  unreadable: 'Phase currents',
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
  const signs = signsOf(SWITCHES.indexOf(likeliest[0].component), observation)
  const isOpen = condition === 'igbt-open'
  return {
    severity: 'urgent',
    sinceMicros: sinceMicros || observation.excerpt.startMicros,
    summary: `IGBT ${candidates} ${isOpen ? 'does not turn on' : 'is shorted, and the inverter has tripped'}: ${signs.join(', and ') || 'its earlier signs stand'}.`,
    advice: isOpen
      ? `Cut out this inverter, since the motor now carries DC and pulsating torque. Check the gate driver of ${candidates}, its supply and its lead, and the phase's cable; if they are sound, replace the module.`
      : `Keep this inverter cut out and do not reset it. With the link discharged, test ${candidates} from collector to emitter and replace the module. Test the other switch of ${component === null ? 'its' : 'this'} leg and both gate drivers, which took the short-circuit current.`,
    values: { belief: Math.min(1, sum(members.map((mode) => beliefs[mode]))), ...values },
    plots: [plotCurrents(observation.excerpt)],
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
    sinceMicros: sinceMicros || excerpt.startMicros,
    summary: `The signals are best explained by the failure "${mode}" of ${component}.`,
    advice: `Inspect ${component} at the next depot visit.`,
    values: { belief },
    plots: [plotCurrents(excerpt)],
  }
}

function signsOf(switchIndex: number, { signatures, values }: Observation): string[] {
  const current = CURRENTS[switchIndex % 3]
  const partner = partnerOf(switchIndex)
  const surge = `${current} surged one way, to ${Math.round(values.peakAmps)} A, after the trip`
  const sentences: Record<string, string> = {
    [`${current} no-positive`]: `${current} has lost its positive half-wave`,
    [`${current} no-negative`]: `${current} has lost its negative half-wave`,
    [`${current} none`]: `${current} carries nothing while the other phases run`,
    [`${current} surge-positive`]: surge,
    [`${current} surge-negative`]: surge,
    [`${VCES[switchIndex]} blocks-when-on`]: 'it holds off the link voltage with its gate on',
    [`${VCES[switchIndex]} conducts-when-off`]: 'it conducts with its gate off',
    [`${FLAGS[partner]} raised`]: `${SWITCHES[partner]} desaturated when it fired into the short`,
  }
  return [...signatures].flatMap(([channel, signature]) => sentences[`${channel} ${signature}`] ?? [])
}

function plotCurrents({ activity, startMicros, endMicros, history, waveforms: { sampleHz } }: Excerpt): Plot {
  const channels = history.flatMap((samples, leg) =>
    samples?.some(Number.isFinite) ? { name: CURRENTS[leg], samples } : [],
  )
  const length = channels[0]?.samples.length ?? 0
  const seconds =
    activity.kind === 'running'
      ? PLOTTED_PERIODS / activity.frequencyHz
      : SECONDS_BEFORE_TRIP + (endMicros - startMicros) / 1e6
  const shown = Math.min(length, Math.round(seconds * sampleHz))
  const stride = Math.ceil(shown / EVIDENCE_LIMITS.pointsPerSeries)
  const indices: number[] = []
  for (let index = length - shown; index < length; index += stride) indices.push(index)
  return {
    title: PLOT_TITLES[activity.kind],
    xLabel: 'ms',
    yLabel: 'A',
    x: indices.map((index) => Math.round((1e4 * (index - indices[0])) / sampleHz) / 10),
    series: channels.map(({ name, samples }) => ({
      name,
      role: 'observed',
      y: indices.map((index) => samples[index]),
    })),
  }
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
