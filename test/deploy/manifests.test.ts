import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { afterAll, describe, expect, it } from 'vitest'
import { parse, parseAllDocuments } from 'yaml'
import { COMMANDS } from '../../cli/command-list.ts'
import { readTokens } from '../../console/api/access.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { compose } from './local-stack.ts'
import { installed, run } from './programs.ts'

const CHART = 'deploy/helm/wheeltapper'
const EXAMPLE = ['--values', 'deploy/helm/example-values.yaml']
const LEAST = ['--set', 'image.repository=image,kafka.brokers={kafka:9092},console.tokensSecret=tokens']

const scratch = mkdtempSync(join(tmpdir(), 'wheeltapper-manifests-'))
afterAll(() => rmSync(scratch, { recursive: true }))

const render = (...values: string[]) => run('helm', ['template', 'rail', CHART, ...values])
const objectsOf = (text: string): any[] => parseAllDocuments(text).map((document) => document.toJS())
const podsOf = (text: string) => objectsOf(text).flatMap((object) => object?.spec?.template ?? [])

/** The options of the command that these arguments call. */
async function optionsOf([name, subcommand]: string[]) {
  const command = new Command()
  ;(await COMMANDS[name].load()).define(command)
  return (command.commands.find((own) => own.name() === subcommand) ?? command).options.map((option) => option.name())
}

describe.skipIf(!installed('helm'))('the Helm chart', () => {
  it('passes helm lint', () => {
    for (const values of [LEAST, EXAMPLE]) {
      expect(run('helm', ['lint', '--strict', CHART, ...values])).toContain('0 chart(s) failed')
    }
  })

  it.skipIf(!installed('kubernetes-validate'))("fits Kubernetes' schemas, with no unknown field", () => {
    const text = render(...EXAMPLE) + render(...LEAST, '--set', 'console.persistence.enabled=false')
    writeFileSync(join(scratch, 'all.yaml'), text)
    const report = run('kubernetes-validate', ['--strict', join(scratch, 'all.yaml')])
    const builtIn = objectsOf(text).filter((object) => object && !object.apiVersion.startsWith('monitoring.'))
    expect(report.match(/ passed /g)).toHaveLength(builtIn.length)
  })

  it('gives each command only options that it has, and every file that they name', async () => {
    for (const { metadata, spec } of podsOf(render(...EXAMPLE))) {
      const [{ args, volumeMounts }] = spec.containers
      const flags = args.flatMap((arg: string) => (arg.startsWith('--') ? [arg.slice(2).split('=')] : []))
      const { 'session-timeout': timeout, ...shared } = parse(metadata.annotations['wheeltapper/settings'])
      expect(timeout).toBe('45s')
      const options = [...flags, ...Object.entries(shared)]
      expect(await optionsOf(args)).toEqual(expect.arrayContaining(options.map(([name]) => name)))

      const mounted = volumeMounts.flatMap(({ name, mountPath }: any) => {
        const { secret, projected } = spec.volumes.find((volume: any) => volume.name === name) ?? {}
        const items = secret?.items ?? projected?.sources.flatMap((source: any) => source.secret.items) ?? []
        return items.map(({ path }: any) => `${mountPath}/${path}`)
      })
      const named = options.map(([, value]) => String(value)).filter((value) => value.startsWith('/run/secrets/'))
      expect(named.length).toBeGreaterThanOrEqual(5)
      expect(new Set(mounted)).toEqual(new Set(named))
    }
  })

  it('names each worker after its pod, and lets no probe that can kill it wait for a restore', () => {
    const { spec } = objectsOf(render(...LEAST)).find(({ metadata }) => metadata.name.endsWith('-worker-all'))
    const [worker] = spec.template.spec.containers
    expect(worker.env).toEqual([{ name: 'WHEELTAPPER_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }])
    const paths = [worker.startupProbe, worker.livenessProbe, worker.readinessProbe].map(({ httpGet }) => httpGet.path)
    expect(paths).toEqual(['/healthz', '/healthz', '/readyz'])
    expect(spec.template.spec).toMatchObject({ enableServiceLinks: false, securityContext: { runAsNonRoot: true } })
  })

  it('carries the same rules and dashboards as the compose file', () => {
    const objects = objectsOf(render(...EXAMPLE))
    const rules = parse(readFileSync('deploy/prometheus/rules.yml', 'utf8'))
    expect(objects.find(({ kind }) => kind === 'PrometheusRule').spec).toEqual(rules)
    const { data } = objects.find(({ kind }) => kind === 'ConfigMap')
    for (const name of ['fleet', 'train', 'pipeline']) {
      const dashboard = readFileSync(`deploy/grafana/dashboards/${name}.json`, 'utf8')
      expect(JSON.parse(data[`wheeltapper-${name}.json`])).toEqual(JSON.parse(dashboard))
    }
  })

  it('keeps names within their limits under the longest release name', () => {
    const objects = objectsOf(run('helm', ['template', 'r'.repeat(53), CHART, ...EXAMPLE]))
    expect(Math.max(...objects.map(({ metadata }) => metadata.name.length))).toBeLessThanOrEqual(52)
  })

  it.each([
    ['console.tokensSecret=', 'the console needs tokens'],
    ['kafka.brokers=null', 'Set kafka.brokers'],
    ['kafka.sasl.password=hunter2', "'password'"],
    ['registry.url=https://me:hunter2@registry', '/registry/url'],
    ['workers.pools[0].name=a,workers.pools[0].replicas=1,workers.pools[0].topologies={brakes}', 'running-gear'],
  ])('refuses %s', (setting, message) => {
    expect(() => render(...LEAST, '--set', setting)).toThrow(message)
  })

  it("knows the package's version and topologies", () => {
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'))
    expect(parse(readFileSync(`${CHART}/Chart.yaml`, 'utf8')).appVersion).toBe(version)
    const { workers } = JSON.parse(readFileSync(`${CHART}/values.schema.json`, 'utf8')).properties
    expect(workers.properties.pools.items.properties.topologies.items.enum).toEqual(SHIPPED_TOPOLOGIES)
  })
})

describe('the compose file', () => {
  const services: any[] = Object.values(compose.services)

  it.skipIf(!installed('docker-compose'))('passes docker-compose config', () => {
    const { status, stderr } = spawnSync('docker-compose', ['-f', 'deploy/compose/compose.yaml', 'config', '-q'])
    expect([status, stderr.toString()]).toEqual([0, ''])
  })

  it('publishes ports on loopback only, and mounts files that exist', () => {
    const ports = services.flatMap((service) => service.ports ?? [])
    expect(ports.filter((port) => !port.startsWith('127.0.0.1:'))).toEqual([])
    const mounts = services.flatMap((service) => service.volumes ?? []).filter((mount) => mount.startsWith('.'))
    expect(mounts.filter((mount) => !existsSync(join('deploy/compose', mount.split(':')[0])))).toEqual([])
  })

  it('gets secrets that are private, new each time, and then kept', async () => {
    const made = (name: string) => {
      run('deploy/compose/make-secrets.sh', [join(scratch, name)])
      return Object.keys(compose.secrets).map((file) => readFileSync(join(scratch, name, file), 'utf8'))
    }
    const first = made('first')
    expect(made('first')).toEqual(first)
    expect(new Set([...first, ...made('second')]).size).toBe(2 * first.length)
    expect(statSync(join(scratch, 'first')).mode & 0o077).toBe(0)
    expect([...(await readTokens(join(scratch, 'first/tokens.yaml'))).values()]).toEqual([
      { user: 'depot', access: 'write' },
      { user: 'prometheus', access: 'read' },
    ])
  })
})
