// Scores the public sets through `analyze`, from the files that it writes.
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { mean } from '../../algorithms/statistics.ts'
import { noProgress } from '../../schemas/progress.ts'
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, parseInstantMicros, SECOND_MICROS } from '../../schemas/time.ts'
import type { Status } from '../../schemas/health.ts'
import { indexLabels } from '../../schemas/label.ts'
import { analyze } from '../../workflows/analyze.ts'
import { withFiles } from '../../workflows/files.ts'
import { GradeConfusion, truthOf } from '../../lab/running-gear/confusion.ts'

const MAPPINGS = join(import.meta.dirname, '../../examples/mappings')
const SKAB_TRAINING_ROWS = 400

interface Written {
  readonly part: string
  readonly time: string
}
interface WrittenHealth extends Written {
  readonly status: Status
}
interface WrittenFault extends Written {
  readonly id: string
  readonly condition: string
  readonly component: string
  readonly severity: string
  readonly evidence: { readonly outlook: { earliest: string; latest: string } | null }
}

async function analyzed(
  files: string[],
  mapping: string | undefined,
  baselineMicros: number,
): Promise<{ health: WrittenHealth[]; faults: WrittenFault[] }> {
  const out = await mkdtemp(join(tmpdir(), 'wheeltapper-'))
  const read = async <Record>(name: string): Promise<Record[]> =>
    (await readFile(join(out, name), 'utf8'))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line) as Record)
  try {
    await analyze({ files, mapping, topology: 'running-gear', baselineMicros, out, progress: noProgress, note() {} })
    return { health: await read('health.jsonl'), faults: await read('faults.jsonl') }
  } finally {
    await rm(out, { recursive: true })
  }
}

async function tablesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder, { recursive: true })
  return names
    .filter((name) => /\.csv(\.gz)?$/.test(name))
    .sort()
    .map((name) => join(folder, name))
}

export interface BearingLife {
  readonly bearing: string
  /** The first record of each fault. */
  readonly faults: readonly { condition: string; component: string; shareOfLife: number; warningSeconds: number }[]
  readonly alarmsInFirstHalf: number
  readonly statusChanges: number
  /** For each outlook that was given, whether the part turned faulty inside its interval. */
  readonly outlooks: readonly boolean[]
}

export async function scorePronostia(folder: string): Promise<BearingLife[]> {
  const chosen = { files: await tablesIn(folder), mapping: join(MAPPINGS, 'pronostia.yaml') }
  const { health, faults } = await analyzed(chosen.files, chosen.mapping, 15 * MINUTE_MICROS)
  const parts = await withFiles(chosen, noProgress, async (opened) => opened.parts)
  return parts.map(({ part, firstMicros, lastMicros }) => {
    const shareOf = ({ time }: Written): number => (parseInstantMicros(time) - firstMicros) / (lastMicros - firstMicros)
    const statuses = health.filter((record) => record.part === part && record.status !== 'unknown')
    const records = faults.filter((record) => record.part === part)
    const faultyAt = statuses.find(({ status }) => status === 'faulty')?.time ?? ''
    return {
      bearing: part,
      faults: Array.from(Map.groupBy(records, ({ id }) => id).values(), ([first]) => ({
        condition: first.condition,
        component: first.component,
        shareOfLife: shareOf(first),
        warningSeconds: (lastMicros - parseInstantMicros(first.time)) / SECOND_MICROS,
      })),
      alarmsInFirstHalf: statuses.filter((record) => record.status !== 'healthy' && shareOf(record) < 0.5).length,
      statusChanges: statuses.filter(({ status }, index) => index > 0 && status !== statuses[index - 1].status).length,
      outlooks: records.flatMap(({ evidence: { outlook } }) =>
        outlook ? outlook.earliest <= faultyAt && faultyAt <= outlook.latest : [],
      ),
    }
  })
}

/** The leaderboard's protocol: every row after a file's first 400, pooled. A row takes the status that stood at its time. */
export async function scoreSkab(
  folder: string,
): Promise<{ experiments: GradeConfusion; faultFree: GradeConfusion; faultFreeFaults: number }> {
  const chosen = { files: await tablesIn(folder), mapping: join(MAPPINGS, 'skab.yaml') }
  const { health, faults } = await analyzed(chosen.files, chosen.mapping, SKAB_TRAINING_ROWS * SECOND_MICROS)
  const [experiments, faultFree] = [new GradeConfusion(), new GradeConfusion()]
  const isFaultFree = (part: string): boolean => part.startsWith('anomaly-free')
  const cursors = new Map(
    Array.from(
      Map.groupBy(health, ({ part }) => part),
      ([part, records]) => [part, { records, next: 0, rows: 0 }],
    ),
  )
  await withFiles(chosen, noProgress, async ({ batches, labels }) => {
    const labelsAt = indexLabels(labels)
    for await (const batch of batches) {
      for (const { train, part, start, durationMicros, channels } of batch.flatMap((input) =>
        input.kind === 'frame' ? input.frame : [],
      )) {
        const cursor = cursors.get(part)!
        for (const row of channels[0].samples.keys()) {
          const timeMicros = start + (row * durationMicros) / channels[0].samples.length
          while (
            cursor.next < cursor.records.length &&
            parseInstantMicros(cursor.records[cursor.next].time) <= timeMicros
          )
            cursor.next++
          if (cursor.rows++ < SKAB_TRAINING_ROWS) continue
          const { status } = cursor.records[cursor.next - 1]
          if (isFaultFree(part)) faultFree.add('healthy', status)
          else experiments.add(truthOf(labelsAt(train, part, timeMicros, timeMicros + 1))!, status)
        }
      }
    }
  })
  return { experiments, faultFree, faultFreeFaults: faults.filter(({ part }) => isFaultFree(part)).length }
}

interface Replayed {
  /** Whether the status was `degraded` or `faulty` at each row. */
  readonly rows: readonly { timeMicros: number; isAlarm: boolean }[]
  /** The first record of each fault. */
  readonly faults: readonly WrittenFault[]
}

/** For a plain table of one part, whose first column is the time. */
async function replayed(file: string, baselineMicros: number): Promise<Replayed> {
  const { health, faults } = await analyzed([file], undefined, baselineMicros)
  const bytes = await readFile(file)
  const lines = (file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString().trim().split('\n').slice(1)
  const times = health.map(({ time }) => parseInstantMicros(time))
  let next = 0
  const rows = lines.map((line) => {
    const timeMicros = parseInstantMicros(line.split(',', 1)[0])
    while (times[next] <= timeMicros) next++
    return { timeMicros, isAlarm: ['degraded', 'faulty'].includes(health[next - 1]?.status) }
  })
  return { rows, faults: Array.from(Map.groupBy(faults, ({ id }) => id).values(), ([first]) => first) }
}

const alarmShareOf = (rows: Replayed['rows']): number => mean(rows.map(({ isAlarm }) => Number(isAlarm)))
const describe = ({ time, severity, condition, component }: WrittenFault): string =>
  `${time.slice(0, 16)} ${severity} ${condition} ${component}`

/** Each file is 500 training rows and a test run, whose fault acts from row 661. `d00` has none. */
export async function scoreTennessee(
  folder: string,
): Promise<{ detected: number; falseAlarmShare: number; byFile: Record<string, number> }> {
  const byFile: Record<string, number> = {}
  const falseShares: number[] = []
  for (const file of await tablesIn(folder)) {
    const { rows } = await replayed(file, 25 * HOUR_MICROS)
    byFile[basename(file).slice(0, 3)] = alarmShareOf(rows.slice(660))
    falseShares.push(alarmShareOf(rows.slice(500, 660)))
  }
  const faulty = Object.entries(byFile).filter(([name]) => name !== 'd00')
  return { detected: mean(faulty.map(([, share]) => share)), falseAlarmShare: mean(falseShares), byFile }
}

export interface TurbineScore {
  /** Of the rows after the baseline that are not labelled faulty. */
  readonly alarmShare: number
  readonly faultyRowsFlagged?: number
  readonly faults: readonly string[]
}

const WT23_FAULTY = [
  ['2021-02-10T00:00Z', '2021-02-14T00:00Z'],
  ['2021-04-28T12:30Z', '2022-01-01T00:00Z'],
].map((span) => span.map((time) => parseInstantMicros(time)))

export async function scoreTurbine(file: string): Promise<TurbineScore> {
  const { rows, faults } = await replayed(file, 10 * DAY_MICROS)
  const spans = basename(file).startsWith('wt23') ? WT23_FAULTY : []
  const { sound = [], faulty } = Object.groupBy(
    rows.filter(({ timeMicros }) => timeMicros >= rows[0].timeMicros + 10 * DAY_MICROS),
    ({ timeMicros }) => (spans.some(([from, to]) => timeMicros >= from && timeMicros < to) ? 'faulty' : 'sound'),
  )
  return {
    alarmShare: alarmShareOf(sound),
    ...(faulty && { faultyRowsFlagged: alarmShareOf(faulty) }),
    faults: faults.map(describe),
  }
}

if (import.meta.main) {
  const [set, folder] = process.argv.slice(2)
  if (set === 'pronostia' && folder) console.dir(await scorePronostia(folder), { depth: null, breakLength: 140 })
  else if (set === 'tennessee-eastman' && folder) console.log(await scoreTennessee(folder))
  else if (set === 'turbines' && folder) {
    for (const file of await tablesIn(folder))
      if (basename(file) !== 'alarms.csv') console.log(basename(file), await scoreTurbine(file))
  } else if (set === 'skab' && folder) {
    const { experiments, faultFree, faultFreeFaults } = await scoreSkab(folder)
    const { total: rows, f1, falseAlarmShare } = experiments
    console.log({
      rows,
      f1,
      falseAlarmShare,
      faultFree: { rows: faultFree.total, alarmShare: faultFree.falseAlarmShare, faults: faultFreeFaults },
    })
  } else
    throw new Error('Usage: node bench/running-gear/recordings.ts pronostia|skab|tennessee-eastman|turbines FOLDER')
}
