// All that this folder takes from inside @platformatic/kafka's objects. An upgrade may move any of it.
import * as kafka from '@platformatic/kafka'

/** Reads the next bytes as views of the socket's buffers. The library's `readBytes` would copy them into one. */
export function readBuffers(reader: kafka.Reader, length: number): Buffer[] {
  const { buffers } = reader.buffer.subarray(reader.position, reader.position + length)
  reader.skip(length)
  return buffers
}

/** The library copies a plain buffer before it computes a checksum, but not one of its own lists of buffers. */
export function crc32c(bytes: Buffer): number {
  return kafka.crc32c(kafka.Writer.create().append(bytes).dynamicBuffer)
}

/** Under DEBUG=* the library prints every request, and a login's request holds the password. */
export function disableRequestLog(): void {
  kafka.loggers.protocol.enabled = false
}

/** The whole response, if the error stands for an error code in one. */
export function responseOf<Response>(error: unknown): Response | undefined {
  return error instanceof kafka.ResponseError ? (error.response as Response) : undefined
}

/** `apiId` is the protocol's name for an error code, such as `NOT_COORDINATOR`. */
type NestedError = Error & { apiId?: string; code?: string; serverErrorMessage?: string | null; errors?: Error[] }

/** The error, and all those nested in it. */
export function causesOf(error: NestedError): NestedError[] {
  const nested = [...(error.errors ?? []), ...(error.cause instanceof Error ? [error.cause] : [])]
  return [error, ...nested.flatMap(causesOf)]
}

export function isRetriable(error: Error): boolean {
  return !kafka.findErrorBy(error, 'canRetry', false)
}
