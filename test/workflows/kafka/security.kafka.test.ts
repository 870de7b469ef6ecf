// One file, because these tests share a broker of their own.
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { listTransactionsV0 } from '@platformatic/kafka'
import { pino } from 'pino'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { loadMapping } from '../../../ingest/index.ts'
import { brokerCount } from '../../../kafka/admin.ts'
import { Cluster } from '../../../kafka/cluster.ts'
import { clientLoginOf } from '../../../kafka/login.ts'
import { DEFAULT_TIMING } from '../../../runtime/kafka/pipeline.ts'
import { Bridge } from '../../../workflows/bridge/index.ts'
import { examine } from '../../../workflows/kafka/doctor.ts'
import { connect } from '../../../workflows/kafka/connection.ts'
import { workerProgress } from '../../../workflows/kafka/watch-workers.ts'
import * as kafka from '../../../workflows/kafka/index.ts'
import type { Role } from '../../../workflows/kafka/topic-plan.ts'
import { deleteReplay, Replay } from '../../../workflows/replay/index.ts'
import { workspace } from '../../support/cli.ts'
import { eventAt, gauge, START } from '../../support/gauge.ts'
import { eventually, freshPrefix, registryUrl } from '../../support/kafka.ts'
import { fleetFrames, recordsOn, startRig } from '../../support/kafka-rig.ts'
import { securedAccess, settingsOf, tokenOf } from '../../support/secured-rig.ts'
import { canSecure, passwordOf, type SecuredBroker, startSecuredBroker } from '../../support/servers/secured-broker.ts'

const topologies = ['gauge']
const QUIET = { ...DEFAULT_TIMING, acceptedLosses: [], log: pino({ enabled: false }) }
const NEVER = new AbortController().signal
/** Every password here holds the first, and every token starts with the second. */
const SECRETS = /s3cret|eyJhbGci|PRIVATE KEY/

const inputsOf = async function* (frames = fleetFrames(0, 1, 1)) {
  const origin = { source: 'test', position: 1, receivedMicros: START }
  yield frames.map((frame) => ({ kind: 'frame', frame, origin }) as const)
}
const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => expect.unreachable(),
    (error: Error) => error,
  )

/** On a new connection, and with no second try. */
async function reach(settings: kafka.KafkaSettings) {
  await using cluster = new Cluster(settings.cluster)
  return await cluster.attempt('connect', () => cluster.brokers(), 0)
}

describe.skipIf(!registryUrl || !canSecure())('on a secured broker', () => {
  let broker: SecuredBroker
  let stop: (() => Promise<unknown>) | undefined
  beforeAll(async () => {
    const running = process.env.WHEELTAPPER_TEST_SECURED
    if (running) broker = JSON.parse(running)
    else ({ stop, ...broker } = await startSecuredBroker())
  })
  afterAll(() => stop?.())

  /** The topics exist, and each role's user has the role's ACLs. The rig itself is a super user. */
  async function deployment(registry?: string) {
    const access = await securedAccess(broker)
    const rig = await startRig({ broker: broker.listeners.open, partitionCount: 1, registry })
    const permissions = kafka.planPermissions(rig.settings.prefix, topologies)
    await access.grant(permissions.map((permission) => ({ ...permission, user: permission.role })))
    const as = (flags: string) => settingsOf(`${flags} --prefix ${rig.settings.prefix}`)
    return { ...access, rig, permissions, as }
  }

  it('runs each command over TLS and SCRAM, with registry credentials and exactly the printed ACLs', async () => {
    const access = await securedAccess(broker)
    const [prefix, proxy] = [freshPrefix(), await access.startRegistry()]
    proxy.accounts = { 'setup:s3cret': 'writes', 'reader:s3cret': 'reads' }
    using space = workspace()
    const { permissions } = JSON.parse((await space.run(`topics list traction --prefix ${prefix} --json`)).stdout)
    await access.grant(permissions.map((permission: any) => ({ ...permission, user: permission.role })))
    const run = async (role: Role, line: string) => {
      const login = `--registry-username ${role === 'setup' ? role : 'reader'} --registry-password-file ${access.file('r', 's3cret')}`
      const flags = `${access.withPassword(role)} --prefix ${prefix} --registry ${proxy.url} ${login}`
      const result = await space.run(`${line} ${flags}`, { DEBUG: 'plt:*' })
      expect(result, line).toMatchObject({ status: 0 })
      expect(result.stdout + result.stderr).not.toMatch(SECRETS)
      expect(result.stderr).not.toContain('plt:kafka:protocol')
      return result.stdout
    }
    await run('setup', 'topics create traction --partitions 1')
    await run('gateway', 'simulate --topology traction --trains 1 --duration 1m --fault igbt-open,at=10s')
    await run('console', 'event reprofiled --train sim-001')
    await run('worker', 'run traction --until-idle --port 0')
    expect(await run('console', 'tail health --from-start --until-idle')).toContain('"sim-001"')
    // This role may not read state, which must neither stop the event nor make its fault look orphaned.
    const { id } = JSON.parse((await run('console', 'tail faults --from-start --until-idle')).split('\n')[0])
    expect(JSON.parse(await run('console', `event acknowledge ${id} --json`)).warnings).toEqual([])
    expect(await run('setup', 'doctor traction --as setup')).toBe('As setup: 22 passed, 0 failed, 0 unchecked.\n')
  })

  it('lets each role do all its work, and not if any one of its ACLs is taken away, which doctor names', async () => {
    const { rig, permissions, grant, as, withToken, file, admin } = await deployment()
    const source = freshPrefix()
    await admin.createTopics({ topics: [{ topic: source }] })
    const mapping = await loadMapping(
      file(
        'm.yaml',
        '{ version: 1, time: { column: at, rateHz: 1 }, train: T9, part: car1/bogie1, channels: { A1.level: { column: level, unit: kPa } } }',
      ),
    )
    let round = 0
    const work: Record<Role, (settings: kafka.KafkaSettings) => Promise<unknown>> = {
      async setup(settings) {
        const request = { topologies: [`other${round}`], partitionCount: 1 }
        expect((await kafka.ensureTopics(settings, request))[0].outcome).toBe('created')
      },
      gateway: (settings) => kafka.publishInputs(settings, 'gauge', inputsOf()),
      async worker(settings) {
        await rig.publish(fleetFrames(round, round + 1, 1))
        await rig.sendRaw(rig.names.events, [Buffer.from('unusable')])
        await rig.runUntilIdle(settings)
      },
      async console(settings) {
        await kafka.writeEvent(settings, eventAt(0, { kind: 'wheels-reprofiled', train: 'T9' }))
        await using connection = await connect(settings)
        const onForbidden = (error: unknown) => {
          throw error
        }
        await workerProgress(connection, { shown: ['gauge'], others: ['brake'], lateAfterMs: 1, onForbidden })
        await kafka.outputTopicIds(settings)
        for await (const { caughtUp } of kafka.followOutputs(settings, {}, NEVER)) if (caughtUp) break
        const reading = { from: 'start', until: 'end', onUnreadable() {} } as const
        for (const kind of ['rejected', 'events'] as const)
          await Array.fromAsync(kafka.readRecords(settings, kind, reading))
      },
      async replay(settings) {
        const [name, chosen] = [`r${round}`, [{ topology: gauge(), settings: '' }]]
        const open = () => Replay.open(settings, { name, choices: {}, topologies: chosen, mode: 'real' })
        await using begun = await open()
        await begun.survey()
        // As a second process would, which finds the topics there and checks their settings.
        await using replay = await open()
        await replay.supervisor(QUIET).run(NEVER)
        expect(await recordsOn(replay.settings, 'health')).not.toEqual([])
        await deleteReplay(settings, name)
      },
      async bridge(settings) {
        await rig.sendRaw(source, [Buffer.from(`{"at":"2026-01-02T00:00:00Z","level":0.1}`), Buffer.from('{')])
        const request = { topic: source, topology: 'gauge', mapping, waitMs: 0 }
        await new Bridge(settings, request, { ...QUIET, until: 'idle' }).run(NEVER)
      },
    }
    // A token may name any user, so there is one for each ACL, who has all of the role's others.
    const acls = permissions.flatMap((acl) => acl.operations.map((operation) => ({ ...acl, operations: [operation] })))
    const userWithout = (index: number) => `${rig.settings.prefix}-without-${index}`
    const ownTopic = { resource: 'topic', name: source, pattern: 'literal', operations: ['Read'] } as const
    await grant([
      ...acls.flatMap((lacked, index) =>
        acls
          .filter((acl) => acl.role === lacked.role && acl !== lacked)
          .map((acl) => ({ ...acl, user: userWithout(index) })),
      ),
      { ...ownTopic, user: '*' },
    ])
    const failedChecks = async (settings: kafka.KafkaSettings, role: Role) =>
      (await examine(settings, { topologies, roles: [role] })).filter(({ outcome }) => outcome === 'failed')
    for (const role of Object.keys(work) as Role[]) {
      const settings = as(withToken(role))
      expect(await failedChecks(settings, role)).toEqual([])
      await work[role](settings)
      round++
    }
    for (const [index, { role, resource, name, pattern, operations }] of acls.entries()) {
      const settings = as(withToken(userWithout(index)))
      const subject = `${operations[0]} on ${resource} ${name}${pattern === 'prefixed' ? '*' : ''}`
      const advice = expect.stringContaining(`--operation ${operations[0]} --${resource} ${name}`)
      expect(await failedChecks(settings, role)).toEqual([{ kind: 'permission', subject, outcome: 'failed', advice }])
      // A worker from before it needed this carries on, and warns.
      if (role === 'worker' && operations[0] === 'DescribeConfigs') {
        const { done, logs } = rig.startWorker({ ...settings, until: 'idle' })
        await done
        expect(logs.filter(({ msg }) => /Grant it DescribeConfigs/.test(msg))).toHaveLength(1)
        continue
      }
      await expect
        .soft(work[role](settings), `${role} without ${subject}`)
        .rejects.toThrow(/AUTHORIZATION_FAILED.*doctor/)
      round++
    }
    expect(acls).toHaveLength(43)
  })

  it("is left as it was by doctor, even a super user's", async () => {
    const { admin, at } = await securedAccess(broker)
    const prefix = freshPrefix()
    const checks = await examine(settingsOf(`${at('tls')} --prefix ${prefix}`), {
      topologies,
      roles: ['setup', 'worker'],
    })
    expect(checks.filter(({ outcome }) => outcome !== 'passed').map(({ kind }) => kind)).toEqual(Array(6).fill('topic'))
    const client = new Cluster({ brokers: [broker.listeners.open] })
    onTestFinished(() => client[Symbol.asyncDispose]())
    const transactions = await listTransactionsV0.api.async(await client.anyBroker(), [], [])
    expect(
      JSON.stringify([await admin.listTopics(), await admin.listGroups()]) +
        inspect(transactions, { depth: 9, maxArrayLength: null }),
    ).not.toContain(prefix)
  })

  it('takes mutual TLS, SCRAM-SHA-256 and PLAIN, each as the right principal', async () => {
    const { rig, permissions, grant, as, withCertificate, withPassword } = await deployment()
    await grant(permissions.filter(({ role }) => role === 'worker').map((acl) => ({ ...acl, user: 'CN=client' })))
    await kafka.publishFrames(as(withPassword('gateway', 'scram-sha-256')), 'gauge', fleetFrames(0, 30, 1))
    await kafka.publishFrames(as(withPassword('gateway', 'plain')), 'gauge', fleetFrames(30, 60, 1))
    await rig.runUntilIdle(as(withCertificate('client')))
    await rig.expectSameAsEmbedded(fleetFrames(0, 60, 1))
    await expect(recordsOn(as(withCertificate('client')), 'health')).rejects.toThrow('TOPIC_AUTHORIZATION_FAILED')
  })

  it('shows a renewed certificate with no restart', async () => {
    const { at, file, pem } = await securedAccess(broker)
    const install = (name: string, kind: string) => file(kind, readFileSync(pem(`${name}.${kind}`)))
    const settings = settingsOf(
      `${at('mutual')} --tls-cert ${install('stranger', 'pem')} --tls-key ${install('stranger', 'key')}`,
    )
    install('client', 'pem')
    // Half of the new pair is there, so the old one is still shown.
    await expect(reach(settings)).rejects.toThrow('--tls-cert from another authority')
    install('client', 'key')
    expect((await reach(settings)).size).toBe(1)
  })

  it('loses nothing and needs no restart when tokens expire on open connections, even if renewed late', async () => {
    const { rig, as, withToken } = await deployment()
    let renewed = ['gateway', 'worker']
    const renew = () => renewed.map((user) => withToken(user, tokenOf(user, 3)))
    const [gateway, { cluster }] = renew().map(as)
    const renewing = setInterval(renew, 500)
    onTestFinished(() => clearInterval(renewing))
    const {
      worker,
      logs,
      partitions,
      stop: stopWorker,
    } = rig.startWorker({ cluster: { ...cluster, patienceMs: 1000 } })
    let sent = 0
    let isSending = true
    const sending = kafka.publishInputs(gateway, 'gauge', {
      async *[Symbol.asyncIterator]() {
        for (; isSending; await sleep(100)) yield* inputsOf(fleetFrames(sent, ++sent, 1))
      },
    })
    const committedMore = async (frames: number) => {
      const wanted = 2 * (sent + frames)
      await eventually(async () => partitions().length > 0 && (await rig.committedCount()) >= wanted)
    }
    // Four seconds at least, so that every connection outlives the token that it began with.
    await committedMore(1)
    await committedMore(40)

    renewed = ['gateway']
    await eventually(() => (partitions(), worker.problems().join().includes('SASL_AUTHENTICATION_FAILED')))
    renewed = ['gateway', 'worker']
    await committedMore(1)
    isSending = false
    await sending
    await committedMore(0)
    await stopWorker()
    await rig.expectSameAsEmbedded(fleetFrames(0, sent, 1))
    expect(await rig.rawRecords(rig.names.frames('gauge'))).toHaveLength(2 * sent)
    expect(JSON.stringify(logs)).not.toMatch(SECRETS)
  })

  it('sends SASL extensions with a token, and still tells a refused token from an accepted one', async () => {
    const { withToken } = await securedAccess(broker)
    const extended = (token?: string) =>
      settingsOf(`${withToken('worker', token)} --sasl-extensions logicalCluster=lkc-1,identityPoolId=pool-1`).cluster
    const sent: string[] = []
    const send = (_to: unknown, bytes: Buffer) => void sent.push(String(bytes))
    const login = clientLoginOf(extended().sasl)!
    login.authenticate!('OAUTHBEARER', undefined as never, send as never, undefined, undefined, login.token, () => {})
    expect(await eventually(() => sent[0])).toContain('\x01logicalCluster=lkc-1\x01identityPoolId=pool-1\x01')
    await using accepted = new Cluster(extended())
    expect(await brokerCount(accepted)).toBe(1)
    await using refused = new Cluster(extended(tokenOf('worker', -60)))
    await expect(brokerCount(refused)).rejects.toThrow('SASL_AUTHENTICATION_FAILED')
  })

  it('logs in once for a session that lasts for months', async () => {
    const { withToken, withPassword } = await securedAccess(broker)
    for (const flags of [withToken('worker', tokenOf('worker', 90 * 86_400)), withPassword('worker')]) {
      await using cluster = new Cluster(settingsOf(flags).cluster)
      const connection = await cluster.anyBroker()
      await sleep(200)
      expect(connection.status).toBe('connected')
    }
  })

  it('says what is wrong with a login, and shows no secret', async () => {
    const { at, pem, withCertificate, withPassword, withToken } = await securedAccess(broker)
    const { open, tls, sasl } = broker.listeners
    const refused = /SASL_AUTHENTICATION_FAILED \(.+\). Check --sasl-username, and that --sasl-password-file/
    const untrusted = /certificate.*Give the authority that signed its certificate in --tls-ca/
    const cases: [string, RegExp][] = [
      [withPassword('worker', 'scram-sha-512', 'wrong-s3cret'), refused],
      [withPassword('worker', 'plain', 'wrong-s3cret'), refused],
      [withPassword('nobody'), refused],
      [withToken('late', tokenOf('late', -60)), refused],
      [withToken('garbled', 's3cret'), refused],
      [withToken('spaced', 's3cret\n{"s3cret": 1}'), refused],
      [`--brokers ${tls} --tls`, untrusted],
      [`--brokers ${tls} --tls-ca ${pem('other-ca.pem')}`, untrusted],
      [at('tls').replace('127.0.0.1', 'localhost'), /Call it by a name that its certificate holds/],
      [`--brokers ${tls}`, /may need --tls/],
      [at('open'), /may not use TLS/],
      [at('sasl'), /may need .*--sasl\./],
      [at('mutual'), /may need .*--tls-cert/],
      [withCertificate('stranger'), /a --tls-cert from another authority/],
      [withPassword('worker').replace(sasl, tls), /This listener may not use SASL/],
      [withPassword('worker').replace(at('sasl'), `--brokers ${sasl}`), /may need --tls\./],
      [withPassword('worker').replace(at('sasl'), `--brokers ${open}`), /This listener may not use SASL/],
    ]
    const errors = await Promise.all(cases.map(([flags]) => failureOf(reach(settingsOf(flags)))))
    for (const [index, error] of errors.entries()) {
      expect.soft(error.message, cases[index][0]).toMatch(cases[index][1])
      // With all its causes, as a program that uses the library might log it.
      expect.soft(inspect(error, { depth: 20 })).not.toMatch(SECRETS)
    }
  })

  it('says what is wrong with access to the registry, and follows a change of password', async () => {
    const { rig, as, at, file, pem, startRegistry } = await deployment(registryUrl)
    const proxy = await startRegistry()
    proxy.accounts = { 'reader:s3cret': 'reads' }
    const withPassword = (password: string) =>
      as(
        `${at('tls')} --registry ${proxy.url} --registry-username reader --registry-password-file ${file('r', password)}`,
      )
    const messageFor = async (settings: kafka.KafkaSettings) =>
      (await failureOf(kafka.ensureTopics({ ...settings, cluster: rig.settings.cluster }, { topologies }))).message
    const messages = [
      await messageFor(withPassword('wrong-s3cret')),
      await messageFor(withPassword('s3cret')),
      await messageFor(as(`--tls-ca ${pem('other-ca.pem')} --registry ${proxy.url.replace('//', '//reader:s3cret@')}`)),
    ]
    expect(messages).toEqual([
      expect.stringMatching(/401. Check --registry-username and --registry-password-file/),
      expect.stringMatching(/403. Allow this account to write to the subject .*frames.gauge-value/),
      expect.stringMatching(/certificate.*Check --tls-ca/),
    ])

    const { worker, logs, partitions } = rig.startWorker(withPassword('s3cret'))
    await eventually(() => partitions().length > 0)
    proxy.accounts = { [`reader:${passwordOf('reader')}`]: 'reads' }
    await rig.publish(fleetFrames(0, 5, 1))
    await eventually(() => worker.problems().join().includes('answers 401'))
    file('r', passwordOf('reader'))
    await rig.committed(10)
    await rig.expectSameAsEmbedded(fleetFrames(0, 5, 1))
    expect(JSON.stringify([messages, logs])).not.toMatch(SECRETS)
  })
})
