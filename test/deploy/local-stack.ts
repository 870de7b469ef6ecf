// The compose file without Docker: its commands and its configuration files, as processes on loopback.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { parse } from 'yaml'
import { brokers, freshPrefix, registryUrl } from '../support/kafka.ts'
import { freePorts, LOOPBACK } from '../support/servers/server.ts'
import { run } from './programs.ts'

const SERVERS = ['worker-1', 'worker-2', 'console', 'webhook', 'prometheus', 'alertmanager']
/** bench/deploy/image.ts points this at what the Dockerfile builds. */
const COMMAND = process.env.WHEELTAPPER_TEST_COMMAND ?? resolve('cli/main.ts')

export const compose = parse(readFileSync('deploy/compose/compose.yaml', 'utf8'), { merge: true })

export class LocalStack {
  readonly prefix = freshPrefix()
  readonly #folder = mkdtempSync(join(tmpdir(), 'wheeltapper-stack-'))
  readonly #ports: Map<string, number>
  readonly #running = new Map<string, ChildProcess>()
  readonly #printed = new Map<string, string>()
  #failure: string | undefined

  static async create() {
    if (!brokers || !registryUrl) throw new Error('Set WHEELTAPPER_TEST_BROKERS and WHEELTAPPER_TEST_REGISTRY.')
    const ports = await freePorts(...SERVERS.map(() => 0))
    return new LocalStack(new Map(SERVERS.map((name, index) => [name, ports[index]])))
  }

  private constructor(ports: Map<string, number>) {
    this.#ports = ports
    run('deploy/compose/make-secrets.sh', [this.#folder])
    cpSync('deploy/prometheus/rules.yml', join(this.#folder, 'rules.yml'))
    for (const name of ['prometheus', 'alertmanager']) {
      const text = readFileSync(`deploy/${name}/${name}.yml`, 'utf8')
      const quick = text.replace(/(scrape|evaluation|group)_interval: \w+/g, '$1_interval: 1s')
      writeFileSync(join(this.#folder, `${name}.yml`), this.#localised(quick))
    }
  }

  url(service: string) {
    return `http://${LOOPBACK}:${this.#ports.get(service)}`
  }

  secret(name: string) {
    return readFileSync(join(this.#folder, name), 'utf8')
  }

  /** A service's standard output so far. */
  printed(service: string) {
    return this.#printed.get(service) ?? ''
  }

  /** Starts one of the services that run our image. `edit` may change its arguments. */
  start(service: string, edit = (args: string[]) => args) {
    const { command, entrypoint, environment } = compose.services[service]
    const args = (command as string[]).map((arg) =>
      this.#localised(arg)
        .replace(/^(--port=)?\d+$/, `$1${this.#ports.get(service)}`)
        .replace(`--prefix=${environment.WHEELTAPPER_PREFIX}`, `--prefix=${this.prefix}`),
    )
    // As a flag, so that no mistake in reading variables can send a test to the default broker.
    if (!entrypoint) args.push(`--brokers=${brokers}`)
    const script = entrypoint ? resolve(`deploy/compose${entrypoint[1]}`) : COMMAND
    return this.#spawn(service, process.execPath, [script, ...edit(args)], {
      ...environment,
      WHEELTAPPER_REGISTRY: registryUrl,
      WHEELTAPPER_PREFIX: this.prefix,
    })
  }

  /** Runs a service that ends by itself. */
  async complete(service: string, edit?: (args: string[]) => string[]) {
    const [status] = await once(this.start(service, edit), 'close')
    if (status !== 0) throw new Error(this.#failure)
  }

  startMonitor(service: 'prometheus' | 'alertmanager', program: string) {
    const storage = service === 'prometheus' ? ['--storage.tsdb.path=tsdb'] : ['--storage.path=silences']
    const own = compose.services[service].command?.filter((arg: string) => arg.startsWith('--cluster')) ?? []
    const address = `--web.listen-address=${LOOPBACK}:${this.#ports.get(service)}`
    this.#spawn(service, program, [`--config.file=${service}.yml`, address, ...storage, ...own], {})
  }

  /** Gives its exit status. */
  async stop(service: string, signal: NodeJS.Signals = 'SIGTERM') {
    const child = this.#running.get(service)
    this.#running.delete(service)
    if (child?.kill(signal)) await once(child, 'exit')
    return child?.exitCode
  }

  /** Polls until `probe` gives something truthy. A server may refuse connections meanwhile, but not die. */
  async until<T>(probe: () => T | Promise<T>, patienceMs = 180_000): Promise<NonNullable<T>> {
    let cause: unknown
    for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(150)) {
      if (this.#failure) throw new Error(this.#failure)
      try {
        const result = await probe()
        if (result) return result
      } catch (error) {
        cause = error
      }
    }
    throw new Error(`This never came true: ${probe.toString()}`, { cause })
  }

  async close() {
    await Promise.all([...this.#running.keys()].map((service) => this.stop(service, 'SIGKILL')))
    rmSync(this.#folder, { recursive: true, force: true })
  }

  #localised(text: string) {
    return text
      .replace(new RegExp(`\\b(${SERVERS.join('|')}):(\\d+)`, 'g'), (address, service, port) => {
        // Otherwise a wrong port in a configuration file would go unnoticed here.
        const own = compose.services[service]
        if (!JSON.stringify([own.command, own.ports]).includes(port)) throw new Error(`Nothing listens on ${address}.`)
        return `${LOOPBACK}:${this.#ports.get(service)}`
      })
      .replaceAll('0.0.0.0', LOOPBACK)
      .replace(/\/run\/secrets|\/var\/lib\/wheeltapper/g, this.#folder)
  }

  #spawn(service: string, program: string, args: string[], environment: Record<string, string>) {
    const child = spawn(program, args, { cwd: this.#folder, env: { PATH: process.env.PATH, ...environment } })
    let log = ''
    child.stdout.on('data', (chunk: Buffer) => this.#printed.set(service, this.printed(service) + chunk.toString()))
    child.stderr.on('data', (chunk: Buffer) => (log = (log + chunk.toString()).slice(-4000)))
    child.on('close', (status) => {
      if (status !== 0 && this.#running.get(service) === child) this.#failure = `${service} ended.\n${log}`
    })
    this.#running.set(service, child)
    return child
  }
}
