import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { dashboardFiles } from '../../deploy/grafana/generate.ts'
import { installed, run } from './programs.ts'

const read = (path: string) => readFileSync(path, 'utf8')
const alerts: any[] = parse(read('deploy/prometheus/rules.yml'))
  .groups.flatMap(({ rules }: any) => rules)
  .filter(({ alert }: any) => alert)

describe('alert rules', () => {
  it.skipIf(!installed('promtool'))('pass their promtool tests', () => {
    expect(run('promtool', ['check', 'rules', 'deploy/prometheus/rules.yml'])).toContain('SUCCESS')
    expect(run('promtool', ['test', 'rules', 'deploy/prometheus/rules.test.yml'])).toContain('SUCCESS')
  })

  it('each have a test in which they fire', () => {
    const checks = parse(read('deploy/prometheus/rules.test.yml')).tests.flatMap(
      (test: any) => test.alert_rule_test ?? [],
    )
    const fired = checks.filter(({ exp_alerts }: any) => exp_alerts.length > 0).map(({ alertname }: any) => alertname)
    expect(new Set(fired)).toEqual(new Set(alerts.map(({ alert }) => alert)))
  })

  it('each link to a runbook, and no runbook is without its alert', () => {
    const headings = [...read('docs/reference/runbooks.md').matchAll(/^## (\w+)$/gm)].map(([, name]) => name)
    expect(headings).toEqual(alerts.map(({ alert }) => alert))
    const links = headings.map((name) => `docs/reference/runbooks.md#${name.toLowerCase()}`)
    expect(alerts.map(({ annotations }) => annotations.runbook)).toEqual(links)
  })

  it.skipIf(!installed('amtool'))('are routed: faults to the depot, the rest to the platform', () => {
    const routing = ['config', 'routes', 'test', '--config.file=deploy/alertmanager/alertmanager.yml']
    const receivers = alerts.map(({ alert }) => run('amtool', [...routing, `alertname=${alert}`]).trim())
    expect(receivers).toEqual(alerts.map(({ labels }) => labels.audience))
  })
})

describe.each([...dashboardFiles()])('the dashboard %s', (path, text) => {
  const { panels, templating } = JSON.parse(text)

  it('is what `npm run dashboards` writes', () => {
    expect(read(path)).toBe(text)
  })

  it('uses only variables that it declares', () => {
    const declared = templating.list.map(({ name }: any) => name)
    const used = [...text.matchAll(/\$\{?([a-z]+)/g)].map(([, name]) => name)
    expect(new Set(used)).toEqual(new Set(declared))
  })

  it('lays its panels side by side, within the grid', () => {
    const cells = panels.flatMap(({ gridPos: { x, y, w, h } }: any) =>
      Array.from({ length: w * h }, (_, index) => [x + (index % w), y + Math.floor(index / w)]),
    )
    expect(new Set(cells.map(String)).size).toBe(cells.length)
    expect(Math.max(...cells.map(([x]: number[]) => x))).toBe(23)
  })
})
