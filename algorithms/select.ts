/**
 * Hoare's selection, in linear time. It reorders the first `count` values so that none before `rank` is greater than
 * the one there, and none after it is less. There must be no NaN among them.
 */
export function selectInPlace(values: Float64Array, count: number, rank: number): void {
  for (let low = 0, high = count - 1; low < high;) {
    const pivot = values[rank]
    let left = low
    let right = high
    while (left <= right) {
      while (values[left] < pivot) left++
      while (values[right] > pivot) right--
      if (left > right) break
      const swapped = values[left]
      values[left++] = values[right]
      values[right--] = swapped
    }
    if (right < rank) low = left
    if (left > rank) high = right
  }
}
