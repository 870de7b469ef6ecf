import { create, toBinary } from '@bufbuild/protobuf'
import {
  AttributeProto_AttributeType as AttributeType,
  AttributeProtoSchema,
  GraphProtoSchema,
  ModelProtoSchema,
  NodeProtoSchema,
  TensorProto_DataType as DataType,
  TensorProtoSchema,
  ValueInfoProtoSchema,
  type ValueInfoProto,
} from 'onnx-buf'

type Attributes = Readonly<Record<string, number | readonly number[]>>
/** A text stands for a size that is chosen at run time. */
type Dimensions = readonly (number | string)[]

export const FLOAT_TYPE: number = DataType.FLOAT

/** Builds an ONNX model (IR 8, opset 17). Values are known by their names. */
export class Graph {
  readonly #graph = create(GraphProtoSchema, { name: 'network' })
  #valueCount = 0

  input(name: string, dimensions: Dimensions): string {
    this.#graph.input.push(describe(name, dimensions))
    return name
  }

  output(name: string, value: string, dimensions: Dimensions): void {
    this.#graph.node.push(create(NodeProtoSchema, { opType: 'Identity', input: [value], output: [name] }))
    this.#graph.output.push(describe(name, dimensions))
  }

  floats(values: ArrayLike<number>, dimensions: readonly number[] = []): string {
    return this.#constant(DataType.FLOAT, Float32Array.from(values).buffer, dimensions)
  }

  integers(values: readonly number[]): string {
    return this.#constant(DataType.INT64, BigInt64Array.from(values, BigInt).buffer, [values.length])
  }

  apply(operator: string, inputs: readonly string[], attributes: Attributes = {}): string {
    return this.#node(operator, inputs, attributes, 1)[0]
  }

  reshape(value: string, dimensions: readonly number[]): string {
    return this.apply('Reshape', [value, this.integers(dimensions)])
  }

  split(value: string, axis: number, sizes: readonly number[]): string[] {
    return this.#node('Split', [value, this.integers(sizes)], { axis }, sizes.length)
  }

  /** Applies `operator` to each head's columns on its own. */
  perHead(operator: string, value: string, heads: readonly number[]): string {
    const parts = this.split(value, 1, heads).map((head) => this.apply(operator, [head], { axis: 1 }))
    return this.apply('Concat', parts, { axis: 1 })
  }

  toBytes(): Uint8Array {
    const header = { irVersion: 8n, producerName: 'wheeltapper', opsetImport: [{ version: 17n }] }
    return toBinary(ModelProtoSchema, create(ModelProtoSchema, { ...header, graph: this.#graph }))
  }

  #constant(dataType: number, bytes: ArrayBuffer, dimensions: readonly number[]): string {
    const name = `v${this.#valueCount++}`
    const tensor = { name, dataType, dims: dimensions.map(BigInt), rawData: new Uint8Array(bytes) }
    this.#graph.initializer.push(create(TensorProtoSchema, tensor))
    return name
  }

  #node(opType: string, inputs: readonly string[], attributes: Attributes, outputCount: number): string[] {
    const output = Array.from({ length: outputCount }, () => `v${this.#valueCount++}`)
    const attribute = Object.entries(attributes).map(([name, value]) =>
      typeof value === 'number'
        ? create(AttributeProtoSchema, { name, type: AttributeType.INT, i: BigInt(value) })
        : create(AttributeProtoSchema, { name, type: AttributeType.INTS, ints: value.map(BigInt) }),
    )
    this.#graph.node.push(create(NodeProtoSchema, { opType, input: [...inputs], output, attribute }))
    return output
  }
}

function describe(name: string, dimensions: Dimensions): ValueInfoProto {
  const dim = dimensions.map((size) =>
    typeof size === 'string'
      ? { value: { case: 'dimParam' as const, value: size } }
      : { value: { case: 'dimValue' as const, value: BigInt(size) } },
  )
  return create(ValueInfoProtoSchema, {
    name,
    type: { value: { case: 'tensorType', value: { elemType: DataType.FLOAT, shape: { dim } } } },
  })
}
