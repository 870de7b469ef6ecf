import type avsc from 'avsc'
import type { AvroJson } from '../../schemas/avro.ts'
import { boundedType } from '../../schemas/bounded-type.ts'

/** Returns a way to turn what another schema wrote into our own schema's bytes. Throws if Avro's rules allow none. */
export function transcoderFrom(writerJson: AvroJson, own: avsc.Type): (body: Buffer) => Buffer {
  const reader = boundedType(own.schema({ exportAttrs: true }))
  // The specification matches records by their unqualified names.
  const resolver = reader.createResolver(boundedType(writerJson), { ignoreNamespaces: true })
  return (body) => reader.toBuffer(reader.fromBuffer(body, resolver))
}
