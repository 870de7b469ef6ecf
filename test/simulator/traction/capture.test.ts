import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { mean, standardDeviation } from '../../../algorithms/statistics.ts'
import { type Scenario, simulateCapture } from '../../../simulator/traction/capture.ts'
import { SWITCHES } from '../../../simulator/traction/circuit.ts'
import { CONTROLS } from '../../../simulator/traction/controller.ts'
import { REFERENCE_DRIVE } from '../../../simulator/traction/drive.ts'
import { heatAfter } from '../../../simulator/traction/heat.ts'

const onesidednessOf = (amps: Float32Array) => mean(amps) / mean(amps.map(Math.abs))

function capture(change: Partial<Scenario>, seed = 1) {
  const scenario: Scenario = {
    frequencyHz: 80,
    slipHz: 2,
    control: 'open-loop',
    manoeuvre: { kind: 'steady' },
    open: [],
    shorted: null,
    ...change,
  }
  const { channels, truth } = simulateCapture(
    { ...REFERENCE_DRIVE, noiseShare: 0 },
    scenario,
    'all',
    new Random(seed),
    new Random(0),
  )
  return { truth, of: (name: string) => channels.find((channel) => channel.name === name)!.samples }
}

describe('the inverter and motor', () => {
  it('gives 117 A and 727 N·m at the rated point', () => {
    const { truth, of } = capture({ frequencyHz: 140 })
    expect(Math.abs(standardDeviation(of('ia')) - 117)).toBeLessThan(2)
    expect(Math.abs(truth.torqueNewtonMetres - 727)).toBeLessThan(8)
  })

  it.each(CONTROLS)('follows a torque step into regeneration under %s control', (control) => {
    expect(Math.abs(capture({ control }).truth.torqueNewtonMetres - 700)).toBeLessThan(35)
    expect(
      capture({ control, manoeuvre: { kind: 'torque-step', atSeconds: 0, slipHz: -2 } }).truth.torqueNewtonMetres,
    ).toBeLessThan(-600)
  })

  it.each(SWITCHES)('loses a half-wave and some torque, but does not trip, with %s open', (name) => {
    const { truth, of } = capture({ open: [name] })
    expect(onesidednessOf(of(`i${name[0]}`))).toBeCloseTo(name.endsWith('upper') ? -1 : 1, 1)
    expect(Math.abs(truth.torqueNewtonMetres - 640)).toBeLessThan(15)
    expect(Math.max(...of(`i${name[0]}`).map(Math.abs))).toBeGreaterThan(290)
    for (const other of SWITCHES) expect(of(`${other}.desaturation`)).not.toContain(1)
  })

  it.each(SWITCHES)("trips on the partner's flag, 150 ms into the record, with %s shorted", (name) => {
    const { of } = capture({ shorted: name })
    const partner = SWITCHES[(SWITCHES.indexOf(name) + 3) % 6]
    expect(SWITCHES.map((other) => of(`${other}.desaturation`).indexOf(1))).toEqual(
      SWITCHES.map((other) => (other === partner ? 1500 : -1)),
    )
    for (const other of SWITCHES) expect(of(`${other}.gate`).subarray(1501)).not.toContain(1)
    expect(mean(of(`${name}.vce`).subarray(1500))).toBe(0)
    const after = of(`i${name[0]}`).subarray(1520)
    expect(onesidednessOf(after)).toBeCloseTo(name.endsWith('upper') ? 1 : -1, 2)
    expect(Math.abs(Math.max(...after.map(Math.abs)) - 875)).toBeLessThan(475)
  })

  it('carries DC at an even pulse ratio, and not half a hertz away', () => {
    const leanAt = (frequencyHz: number) =>
      Math.max(
        ...[1, 2, 3, 4, 5, 6].map((seed) =>
          Math.abs(onesidednessOf(capture({ frequencyHz, slipHz: 0.05 }, seed).of('ia'))),
        ),
      )
    expect(leanAt(125)).toBeGreaterThan(0.6)
    expect(leanAt(124.4)).toBeLessThan(0.3)
  })

  it('heats with a lag of ten minutes', () => {
    expect(heatAfter({ stator: 0, rotor: 1 }, { stator: 1, rotor: 0 }, 600)).toEqual({
      stator: expect.closeTo(0.632, 3),
      rotor: expect.closeTo(0.368, 3),
    })
  })
})
