// What the dashboards share: their frame, their variables and three kinds of panel.
import * as common from '@grafana/grafana-foundation-sdk/common'
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard'
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus'
import { PanelBuilder as StatBuilder } from '@grafana/grafana-foundation-sdk/stat'
import { PanelBuilder as TableBuilder } from '@grafana/grafana-foundation-sdk/table'
import { PanelBuilder as SeriesBuilder } from '@grafana/grafana-foundation-sdk/timeseries'
import type { ShownStatus } from '../../console/vocabulary.ts'
import type { Fault } from '../../schemas/fault.ts'

const SOURCE = { type: 'prometheus', uid: '${source}' }

const COLOURS: Record<ShownStatus | Fault['severity'], string> = {
  healthy: 'green',
  degraded: 'orange',
  faulty: 'red',
  unknown: 'purple',
  stale: '#8e8e8e',
  watch: 'yellow',
  plan: 'orange',
  urgent: 'red',
}

/** Grafana's regex format escapes for a raw string, so quotes and backslashes in a name stay text. */
export function chosen(label: string): string {
  return `${label}=~\`\${${label}:regex}\``
}

export const FLEET = chosen('fleet')

/** A count is 0 only on the word of a ready console. Otherwise the panel says that it has no data. */
export function orZero(count: string): string {
  return `${count} or 0 * max(wheeltapper_console_ready{${FLEET}} == 1)`
}

export function labelVariable(label: string, series: string, choice: 'one' | 'any'): grafana.QueryVariableBuilder {
  const variable = new grafana.QueryVariableBuilder(label)
    .datasource(SOURCE)
    .query(`label_values(${series}, ${label})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.NaturalAsc)
  if (choice === 'one') return variable
  // ".*" also matches series that lack the label.
  return variable.multi(true).includeAll(true).allValue('.*').current({ text: 'All', value: '$__all' })
}

export function dashboard(name: string, description: string, from: string): grafana.DashboardBuilder {
  const others = new grafana.DashboardLinkBuilder('wheeltapper').type(grafana.DashboardLinkType.Dashboards)
  return new grafana.DashboardBuilder(`wheeltapper: ${name}`)
    .uid(`wheeltapper-${name}`)
    .description(description)
    .tags(['wheeltapper'])
    .readonly()
    .timezone('utc')
    .refresh('30s')
    .time({ from, to: 'now' })
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .link(others.tags(['wheeltapper']).includeVars(true))
    .withVariable(new grafana.DatasourceVariableBuilder('source').type('prometheus'))
    .withVariable(labelVariable('fleet', 'up{job=~"wheeltapper-.*"}', 'any'))
}

export interface Panel {
  readonly title: string
  readonly description: string
  readonly query: string
  /** Out of 24. */
  readonly width: number
  readonly unit?: string
}

function described<Builder extends StatBuilder | TableBuilder | SeriesBuilder>(
  builder: Builder,
  panel: Panel,
): Builder {
  builder.title(panel.title).description(panel.description).datasource(SOURCE).span(panel.width)
  builder.unit(panel.unit ?? 'short')
  return builder
}

function queryOf({ query }: Panel): DataqueryBuilder {
  return new DataqueryBuilder().refId('A').datasource(SOURCE).expr(query)
}

/** One figure. Each step is a value and the colour from there up. Nothing is green, least of all a missing value. */
export function figure(panel: Panel, ...steps: [from: number, colour: string][]): StatBuilder {
  const thresholds = new grafana.ThresholdsConfigBuilder()
    .mode(grafana.ThresholdsMode.Absolute)
    .steps([{ value: null, color: 'text' }, ...steps.map(([value, color]) => ({ value, color }))])
  return described(new StatBuilder(), panel)
    .height(4)
    .withTarget(queryOf(panel).instant())
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .graphMode(common.BigValueGraphMode.None)
    .thresholds(thresholds)
    .noValue('No data')
}

export function history(panel: Panel, legend: string, layout: 'lines' | 'stacked' = 'lines'): SeriesBuilder {
  const builder = described(new SeriesBuilder(), panel)
    .height(8)
    .min(0)
    .withTarget(queryOf(panel).range().legendFormat(legend))
    .legend(new common.VizLegendOptionsBuilder().showLegend(true))
    .tooltip(new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi))
  if (layout === 'stacked') {
    builder.fillOpacity(60).stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal))
  }
  if (legend !== '{{status}}' && legend !== '{{severity}}') return builder
  for (const [name, fixedColor] of Object.entries(COLOURS)) {
    builder.overrideByName(name, [{ id: 'color', value: { mode: 'fixed', fixedColor } }])
  }
  return builder
}

/** A row for each series: these labels, then its value, largest first. A train's name leads to its dashboard. */
export function table(panel: Panel, labels: readonly string[], valueName: string): TableBuilder {
  const options = {
    excludeByName: { Time: true },
    indexByName: Object.fromEntries([...labels, 'Value'].map((name, index) => [name, index])),
    renameByName: { Value: valueName },
  }
  const train = '${__value.raw:percentencode}'
  const url = `/d/wheeltapper-train?var-train=${train}&\${fleet:queryparam}&\${source:queryparam}`
  return described(new TableBuilder(), panel)
    .height(9)
    .withTarget(queryOf(panel).instant().format(PromQueryFormat.Table))
    .withTransformation({ id: 'organize', options })
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(valueName).desc(true)])
    .filterable(true)
    .overrideByName('train', [{ id: 'links', value: [{ title: 'Open this train', url }] }])
}

export function faultTable(selector: string): TableBuilder {
  const labels = ['severity', 'train', 'part', 'topology', 'condition', 'component', 'id']
  const bySeverity = (['urgent', 'plan', 'watch'] as const).map(
    (severity, index) => `${3 - index} * wheeltapper:fault_open{${selector}, severity="${severity}"}`,
  )
  const panel = {
    title: 'Faults',
    description: 'Every fault that is not closed, most urgent first. The console has the evidence and the advice.',
    query: `max by (${labels.join(', ')}) (${bySeverity.join(' or ')})`,
    width: 24,
  }
  const texts = [
    { text: 'shelved', color: COLOURS.stale },
    ...(['watch', 'plan', 'urgent'] as const).map((text) => ({ text, color: COLOURS[text] })),
  ]
  return table(panel, labels, 'priority').overrideByName('priority', [
    { id: 'mappings', value: [{ type: 'value', options: Object.fromEntries(texts.entries()) }] },
    { id: 'custom.cellOptions', value: { type: 'color-background' } },
  ])
}
