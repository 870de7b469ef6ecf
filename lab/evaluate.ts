// The report of `evaluate`, which stands alone: it opens with its verdict, and says what was run.
import type { Bundle } from '../schemas/bundle.ts'
import type { Report } from '../schemas/report.ts'
import { evaluateBudget } from './budget.ts'
import { factsOf } from './facts.ts'
import type { Job } from './workbench.ts'
import { loadWorkbench } from './workbenches.ts'

export async function evaluate(bundles: readonly Bundle[], job: Job, measure: 'detection' | 'budget'): Promise<Report> {
  const [bundle] = bundles
  const workbench = await loadWorkbench(bundle.manifest.topology)
  const report = await (measure === 'budget' ? evaluateBudget(bundles, job) : workbench.evaluate({ ...job, bundle }))
  const data = job.recordings ? `Recorded: ${job.recordings.description}` : `Simulated, with --seed ${job.seed}`
  const names = bundles.map(({ manifest }) => `${manifest.topology} ${manifest.hash}`)
  const facts = bundles.length > 1 ? { Bundles: names.join(', '), Data: data } : factsOf(bundle, workbench, data)
  const isQuick = job.effort === 'quick'
  return {
    ...report,
    verdict: [report.verdict, isQuick && 'This was a --quick run, which is too small to rely on.']
      .filter(Boolean)
      .join(' '),
    facts: { ...facts, Effort: isQuick ? 'A first look (--quick)' : 'Full' },
  }
}
