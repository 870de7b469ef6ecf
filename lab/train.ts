// Trains a bundle. Labels that cannot teach a model, such as a depot's findings, still set its thresholds.
import { readLabels } from '../ingest/index.ts'
import { type JobChoices, withJob } from './job.ts'
import type { TrainingJob } from './workbench.ts'
import { loadWorkbench } from './workbenches.ts'
import type { Bundle } from '../schemas/bundle.ts'
import { InputError } from '../schemas/errors.ts'
import type { Report } from '../schemas/report.ts'
import { SHARE_PER_TRAIN_DAY } from '../workflows/commission/budget.ts'
import { commissionFromFiles } from '../workflows/commission/sources.ts'

/** How each workbench says that the labels lack a class, or enough of one. */
const TOO_FEW_LABELS = ['too-few-examples', 'too-few-cycles', 'one-class', 'no-labelled-data']

export interface TrainingRequest extends JobChoices, Pick<TrainingJob, 'method' | 'circuit' | 'rebuild'> {
  readonly topology: string
  readonly note: (text: string) => void
}

export async function train(request: TrainingRequest): Promise<{ bundle: Bundle; report: Report }> {
  const { topology, method, circuit, rebuild, labels } = request
  const workbench = await loadWorkbench(topology)
  try {
    return await withJob(request, (job) => workbench.train({ ...job, method, circuit, rebuild }))
  } catch (error) {
    // The shipped model is no stand-in for the paper's method, or for another circuit.
    const canKeepModel = labels !== undefined && method === 'default' && circuit === undefined
    if (!canKeepModel || !(error instanceof InputError && TOO_FEW_LABELS.includes(error.code))) throw error
    const given = { ...request, labels: await readLabels(labels), budgetPerTrainDay: SHARE_PER_TRAIN_DAY }
    const { bundle, report } = await commissionFromFiles(given)
    const kept = 'The labels are too few to train a model, so the shipped one was kept and commissioned with them.'
    const sections = [{ heading: 'Why no model was trained', text: error.message }, ...report.sections]
    return { bundle, report: { ...report, verdict: `${kept} ${report.verdict}`, sections } }
  }
}
