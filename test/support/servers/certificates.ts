import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { runProgram } from './java.ts'
import { LOOPBACK } from './server.ts'

/**
 * Writes NAME.pem and NAME.key for two private authorities, `ca` and `other-ca`, and for what they sign: `server`
 * (valid for the loopback address alone), `client`, and `stranger`, which is the other authority's.
 */
export async function makeCertificates(folder: string): Promise<void> {
  const make = (name: string, options = '') => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`
    const line = `req -x509 ${key} -out ${name}.pem -subj /CN=${name} -days 2 ${options}`
    return runProgram('openssl', line.trim().split(' '), { cwd: folder })
  }
  const signedBy = (authority: string) =>
    `-CA ${authority}.pem -CAkey ${authority}.key -addext basicConstraints=critical,CA:FALSE`
  await Promise.all([make('ca'), make('other-ca')])
  await Promise.all([
    make('server', `${signedBy('ca')} -addext subjectAltName=IP:${LOOPBACK}`),
    make('client', signedBy('ca')),
    make('stranger', signedBy('other-ca')),
  ])
  // Kafka takes a key and its certificate from one file.
  const halves = await Promise.all(['server.key', 'server.pem'].map((name) => readFile(join(folder, name))))
  await writeFile(join(folder, 'keystore.pem'), halves)
}
