import { type Command, InvalidArgumentError } from 'commander'
import { topologyNames } from '../../workflows/catalogue.ts'
import { type Check, examine } from '../../workflows/kafka/doctor.ts'
import { type Role, ROLES } from '../../workflows/kafka/topic-plan.ts'
import { addKafkaOptions, kafkaSettingsOf, topologiesOf } from '../kafka-options.ts'
import { jsonOption } from '../options.ts'
import { print, printJson } from '../output.ts'

interface Options {
  readonly as?: Role[]
  readonly json?: true
}

const DEFAULT_ROLES: readonly Role[] = ['setup', 'gateway', 'worker', 'console']

const EXAMPLE = `
Roles:
${Object.entries(ROLES)
  .map(([role, commands]) => `  ${role.padEnd(9)}${commands}`)
  .join('\n')}

Exits with status 1 if a check fails.

Example:
  wheeltapper doctor brake --as worker --tls-ca ca.pem --sasl scram-sha-512 --sasl-username worker --sasl-password-file pw`

export function define(command: Command): void {
  command
    .description('Name each missing topic, setting, schema or permission, with its remedy. Changes nothing.')
    .argument('[topologies...]', `default: ${topologyNames().join(', ')}`)
    .option('--as <role,...>', `what this account is for (default: ${DEFAULT_ROLES.join(',')})`, roleList)
  addKafkaOptions(command)
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action(async (names: string[], options: Options) => {
      const roles = options.as ?? DEFAULT_ROLES
      const checks = await examine(kafkaSettingsOf(command), { topologies: topologiesOf(names), roles })
      if (options.json) printJson({ roles, checks })
      else print(formatChecks(checks, roles))
      if (checks.some(({ outcome }) => outcome === 'failed')) process.exitCode = 1
    })
}

function roleList(text: string): Role[] {
  const roles = text.split(',')
  if (roles.every((role) => Object.hasOwn(ROLES, role))) return roles as Role[]
  throw new InvalidArgumentError(`Choose from ${Object.keys(ROLES).join(', ')}, with commas between.`)
}

/** Checks that share their advice are listed together above it. */
function formatChecks(checks: readonly Check[], roles: readonly Role[]): string {
  const withOutcome = (outcome: Check['outcome']): Check[] => checks.filter((check) => check.outcome === outcome)
  const [passed, failed, unchecked] = [withOutcome('passed'), withOutcome('failed'), withOutcome('unchecked')]
  const byAdvice = Map.groupBy([...failed, ...unchecked], (check) => ('advice' in check ? check.advice : ''))
  const blocks = [...byAdvice].map(([advice, own]) => {
    const lines = own.map(({ outcome, kind, subject }) => `${outcome.toUpperCase().padEnd(11)}${kind}: ${subject}`)
    return [...lines, ' '.repeat(11) + advice].join('\n')
  })
  const counts = `${passed.length} passed, ${failed.length} failed, ${unchecked.length} unchecked`
  return [...blocks, `As ${roles.join(', ')}: ${counts}.`].join('\n\n')
}
