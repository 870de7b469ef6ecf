import { writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { tableOf } from '../../../bench/running-gear/pronostia-table.ts'
import { workspace } from '../../support/cli.ts'

it('turns snapshots and the temperature log into rows', () => {
  using folder = workspace()
  writeFileSync(folder.pathOf('acc_00001.csv'), '8,8,0,4.2e+05,3,0\n8,8,0,4.3e+05,1,1\n')
  writeFileSync(folder.pathOf('acc_00002.csv'), '8;8;10;4.2e+05;-2;5\r\n8;8;10;4.3e+05;2;5\r\n')
  writeFileSync(folder.pathOf('temp_00001.csv'), '8;8;3;1;70\n8;8;9;9;72\n8;8;12;0;99\n')
  expect([...tableOf(folder.pathOf('.'))].slice(1)).toEqual([
    '0,,1.0000,1.0000,0.5000,0.5000',
    '10,71.0000,2.0000,2.0000,0.0000,0.0000',
  ])
})
