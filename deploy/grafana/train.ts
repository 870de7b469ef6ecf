import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard'
import { chosen, dashboard, faultTable, figure, FLEET, history, labelVariable, orZero, type Panel } from './panels.ts'

const TRAIN = `${FLEET}, ${chosen('train')}`
const AGE = `max(wheeltapper_train_data_age_seconds{${TRAIN}})`

function partCount(title: string, statuses: string, description: string): Panel {
  const query = `sum(max by (topology, status) (wheeltapper_train_parts{${TRAIN}, status=~"${statuses}"}))`
  return { title, description, query, width: 4 }
}

export function trainDashboard(): DashboardBuilder {
  const age = { title: 'Data age', description: "The age of the train's newest assessment.", query: AGE, unit: 's' }
  const panels = [
    figure({ ...age, width: 4 }, [1800, 'purple']),
    figure(
      {
        title: 'Faults',
        description: 'Open or acknowledged.',
        query: orZero(`sum(wheeltapper:fault_open{${TRAIN}})`),
        width: 4,
      },
      [1, 'red'],
    ),
    figure(partCount('Faulty parts', 'faulty', 'They have failed, or are about to.'), [1, 'red']),
    figure(partCount('Degraded parts', 'degraded', 'Something has changed, short of a failure.'), [1, 'orange']),
    figure(partCount('Unassessed parts', 'unknown|stale', 'Unknown, or silent lately.'), [1, 'purple']),
    figure(partCount('Healthy parts', 'healthy', 'Assessed lately, with nothing found.')),
    faultTable(TRAIN),
    history(
      {
        title: '$topology',
        description: "This topology's parts by status.",
        query: `max by (status) (wheeltapper_train_parts{${TRAIN}, ${chosen('topology')}})`,
        width: 24,
      },
      '{{status}}',
      'stacked',
    )
      .repeat('topology')
      .repeatDirection('h')
      .maxPerRow(6),
    history(
      {
        title: 'Faults over time',
        description: 'Each fault is 1 while open or acknowledged, and 0 while shelved.',
        query: `max by (part, condition, component) (wheeltapper:fault_open{${TRAIN}})`,
        width: 12,
      },
      '{{part}} {{condition}} {{component}}',
      'stacked',
    ),
    history({ ...age, width: 12 }, 'age'),
  ]
  const frame = dashboard('train', "One train's faults and the status of its parts.", 'now-7d')
    .withVariable(labelVariable('train', `wheeltapper_train_parts{${FLEET}}`, 'one'))
    .withVariable(labelVariable('topology', `wheeltapper_train_parts{${TRAIN}}`, 'any'))
  return panels.reduce((built, panel) => built.withPanel(panel), frame)
}
