// The example detector, joined to the pieces of code in docs/getting-started/install.md.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

export const EXPECTED_LINE = 'car1/cabinet The cabinet is at 74 °C.\n'

const blocks = [...readFileSync('docs/getting-started/install.md', 'utf8').matchAll(/```ts\n(.*?)```/gs)].map(
  ([, code]) => code,
)

/** Writes a program into `folder`, to be run there. It prints EXPECTED_LINE for frames in memory, then for `source`. */
export function writeProgram(folder: string, library: string, source: 'file' | { broker: string; prefix: string }) {
  const example = readFileSync('examples/hot-cabinet.ts', 'utf8').replace("'../index.ts'", JSON.stringify(library))
  const rows = Array.from({ length: 60 }, (_, minute) => {
    return `${new Date(Date.UTC(2026, 0, 1, 8, minute)).toISOString()},unit-7,car1/cabinet,${30 + minute}\n`
  })
  writeFileSync(join(folder, 'cabinet.csv'), `time,train,part,cabinet [Cel]\n${rows.join('')}`)
  const [onFile, onKafka] = blocks
  const named = /\['127\.0\.0\.1:9092'\] \}, prefix: 'trial'/
  if (!named.test(onKafka)) throw new Error("The page's broker cannot be replaced by the test's.")
  const code = source === 'file' ? onFile : onKafka.replace(named, `['${source.broker}'] }, prefix: '${source.prefix}'`)
  const path = join(folder, source === 'file' ? 'on-file.mts' : 'on-kafka.mts')
  writeFileSync(path, example + code)
  return path
}
