import { createRequire } from 'node:module'
import avsc from 'avsc'
import type { AvroJson } from '../../schemas/avro.ts'

interface Tap {
  readonly buf: Buffer
  pos: number
}

// avsc reads past the end in silence and checks afterwards, so a false array length would run it out of memory.
// Its cursor is not public, but a cursor that refuses at once is the only way to stop that.
const { Tap } = createRequire(import.meta.url)('avsc/lib/utils.js') as { Tap: new (bytes: Buffer) => Tap }

class StrictTap extends Tap {
  declare checkedPosition: number
}
Object.defineProperty(StrictTap.prototype, 'pos', {
  get(this: StrictTap): number {
    return this.checkedPosition
  },
  set(this: StrictTap, position: number): void {
    if (!(position <= this.buf.length) || position < this.checkedPosition) throw new Error('it is cut short')
    this.checkedPosition = position
  },
})

/** Returns a way to turn what another schema wrote into our own schema's bytes. Throws if Avro's rules allow none. */
export function transcoderFrom(writerJson: AvroJson, own: avsc.Type): (body: Buffer) => Buffer {
  const writer = avsc.Type.forSchema(writerJson as avsc.Schema)
  // The specification matches records by their unqualified names.
  const resolver = own.createResolver(writer, { ignoreNamespaces: true }) as unknown as { _read(tap: Tap): unknown }
  return (body) => {
    const tap = new StrictTap(body)
    const value = resolver._read(tap)
    if (tap.pos < body.length) throw new Error(`${body.length - tap.pos} bytes follow its end`)
    return own.toBuffer(value)
  }
}
