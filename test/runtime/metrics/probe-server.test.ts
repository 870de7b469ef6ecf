import { networkInterfaces } from 'node:os'
import { Registry } from '@prometheus-io/client'
import { expect, it } from 'vitest'
import { serveProbes } from '../../../runtime/metrics/probe-server.ts'

it('answers on the host * over each version of IP that the system has', async () => {
  await using server = await serveProbes({ metrics: new Registry(), problems: () => [] }, '*', 0)
  const hasIPv6 = Object.values(networkInterfaces()).some((own) => own?.some(({ address }) => address === '::1'))
  for (const host of hasIPv6 ? ['127.0.0.1', '[::1]'] : ['127.0.0.1'])
    expect((await fetch(`http://${host}:${new URL(server.url).port}/readyz`)).status).toBe(200)
})
