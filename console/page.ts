// The console and both kinds of report are the same self-contained page, with different contents.
import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { extname, join } from 'node:path'
import { html, raw } from 'hono/html'
import type { Report } from '../schemas/report.ts'
import type { WebBundle } from './build-web.ts'
import type { PageContents } from './contents.ts'

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="6" fill="none" stroke="#3d8bfd" stroke-width="3"/><circle cx="8" cy="8" r="2" fill="#3d8bfd"/></svg>',
)}`

let bundle: Promise<WebBundle> | undefined

async function loadBundle(): Promise<WebBundle> {
  if (extname(import.meta.filename) === '.ts') return (await import('./build-web.ts')).cachedWebBundle()
  return JSON.parse(await readFile(join(import.meta.dirname, 'web.json'), 'utf8')) as WebBundle
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`
}

export async function renderPage(title: string, contents: PageContents): Promise<string> {
  const { script, style } = await (bundle ??= loadBundle())
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    `connect-src ${contents.kind === 'live' ? "'self'" : "'none'"}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ')
  // With no "<" left in it, nothing in users' text can end the element.
  const data = JSON.stringify(contents).replaceAll('<', '\\u003c')
  const head = await html`<meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <meta http-equiv="Content-Security-Policy" content="${raw(policy)}" />
    <title>${title}</title>
    <link rel="icon" href="${ICON}" />`
  return `<!doctype html>
<html lang="en">
<head>${head.toString()}<style>${style}</style></head>
<body>
<noscript>This page needs JavaScript. It loads nothing from other hosts.</noscript>
<script type="application/json" id="contents">${data}</script>
<script>${script}</script>
</body>
</html>
`
}

/** One self-contained page for the result of training, evaluation or commissioning. */
export function renderReport(report: Report): Promise<string> {
  // JSON would turn these into null.
  const sections = report.sections.map(({ table, ...section }) => ({
    ...section,
    table: table && {
      columns: table.columns,
      rows: table.rows.map((row) =>
        row.map((cell) => (typeof cell === 'number' && !isFinite(cell) ? `${cell}` : cell)),
      ),
    },
  }))
  const { title, verdict, facts } = report
  return renderPage(title, { kind: 'report', title, verdict, facts, sections })
}
