import { DatabaseSync, type StatementSync } from 'node:sqlite'

const CHUNK_CHARACTERS = 1 << 16

export interface Family {
  readonly name: string
  readonly help: string
  readonly values: readonly { readonly labels: Labels; readonly value: number }[]
}
type Labels = Readonly<Partial<Record<string, string | number>>>

/** Steps in a row at which a series had one value. */
interface Run {
  readonly series: number
  readonly value: number
  readonly first: number
  last: number
}

/** Takes gauges a step at a time, and gives them a series at a time, which is the order that OpenMetrics demands. */
export class SeriesStore implements Disposable {
  readonly #database = new DatabaseSync('')
  readonly #insert: StatementSync
  /** By name, then by labels. */
  readonly #families = new Map<string, { readonly help: string; readonly runs: Map<string, Run> }>()
  seriesCount = 0
  sampleCount = 0

  constructor() {
    this.#database.exec('CREATE TABLE runs (series INTEGER, value REAL, first INTEGER, last INTEGER); BEGIN')
    this.#insert = this.#database.prepare('INSERT INTO runs VALUES (:series, :value, :first, :last)')
  }

  /** Steps must rise. */
  add(step: number, { name, help, values }: Family): void {
    if (!this.#families.has(name)) this.#families.set(name, { help, runs: new Map() })
    const { runs } = this.#families.get(name)!
    for (const { labels, value } of values) {
      const key = JSON.stringify(labels)
      const run = runs.get(key)
      if (run?.value === value && run.last === step - 1) run.last = step
      else {
        if (run) this.#insert.run({ ...run })
        runs.set(key, { series: run?.series ?? this.seriesCount++, value, first: step, last: step })
      }
    }
    this.sampleCount += values.length
  }

  /** The whole exposition, in pieces. Every series also gets the `common` labels. */
  *openMetrics(common: Labels, stepSeconds: number): Generator<string> {
    this.#database.exec('CREATE INDEX runs_in_order ON runs (series, first, last, value); COMMIT')
    const earlierRuns = this.#database.prepare('SELECT * FROM runs WHERE series = ? ORDER BY first')
    let text = ''
    for (const [name, { help, runs }] of this.#families) {
      text += `# HELP ${name} ${escaped(help)}\n# TYPE ${name} gauge\n`
      for (const [key, newest] of runs) {
        const labels = Object.entries({ ...common, ...(JSON.parse(key) as Labels) })
        const series = `${name}{${labels.map(([label, value]) => `${label}="${escaped(String(value))}"`).join(',')}}`
        for (const { value, first, last } of [...(earlierRuns.all(newest.series) as unknown as Run[]), newest]) {
          for (let step = first; step <= last; step++) {
            text += `${series} ${value} ${step * stepSeconds}\n`
            if (text.length < CHUNK_CHARACTERS) continue
            yield text
            text = ''
          }
        }
      }
    }
    yield `${text}# EOF\n`
  }

  [Symbol.dispose](): void {
    this.#database.close()
  }
}

/** The metrics library writes no timestamps, so lines are made here. A NUL ends Prometheus's reading of a file. */
function escaped(text: string): string {
  return text.replaceAll(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\0', '\ufffd')
}
