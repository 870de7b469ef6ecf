// Follows the Dockerfile without Docker, with a folder for each stage's root, and runs the demo from the result.
// Any further arguments are a command to run with WHEELTAPPER_TEST_COMMAND set to the image's entry point.
//   npx node bench/deploy/image.ts [npx node bench/deploy/compose.ts]
// It needs root, to set owners and to run as the image's user.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { chmodSync, copyFileSync, cpSync, mkdirSync, readFileSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { megabytesOf, scratchFolder, shell } from './shell.ts'

const scratch = scratchFolder()
chmodSync(scratch, 0o755)
const context = join(scratch, 'context')
mkdirSync(context)
const included = readFileSync('.dockerignore', 'utf8').match(/(?<=^!).*/gm)!
shell(`git archive HEAD ${included.join(' ')} | tar -x -C ${context}`, '.')

const settings = new Map<string, string>()
let root = ''
const workFolder = (): string => join(root, settings.get('WORKDIR') ?? '/')

function copy(words: string[]): void {
  const stage = /^--from=(.*)/.exec(words[0])?.[1]
  const target = words.at(-1)!
  for (const name of words.slice(stage ? 1 : 0, -1)) {
    const source = join(stage ? join(scratch, stage) : context, name)
    const folder = join(target.startsWith('/') ? root : workFolder(), target)
    const path = statSync(source).isDirectory() ? folder : join(folder, basename(name))
    cpSync(source, path, { recursive: true, verbatimSymlinks: true })
  }
}

for (const line of readFileSync('Dockerfile', 'utf8').match(/^[A-Z].*/gm)!) {
  const [instruction, ...words] = line.split(' ')
  console.log(line)
  if (instruction === 'FROM') {
    root = join(scratch, words[2] ?? 'image')
    mkdirSync(join(root, 'usr/local/bin'), { recursive: true })
    settings.clear()
  } else if (instruction === 'COPY') copy(words)
  else if (instruction === 'RUN') shell(words.join(' ').replaceAll(' /', ` ${root}/`), workFolder())
  else settings.set(instruction, words.join(' '))
  mkdirSync(workFolder(), { recursive: true })
}

console.log(`\nThe image adds ${megabytesOf(root)} to its base.`)
const programs = join(root, 'usr/local/bin')
copyFileSync(process.execPath, join(programs, 'node'))
const [uid, gid] = settings.get('USER')!.split(':').map(Number)
const command: string[] = ['ENTRYPOINT', 'CMD'].flatMap((name) => JSON.parse(settings.get(name)!))
const printed = shell(`${command.join(' ')} --json`, workFolder(), { uid, gid, env: { PATH: programs } })
for (const name of SHIPPED_TOPOLOGIES) assert.match(printed, new RegExp(`"topology": ?"${name}"`))
console.log(`As user ${uid}, \`${command.join(' ')}\` finds faults in all five topologies.`)

const [program, ...args] = process.argv.slice(2)
const env = { ...process.env, WHEELTAPPER_TEST_COMMAND: join(programs, command[0]) }
if (program) execFileSync(program, args, { env, stdio: 'inherit' })
