import type { JSX } from 'preact'
import { FaultPanel } from '../components/evidence.tsx'
import { FaultQueue } from '../components/fault-queue.tsx'
import { FilterBar } from '../components/filter-bar.tsx'
import { Findings } from '../components/findings.tsx'
import { Figures, topologiesOf, Trains } from '../components/overview.tsx'
import { faultQueryOf, useFilter } from '../filter.ts'
import { Loaded } from '../session.tsx'

export function FleetScreen(): JSX.Element {
  const [filter] = useFilter()
  const mostPressing = { ...faultQueryOf(filter), limit: 1 }
  return (
    <Loaded load={(data) => data.fleet()}>
      {(fleet) => (
        <div class="columns fleet">
          <h1 class="unseen">Fleet</h1>
          <div class="stack queue-column">
            <FilterBar topologies={topologiesOf(fleet)} />
            <FaultQueue />
          </div>
          <Figures fleet={fleet} />
          <div class="stack trains-column">
            <Loaded request={mostPressing} load={(data) => data.faults(mostPressing)}>
              {({ items }) => items.map(({ id }) => <FaultPanel id={id} isBrief />)}
            </Loaded>
            <Trains fleet={fleet} />
            <Findings />
          </div>
        </div>
      )}
    </Loaded>
  )
}
