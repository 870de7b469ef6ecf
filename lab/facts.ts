// What a report must say of itself, to be understood without the command that made it.
import type { Bundle } from '../schemas/bundle.ts'
import type { Workbench } from './workbench.ts'

export function factsOf({ manifest }: Bundle, workbench: Workbench | undefined, data: string): Record<string, string> {
  const { topology, hash, method, trainedOn } = manifest
  const paper = workbench?.paper
  return {
    Bundle: `${topology} ${hash}`,
    'Learned from': `${trainedOn.source === 'simulated' ? 'Simulated' : 'Recorded'} data: ${trainedOn.description}`,
    ...(paper && { Method: `${method === 'paper' ? 'As published in' : 'Our own, built on'} the paper "${paper}"` }),
    Data: data,
  }
}
