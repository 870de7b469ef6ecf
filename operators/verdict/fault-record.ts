import { createHash } from 'node:crypto'
import { type Evidence, EVIDENCE_LIMITS, type Plot } from '../../schemas/evidence.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Lane, Part, SensorReport } from '../item.ts'
import { type Explanation, finiteOnly } from './assessment.ts'
import { CLEARED, type Symptom } from './ledger.ts'

const MOST_NAMES_SHOWN = 5

export interface Opening {
  readonly part: Part
  readonly lane: Lane
  readonly topology: string
  readonly model: string
  readonly condition: string
  readonly component: string | null
  readonly timeMicros: number
}

export function newFault(opening: Opening, explanation: Explanation): Fault {
  const { part, lane, topology, model, condition, component } = opening
  const time = Math.round(opening.timeMicros)
  const identity = JSON.stringify([part.train, part.name, topology, condition, component, time])
  const since = Math.min(Math.round(explanation.sinceMicros), time)
  return {
    id: createHash('sha256').update(identity).digest('hex').slice(0, 16),
    train: part.train,
    part: part.name,
    topology,
    condition,
    component,
    state: 'open',
    severity: explanation.severity,
    since,
    time,
    summary: explanation.summary,
    advice: explanation.advice,
    evidence: evidenceOf(explanation, since, time),
    late: lane === 'late',
    model,
    event: null,
    by: null,
    note: null,
    until: null,
    actions: [],
  }
}

export function evidenceOf({ values, plots, network, outlook }: Explanation, from: number, to: number): Evidence {
  return {
    from,
    to,
    values: finiteOnly(values ?? {}),
    plots: (plots ?? []).slice(0, EVIDENCE_LIMITS.plots).map(bounded),
    network: network ?? null,
    outlook: outlook
      ? {
          ...outlook,
          expected: Math.round(outlook.expected),
          earliest: Math.round(outlook.earliest),
          latest: Math.round(outlook.latest),
        }
      : null,
  }
}

/** Keeps evenly spread points at which every series is finite, always with the newest. */
function bounded(plot: Plot): Plot {
  const series = plot.series.slice(0, EVIDENCE_LIMITS.seriesPerPlot)
  const finite = [...plot.x.keys()].filter(
    (index) => Number.isFinite(plot.x[index]) && series.every(({ y }) => Number.isFinite(y[index])),
  )
  const stride = Math.ceil(finite.length / EVIDENCE_LIMITS.pointsPerSeries)
  const kept = finite.filter((_, rank) => (finite.length - 1 - rank) % stride === 0)
  return {
    ...plot,
    x: kept.map((index) => plot.x[index]),
    series: series.map(({ name, role, y }) => ({
      name,
      role,
      y: kept.map((index) => Number(y[index].toPrecision(6))),
    })),
  }
}

export function describeSensor({ channel, detail }: Pick<SensorReport, 'channel' | 'detail'>): string {
  return channel === null ? `The part ${detail}` : `The ${channel} sensor ${detail}`
}

export function explainSensor(report: SensorReport): Explanation {
  const subject = report.channel === null ? "the part's recorder" : `the ${report.channel} sensor`
  return {
    severity: 'plan',
    sinceMicros: report.sinceMicros,
    summary: describeSensor(report),
    advice: `Check ${subject}, its cable, connector and supply at the next depot visit. Until then, inspect the part by hand.`,
    values: { reading: report.reading ?? Number.NaN },
    plots: report.plot && [report.plot],
  }
}

export const SHARED_CAUSE_ADVICE =
  'Find out whether the machine was shut down. If not, check what these sensors share: the recorder, its supply and its connectors. Until then, inspect the part by hand.'

/** Describes the first symptom, and names the others. */
export function summaryOf([lead, ...others]: readonly Symptom[]): string {
  const sensors = others.filter(({ source, clearMicros }) => source === 'sensor' && clearMicros < CLEARED)
  if (lead.source === 'sensor') {
    if (sensors.length === 0) return `${lead.summary}, so what it measures is not being watched.`
    const names = listOf(sensors.map(({ component }) => component ?? 'the recorder'))
    return `${lead.summary}, and ${names} failed with it, so what they measure is not being watched.`
  }
  const also = others
    .filter(({ source }) => source !== 'sensor')
    .map(({ condition, component }) => (component === null ? condition : `${condition} on ${component}`))
  return [
    lead.summary,
    ...(also.length > 0 ? [`It also shows as ${listOf(also)}.`] : []),
    ...sensors.slice(0, 1).map(({ summary }) => `${summary}, so the sensor may be to blame.`),
  ].join(' ')
}

function listOf(names: readonly string[]): string {
  const more = names.length - MOST_NAMES_SHOWN
  return new Intl.ListFormat('en-GB').format(more > 1 ? [...names.slice(0, MOST_NAMES_SHOWN), `${more} more`] : names)
}
