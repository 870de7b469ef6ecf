// The types that the library's signatures name, besides those that index.ts lists. A test finds any that is missing.
export type { ClusterSettings } from './kafka/cluster.ts'
export type { Compression } from './kafka/record-batch.ts'
export type { RegistrySettings } from './kafka/registry.ts'
export type { Quota } from './kafka/requests.ts'
export type { Activity } from './operators/admission/input-spec.ts'
export type { DerivedTopicDefinition } from './operators/derived-topic.ts'
export type {
  DataItem,
  Gap,
  Item,
  ItemOf,
  Notices,
  Outcomes,
  PartEvent,
  Readings,
  Rejection,
  Signals,
  Suspect,
  Unknown,
} from './operators/item.ts'
export type { CusumObservation, CusumSettings, Tally } from './operators/kit/cusum.ts'
export type { InnovationSettings } from './operators/kit/kalman.ts'
export type { ResampleOptions } from './operators/kit/resample.ts'
export type { Member, SiblingOptions } from './operators/kit/siblings.ts'
export type { SprtSettings } from './operators/kit/sprt.ts'
export type { WindowOptions } from './operators/kit/window.ts'
export type { Gate, Limit } from './operators/limits/settings.ts'
export type { BatchStep, KeyedStep, MapStep, SignalHandler, StateSpec } from './operators/step.ts'
export type { DetectorSettings, Runnable, TopologyDefinition } from './operators/topology.ts'
export type { Grade } from './operators/verdict/assessment.ts'
export type { FaultRules } from './operators/verdict/fault-life.ts'
export type { Quantities, Quantity } from './schemas/quantity.ts'
export type { Subject } from './operators/verdict/ledger.ts'
export type { Log } from './runtime/checks.ts'
export type { EmbeddedOptions, Feed, FeedEntry } from './runtime/embedded.ts'
export type { Loss } from './runtime/kafka/pipeline.ts'
export type { NearnessListener } from './runtime/run-step.ts'
export type { Counts, StepObserver } from './runtime/task.ts'
export type { Conversion, Earlier } from './schemas/avro.ts'
export type { Bundle, Manifest } from './schemas/bundle.ts'
export type { EventKind } from './schemas/event.ts'
export type { EvidenceNetwork, Outlook, Plot } from './schemas/evidence.ts'
export type { Severity } from './schemas/fault.ts'
export type { Status } from './schemas/health.ts'
export type { Input, Origin, RejectedRows } from './schemas/input.ts'
export type { StateRecord } from './schemas/state.ts'
export type { BuildSettings, Subsystem } from './topologies/subsystem.ts'
export type { Reading, RecordKind, RecordOf } from './workflows/kafka/read.ts'
export type { Routing } from './workflows/kafka/topic-plan.ts'
export type { RefusedSetting } from './workflows/kafka/topic-policy.ts'
export type { EnsuredTopic, TopicsRequest } from './workflows/kafka/topics.ts'
export type { LoadedTopology, TopologyChoices } from './workflows/topologies.ts'
