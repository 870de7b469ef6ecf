// `npm run build`: fills dist/, since Node runs no TypeScript from inside node_modules.
import { execSync } from 'node:child_process'
import { copyFileSync, cpSync, existsSync, rmSync } from 'node:fs'
import { parseArgs } from 'node:util'

const ONNX_RUNTIME = 'node_modules/onnxruntime-node'

/** As a dependency, the runtime would bring 300 MB and an installer that downloads CUDA libraries from another host. */
function vendorOnnxRuntime(platforms: 'all' | 'own'): void {
  const binaries = platforms === 'all' ? 'bin' : `bin/napi-v6/${process.platform}/${process.arch}`
  const copy = (path: string): void =>
    cpSync(`${ONNX_RUNTIME}/${path}`, `dist/${ONNX_RUNTIME}/${path}`, {
      recursive: true,
      // They are present if its installer ran here.
      filter: (source) => !/providers_(cuda|tensorrt)/.test(source),
    })
  copy('package.json')
  copy('dist')
  if (existsSync(`${ONNX_RUNTIME}/${binaries}`)) copy(binaries)
  else console.error(`The ONNX runtime has no build for ${process.platform} ${process.arch}: suspension will not run.`)
  // Its package has no copy of the notice that its licence asks for.
  copyFileSync('scripts/onnxruntime-license.txt', `dist/${ONNX_RUNTIME}/LICENSE`)
}

const { values } = parseArgs({ options: { 'all-platforms': { type: 'boolean' } } })
rmSync('dist', { recursive: true, force: true })
execSync('tsc -p scripts/tsconfig.build.json', { stdio: 'inherit' })
execSync('node console/build-web.ts dist/console', { stdio: 'inherit' })
vendorOnnxRuntime(values['all-platforms'] ? 'all' : 'own')
