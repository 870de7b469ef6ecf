import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, it } from 'vitest'

const proseOf = (page) => readFileSync(page, 'utf8').replaceAll(/^```[^]*?^```/gm, '')
/** As GitHub makes them. */
const anchorsOf = (page) =>
  Array.from(proseOf(page).matchAll(/^#+ (.*)$/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  )

it('has no link to a page or a heading that is not there', () => {
  const links = globSync(['*.md', 'docs/**/*.md']).flatMap((page) =>
    Array.from(proseOf(page).matchAll(/]\((?!https?:)([^)#]*)#?([^)]*)\)/g), ([link, path, anchor]) => ({
      name: `${page}: ${link}`,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  )
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  )
  expect(links.length).toBeGreaterThan(100)
  expect(broken.map(({ name }) => name)).toEqual([])
})
