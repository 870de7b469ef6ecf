import type { Command } from 'commander'
import { draftMapping, mappingJsonSchema } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import { note, print } from '../output.ts'

const EXAMPLE = `
Example:
  wheeltapper mapping export.csv > mapping.yaml
  wheeltapper import export.csv --topology running-gear --mapping mapping.yaml --dry-run`

export function define(command: Command): void {
  command
    .description('Draft a mapping for a table that is not plain. It says which columns are times, parts and channels.')
    .argument('[path]', 'a table, or a folder of tables that are alike')
    .option('--encoding <name>', 'for text that is not UTF-8, such as windows-1252 or gbk')
    .option('--sheet <name>', 'for a workbook with readings on several sheets')
    .option('--schema', "print the mapping's JSON Schema instead, for an editor")
    .addHelpText('after', EXAMPLE)
    .action(
      async (
        file: string | undefined,
        options: { readonly encoding?: string; readonly sheet?: string; readonly schema?: true },
      ) => {
        if (options.schema) return print(JSON.stringify(mappingJsonSchema(), null, 2))
        if (file === undefined)
          throw new InputError('no-files', 'Name a table to draft a mapping for, or give --schema.')
        print((await draftMapping(file, { ...options, note })).trimEnd())
      },
    )
}
