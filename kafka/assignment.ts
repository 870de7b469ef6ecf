export interface Claim {
  readonly memberId: string
  /** The partitions whose tasks the member still holds in memory. */
  readonly held: readonly number[]
  /** When it was given them. Of two claims to one partition, the later wins. */
  readonly generationId: number
}

/** Shares partitions evenly, and moves as few as that allows, because each move costs a restore. */
export function assignPartitions(partitionCount: number, claims: readonly Claim[]): Map<string, number[]> {
  const free = new Set(Array.from({ length: partitionCount }, (_, partition) => partition))
  const members = claims
    .toSorted((a, b) => b.generationId - a.generationId || a.memberId.localeCompare(b.memberId))
    .map(({ memberId, held }) => ({ memberId, partitions: held.filter((partition) => free.delete(partition)) }))
    // Those who hold the most get the shares that are larger by one.
    .sort((a, b) => b.partitions.length - a.partitions.length)
  const shareOf = (rank: number): number => Math.ceil((partitionCount - rank) / members.length)
  const unowned = [...free, ...members.flatMap(({ partitions }, rank) => partitions.splice(shareOf(rank)))]
  members.forEach(({ partitions }, rank) => partitions.push(...unowned.splice(0, shareOf(rank) - partitions.length)))
  return new Map(members.map(({ memberId, partitions }) => [memberId, partitions.sort((a, b) => a - b)]))
}
