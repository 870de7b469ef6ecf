import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { messageOf } from '../../../schemas/errors.ts'
import { download } from '../data.ts'
import { useSession } from '../session.tsx'

export function ExportButton({
  file,
  query,
}: {
  file: string
  query: Record<string, string | undefined>
}): JSX.Element | null {
  const [problem, setProblem] = useState<string>()
  if (!useSession().status) return null
  const save = (): void => {
    setProblem(undefined)
    download(file, query).catch((error: unknown) => setProblem(messageOf(error)))
  }
  return (
    <button class="quiet" onClick={save} title={problem} aria-label={`Export ${file}`}>
      {problem ? 'Export failed' : 'CSV'}
    </button>
  )
}
