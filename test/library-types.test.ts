import { relative, resolve } from 'node:path'
import { type Node, SyntaxKind } from 'typescript/ast'
import { API, type Symbol, SymbolFlags } from 'typescript/sync'
import { expect, it, onTestFinished } from 'vitest'

const NAMED_TYPE = SymbolFlags.Interface | SymbolFlags.TypeAlias | SymbolFlags.Class

/** Bodies, private members and those that the build strips are no part of a signature. */
function* typeNamesIn(node: Node & Record<string, any>): Generator<Node> {
  if (node.kind === SyntaxKind.Block || node.name?.kind === SyntaxKind.PrivateIdentifier) return
  if (node.jsDoc?.some((comment: Node) => comment.getText().includes('@internal'))) return
  if (node.kind === SyntaxKind.TypeReference) yield node.typeName
  if (node.kind === SyntaxKind.ExpressionWithTypeArguments) yield node.expression
  const children: Node[] = []
  node.forEachChild((child) => void children.push(child))
  for (const child of children) yield* typeNamesIn(child)
}

it('the library exports every type that its signatures name', () => {
  const api = new API({ cwd: process.cwd() })
  onTestFinished(() => api.close())
  const config = resolve('scripts/tsconfig.build.json')
  const { program, checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config)!
  const targetOf = (symbol: Symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol)
  const isOurs = ({ declarations }: Symbol) => declarations.some(({ path }) => !path.includes('node_modules'))
  const exportsOf = (module: Symbol): Symbol[] =>
    checker
      .getExportsOfModule(module)
      .map(targetOf)
      .filter(isOurs)
      .flatMap((symbol) => (symbol.flags & SymbolFlags.ValueModule ? exportsOf(symbol) : symbol))

  const exported = exportsOf(checker.getSymbolAtLocation(program.getSourceFile(resolve('index.ts'))!)!)
  const reached = new Map(exported.map((symbol) => [symbol.id, symbol]))
  const missing: string[] = []
  for (const { name, declarations } of reached.values()) {
    for (const typeName of declarations.flatMap((handle) => [...typeNamesIn(handle.resolve()!)])) {
      const type = targetOf(checker.getSymbolAtLocation(typeName)!)
      if (!(type.flags & NAMED_TYPE) || !isOurs(type) || reached.has(type.id)) continue
      reached.set(type.id, type)
      missing.push(`${relative('.', type.declarations[0].path)} ${type.name}, named by ${name}`)
    }
  }
  expect(exported.map(({ name }) => name)).toEqual(expect.arrayContaining(['defineTopology', 'trainSvm', 'record']))
  expect(missing, 'Add these to library-types.ts or algorithms/index.ts').toEqual([])
})
