# A two-level inverter and its induction motor, as a bond graph. The Bayesian network's structure is derived from this file.
version: 1

# A name that holds $ stands for one name for each phase.
phases: [a, b, c]
supply: supply

# The prior of a failure mode is its rate times this horizon, which is also how far ahead the prognosis looks.
horizonHours: 720

elements:
  supply: Se
  link: 0

  # Each switch is an IGBT with a diode across it. Failure rates are in FIT (failures in 10^9 hours): an assumed
  # 1,000 FIT for a module, of which 37% are opens and 43% shorts. Put in your fleet's own.
  $.leg: 1
  $.upper.pair: 0
  $.upper: { type: R, failures: { open: 370, short: 430 } }
  $.upper.diode: R
  $.terminal: 0
  $.lower: { type: R, failures: { open: 370, short: 430 } }
  $.lower.diode: R

  $.winding: 1
  $.resistance: R
  $.leakage: I
  # Projects the phase on to the air gap's rotating field.
  $.axis: TF
  star: 0
  insulation: R

  gap: 0
  magnetising: I
  iron: R
  cage: 1
  cage.resistance: R
  cage.leakage: I
  torque: GY
  shaft: 1
  inertia: I
  friction: R
  load: Se

bonds:
  - supply -> link -> $.leg -> $.terminal -> $.winding -> $.axis -> gap -> cage -> torque -> shaft -> load
  - $.leg -> $.upper.pair -> $.upper
  - $.upper.pair -> $.upper.diode
  - $.terminal -> $.lower
  - $.terminal -> $.lower.diode
  - $.winding -> $.resistance
  - $.winding -> $.leakage
  - $.winding -> star -> insulation
  - gap -> magnetising
  - gap -> iron
  - cage -> cage.resistance
  - cage -> cage.leakage
  - shaft -> inertia
  - shaft -> friction

# What the network keeps of the causal graph. The first state of each is the normal one.
quantities:
  $.voltage:
    of: [effort $.terminal]
    states: [normal, cannot-rise, cannot-fall, floating, stuck-high, stuck-low]
  $.current:
    of: [flow $.winding]
    states: [normal, displaced, no-positive, no-negative, none, surge-positive, surge-negative]
  stator.heat: { of: [loss $.resistance], states: [normal, overheating] }
  stator.flux: { of: [stored $.leakage, stored magnetising], states: [normal, fault] }
  rotor.current: { of: [flow cage], states: [normal, excessive] }
  rotor.heat: { of: [loss cage.resistance], states: [normal, overheating] }
  rotor.flux: { of: [stored cage.leakage, stored magnetising], states: [normal, fault] }

# Each is named for its channel, and its states are the signatures that the detector reads from that channel.
sensors:
  i$:
    of: [flow $.winding]
    states: [alternating, low, high, no-positive, no-negative, none, surge-positive, surge-negative, quiet]
  $.upper.vce: { of: [effort $.upper], states: [conducts, idle, blocks-when-on, conducts-when-off] }
  $.lower.vce: { of: [effort $.lower], states: [conducts, idle, blocks-when-on, conducts-when-off] }
  $.upper.desaturation: { of: [flow $.upper], states: [clear, raised] }
  $.lower.desaturation: { of: [flow $.lower], states: [clear, raised] }
  stator.temperature: { of: [loss $.resistance], states: [normal, hot] }
