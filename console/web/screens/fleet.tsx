import type { JSX } from 'preact'
import { FaultPanel } from '../components/evidence.tsx'
import { FaultQueue } from '../components/fault-queue.tsx'
import { Figures, Trains } from '../components/overview.tsx'
import { Loaded } from '../session.tsx'

export function FleetScreen(): JSX.Element {
  return (
    <Loaded load={(data) => data.fleet()}>
      {(fleet) => (
        <>
          <Figures fleet={fleet} />
          <div class="columns">
            <div class="stack">
              <Trains fleet={fleet} />
              <Loaded load={(data) => data.faults({ state: 'active', limit: 1 })}>
                {({ items }) => items.map(({ id }) => <FaultPanel id={id} />)}
              </Loaded>
            </div>
            <FaultQueue />
          </div>
        </>
      )}
    </Loaded>
  )
}
