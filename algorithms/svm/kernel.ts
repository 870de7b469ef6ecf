import { dot } from '../vectors.ts'

export type Kernel = { readonly kind: 'linear' } | { readonly kind: 'rbf'; readonly gamma: number }

export function kernelValue(kernel: Kernel, left: ArrayLike<number>, right: ArrayLike<number>): number {
  if (kernel.kind === 'linear') return dot(left, right)
  let squaredDistance = 0
  for (let index = 0; index < left.length; index++) {
    const difference = left[index] - right[index]
    squaredDistance += difference * difference
  }
  return Math.exp(-kernel.gamma * squaredDistance)
}

const CACHE_BYTES = 128 << 20

/** Rows of the kernel matrix, made when first asked for. The oldest are forgotten when memory runs short. */
export function cachedKernelRows(kernel: Kernel, rows: readonly Float64Array[]): (index: number) => Float64Array {
  const cache = new Map<number, Float64Array>()
  const capacity = Math.max(2, CACHE_BYTES / (Float64Array.BYTES_PER_ELEMENT * rows.length))
  return (index) => {
    const cached = cache.get(index)
    if (cached) return cached
    const values = new Float64Array(rows.length)
    for (let other = 0; other < rows.length; other++) values[other] = kernelValue(kernel, rows[index], rows[other])
    if (cache.size >= capacity) cache.delete(cache.keys().next().value!)
    cache.set(index, values)
    return values
  }
}
