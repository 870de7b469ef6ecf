import { LRUCache } from 'lru-cache'
import { columnsOf, dot } from '../vectors.ts'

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

/** Rows of the kernel matrix, made when first asked for. The least used are forgotten when memory runs short. */
export function cachedKernelRows(kernel: Kernel, rows: readonly Float64Array[]): (index: number) => Float64Array {
  const columns = columnsOf(rows)
  const capacity = Math.floor(CACHE_BYTES / (Float64Array.BYTES_PER_ELEMENT * rows.length))
  const cache = new LRUCache<number, Float64Array>({ max: Math.max(2, Math.min(capacity, rows.length)) })
  return (index) => {
    const cached = cache.get(index)
    if (cached) return cached
    const values = new Float64Array(rows.length)
    // Column by column, which keeps the inner loops long and plain.
    columns.forEach((column, at) => {
      const own = rows[index][at]
      if (kernel.kind === 'linear') for (let row = 0; row < values.length; row++) values[row] += own * column[row]
      else for (let row = 0; row < values.length; row++) values[row] += (own - column[row]) * (own - column[row])
    })
    if (kernel.kind === 'rbf')
      for (let row = 0; row < values.length; row++) values[row] = Math.exp(-kernel.gamma * values[row])
    cache.set(index, values)
    return values
  }
}
