import { z } from 'zod'
import { API_ROOT, type Operation, OPERATIONS } from './operations.ts'

const problem = z
  .object({ error: z.string(), field: z.string().optional().describe('The one that is wrong.') })
  .meta({ id: 'Problem' })

type JsonSchema = z.core.JSONSchema.JSONSchema

export function describeApi(): object {
  const schemas: Record<string, JsonSchema> = {}
  /** Moves the named shapes that it meets to the document's components. */
  const convert = (shape: z.ZodType): JsonSchema => {
    const text = JSON.stringify(z.toJSONSchema(z.object({ shape }), { io: 'input' }))
    const { $defs, properties } = JSON.parse(text.replaceAll('#/$defs/', '#/components/schemas/')) as JsonSchema
    Object.assign(schemas, $defs)
    return properties!.shape as JsonSchema
  }
  const json = (shape: z.ZodType): object => ({ 'application/json': { schema: convert(shape) } })

  const describe = ({ id, method, summary, input, output }: Operation): object => ({
    operationId: id,
    summary,
    ...(method === 'get'
      ? { parameters: parametersOf(convert(input)) }
      : { requestBody: { required: true, content: json(input) } }),
    responses: {
      [method === 'get' ? 200 : 202]: {
        description: method === 'get' ? 'The answer.' : 'It is recorded.',
        content: output === 'csv' ? { 'text/csv': { schema: { type: 'string' } } } : json(output),
      },
      default: { description: 'What is wrong, and the remedy.', content: json(problem) },
    },
  })
  return {
    openapi: '3.1.0',
    info: { title: 'wheeltapper console', version: '1' },
    servers: [{ url: API_ROOT }],
    security: [{ token: [] }, {}],
    paths: Object.fromEntries(OPERATIONS.map((each) => [each.path, { [each.method]: describe(each) }])),
    components: {
      schemas,
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'Needed where --tokens is set.' } },
    },
  }
}

function parametersOf({ properties = {}, required = [] }: JsonSchema): object[] {
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    schema,
  }))
}
