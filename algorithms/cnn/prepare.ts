import { fromBinary, isMessage, toBinary } from '@bufbuild/protobuf'
import { ModelProtoSchema, TensorProto_DataLocation as DataLocation, TensorProtoSchema } from 'onnx-buf'
import { poolFirst } from './pool-first.ts'
import { scaleFirst } from './scale-first.ts'

/** The model as the runtime should be given it. */
export function prepare(onnx: Uint8Array): Uint8Array {
  const model = fromBinary(ModelProtoSchema, onnx)
  // The runtime would look for external weights in the current directory, where no bundle's hash covers them.
  if (hasExternalWeights(model))
    throw new Error('Its weights are in another file. Save it as one file, as onnx.save(onnx.load(path), path) does.')
  const { graph } = model
  // A branch or a loop may read any value without naming it as an input.
  if (graph && !graph.node.some((node) => node.attribute.some(({ g, graphs }) => g || graphs.length > 0))) {
    poolFirst(graph)
    scaleFirst(graph)
  }
  return toBinary(ModelProtoSchema, model)
}

/** Tensors also lie in attributes, branches and functions. */
function hasExternalWeights(part: unknown): boolean {
  if (isMessage(part, TensorProtoSchema)) return part.dataLocation === DataLocation.EXTERNAL
  return (Array.isArray(part) || isMessage(part)) && Object.values(part).some(hasExternalWeights)
}
