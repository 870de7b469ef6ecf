// Asks Prometheus what Grafana would ask for the dashboards.
import { readdirSync, readFileSync } from 'node:fs'

const FOLDER = 'deploy/grafana/dashboards'

export async function askPrometheus(url: string, path: string, parameters: Record<string, string> = {}): Promise<any> {
  const answer: any = await (await fetch(`${url}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json()
  if (answer.status !== 'success') throw new Error(`${JSON.stringify(parameters)}: ${answer.error}`)
  return answer.data
}

/** As Grafana's `regex` format does. A variable with no choice is set to All. */
function interpolate(query: string, choices: Record<string, string>) {
  return query
    .replaceAll('$__rate_interval', '1m')
    .replace(/\$\{(\w+):regex\}/g, (_, name) => choices[name]?.replace(/[\\^$*+?.()|[\]{}/]/g, '\\$&') ?? '.*')
}

/** Each variable's and each panel's query, and whether it gives a number. A query that Prometheus refuses throws. */
export async function runDashboards(url: string, choices: Record<string, string>) {
  const outcomes: { name: string; hasData: boolean }[] = []
  const nowSeconds = Date.now() / 1000
  const range = { start: String(nowSeconds - 20), end: String(nowSeconds), step: '1' }
  for (const file of readdirSync(FOLDER)) {
    const { panels, templating } = JSON.parse(readFileSync(`${FOLDER}/${file}`, 'utf8'))
    for (const { name, query } of templating.list.filter(({ type }: any) => type === 'query')) {
      const [, series, label] = /^label_values\((.*), (\w+)\)$/.exec(query)!
      const values = await askPrometheus(url, `label/${label}/values`, { 'match[]': interpolate(series, choices) })
      outcomes.push({ name: `${file}: $${name}`, hasData: values.length > 0 })
    }
    for (const { title, targets } of panels) {
      for (const { expr, instant } of targets) {
        const query = interpolate(expr, choices)
        const { result } = await askPrometheus(url, instant ? 'query' : 'query_range', {
          query,
          ...(!instant && range),
        })
        const samples: [number, string][] = result.flatMap(({ value, values }: any) => values ?? [value])
        outcomes.push({ name: `${file}: ${title}`, hasData: samples.some(([, text]) => isFinite(Number(text))) })
      }
    }
  }
  return outcomes
}
