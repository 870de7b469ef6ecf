// Bundles web/ into one script and one style sheet. A clone does so on first use; the package ships the result:
//   node console/build-web.ts dist/console
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { build } from 'rolldown'

export interface WebBundle {
  readonly script: string
  readonly style: string
}

const WEB = join(import.meta.dirname, 'web')
const STYLE_SHEETS = ['base.css', 'fleet.css', 'detail.css']

export async function buildWeb(): Promise<WebBundle> {
  const { output } = await build({
    input: join(WEB, 'main.tsx'),
    tsconfig: join(WEB, 'tsconfig.json'),
    write: false,
    output: { format: 'iife', minify: true, postBanner: '/*! Includes Preact, MIT licence, (c) Jason Miller */' },
  })
  const sheets = await Promise.all(STYLE_SHEETS.map((name) => readFile(join(WEB, 'styles', name), 'utf8')))
  return { script: output[0].code, style: sheets.join('\n') }
}

if (import.meta.main) await writeFile(join(process.argv[2], 'web.json'), JSON.stringify(await buildWeb()))
