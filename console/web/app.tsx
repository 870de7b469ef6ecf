import type { ComponentChildren, JSX } from 'preact'
import type { PageContents } from '../contents.ts'
import { keyOf } from '../vocabulary.ts'
import { Sections, Verdict } from './components/sections.tsx'
import { Shell } from './components/shell.tsx'
import { snapshotData } from './data.ts'
import { formatTime } from './format.ts'
import { LiveConsole } from './live.tsx'
import { useRoute } from './routes.ts'
import { AnalysisScreen } from './screens/analysis.tsx'
import { FaultScreen } from './screens/fault.tsx'
import { FleetScreen } from './screens/fleet.tsx'
import { PartScreen } from './screens/part.tsx'
import { TrainScreen } from './screens/train.tsx'
import { SessionContext } from './session.tsx'

export function App({ contents }: { contents: PageContents }): JSX.Element {
  if (contents.kind === 'analysis') return <Analysis {...contents} />
  if (contents.kind === 'live') {
    return (
      <LiveConsole quantities={contents.quantities}>
        <Screens home={<FleetScreen />} />
      </LiveConsole>
    )
  }
  return (
    <Shell>
      <article class="document">
        <h1>{contents.title}</h1>
        <Verdict {...contents} />
        <Sections sections={contents.sections} />
      </article>
    </Shell>
  )
}

function Analysis(props: Extract<PageContents, { kind: 'analysis' }>): JSX.Element {
  const { snapshot, quantities } = props
  const parts = snapshot.trains.flatMap((train) => train.parts)
  const endsMs = new Map(parts.map((part) => [keyOf(part), Date.parse(part.time ?? snapshot.now)]))
  return (
    <SessionContext.Provider
      value={{ data: snapshotData(snapshot), nowMs: Date.parse(snapshot.now), endsMs, quantities }}
    >
      <Shell aside={snapshot.trains.length > 0 && <span class="muted">Data to {formatTime(snapshot.now)}</span>}>
        <Screens home={<AnalysisScreen {...props} />} />
      </Shell>
    </SessionContext.Provider>
  )
}

function Screens({ home }: { home: ComponentChildren }): JSX.Element {
  const route = useRoute()
  // The key makes each address start afresh, so that one train is never shown under another's name.
  const key = JSON.stringify(route)
  if (route.screen === 'train') return <TrainScreen key={key} train={route.train} />
  if (route.screen === 'part') return <PartScreen key={key} address={route} />
  return route.screen === 'fault' ? <FaultScreen key={key} id={route.id} /> : <>{home}</>
}
