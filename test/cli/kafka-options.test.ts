import { rmSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { Registry } from '../../kafka/registry.ts'
import { workspace } from '../support/cli.ts'
import { settingsOf } from '../support/secured-rig.ts'

it.each([
  ['--brokers ana:s3cret@kafka:9092', 'host:port'],
  [
    '--sasl scram-sha-512 --sasl-username ana --sasl-password-file s3cret',
    '--sasl-password-file cannot be read: ENOENT',
  ],
  ['--sasl scram-sha-512 --sasl-username ana --sasl-password-file EMPTY', '--sasl-password-file is empty'],
  ['--sasl oauthbearer --sasl-password-file SECRET', 'in the clear'],
  ['--client-id depot/1', 'Write --client-id in'],
  ['--tls-ca EMPTY', '--tls-ca is empty'],
  ['--tls-ca SECRET', '--tls-ca holds no certificate in PEM'],
  ['--tls-key SECRET', 'go together'],
  ['--registry-username ana --registry-password-file SECRET', 'Give --registry'],
  ['--registry http://registry.invalid --registry-username ana --registry-password-file SECRET', 'in the clear'],
  ['--registry http://ana:s3cret@registry.invalid', 'in the clear'],
  ['--registry https://ana:12/s3cret@registry.invalid', 'Give the credentials in --registry-username'],
  ['--registry ana:s3cret@registry.invalid', 'must be a URL'],
])('refuses %s before any connection, and repeats no secret', async (flags, expected) => {
  using space = workspace()
  writeFileSync(space.pathOf('EMPTY'), '\n')
  writeFileSync(space.pathOf('SECRET'), 's3cret')
  const open = async () => Registry.open(settingsOf(flags.replace(/EMPTY|SECRET/, space.pathOf)).registry!)
  const message = await open().catch((error) => error.message)
  expect(message).toContain(expected)
  expect(message).not.toContain('s3cret')
})

it('keeps the last secret while its file is being replaced', () => {
  using space = workspace()
  const path = space.pathOf('token')
  writeFileSync(path, 'first\n')
  const token = settingsOf(`--tls --sasl oauthbearer --sasl-password-file ${path}`).cluster.sasl!.token as () => string
  rmSync(path)
  expect(token()).toBe('first')
  writeFileSync(path, '')
  expect(token()).toBe('first')
  writeFileSync(path, 'second \r\n')
  expect(token()).toBe('second')
})

it('gives the brokers the client id that was asked for', () => {
  expect(settingsOf('--client-id depot-1').cluster.clientId).toBe('depot-1')
})
