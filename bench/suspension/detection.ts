// The detection trials of `evaluate suspension`, at a size that takes a few minutes.
//
//   node bench/suspension/detection.ts
import { Random } from '../../algorithms/random.ts'
import { formatReport } from '../../cli/output.ts'
import { measureDetection } from '../../lab/suspension/detection.ts'
import { measureUnseen, SIZES } from '../../lab/suspension/unseen.ts'
import { joinReport } from '../../lab/workbench.ts'
import { noProgress } from '../../schemas/progress.ts'
import { defaultBundle } from '../../workflows/bundles.ts'

const job = { bundle: await defaultBundle('suspension'), seed: 2027, effort: 'full', progress: noProgress } as const
const random = new Random(job.seed)
console.log(formatReport(joinReport("The paper's car", [await measureDetection(job, random.fork('detection'), 10)])))
const sizes = { ...SIZES.full, trains: 5, seconds: 900, metros: 6 }
console.log(formatReport(joinReport('Unseen vehicles', await measureUnseen(job, random.fork('unseen'), sizes))))
