import { randomUUID } from 'node:crypto'
import { userInfo } from 'node:os'
import { Argument, type Command, Option } from 'commander'
import { writeLabels } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import {
  faultsInReach,
  type KnownPart,
  refusalOf,
  REPROFILING_CURES,
  warningsOn,
} from '../../schemas/event-warnings.ts'
import {
  eventSchema,
  INSPECTION_RESULTS,
  type InspectionResult,
  type MaintenanceEvent,
  MAX_SHELF_MICROS,
  problemWithComponent,
} from '../../schemas/event.ts'
import { replacedComponentOf } from '../../schemas/replacement.ts'
import { formatInstant, MINUTE_MICROS } from '../../schemas/time.ts'
import { readEventHistory } from '../../workflows/kafka/event-history.ts'
import { type PresentFault, presentFaults, recentParts, writeEvent } from '../../workflows/kafka/events.ts'
import { labelsFromFindings } from '../../workflows/kafka/findings.ts'
import { formatEvent } from '../event-text.ts'
import { addKafkaOptions, kafkaSettingsOf } from '../kafka-options.ts'
import { durationMicros, instantMicros, jsonOption } from '../options.ts'
import { note, print, printJson } from '../output.ts'
import { topologyOption } from '../topology-options.ts'

interface Signature {
  readonly by?: string
  readonly note?: string
  readonly effective?: number
  readonly json?: true
}

type Place = Partial<Record<'train' | 'part' | 'topology' | 'component', string>>
type TrainPlace = Omit<Place, 'component'> & { readonly train: string }
type Details = Pick<MaintenanceEvent, 'kind' | 'train'> & Partial<MaintenanceEvent>

/** An event without its author and times, and the records that were read to check it. */
interface Draft {
  readonly details: Details
  /** Of every train. */
  readonly faults: readonly PresentFault[]
  readonly parts: readonly KnownPart[]
}

const NAMES_SHOWN = 8
const CLOCK_TOLERANCE_MICROS = 5 * MINUTE_MICROS

const UNSEEN_HELP = 'record it although the train or part has no recent health'

const EXAMPLES = `
A running worker applies the event, even while the train is parked.

Examples:
  wheeltapper event acknowledge FAULT_ID
  wheeltapper event shelve FAULT_ID --for 7d --note "bearing on order"
  wheeltapper event finding FAULT_ID confirmed
  wheeltapper event replaced FAULT_ID --effective 2026-03-01T08:30:00Z
  wheeltapper event replaced --train 377-101 --part car3/bogie1 --topology suspension --component yaw-damper
  wheeltapper event export --out labels.csv`

export function define(command: Command): void {
  command.description('Record what a person did, on the events topic.').addHelpText('after', EXAMPLES)
  const subcommand = (name: string, description: string): Command =>
    addKafkaOptions(command.command(name).description(description))
      .option('--by <name>', 'who did it (default: your user name)')
      .option('--note <text>', 'why, or what was seen')
      .option('--effective <time>', 'when it happened, in ISO 8601 (default: now)', instantMicros)
      .addOption(jsonOption())

  subcommand('acknowledge', 'Say that a fault has been seen. It stays open.')
    .argument('<fault>', "the fault's id")
    .action(async (id: string, _options: unknown, own: Command) => {
      await record(own, await onFault(own, id, { kind: 'fault-acknowledged' }))
    })

  subcommand('shelve', 'Silence a fault for a time. Give the reason with --note.')
    .argument('<fault>', "the fault's id")
    .addOption(new Option('--until <time>', 'when the shelf expires').argParser(instantMicros).conflicts('for'))
    .option('--for <duration>', 'or how long it lasts from now, such as 7d', durationMicros)
    .action(async (id: string, options: Signature & { until?: number; for?: number }, own: Command) => {
      const until = options.until ?? (options.for && nowMicros() + options.for)
      if (!until || !options.note) refuse('A shelf needs its reason in --note, and an expiry in --until or --for.')
      if (until <= (options.effective ?? nowMicros()))
        refuse(`The shelf would expire at ${formatInstant(until)}, before it began.`)
      if (until > nowMicros() + MAX_SHELF_MICROS) refuse('A shelf can last at most a year.')
      await record(own, await onFault(own, id, { kind: 'fault-shelved', until }))
    })

  subcommand('finding', 'Record what an inspection found. A confirmed fault stays open until the replacement.')
    .argument('<fault>', "the fault's id")
    .addArgument(new Argument('<result>').choices(INSPECTION_RESULTS))
    .action(async (id: string, finding: InspectionResult, _options: unknown, own: Command) => {
      await record(own, await onFault(own, id, { kind: 'inspection-finding', finding }))
    })

  subcommand('replaced', "Record a new component. It closes the old one's faults, and learns its own baseline.")
    .argument('[fault]', 'takes the place and the component from this fault')
    .option('--train <name>')
    .option('--part <name>', 'such as car3/bogie1')
    .addOption(topologyOption('the one that watches the component'))
    .option('--component <name>', "such as A1 or yaw-damper (default: the fault's, or else the whole part)")
    .option('--unseen', UNSEEN_HELP)
    .action(async (id: string | undefined, options: Place, own: Command) => {
      await record(own, await (id === undefined ? replacementAt(own, options) : replacementFor(own, id, options)))
    })

  subcommand('reprofiled', 'Record that wheels were turned.')
    .requiredOption('--train <name>')
    .option('--part <name>', 'one bogie (default: all of the train)')
    .option('--unseen', UNSEEN_HELP)
    .action(async ({ train, part }: Place, own: Command) => {
      const isAffected = (known: KnownPart): boolean =>
        (part ?? known.part) === known.part && REPROFILING_CURES.has(known.topology)
      const parts = await recentParts(kafkaSettingsOf(own), train!, (known) => known.some(isAffected))
      checkKnown(own, { train: train!, part }, parts)
      const details = { kind: 'wheels-reprofiled', train: train!, part: part ?? null } as const
      await record(own, { details, faults: await faultsOf(own), parts: parts ?? [] })
    })

  addKafkaOptions(
    command
      .command('export')
      .description('Write the inspection findings as labels for commission, train, compare and evaluate.'),
  )
    .requiredOption('--out <file>', 'the CSV to write')
    .addOption(topologyOption('only its faults (default: all)'))
    .action(async ({ out, topology }: { out: string; topology?: string }, own: Command) => {
      const labels = await labelsFromFindings(kafkaSettingsOf(own), topology, note)
      await writeLabels(out, labels)
      print(`Wrote ${labels.length} labels to ${out}.`)
    })
}

const nowMicros = (): number => Date.now() * 1000

function refuse(problem: string): never {
  throw new InputError('bad-event', problem)
}

function faultsOf(command: Command): Promise<PresentFault[]> {
  return presentFaults(kafkaSettingsOf(command), note)
}

async function lookUp(command: Command, id: string): Promise<{ fault: PresentFault; faults: PresentFault[] }> {
  const faults = await faultsOf(command)
  const fault = faults.find((each) => each.id === id)
  if (fault) return { fault, faults }
  const { prefix } = kafkaSettingsOf(command)
  const remedy = '`wheeltapper tail faults --from-start --until-idle` lists them.'
  throw new InputError('no-such-fault', `There is no fault with the id "${id}" under the prefix ${prefix}. ${remedy}`)
}

async function onFault(command: Command, id: string, act: Omit<Details, 'train'>): Promise<Draft> {
  const { fault, faults } = await lookUp(command, id)
  const refusal = refusalOf(act, fault)
  return refusal ? refuse(refusal) : { details: { ...act, ...addressOf(fault) }, faults, parts: [] }
}

function addressOf({ id, train, part, topology, component }: PresentFault): Omit<Details, 'kind'> {
  return { fault: id, train, part, topology, component }
}

function partAt(place: TrainPlace, parts: readonly KnownPart[] = []): KnownPart | undefined {
  return parts.find(({ part, topology }) => (place.part ?? part) === part && (place.topology ?? topology) === topology)
}

function partsOf(command: Command, place: TrainPlace): Promise<KnownPart[] | undefined> {
  return recentParts(kafkaSettingsOf(command), place.train, (parts) => partAt(place, parts) !== undefined)
}

/** An event for a misspelt name would change nothing, while the real part kept its faults and its old baseline. */
function checkKnown(command: Command, place: TrainPlace, parts: readonly KnownPart[] | undefined): void {
  if (command.opts<{ unseen?: true }>().unseen || partAt(place, parts)) return
  if (!parts) return note('No health has been published yet, so the names could not be checked.')
  const remedy = 'Check its spelling, or give --unseen if it is new or laid up.'
  if (parts.length === 0) refuse(`The train "${place.train}" has no recent health. ${remedy}`)
  const known = parts.slice(0, NAMES_SHOWN).map(({ part, topology }) => `${part} (${topology})`)
  const scope = place.topology ? `${place.topology} ` : ''
  refuse(
    `The part "${place.part}" of ${place.train} has no recent ${scope}health. Known are: ${known.join(', ')}. ${remedy}`,
  )
}

async function replacementAt(command: Command, { train, part, topology, component }: Place): Promise<Draft> {
  if (!train || !part || !topology) refuse("Give a fault's id, or --train, --part and --topology.")
  const place = { train, part, topology }
  const parts = await partsOf(command, place)
  checkKnown(command, place, parts)
  const details = { ...place, kind: 'part-replaced', component: checked(component, partAt(place, parts)) } as const
  return { details, faults: await faultsOf(command), parts: parts ?? [] }
}

async function replacementFor(command: Command, id: string, given: Place): Promise<Draft> {
  const { fault, faults } = await lookUp(command, id)
  const clash = (['train', 'part', 'topology'] as const).find(
    (field) => (given[field] ?? fault[field]) !== fault[field],
  )
  if (clash) refuse(`The fault's ${clash} is ${fault[clash]}, not ${given[clash]}.`)
  const parts = (await partsOf(command, fault)) ?? []
  const part = partAt(fault, parts)
  const component = checked(given.component, part) ?? replacedComponentOf(fault, part?.components ?? [])
  return { details: { ...addressOf(fault), kind: 'part-replaced', component }, faults, parts }
}

/** Also with --unseen, since the worker would reject a component that the part does not list. */
function checked(component: string | undefined, part: KnownPart | undefined): string | null {
  const problem = problemWithComponent(component ?? null, part?.components ?? [])
  return problem ? refuse(problem) : (component ?? null)
}

async function record(command: Command, { details, faults, parts }: Draft): Promise<void> {
  const signature = command.opts<Signature>()
  const recorded = nowMicros()
  const effective = signature.effective ?? recorded
  if (effective > recorded + CLOCK_TOLERANCE_MICROS) {
    refuse(`--effective ${formatInstant(effective)} is in the future. Record an event once it has happened.`)
  }
  const blank = { part: null, topology: null, component: null, fault: null, until: null, finding: null }
  const signed = { id: randomUUID(), effective, recorded, by: signature.by ?? userName(), note: signature.note ?? null }
  const event = { ...blank, ...signed, ...details }
  const settings = kafkaSettingsOf(command)
  const ofTrain = faults.filter(({ train }) => train === event.train)
  const history = await readEventHistory(settings, event.train, faultsInReach(event, ofTrain))
  const warnings = warningsOn(event, { ...history, faults: ofTrain, parts })
  await writeEvent(settings, event)
  if (signature.json) return printJson({ ...(eventSchema.display(event) as object), warnings })
  print(`Recorded ${formatEvent(event)}, as event ${event.id}.`)
  for (const warning of warnings) note(`Warning: ${warning}`)
}

function userName(): string {
  try {
    return userInfo().username
  } catch {
    // A container's user often has no name.
    return refuse('Say who did it with --by.')
  }
}
