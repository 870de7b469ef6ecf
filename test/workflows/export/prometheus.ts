import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { installed, run } from '../../deploy/programs.ts'
import { eventually } from '../../support/kafka.ts'
import { freePorts, LOOPBACK } from '../../support/servers/server.ts'
import { SKIPS_NOTHING } from '../../support/skips.ts'

export const hasPrometheus = Boolean(installed('prometheus') && installed('promtool')) || SKIPS_NOTHING

/** A real Prometheus that holds nothing but the blocks that promtool made of this file. */
export async function prometheusWith(file: string) {
  run('promtool', ['tsdb', 'create-blocks-from', 'openmetrics', '--max-block-duration=744h', file, `${file}.data`])
  writeFileSync(`${file}.yml`, '{}')
  const address = `${LOOPBACK}:${(await freePorts(0))[0]}`
  const storage = [`--storage.tsdb.path=${file}.data`, '--storage.tsdb.retention.time=10y']
  const flags = [`--config.file=${file}.yml`, `--web.listen-address=${address}`, ...storage]
  const child = spawn('prometheus', flags, { stdio: 'ignore' })
  const exited = once(child, 'exit')
  await eventually(
    async () => child.exitCode !== null || (await fetch(`http://${address}/-/ready`).catch(() => {}))?.ok,
  )
  return {
    /** Each series' labels, and its values by seconds after the start. */
    async range(query: string, fromMicros: number, toMicros: number, step: string) {
      const start = fromMicros / 1e6
      const parameters = new URLSearchParams({ query, start: String(start), end: String(toMicros / 1e6), step })
      const { data } = (await (
        await fetch(`http://${address}/api/v1/query_range?${parameters.toString()}`)
      ).json()) as any
      return (data.result as { metric: Record<string, string>; values: [number, string][] }[]).map(
        ({ metric, values }) => ({
          metric,
          values: Object.fromEntries(values.map(([at, v]) => [at - start, Number(v)])),
        }),
      )
    },
    async [Symbol.asyncDispose]() {
      child.kill('SIGKILL')
      await exited
    },
  }
}
