// A lapped relay valve filling one brake cylinder. Pressures are gauge kPa, and areas effective mm².
import type { Random } from '../../algorithms/random.ts'
import { clamp } from '../../algorithms/statistics.ts'

export interface ValveDesign {
  readonly applyLagSeconds: number
  readonly releaseLagSeconds: number
  /** The feedback chamber's lag, which makes the cylinder overshoot. */
  readonly feedbackLagSeconds: number
  /** The supply opens when the pilot leads by more than this. */
  readonly supplyLapKpa: number
  /** The exhaust opens when the pilot leads by less than this. Between the two lies the dead band. */
  readonly exhaustLapKpa: number
  readonly supplyMm2PerKpa: number
  readonly exhaustMm2PerKpa: number
  readonly exhaustPortMm2: number
  readonly volumeLitres: number
  /** What a sound cylinder loses through its seals. */
  readonly seepageMm2: number
  readonly offsetKpa: number
}

/** Fitted to the means of the paper's Table 4. */
export const BENCH_VALVE: ValveDesign = {
  applyLagSeconds: 0.103,
  releaseLagSeconds: 0.546,
  feedbackLagSeconds: 0.042,
  supplyLapKpa: 18.19,
  exhaustLapKpa: 7.83,
  supplyMm2PerKpa: 0.63,
  exhaustMm2PerKpa: 0.8,
  exhaustPortMm2: 19.9,
  volumeLitres: 10,
  seepageMm2: 0.023,
  offsetKpa: 0,
}

/** The leaks that reproduce Table 4. */
export const BENCH_LEAK_MM2 = { internal: 0.332, external: 0.076 } as const

/** One valve off the production line. */
export function manufacture(design: ValveDesign, random: Random): ValveDesign {
  const scatter = (value: number): number => value * random.uniform(0.95, 1.05)
  return {
    ...design,
    applyLagSeconds: scatter(design.applyLagSeconds),
    releaseLagSeconds: scatter(design.releaseLagSeconds),
    feedbackLagSeconds: scatter(design.feedbackLagSeconds),
    supplyMm2PerKpa: scatter(design.supplyMm2PerKpa),
    exhaustMm2PerKpa: scatter(design.exhaustMm2PerKpa),
    volumeLitres: scatter(design.volumeLitres),
    offsetKpa: design.offsetKpa + random.uniform(-1, 1),
  }
}

/** The valve with its exhausts choked, so that a release takes this many times as long. */
export function choked(valve: ValveDesign, factor: number): ValveDesign {
  return {
    ...valve,
    releaseLagSeconds: valve.releaseLagSeconds * factor,
    exhaustMm2PerKpa: valve.exhaustMm2PerKpa / factor,
    exhaustPortMm2: valve.exhaustPortMm2 / factor,
  }
}

/** What stays the same through one application. */
export interface ValveCondition {
  readonly reservoirKpa: number
  /** Friction leaves the valve lapped a little differently each time. */
  readonly frictionKpa: number
  readonly internalLeakMm2: number
  readonly externalLeakMm2: number
  /** A sticking exhaust shuts while the cylinder still holds this much. */
  readonly trappedKpa?: number
}

/** What the brake controls ask for, from a moment until the next command. */
export interface Command {
  readonly fromSeconds: number
  readonly demandKpa: number
  readonly emergencyKpa: number
  /** The wheel-slide valve can shut the cylinder off from the relay valve and vent it. */
  readonly cylinder: 'connected' | 'vented'
}

export const PRESSURES = ['demand', 'cv1', 'cv2', 'bc', 'reservoir'] as const
export type Pressure = (typeof PRESSURES)[number]
export type Pressures = Record<Pressure, Float32Array>

const STEP_SECONDS = 0.001
const ATMOSPHERE_KPA = 101.325
const CHOKED_RATIO = 0.528
const AIR_KELVIN = 293
/** kPa/s in one litre, for each mm² of choked orifice and kPa upstream. */
const FLOW_GAIN = 287 * AIR_KELVIN * (0.0404 / Math.sqrt(AIR_KELVIN)) * 1e-3
const SUPPLY_PORT_MM2 = 13
const SLIDE_VENT_MM2 = 30
/** The diaphragm compresses the pilot volume as it lifts. */
const PILOT_COUPLING = 0.23
const DIAPHRAGM_TRAVEL_KPA = 12
/** Long enough for an internal leak to fill a released cylinder to its resting pressure. */
const SETTLING_SECONDS = 8

/** The true pressures, from a released valve onwards, by Euler steps of 1 ms. The first command starts at zero. */
export function respond(
  valve: ValveDesign,
  condition: ValveCondition,
  commands: readonly Command[],
  sampleCount: number,
  rateHz: number,
): Pressures {
  const [demand, cv1, cv2, bc, reservoir] = PRESSURES.map(() => new Float32Array(sampleCount))
  const { supplyLapKpa, exhaustLapKpa, supplyMm2PerKpa, exhaustMm2PerKpa, exhaustPortMm2 } = valve
  const applyShare = STEP_SECONDS / valve.applyLagSeconds
  const releaseShare = STEP_SECONDS / valve.releaseLagSeconds
  const feedbackShare = STEP_SECONDS / valve.feedbackLagSeconds
  const gain = (FLOW_GAIN * STEP_SECONDS) / valve.volumeLitres
  const offsetKpa = valve.offsetKpa + condition.frictionKpa
  const { internalLeakMm2, reservoirKpa, trappedKpa = 0 } = condition
  const outwardMm2 = valve.seepageMm2 + condition.externalLeakMm2
  const lifted = (laggedKpa: number, feedbackKpa: number): number =>
    laggedKpa +
    PILOT_COUPLING * clamp((feedbackKpa + supplyLapKpa - laggedKpa) / (1 + PILOT_COUPLING), 0, DIAPHRAGM_TRAVEL_KPA)

  let service = 0
  let emergency = 0
  let feedback = 0
  let cylinder = trappedKpa
  let servicePilot = 0
  let emergencyPilot = 0
  let step = internalLeakMm2 > 0 ? -Math.round(SETTLING_SECONDS / STEP_SECONDS) : 0
  let command: Command = { fromSeconds: 0, demandKpa: 0, emergencyKpa: 0, cylinder: 'connected' }
  let nextCommand = 0
  for (let sample = 0; sample < sampleCount; sample++) {
    const { demandKpa, emergencyKpa } = command
    const vented = command.cylinder === 'vented'
    for (const lastStep = Math.round(sample / rateHz / STEP_SECONDS); step < lastStep; step++) {
      // The lags move before the flows are computed. The other order shifts the following error by 0.1 kPa.
      service += (demandKpa - service) * (demandKpa > service ? applyShare : releaseShare)
      emergency += (emergencyKpa - emergency) * (emergencyKpa > emergency ? applyShare : releaseShare)
      feedback += (cylinder - offsetKpa - feedback) * feedbackShare
      servicePilot = demandKpa > 0 && service >= emergency ? lifted(service, feedback) : service
      emergencyPilot = emergencyKpa > 0 && emergency > service ? lifted(emergency, feedback) : emergency
      const lead = (servicePilot > emergencyPilot ? servicePilot : emergencyPilot) - feedback
      const inMm2 = vented ? 0 : clamp(supplyMm2PerKpa * (lead - supplyLapKpa), 0, SUPPLY_PORT_MM2) + internalLeakMm2
      const exhaustMm2 = cylinder > trappedKpa ? clamp(exhaustMm2PerKpa * (exhaustLapKpa - lead), 0, exhaustPortMm2) : 0
      const outMm2 = vented ? SLIDE_VENT_MM2 : exhaustMm2
      cylinder += gain * (inMm2 * flow(reservoirKpa, cylinder) - (outMm2 + outwardMm2) * flow(cylinder, 0))
    }
    while (nextCommand < commands.length && commands[nextCommand].fromSeconds * rateHz <= sample) {
      command = commands[nextCommand++]
    }
    demand[sample] = command.demandKpa
    cv1[sample] = servicePilot
    cv2[sample] = emergencyPilot
    bc[sample] = cylinder
  }
  return { demand, cv1, cv2, bc, reservoir: reservoir.fill(reservoirKpa) }
}

/** Absolute upstream pressure times the share of choked flow that the orifice passes. */
function flow(upstreamKpa: number, downstreamKpa: number): number {
  const upstream = upstreamKpa + ATMOSPHERE_KPA
  const unchoked = (downstreamKpa + ATMOSPHERE_KPA - CHOKED_RATIO * upstream) * (1 / (1 - CHOKED_RATIO))
  if (unchoked <= 0) return upstream
  return unchoked >= upstream ? 0 : Math.sqrt(upstream * upstream - unchoked * unchoked)
}
