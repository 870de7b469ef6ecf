import type { JSX } from 'preact'
import type { ReplayStatus } from '../../source.ts'
import { formatShare, formatTime } from '../format.ts'

export function replayTitleOf({ name, done }: ReplayStatus): string {
  return `Replay ${name} (${done === null ? 'progress unknown' : `${formatShare(done)} done`})`
}

export function ReplayBanner({ replay }: { replay: ReplayStatus }): JSX.Element {
  const { from, to, trains, done } = replay
  const range = `Frames from ${from ? formatTime(from) : 'the oldest'} ${to ? `to ${formatTime(to)}` : 'and then as they arrive'}`
  return (
    <p class="banner" role="status">
      <b>{replayTitleOf(replay)}.</b> This is not the live fleet.{' '}
      {done !== null && `${range}${trains ? `, of ${trains.join(', ')}` : ''}.`}{' '}
      {done !== 1 && <b>Faults in the frames that it has not reached are missing.</b>}
    </p>
  )
}
