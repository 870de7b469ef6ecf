import * as avro from './avro.ts'

/** Keeps a fault record, and the state that holds it, small. */
export const EVIDENCE_LIMITS = { plots: 4, seriesPerPlot: 6, pointsPerSeries: 240 } as const

const plotSchema = avro.record('Plot', {
  title: avro.string,
  xLabel: avro.documented('With its unit. "time" means microseconds since 1970.', avro.string),
  yLabel: avro.string,
  x: avro.array(avro.double),
  series: avro.array(
    avro.record('Series', {
      name: avro.string,
      role: avro.oneOf(['observed', 'reference', 'limit']),
      y: avro.documented('One finite value for each x.', avro.array(avro.double)),
    }),
  ),
})

const networkSchema = avro.record('Network', {
  nodes: avro.array(
    avro.record('NetworkNode', {
      name: avro.string,
      probability: avro.documented('Posterior probability of being abnormal.', avro.double),
      parents: avro.array(avro.string),
    }),
  ),
  path: avro.documented('The nodes through which the fault propagates, cause first.', avro.array(avro.string)),
})

const outlookSchema = avro.record(
  'Outlook',
  {
    indicator: avro.string,
    limit: avro.double,
    expected: avro.timestampMicros,
    earliest: avro.timestampMicros,
    latest: avro.timestampMicros,
  },
  'When a trending indicator will reach its limit, with an 80% interval.',
)

export const evidenceSchema = avro.record('Evidence', {
  from: avro.documented('Start of the input that the fault rests on.', avro.timestampMicros),
  to: avro.documented('End of that input.', avro.timestampMicros),
  values: avro.namedNumbers,
  plots: avro.array(plotSchema),
  network: avro.nullable(networkSchema),
  outlook: avro.documented('Null where there is no trend.', avro.nullable(outlookSchema)),
})

export type Plot = avro.Infer<typeof plotSchema>
export type EvidenceNetwork = avro.Infer<typeof networkSchema>
export type Outlook = avro.Infer<typeof outlookSchema>
export type Evidence = avro.Infer<typeof evidenceSchema>
