import type { JSX } from 'preact'
import type { Plot } from '../../../schemas/evidence.ts'
import type { FaultView } from '../../views.ts'
import { formatAmount, formatSpan, formatTime, microsOf, titleOf } from '../format.ts'
import { axisOf, quantityOf } from '../quantities.ts'
import { faultLink } from '../routes.ts'
import { Loaded, useNowOf, useSession } from '../session.tsx'
import { Chart, Charts, type Moment } from './chart.tsx'
import { headlineOf } from './deeds.tsx'
import { FaultTags } from './fault-queue.tsx'
import { Network } from './network.tsx'
import { Panel } from './shell.tsx'

/** Values of these names are points on the first plot, and take its unit if it is over time. */
const PLOTTED_VALUES = new Map([
  ['reading', 'Reading'],
  ['value', 'Reading'],
  ['expected', 'Expected'],
  ['normal', 'Expected'],
  ['peers', 'Peers'],
  ['limit', 'Limit'],
])

export function Advice({ fault }: { fault: FaultView }): JSX.Element {
  const isClosed = fault.state === 'closed'
  const action = fault.actions.at(-1)
  return (
    <div class={`advice ${isClosed ? 'closed' : fault.severity}`}>
      <p>{fault.summary}</p>
      {isClosed ? (
        <p class="to-do">
          <b>Closed</b>{' '}
          {fault.event === null || !action ? `${formatTime(fault.time)}. ${fault.note ?? ''}` : 'by a person.'}
        </p>
      ) : (
        <>
          <p class="to-do">
            <b>What to do</b> {fault.advice}
          </p>
          <Outlook fault={fault} />
        </>
      )}
      {action && (
        <p class="to-do by-person">
          <b>{headlineOf(action)}</b> {action.note !== null && <q>{action.note}</q>}{' '}
          <small>{formatTime(action.effective)}</small>
        </p>
      )}
    </div>
  )
}

function Outlook({ fault }: { fault: FaultView }): JSX.Element | null {
  const { outlook } = fault.evidence
  const nowMs = useNowOf(fault)
  const described = useSession().quantities[fault.topology]
  if (!outlook) return null
  const { label, member, unit, factor } = quantityOf(outlook.indicator, described)
  const leftMs = Date.parse(outlook.expected) - nowMs
  return (
    <p class="to-do">
      <b>Outlook</b> {label}
      {member && ` of ${member}`} is expected at its limit of {formatAmount(outlook.limit * factor, unit)} by{' '}
      {formatTime(outlook.expected)}
      {leftMs > 0 && `, in about ${formatSpan(leftMs)}`}. The 80% interval is {formatTime(outlook.earliest)} to{' '}
      {formatTime(outlook.latest)}.
    </p>
  )
}

function momentsOf({ since, opening }: FaultView): Moment[] {
  const onset = { micros: microsOf(since), label: 'onset' }
  return opening && opening.time !== since ? [onset, { micros: microsOf(opening.time), label: 'opened' }] : [onset]
}

/** Later evidence replaces the first. So the plot that the fault opened on is put back, unless the newest has its rise. */
function leadingPlotsOf({ evidence, opening, since }: FaultView): Plot[] {
  const newest = evidence.plots.slice(0, 1)
  const first = opening?.plot
  if (!first) return newest
  const fromMicros = Math.min(Math.max(microsOf(since), first.x[0]), first.x.at(-1)!)
  const covers = (plot: Plot): boolean =>
    JSON.stringify(plot) === JSON.stringify(first) ||
    (plot.xLabel === 'time' && plot.title === first.title && plot.x[0] <= fromMicros)
  if (newest.some(covers)) return newest
  return [
    { ...first, title: `When it opened: ${first.title}` },
    ...newest.map((plot) => ({ ...plot, title: `Latest: ${plot.title}` })),
  ]
}

/** At most one. The opening plot of a fault that has grown graver since would look too mild for its tag. */
function briefPlotsOf(fault: FaultView): Plot[] {
  const opened = fault.changes.findLast(({ time }) => time === fault.opening?.time)
  return (opened?.severity === fault.severity ? leadingPlotsOf(fault) : fault.evidence.plots).slice(0, 1)
}

/** One tile for each label, such as that of the three phases. */
function Values({ fault: { topology, evidence } }: { fault: FaultView }): JSX.Element {
  const own = useSession().quantities[topology]
  const [first] = evidence.plots
  const isOverTime = first?.xLabel === 'time'
  const { unit: plottedUnit } = axisOf(isOverTime ? first.yLabel : '')
  const plotted = Object.fromEntries([...PLOTTED_VALUES].map(([name, label]) => [name, { label, unit: plottedUnit }]))
  const described = isOverTime ? { ...own, ...plotted } : { ...plotted, ...own }
  const named = Object.entries(evidence.values).map(([name, value]) => ({ ...quantityOf(name, described), value }))
  return (
    <dl class="values">
      {[...Map.groupBy(named, ({ label }) => label)].map(([label, members]) => (
        <div>
          <dt>{label}</dt>
          {members.map(({ member, value, factor, unit }) => (
            <dd>
              {member && <small>{member} </small>}
              {formatAmount(value * factor, unit)}
            </dd>
          ))}
        </div>
      ))}
    </dl>
  )
}

export function Evidence({ fault }: { fault: FaultView }): JSX.Element {
  const { evidence } = fault
  const leading = leadingPlotsOf(fault)
  const others = evidence.plots.slice(1)
  const moments = momentsOf(fault)
  return (
    <>
      <Charts plots={leading} moments={moments} height={leading.length > 1 ? 200 : 260} />
      <Values fault={fault} />
      <div class="stack further">
        {others.length > 0 && <Charts plots={others} moments={moments} />}
        {evidence.network && <Network network={evidence.network} />}
      </div>
    </>
  )
}

/** A fault on a screen that is about something larger. In brief, it has only its first plot, beside the advice. */
export function FaultPanel({ id, isBrief }: { id: string; isBrief?: boolean }): JSX.Element {
  return (
    <Loaded key={id} load={(data) => data.fault(id)}>
      {(fault) => (
        <Panel
          title={
            <a href={faultLink(id)}>
              {titleOf(fault)}{' '}
              <span class="muted">
                on {fault.train} {fault.part}
              </span>
            </a>
          }
          aside={
            <>
              <span class="muted">since {formatTime(fault.since)}</span>
              <FaultTags fault={fault} />
            </>
          }
        >
          {isBrief ? (
            <div class="brief">
              <Advice fault={fault} />
              {briefPlotsOf(fault).map((plot) => (
                <Chart plot={plot} moments={momentsOf(fault)} height={170} />
              ))}
            </div>
          ) : (
            <>
              <Advice fault={fault} />
              <Evidence fault={fault} />
            </>
          )}
        </Panel>
      )}
    </Loaded>
  )
}
