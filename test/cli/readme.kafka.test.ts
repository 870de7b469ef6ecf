import { readFileSync, symlinkSync } from 'node:fs'
import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import { noProgress } from '../../schemas/progress.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { analyze } from '../../workflows/analyze.ts'
import { withFiles } from '../../workflows/files.ts'
import { ensureTopics, publishFrames } from '../../workflows/kafka/index.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { jsonLines, workspace } from '../support/cli.ts'
import { startRig } from '../support/kafka-rig.ts'
import { brokers, describeWithKafka, eventually, freshPrefix } from '../support/kafka.ts'
import { describeWithReference, referencePath } from '../support/reference.ts'

const ROOT = resolve(import.meta.dirname, '../..')
const NPM_START = 'npm start -- '

describeWithKafka('a real bearing through Kafka', () => {
  describeWithReference('gives the records of analyze', 'data/pronostia', () => {
    it("by the README's own commands", async () => {
      const block = /## On Kafka[^]*?```sh\n([^]*?)```/.exec(readFileSync(resolve(ROOT, 'README.md'), 'utf8'))![1]
      const commands = block
        .trim()
        .split('\n')
        .map((line) => line.replace(NPM_START, ''))
      expect(commands.map((command) => command.split(' ')[0])).toEqual(['topics', 'import', 'run', 'tail'])
      const recording = commands[1].split(' ')[1]
      using space = workspace()
      symlinkSync(referencePath('data/pronostia', recording), space.pathOf(recording))
      symlinkSync(resolve(ROOT, 'examples'), space.pathOf('examples'))
      const env = { WHEELTAPPER_BROKERS: brokers, WHEELTAPPER_PREFIX: freshPrefix(), WHEELTAPPER_PORT: '0' }
      const run = async (command: string) => {
        const { status, stdout, stderr } = await space.run(command, env)
        expect(status, stderr).toBe(0)
        return stdout
      }
      let printed = ''
      for (const command of commands) printed = await run(command)

      await run(`${commands[1].replace('import', 'analyze')} ${/--baseline \S+/.exec(commands[2])![0]} --out out`)
      expect(jsonLines(printed)).toContainEqual(
        expect.objectContaining({ state: 'open', part: recording.replace('.csv', '') }),
      )
      expect(jsonLines(printed)).toEqual(space.records('out/faults.jsonl'))
      expect(jsonLines(await run('tail health --from-start --until-idle'))).toEqual(space.records('out/health.jsonl'))
    })

    it('while workers stop, restart and join at arbitrary points', async () => {
      const files = ['bearing1_4.csv', 'bearing2_6.csv'].map((name) => referencePath('data/pronostia', name))
      const choices = {
        files,
        mapping: resolve(ROOT, 'examples/mappings/pronostia.yaml'),
        baselineMicros: 15 * MINUTE_MICROS,
      }
      using space = workspace()
      await analyze({
        ...choices,
        topology: 'running-gear',
        out: space.pathOf('out'),
        progress: noProgress,
        note: () => {},
      })
      const inputs = await withFiles(choices, noProgress, ({ batches }) => Array.fromAsync(batches))
      const frames = inputs.flat().flatMap((input) => (input.kind === 'frame' ? [input.frame] : []))

      const rig = await startRig()
      await ensureTopics(rig.settings, { topologies: ['running-gear'], partitionCount: 2 })
      const [{ topology }] = await loadTopologies(['running-gear'], choices)
      const random = new Random(3)
      const cuts = Array.from({ length: 9 }, () => random.integer(frames.length)).sort((a, b) => a - b)
      let older = rig.startWorker({ topology })
      for (const [index, from] of [0, ...cuts].entries()) {
        await publishFrames(rig.settings, 'running-gear', frames.slice(from, cuts[index]))
        await sleep(250 * random.next())
        // By turns the next worker starts after the last has stopped, and joins it while it runs.
        if (index % 2 === 0) await older.stop()
        const newer = rig.startWorker({ topology })
        await eventually(() => newer.worker.problems().length === 0)
        await older.stop()
        older = newer
      }
      await rig.runUntilIdle({ topology })
      const asJson = (value: unknown) => JSON.parse(JSON.stringify(value))
      expect(asJson((await rig.read('health')).map((record) => healthSchema.display(record)))).toEqual(
        space.records('out/health.jsonl'),
      )
      expect(asJson((await rig.read('faults')).map((record) => faultSchema.display(record)))).toEqual(
        space.records('out/faults.jsonl'),
      )
      expect(space.records('out/faults.jsonl')).not.toEqual([])
    })
  })
})
