// Sends simulated trains and a depot's events to Kafka, and the same to the embedded driver, whose output is the truth.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Random } from '../../../algorithms/random.ts'
import { intoBatches, type OutgoingRecord, Producer } from '../../../kafka/producer.ts'
import { EmbeddedDriver } from '../../../runtime/embedded.ts'
import { type TopicWriter, topicWriter } from '../../../runtime/kafka/topic-writer.ts'
import { appendOutput, emptyOutput } from '../../../runtime/task.ts'
import { toAvsc } from '../../../schemas/avro.ts'
import { eventSchema, type MaintenanceEvent } from '../../../schemas/event.ts'
import type { Fault } from '../../../schemas/fault.ts'
import { type Frame, frameSchema } from '../../../schemas/frame.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import type { Connection } from '../../../workflows/kafka/connection.ts'
import { chaosTopology } from './topologies.ts'

const START_MICROS = Date.UTC(2026, 0, 1) * 1000
const TRAINS_AT_ONCE = 4
/** A train sends its whole run in this many turns, and then a new train takes its place. */
const TURNS_PER_RUN = 240

/** One topology's share. Every train repeats one simulated run, with its faults, under another name. */
interface Line {
  readonly name: string
  readonly run: readonly Frame[]
  readonly driver: EmbeddedDriver
  write: TopicWriter<Frame>
  /** How many frames each train has sent. */
  readonly sent: Map<number, number>
}

export class Gateway {
  readonly expected = emptyOutput()
  /** Each partition whose frames the broker has lost, once for each time. The workers must put that on record. */
  readonly losses: string[] = []
  /** The values that are not frames, each of which must be rejected once. */
  readonly garbage: string[] = []
  readonly counts = { frames: 0, events: 0 }
  readonly #lines: readonly Line[]
  readonly #connection: Connection
  #producer: Producer
  #sending: Promise<unknown> = Promise.resolve()
  readonly #writeEvent: TopicWriter<MaintenanceEvent>
  readonly #random: Random
  #turn = 0
  #frameSchemaId: number | undefined

  static async open(connection: Connection, topologies: readonly string[], random: Random) {
    const { cluster, registry, names } = connection
    const lines: Line[] = []
    for (const name of topologies) {
      const { plant, topology } = await chaosTopology(name)
      const faults = plant.demo.faults.map((fault) => ({ ...fault, trainNumber: 1 }))
      const plan = { ...plant.demo, faults, startMicros: START_MICROS, seed: random.integer(2 ** 31) }
      const write = await topicWriter(cluster, registry, names.frames(name), frameSchema)
      const run = [...simulateTrain(plant, plan, 1).frames]
      lines.push({ name, run, driver: new EmbeddedDriver(topology), write, sent: new Map() })
    }
    const writeEvent = await topicWriter(cluster, registry, names.events, eventSchema)
    return new Gateway(connection, lines, await Producer.start(cluster), writeEvent, random)
  }

  private constructor(
    connection: Connection,
    lines: Line[],
    producer: Producer,
    writeEvent: TopicWriter<MaintenanceEvent>,
    random: Random,
  ) {
    this.#connection = connection
    this.#lines = lines
    this.#producer = producer
    this.#writeEvent = writeEvent
    this.#random = random
  }

  /** Runs this after all earlier such work, and before all later. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#sending.then(work)
    this.#sending = result.catch(() => {})
    return result
  }

  /** As after a restart: it hashes keys by the present partition counts, and starts its sequence numbers again. */
  async restart(): Promise<void> {
    const { cluster, registry, names } = this.#connection
    for (const line of this.#lines)
      line.write = await topicWriter(cluster, registry, names.frames(line.name), frameSchema)
    this.#producer = await Producer.start(cluster)
  }

  /** A record that names a schema which nobody can look up. */
  async sendStray(): Promise<void> {
    const [{ write, run }] = this.#lines
    this.garbage.push('\0\0\0\0\x07stray')
    await this.#producer.send(intoBatches([{ ...write(run[0]), value: Buffer.from(this.garbage.at(-1)!) }]))
  }

  /** Replaces a part that has no open fault, so no fault is published. Every partition then writes a checkpoint. */
  async replaceSoundPart(): Promise<void> {
    const { health, faults } = this.expected
    const sound = health.findLast(
      ({ train, part, topology }) =>
        !faults.some((f) => f.train === train && f.part === part && f.topology === topology),
    )!
    await this.#send(this.#eventOn({ ...sound, id: '' }, 'part-replaced'))
  }

  /** The task that holds the train rejects it each time it applies it, and publishes no fault. */
  async sendFutureReplacement(): Promise<void> {
    const time = Date.now() * 1000 + 2 * DAY_MICROS
    await this.#send(this.#eventOn({ ...this.expected.health.at(-1)!, id: '', time }, 'part-replaced'))
  }

  /** Sends the frames of the next turns. Trains start at even intervals, so the first turn has some catching up. */
  async sendFrames(turns = 1): Promise<void> {
    this.#turn += turns
    const records: OutgoingRecord[] = []
    for (const line of this.#lines) {
      const frames = this.#dueOn(line)
      for (const frame of frames) records.push(line.write(frame))
      if (this.#frameSchemaId !== undefined)
        for (const { value } of records.slice(records.length - frames.length))
          value!.writeInt32BE(this.#frameSchemaId, 1)
      if (frames.length > 0 && this.#random.next() < 0.05) {
        this.garbage.push(`garbage ${this.garbage.length}`)
        records.push({ ...records.at(-1)!, value: Buffer.from(this.garbage.at(-1)!) })
      }
      this.counts.frames += frames.length
      appendOutput(this.expected, await line.driver.run(frames))
    }
    await this.#producer.send(intoBatches(records))
  }

  /** Somebody acts on one of the latest faults. The broker has the event before any later frame is sent. */
  async sendEvent(kind?: MaintenanceEvent['kind']): Promise<void> {
    const latest = new Map(this.expected.faults.slice(-12).map((fault) => [fault.id, fault]))
    const open = [...latest.values()].filter(({ state }) => state !== 'closed')
    if (open.length === 0) return
    await this.#send(this.#eventOn(open[this.#random.integer(open.length)], kind))
  }

  async #send(event: MaintenanceEvent): Promise<void> {
    // The broker's clock, which orders events among frames, counts milliseconds.
    await sleep(2)
    await this.#producer.send(intoBatches([this.#writeEvent(event)]))
    await sleep(2)
    for (const { driver } of this.#lines) appendOutput(this.expected, await driver.run([event]))
  }

  /** From now on frames carry a schema id that no worker has seen, so each must ask the registry. */
  async changeSchema(registryUrl: string, topic: string): Promise<void> {
    const schema = JSON.stringify({ ...(toAvsc(frameSchema) as object), doc: `Of ${topic}, turn ${this.#turn}.` })
    const response = await fetch(`${registryUrl}/subjects/${topic}-value/versions`, {
      method: 'POST',
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: JSON.stringify({ schema }),
    })
    if (!response.ok) throw new Error(`The registry answered ${response.status}.`)
    this.#frameSchemaId = ((await response.json()) as { id: number }).id
  }

  #dueOn({ run, sent }: Line): Frame[] {
    const frames: Frame[] = []
    const progressOf = (train: number) => this.#turn / TURNS_PER_RUN + (TRAINS_AT_ONCE - 1 - train) / TRAINS_AT_ONCE
    for (let train = 0; progressOf(train) > 0; train++) {
      const [from, to] = [sent.get(train) ?? 0, Math.min(run.length, Math.floor(progressOf(train) * run.length))]
      sent.set(train, to)
      for (let index = from; index < to; index++) {
        const frame = { ...run[index], train: `sim-${train}` }
        // On every other train one part's sensors fail and recover again and again, which gives many more faults.
        const isBlank = train % 2 === 1 && frame.part === run[0].part && (index / run.length) % 0.2 > 0.14
        frames.push(isBlank ? blanked(frame) : frame)
        if (this.#random.next() < 0.01) frames.push(frames.at(-1)!)
      }
    }
    return frames
  }

  #eventOn(
    { id, train, part, topology, time }: Pick<Fault, 'id' | 'train' | 'part' | 'topology' | 'time'>,
    wanted?: MaintenanceEvent['kind'],
  ): MaintenanceEvent {
    const kinds = ['fault-acknowledged', 'fault-shelved', 'inspection-finding', 'part-replaced'] as const
    const kind = wanted ?? kinds[this.#random.integer(kinds.length)]
    return {
      id: `event-${this.counts.events++}`,
      kind,
      train,
      part,
      topology,
      component: null,
      fault: kind === 'part-replaced' ? null : id,
      effective: time,
      recorded: time,
      by: 'depot',
      note: 'Seen to.',
      until: kind === 'fault-shelved' ? time + DAY_MICROS : null,
      finding: kind === 'inspection-finding' ? 'nothing-found' : null,
    }
  }
}

function blanked(frame: Frame): Frame {
  const channels = frame.channels.map((channel) =>
    channel.name === 'speed' ? channel : { ...channel, samples: channel.samples.map(() => NaN) },
  )
  return { ...frame, channels }
}
