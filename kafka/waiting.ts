import { setTimeout as sleep } from 'node:timers/promises'

/** Sleeps, but wakes at once when the signal aborts. */
export async function pause(durationMs: number, signal?: AbortSignal): Promise<void> {
  await sleep(durationMs, undefined, { signal }).catch(() => {})
}

/** Settles as the work does, or gives undefined once the signal aborts. The work itself is not cancelled. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined)
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp, { once: true })
    work.finally(() => signal.removeEventListener('abort', giveUp)).then(resolve, reject)
  })
}

/** Like `Promise.all`, but nothing is still in flight when it fails, so that a retry cannot overtake a request. */
export async function allFinished<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work)
  return Promise.all(work)
}

/** Starts each try once those before it have failed, or have had `headStartMs`. Fails as `Promise.any` does. */
export async function firstToSucceed<T>(tries: readonly (() => Promise<T>)[], headStartMs: number): Promise<T> {
  const started: Promise<T>[] = []
  for (const start of tries) {
    started.push(start())
    const isWon = Promise.any(started).then(
      () => true,
      () => false,
    )
    if (await unlessAborted(isWon, AbortSignal.timeout(headStartMs))) break
  }
  return Promise.any(started)
}
