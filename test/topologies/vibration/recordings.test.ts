import { expect, it } from 'vitest'
import { faultsOf, recordingsIn } from '../../../bench/vibration/recordings.ts'
import { describeWithReference, referencePath } from '../../support/reference.ts'

const recordingsLike = (name: RegExp) => recordingsIn(referencePath('data')).filter((each) => name.test(each.name))

describeWithReference('public recordings', 'data/waveforms', () => {
  it.each([
    ['C', 109.4],
    ['D', 82.7],
    ['E', 109.4],
    ['F', 82.7],
    ['G', 94.1],
    ['H', 82.7],
  ])('finds the line of train %s at %d Hz with no geometry', async (name, hz) => {
    const [recording] = recordingsLike(new RegExp(`train/${name}`))
    const faults = await faultsOf(recording)
    const summary = expect.stringContaining(`resembles an ${recording.truth.replace('-', ' ')}`)
    expect(faults).toMatchObject([{ condition: 'bearing-defect', summary }])
    expect(Math.abs(faults[0].evidence.values.frequencyHz / hz - 1)).toBeLessThan(0.01)
  })

  it("names the rigs' races", async () => {
    const results: { name: string; isRight: boolean; isWrong: boolean }[] = []
    for (const recording of recordingsLike(/^cwru\/[IO]R|^mfpt|^hit-sm.*[IO]R\d/)) {
      const names = (await faultsOf(recording)).map(({ condition }) => condition)
      const isWrong = names.some((name) => name !== recording.truth && name !== 'anomaly')
      results.push({ name: recording.name, isRight: names.includes(recording.truth), isWrong })
    }
    expect(results).toHaveLength(56)
    expect(results.filter(({ isWrong }) => isWrong)).toEqual([])
    const missed = results.filter(({ isRight }) => !isRight).map(({ name }) => name)
    expect(missed.filter((name) => !name.startsWith('cwru'))).toEqual([])
    expect(missed.length).toBeLessThanOrEqual(3)
  })

  it('gives a sound rig nothing above watch', async () => {
    const sound = recordingsLike(/N_0|Normal/)
    expect(sound).toHaveLength(5)
    for (const recording of sound)
      expect((await faultsOf(recording)).filter(({ severity }) => severity !== 'watch')).toEqual([])
  })
})
