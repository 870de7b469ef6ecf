// Accounts and ACLs on the secured broker. Settings are made from flags, as a user's are.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import kafkajs from 'kafkajs'
import { addKafkaOptions, kafkaSettingsOf } from '../../cli/kafka-options.ts'
import { partitionCountOf } from '../../kafka/admin.ts'
import { Cluster } from '../../kafka/cluster.ts'
import type { Permission } from '../../workflows/kafka/topic-plan.ts'
import { eventually, freshPrefix } from './kafka.ts'
import { kafkajsAdmin, scratchFolder } from './other-clients.ts'
import { startProxy } from './servers/registry-proxy.ts'
import { passwordOf, type SecuredBroker } from './servers/secured-broker.ts'

const { AclOperationTypes: OPERATION, AclResourceTypes: RESOURCE, ResourcePatternTypes: PATTERN } = kafkajs
const constantOf = (name: string) => name.replace(/-|(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase() as never

export type Grant = Omit<Permission, 'role'> & { user: string }

export const settingsOf = (flags: string) =>
  kafkaSettingsOf(addKafkaOptions(new Command()).parse(flags.split(' '), { from: 'user' }))

/** An unsigned JSON web token. */
export function tokenOf(user: string, lifeSeconds = 3600) {
  const exp = Date.now() / 1000 + lifeSeconds
  const parts = [{ alg: 'none' }, { sub: user, iat: exp - Math.abs(lifeSeconds) - 60, exp }]
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`
}

export async function securedAccess({ folder, listeners }: SecuredBroker) {
  const scratch = await scratchFolder()
  const admin = await kafkajsAdmin(listeners.open)
  const pem = (name: string) => join(folder, name)
  const file = (name: string, text: string | Buffer) => (writeFileSync(join(scratch, name), text), join(scratch, name))
  const at = (listener: keyof typeof listeners) => `--brokers ${listeners[listener]} --tls-ca ${pem('ca.pem')}`
  const withToken = (user: string, token = tokenOf(user)) =>
    `${at('sasl')} --sasl oauthbearer --sasl-password-file ${file(`${user}.token`, `${token}\n`)}`
  return {
    admin,
    pem,
    file,
    at,
    withToken,
    withPassword: (user: string, mechanism = 'scram-sha-512', password = passwordOf(user)) =>
      `${at('sasl')} --sasl ${mechanism} --sasl-username ${user} --sasl-password-file ${file(freshPrefix(), `${password}\n`)}`,
    withCertificate: (name: string) =>
      `${at('mutual')} --tls-cert ${pem(`${name}.pem`)} --tls-key ${pem(`${name}.key`)}`,
    startRegistry: () => startProxy({ cert: readFileSync(pem('server.pem')), key: readFileSync(pem('server.key')) }),
    /** Resolves once the broker enforces them. It applies ACLs in order, so the last one vouches for the rest. */
    grant: async (grants: readonly Grant[]) => {
      const witness = freshPrefix()
      const last: Grant = { user: witness, resource: 'topic', name: witness, pattern: 'literal', operations: ['Read'] }
      const acl = [...grants, last].flatMap(({ user, resource, name, pattern, operations }) =>
        operations.map((operation) => ({
          principal: `User:${user}`,
          host: '*',
          resourceType: RESOURCE[constantOf(resource)],
          resourceName: name,
          resourcePatternType: PATTERN[constantOf(pattern)],
          operation: OPERATION[constantOf(operation)],
          permissionType: kafkajs.AclPermissionTypes.ALLOW,
        })),
      )
      await admin.createAcls({ acl })
      await using cluster = new Cluster(settingsOf(withToken(witness)).cluster)
      await eventually(() =>
        partitionCountOf(cluster, witness).then(
          () => true,
          () => false,
        ),
      )
    },
  }
}
