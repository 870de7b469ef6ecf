// Screens live in the fragment, so that the same links work in a file, and behind a proxy at any path.
import { useEffect, useState } from 'preact/hooks'
import type { PartAddress } from '../vocabulary.ts'

export type Route =
  | { readonly screen: 'fleet' }
  | { readonly screen: 'train'; readonly train: string }
  | ({ readonly screen: 'part' } & PartAddress)
  | { readonly screen: 'fault'; readonly id: string }

export function queryOf(values: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined)
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString()
}

export const FLEET_LINK = '#/'

export function trainLink(train: string): string {
  return `#/train?${queryOf({ train })}`
}

export function partLink({ train, topology, part }: PartAddress): string {
  return `#/part?${queryOf({ train, topology, part })}`
}

export function faultLink(id: string): string {
  return `#/fault?${queryOf({ id })}`
}

function routeOf(fragment: string): Route {
  const [path, query] = fragment.split('?')
  const { train = '', topology = '', part = '', id = '' } = Object.fromEntries(new URLSearchParams(query))
  if (path === '#/train') return { screen: 'train', train }
  if (path === '#/part') return { screen: 'part', train, topology, part }
  return path === '#/fault' ? { screen: 'fault', id } : { screen: 'fleet' }
}

export function navigate(fragment: string, step: 'push' | 'replace'): void {
  history[`${step}State`](null, '', fragment)
  dispatchEvent(new HashChangeEvent('hashchange'))
}

export function useFragment(): string {
  const [, setFragment] = useState(location.hash)
  useEffect(() => {
    const follow = (): void => setFragment(location.hash)
    addEventListener('hashchange', follow)
    follow()
    return () => removeEventListener('hashchange', follow)
  }, [])
  return location.hash
}

export function useRoute(): Route {
  const route = routeOf(useFragment())
  useEffect(() => scrollTo(0, 0), [JSON.stringify(route)])
  return route
}
