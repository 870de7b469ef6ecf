// Installs the last commit in each way that docs/getting-started/install.md gives, outside the checkout, and uses it. Needs strace.
//   npx node bench/deploy/install.ts
// With WHEELTAPPER_TEST_BROKERS set to the address that `npm run kafka` prints, a custom topology runs on Kafka too.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { EXPECTED_LINE, writeProgram } from '../../test/deploy/library-example.ts'
import { writeDoorProject } from '../../test/support/door.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { megabytesOf, scratchFolder, shell } from './shell.ts'

const broker = process.env.WHEELTAPPER_TEST_BROKERS
const scratch = scratchFolder()
const clone = join(scratch, 'clone')
const { devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))

/** Also gives the port of every network address that it, or any native code in it, connects or sends to. */
function traced(command: string, cwd: string): { printed: string; ports: string[] } {
  const log = join(scratch, 'calls.log')
  const printed = shell(`strace -f --seccomp-bpf -e trace=connect,sendto,sendmsg,sendmmsg -o ${log} ${command}`, cwd)
  const ports = readFileSync(log, 'utf8').matchAll(/sin6?_port=htons\((\d+)\)/g)
  return { printed, ports: [...new Set(ports.map(([, port]) => port))] }
}

function useCommand(command: string, cwd: string): void {
  const { printed, ports } = traced(`${command} demo --json`, cwd)
  for (const name of SHIPPED_TOPOLOGIES) assert.match(printed, new RegExp(`"topology": ?"${name}"`))
  assert.deepEqual(ports, [])
  shell(`${command} simulate --topology traction --duration 20s --format csv --out sim`, cwd)
  shell(`${command} analyze sim/traction.csv --topology traction --out out`, cwd)
  assert.ok(existsSync(join(cwd, 'out/report.html')))
  console.log('  demo finds faults in all five topologies, with no connection; analyze writes its report')
  writeDoorProject((name) => join(cwd, name))
  assert.match(shell(`${command} analyze door.csv --topology door --out out --cores 2`, cwd), /The door is stiff/)
  console.log('  analyze runs a topology that wheeltapper.yaml lists')
}

function useLibrary(project: string): void {
  const onFile = writeProgram(project, 'wheeltapper', 'file')
  assert.deepEqual(traced(`node ${onFile}`, project), { printed: EXPECTED_LINE.repeat(2), ports: [] })
  console.log('  a custom topology runs on a file, with no connection')
  if (broker) {
    const onKafka = writeProgram(project, 'wheeltapper', { broker, prefix: `install-${Date.now()}` })
    const expected = { printed: EXPECTED_LINE.repeat(2), ports: [broker.split(':')[1]] }
    assert.deepEqual(traced(`node ${onKafka}`, project), expected)
    console.log('  and on Kafka, connecting only to the broker')
  }
  shell(
    `npm install -D typescript@${devDependencies.typescript} @types/node@${devDependencies['@types/node']}`,
    project,
  )
  const check = 'node_modules/.bin/tsc --noEmit --strict --skipLibCheck --module nodenext --types node *.mts'
  shell(check, project)
  // Were the types lost, everything would be `any`, and this would pass too.
  writeFileSync(onFile, readFileSync(onFile, 'utf8').replace('fault.summary', 'fault.sumary'))
  assert.throws(() => shell(check, project), /'sumary' does not exist/)
  console.log('  its types check, and a misspelt field is caught')
}

shell(`git clone -q . ${clone}`, '.')
console.log(`Commit ${shell('git rev-parse --short HEAD', clone).trim()}, npm ${shell('npm -v', clone).trim()}`)
const tarball = join(clone, shell('npm pack -s', clone).trim())
console.log(`The tarball is ${Math.round(statSync(tarball).size / 2 ** 20)} MB.`)

for (const [route, source] of Object.entries({ tarball, git: `git+file://${clone}` })) {
  const project = join(scratch, route)
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{ "private": true, "type": "module" }')
  shell(`npm install ${source}`, project)
  console.log(`From ${route}: ${megabytesOf(join(project, 'node_modules'))} with its dependencies`)
  useCommand('node_modules/.bin/wheeltapper', project)
  useLibrary(project)
}

console.log('From the tarball, globally')
shell(`npm install -g --prefix global ${tarball}`, scratch)
useCommand('global/bin/wheeltapper', scratch)
