// Installs the locked dependencies, Node 24 among them, so that a fresh clone needs one command.
// Plain JavaScript, because it runs on whatever Node the machine has.
import { execSync } from 'node:child_process'
import { statSync } from 'node:fs'

const changedAtMs = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

if (changedAtMs('node_modules/.package-lock.json') < changedAtMs('package-lock.json')) {
  console.error('Installing dependencies…')
  execSync('npm ci --include=dev --loglevel=error', {
    stdio: ['ignore', 2, 2],
    // The ONNX runtime's installer would download CUDA libraries, which nothing here uses.
    env: { ...process.env, ONNXRUNTIME_NODE_INSTALL: 'skip' },
  })
}
