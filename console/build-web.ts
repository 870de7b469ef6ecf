// Bundles web/ into one script and one style sheet. A clone does so on first use; the package ships the result:
//   node console/build-web.ts dist/console
import { statSync } from 'node:fs'
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { dirname, isAbsolute, join, relative } from 'node:path'

export interface WebBundle {
  readonly script: string
  readonly style: string
}

interface Build {
  readonly bundle: WebBundle
  /** When each file that went into it had last changed, by its path in the clone. */
  readonly sources: Readonly<Record<string, number | undefined>>
}

const ROOT = join(import.meta.dirname, '..')
const WEB = join(ROOT, 'console/web')
const STYLE_SHEETS = ['base.css', 'fleet.css', 'detail.css', 'print.css'].map((name) => join(WEB, 'styles', name))
const CACHE = join(ROOT, 'node_modules/.cache/wheeltapper/web.json')

function changedAtMs(path: string): number | undefined {
  return statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs
}

async function buildWeb(): Promise<Build> {
  const { build } = await import('rolldown')
  const tsconfig = join(WEB, 'tsconfig.json')
  const { output } = await build({
    input: join(WEB, 'main.tsx'),
    tsconfig,
    write: false,
    output: {
      format: 'iife',
      minify: true,
      postBanner: '/*! Includes Preact, MIT licence, (c) Jason Miller; and D3, ISC licence, (c) Mike Bostock */',
    },
  })
  const [{ code, moduleIds }] = output
  const sheets = await Promise.all(STYLE_SHEETS.map((path) => readFile(path, 'utf8')))
  const paths = [...moduleIds.filter(isAbsolute), ...STYLE_SHEETS, tsconfig, import.meta.filename]
  return {
    bundle: { script: code, style: sheets.join('\n') },
    sources: Object.fromEntries(paths.map((path) => relative(ROOT, path)).map((path) => [path, changedAtMs(path)])),
  }
}

async function keep(build: Build): Promise<void> {
  await mkdir(dirname(CACHE), { recursive: true })
  // Renamed into place, because another process may be reading it.
  await writeFile(`${CACHE}.${process.pid}`, JSON.stringify(build))
  await rename(`${CACHE}.${process.pid}`, CACHE)
}

export async function cachedWebBundle(): Promise<WebBundle> {
  const kept = await readFile(CACHE, 'utf8')
    .then((text) => JSON.parse(text) as Build)
    .catch(() => undefined)
  if (kept && Object.entries(kept.sources).every(([path, ms]) => changedAtMs(path) === ms)) return kept.bundle
  const build = await buildWeb()
  // A clone that cannot be written to just bundles each time.
  await keep(build).catch(() => {})
  return build.bundle
}

if (import.meta.main) await writeFile(join(process.argv[2], 'web.json'), JSON.stringify((await buildWeb()).bundle))
