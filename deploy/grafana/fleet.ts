import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard'
import { dashboard, faultTable, figure, FLEET, history, orZero, type Panel, table } from './panels.ts'

// Every console reports the whole fleet, so with several of them `max` comes before any sum.
const PARTS = `max by (fleet, topology, status) (wheeltapper_fleet_parts{${FLEET}})`
const ASSESSED = `max by (fleet, topology, status) (wheeltapper_fleet_parts{${FLEET}, status!~"unknown|stale"})`
const AGE = `max by (train) (wheeltapper_train_data_age_seconds{${FLEET}})`

function faults(matchers: string): string {
  return `max by (fleet, severity, state) (wheeltapper_faults{${FLEET}, ${matchers}})`
}

function faultCount(title: string, severity: string): Panel {
  const query = orZero(`sum(${faults(`severity="${severity}", state!="shelved"`)})`)
  return { title, description: `Open or acknowledged faults of severity ${severity}.`, query, width: 4 }
}

export function fleetDashboard(): DashboardBuilder {
  const panels = [
    figure(faultCount('Urgent', 'urgent'), [1, 'red']),
    figure(faultCount('To plan', 'plan'), [1, 'orange']),
    figure(faultCount('To watch', 'watch'), [1, 'yellow']),
    figure({
      title: 'Unacknowledged',
      description: 'Faults that nobody has acknowledged or shelved.',
      query: orZero(`sum(${faults('state="open"')})`),
      width: 4,
    }),
    figure(
      {
        title: 'Coverage',
        description: 'The share of parts that have a recent verdict. Nothing is known about the rest.',
        query: `sum(${ASSESSED}) / sum(${PARTS})`,
        unit: 'percentunit',
        width: 4,
      },
      [0, 'purple'],
      [0.5, 'text'],
    ),
    figure({
      title: 'Trains reporting',
      description: 'Trains that were assessed in the last 30 minutes.',
      query: orZero(`count(${AGE} < 1800)`),
      width: 4,
    }),
    faultTable(FLEET),
    history(
      {
        title: 'Parts by status',
        description: 'A stale part has sent nothing lately. An unknown one could not be assessed.',
        query: `sum by (status) (${PARTS})`,
        width: 8,
      },
      '{{status}}',
      'stacked',
    ),
    history(
      {
        title: 'Faults by severity',
        description: 'Shelved faults are left out.',
        query: `sum by (severity) (${faults('state!="shelved"')})`,
        width: 8,
      },
      '{{severity}}',
      'stacked',
    ),
    history(
      {
        title: 'Coverage by topology',
        description: 'It falls while trains are parked, and while baselines are learned.',
        query: `min by (topology) (wheeltapper_fleet_coverage_ratio{${FLEET}})`,
        unit: 'percentunit',
        width: 8,
      },
      '{{topology}}',
    ).max(1),
    table(
      {
        title: 'Trains with most parts unassessed',
        description: 'Unknown and stale parts, for the 20 trains with most.',
        query: `topk(20, sum by (train) (max by (train, topology, status) (wheeltapper_train_parts{${FLEET}, status=~"unknown|stale"})))`,
        width: 12,
      },
      ['train'],
      'parts',
    ),
    table(
      {
        title: 'Longest silent',
        description: 'The age of the newest assessment, for the 20 trains with the oldest.',
        query: `topk(20, ${AGE})`,
        unit: 's',
        width: 12,
      },
      ['train'],
      'age',
    ),
  ]
  const frame = dashboard('fleet', 'What is failing, and how much of the fleet is being watched.', 'now-24h')
  return panels.reduce((built, panel) => built.withPanel(panel), frame)
}
