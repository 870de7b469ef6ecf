// The library: what a custom topology is written, tested and run with.

// Writing
export { z } from 'zod'
export { admit } from './operators/admission/admit.ts'
export type { ChannelSpec, InputSpec, SensorRules } from './operators/admission/input-spec.ts'
export type { Chain } from './operators/chain.ts'
export { defineDerivedTopic } from './operators/derived-topic.ts'
export { type Lane, type LimitReport, type Part, type Renewal, type SensorReport, touches } from './operators/item.ts'
export type { Limits, LimitSettings } from './operators/limits/settings.ts'
export {
  batchStep,
  type Context,
  type Debounce,
  type GoodRun,
  keyedStep,
  mapStep,
  type Step,
} from './operators/step.ts'
export { defineTopology, type Topology } from './operators/topology.ts'
export type { Assessment, Explanation, Finding } from './operators/verdict/assessment.ts'
export * as avro from './schemas/avro.ts'
export { copySamples } from './schemas/sample-blocks.ts'
export { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from './schemas/time.ts'

// The detector kit
export { fade, fadingGain } from './algorithms/fading-mean.ts'
export { accumulate, type Accumulated } from './operators/kit/cusum.ts'
export { kalmanInnovation } from './operators/kit/kalman.ts'
export { type Baseline, type BaselineSettings, learnThenFreeze } from './operators/kit/learn-then-freeze.ts'
export { type OnnxInput, type OnnxOptions, runOnnx } from './operators/kit/onnx.ts'
export { type GridSamples, resample } from './operators/kit/resample.ts'
export {
  type Alarm,
  type AlarmRule,
  type Alarms,
  alarmsSchema,
  hasFailed,
  renewAlarms,
  type SensorAlarm,
  sensorAlarm,
  type SensorCheck,
} from './operators/kit/sensor-alarm.ts'
export { pairSiblings, type WithSiblings } from './operators/kit/siblings.ts'
export { sequentialTests, type Tested } from './operators/kit/sprt.ts'
export { cutWindows, type SignalWindow } from './operators/kit/window.ts'

// Mathematics on plain arrays
export * as algorithms from './algorithms/index.ts'

// Records
export type { Output } from './runtime/task.ts'
export { InputError } from './schemas/errors.ts'
export type { MaintenanceEvent } from './schemas/event.ts'
export type { Fault } from './schemas/fault.ts'
export { type Frame, samplesOf } from './schemas/frame.ts'
export type { Health } from './schemas/health.ts'
export type { Rejected } from './schemas/rejected.ts'

// Testing
export { checkSteps } from './runtime/checks.ts'
export { EmbeddedDriver, RESTART, resultsOf, runEmbedded } from './runtime/embedded.ts'

// Running on files and on Kafka
export { ensureTopics, type KafkaSettings, publishFrames, readRecords, writeEvent } from './workflows/kafka/index.ts'
export { type FileRun, type KafkaRun, runOnFiles, runOnKafka, type RunOptions } from './workflows/library.ts'
export { loadTopologies } from './workflows/topologies.ts'

export type * from './library-types.ts'
