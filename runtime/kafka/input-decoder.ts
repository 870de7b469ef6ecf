import type { LogRecord } from '../../kafka/log-record.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import type { Registry } from '../../kafka/registry.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema, type MaintenanceEvent, problemWithEvent } from '../../schemas/event.ts'
import { type Frame, frameSchema } from '../../schemas/frame.ts'
import { FrameReader } from '../../schemas/frame-reader.ts'
import type { Input } from '../../schemas/input.ts'

/** Turns records into a task's inputs. It throws UnavailableError while the registry is down, and nothing else. */
export class InputDecoder {
  readonly #frames: MessageDecoder<Frame>
  readonly #events: MessageDecoder<MaintenanceEvent>

  constructor(registry: Registry | undefined) {
    const reader = new FrameReader()
    this.#frames = new MessageDecoder(frameSchema, registry, (bytes, from, to) => reader.read(bytes, from, to))
    this.#events = new MessageDecoder(eventSchema, registry)
  }

  /** The fast path, with no promise. Undefined where the registry must be asked first: call `frame`. */
  frameNow(record: LogRecord): Input | undefined {
    const { refusal, batch, valueAt, valueLength } = record
    const frame = refusal ?? this.#frames.decodeNow(batch, valueAt, valueAt + valueLength)
    return frame && frameInput(frame, record)
  }

  /** Whether it has the same header as the last frame, so that the registry need not be asked. */
  hasKnownHeader({ refusal, batch, valueAt, valueLength }: LogRecord): boolean {
    return !refusal && this.#frames.hasLastHeader(batch, valueAt, valueAt + valueLength)
  }

  async frame(record: LogRecord): Promise<Input> {
    return frameInput(record.refusal ?? (await this.#frames.decode(record.bytes, record.topic)), record)
  }

  async event(record: LogRecord): Promise<Input> {
    const event = record.refusal ?? (await this.#events.decode(record.bytes, record.topic))
    if (event instanceof InputError) return unreadable(event.code, event.message, record)
    const problem = problemWithEvent(event)
    return problem
      ? unreadable('bad-event', `Unusable event: ${problem}.`, record)
      : { kind: 'event', event, origin: record }
  }
}

function frameInput(frame: Frame | InputError, origin: LogRecord): Input {
  return frame instanceof InputError ? unreadable(frame.code, frame.message, origin) : { kind: 'frame', frame, origin }
}

export function unreadable(code: string, reason: string, origin: Input['origin']): Input {
  return { kind: 'unreadable', code, reason, origin }
}
