import type { JSX } from 'preact'
import { SEVERITIES } from '../../../schemas/fault.ts'
import { type Filter, isNarrowing, useFilter } from '../filter.ts'
import { wordsOf } from '../format.ts'
import { FLEET_LINK } from '../routes.ts'

export function FilterBar({ topologies }: { topologies: readonly string[] }): JSX.Element {
  const [filter, change] = useFilter()
  const bound = (name: keyof Filter): { value: string; onInput: (event: Event) => void } => ({
    value: filter[name] ?? '',
    onInput: (event) => change({ [name]: (event.currentTarget as HTMLInputElement).value || undefined }),
  })
  const choice = (name: keyof Filter, values: readonly string[]): JSX.Element => (
    <select aria-label={wordsOf(name)} {...bound(name)}>
      <option value="">Any {name}</option>
      {values.map((value) => (
        <option value={value}>{wordsOf(value)}</option>
      ))}
    </select>
  )
  return (
    <search class="filter">
      <input
        type="search"
        maxLength={200}
        placeholder="Find a train, part or fault"
        aria-label="Search"
        {...bound('search')}
      />
      {choice('subsystem', topologies)}
      {choice('severity', SEVERITIES.toReversed())}
      {isNarrowing(filter) && <a href={FLEET_LINK}>Clear</a>}
    </search>
  )
}

/** Uncontrolled, since a date that is half typed has no value, and a refresh would then wipe it. */
export function DateFilter(): JSX.Element {
  const [filter, change] = useFilter()
  const field = (name: 'from' | 'to', label: string): JSX.Element => (
    <label>
      {label}{' '}
      <input
        type="date"
        name={name}
        ref={(input) => {
          if (input && input !== document.activeElement) input.value = filter[name] ?? ''
        }}
        onChange={(event) => change({ [name]: event.currentTarget.value || undefined })}
      />
    </label>
  )
  return (
    <div class="filter dates">
      {field('from', 'Open between')}
      {field('to', 'and')}
    </div>
  )
}
