import type { ComponentChildren, JSX } from 'preact'
import { isSimulated, type PartAddress } from '../../vocabulary.ts'
import { wordsOf } from '../format.ts'
import { FLEET_LINK, partLink, trainLink } from '../routes.ts'
import { useSession } from '../session.tsx'
import { Hatching, SimulatedTag } from './marks.tsx'

interface ShellProps {
  readonly aside?: ComponentChildren
  /** Says why the screen cannot be trusted, and turns it grey. */
  readonly warning?: string
  readonly children: ComponentChildren
}

export function Shell({ aside, warning, children }: ShellProps): JSX.Element {
  return (
    <>
      <Hatching />
      <header class="top">
        <a class="brand" href={FLEET_LINK}>
          <svg viewBox="0 0 30 24" aria-hidden="true">
            <circle cx="11" cy="13" r="8.5" />
            <circle cx="11" cy="13" r="1.5" />
            <path d="M20 2.5l4.5 4.5M22 5l6.5 -3" />
          </svg>
          wheeltapper
        </a>
        {aside}
      </header>
      {warning && (
        <p class="warning" role="alert">
          {warning}
        </p>
      )}
      <main class={warning ? 'outdated' : undefined}>{children}</main>
    </>
  )
}

export function Trail({ train, address }: { train: string; address?: PartAddress }): JSX.Element {
  return (
    <nav class="trail" aria-label="Where you are">
      <a href={FLEET_LINK}>{useSession().status ? 'Fleet' : 'Report'}</a>
      <a href={trainLink(train)}>{train}</a>
      {address && (
        <a href={partLink(address)}>
          {address.part} · {wordsOf(address.topology)}
        </a>
      )}
      {isSimulated(train) && <SimulatedTag />}
    </nav>
  )
}

export function Panel(props: {
  title: ComponentChildren
  aside?: ComponentChildren
  children: ComponentChildren
}): JSX.Element {
  return (
    <section class="panel">
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  )
}
