import type { Command } from 'commander'
import { resealBundle } from '../../workflows/bundles.ts'
import { print } from '../output.ts'

export function define(command: Command): void {
  command
    .description('Give a bundle that you edited, such as with a model trained elsewhere, its new hash, and print it.')
    .argument('<dir>', "the bundle's folder")
    .action(async (folder: string) => print((await resealBundle(folder)).manifest.hash))
}
