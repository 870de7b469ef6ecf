import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'

export const LOOPBACK = '127.0.0.1'

/** A container or a Java process. */
export interface Launched {
  /** Why it has ended, or undefined while it runs. */
  failure(): string | undefined
  stop(): Promise<unknown>
}

export interface Server {
  readonly address: string
  stop(): Promise<unknown>
}

/** Distinct ports that nothing listens on. A port given as 0 is chosen by the system. */
export async function freePorts(...wanted: number[]): Promise<number[]> {
  const listeners = wanted.map((port) => createServer().listen(port, LOOPBACK))
  try {
    await Promise.all(listeners.map((listener) => once(listener, 'listening')))
    return listeners.map((listener) => (listener.address() as AddressInfo).port)
  } finally {
    await Promise.all(listeners.map((listener) => new Promise((done) => listener.close(done))))
  }
}

/** Waits until `probe` succeeds. A server that never answers is stopped. */
export async function whenAnswering(launched: Launched, address: string, probe: () => Promise<void>): Promise<Server> {
  const deadline = Date.now() + 240_000
  for (;;) {
    try {
      await probe()
      return { address, stop: () => launched.stop() }
    } catch (cause) {
      const failure = launched.failure() ?? (Date.now() > deadline ? 'it did not answer in four minutes' : undefined)
      if (failure !== undefined) {
        await launched.stop()
        throw new Error(`The server for ${address} did not start: ${failure}`, { cause })
      }
      await sleep(250)
    }
  }
}
