// Our own cautious choices, not a standard's.
import type { Limits } from '../../operators/limits/settings.ts'

export const LIMITS: Limits = {
  dragging: {
    channel: 'bc',
    component: null,
    // About what overcomes a caliper's return spring.
    above: 20,
    margin: 10,
    // Several times as long as a sound passenger brake takes to release.
    for: '15s',
    while: [{ channel: 'demand', below: 10 }],
    unless: [
      { channel: 'cv2', above: 20 },
      { channel: 'parking', above: 0.5 },
      { channel: 'holding', above: 0.5 },
    ],
    // An emergency or holding brake fills every cylinder of the train, and may not show in `demand`.
    unlessPeersAbove: 100,
    severity: 'urgent',
    advice:
      'Pressure stays in the cylinder after release, so the brake is dragging. Tell operations now, and isolate and release this brake. Inspect its pads, discs and wheels for heat, and test the relay valve and its exhaust.',
  },
}
