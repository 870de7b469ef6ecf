import { UnavailableError } from '../../kafka/errors.ts'
import { pause } from '../../kafka/waiting.ts'
import type { Phase, WorkerSettings } from './pipeline.ts'

/** Waits while the registry is down or missing. If interrupted, the work is left undone. */
export async function whenAvailable(
  { settings, setPhase }: { readonly settings: WorkerSettings; readonly setPhase: (phase: Phase) => void },
  interrupted: AbortSignal,
  work: () => Promise<void>,
  meanwhile?: () => Promise<void>,
): Promise<void> {
  for (let failures = 0; !interrupted.aborted; failures++) {
    try {
      await work()
      if (failures === 0) return
      settings.log.info('Carrying on.')
      return setPhase({ kind: 'running' })
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error
      if (failures === 0) settings.log.warn(`${error.message} Waiting.`)
      setPhase({ kind: 'waiting', reason: error.message })
      await meanwhile?.()
      await pause(Math.min(100 * 2 ** failures, 5000), interrupted)
    }
  }
}
