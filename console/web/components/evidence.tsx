import type { JSX } from 'preact'
import type { FaultView } from '../../views.ts'
import { formatNumber, formatSpan, formatTime, quantityOf, titleOf } from '../format.ts'
import { faultLink } from '../routes.ts'
import { Loaded, useSession } from '../session.tsx'
import { Charts } from './chart.tsx'
import { StateTag } from './fault-queue.tsx'
import { SeverityTag } from './marks.tsx'
import { Network } from './network.tsx'
import { Panel } from './shell.tsx'

export function Advice({ fault }: { fault: FaultView }): JSX.Element {
  const { outlook } = fault.evidence
  const { nowMs } = useSession()
  const leftMs = outlook ? Date.parse(outlook.expected) - nowMs : 0
  return (
    <div class={`advice ${fault.severity}`}>
      <p>{fault.summary}</p>
      <p class="to-do">
        <b>What to do</b> {fault.advice}
      </p>
      {outlook && (
        <p class="to-do">
          <b>Outlook</b> {outlook.indicator} is expected at its limit of {formatNumber(outlook.limit)} by{' '}
          {formatTime(outlook.expected)}
          {leftMs > 0 && `, in about ${formatSpan(leftMs)}`}. The 80% interval is {formatTime(outlook.earliest)} to{' '}
          {formatTime(outlook.latest)}.
        </p>
      )}
    </div>
  )
}

export function Evidence({ fault: { evidence } }: { fault: FaultView }): JSX.Element {
  const values = Object.entries(evidence.values).map(([name, value]) => ({ ...quantityOf(name), value }))
  return (
    <>
      {evidence.plots.length > 0 && <Charts plots={evidence.plots} />}
      {evidence.network && <Network network={evidence.network} />}
      {values.length > 0 && (
        <dl class="values">
          {values.map(({ label, value, unit }) => (
            <div>
              <dt>{label}</dt>
              <dd>
                {formatNumber(value)} <small>{unit}</small>
              </dd>
            </div>
          ))}
        </dl>
      )}
    </>
  )
}

/** A fault in full, for a screen that is about something larger. */
export function FaultPanel({ id }: { id: string }): JSX.Element {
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
              <StateTag fault={fault} />
              <SeverityTag severity={fault.severity} />
            </>
          }
        >
          <Advice fault={fault} />
          <Evidence fault={fault} />
        </Panel>
      )}
    </Loaded>
  )
}
