// A Bayesian network from causes on the left to effects on the right, each node filled by its posterior.
import type { JSX } from 'preact'
import type { EvidenceNetwork } from '../../../schemas/evidence.ts'
import { formatShare } from '../format.ts'

type Node = EvidenceNetwork['nodes'][number]

const NODE_HEIGHT = 26
const ROW_PITCH = 32
const COLUMN_GAP = 64
const LETTER_WIDTH = 7.2
const FIGURE_WIDTH = 60

/** Each node goes one column after its furthest parent, and as level with its parents as it can. */
function columnsOf(nodes: readonly Node[]): Node[][] {
  const waiting = new Map(nodes.map((node) => [node.name, node]))
  const rows = new Map<string, number>()
  const columns: Node[][] = []
  const levelOf = ({ parents }: Node): number =>
    parents.reduce((sum, parent) => sum + (rows.get(parent) ?? 0), 0) / Math.max(1, parents.length)
  while (waiting.size > 0) {
    const free = [...waiting.values()].filter(({ parents }) => !parents.some((parent) => waiting.has(parent)))
    const column = (free.length > 0 ? free : [...waiting.values()]).sort((a, b) => levelOf(a) - levelOf(b))
    for (const [row, { name }] of column.entries()) {
      waiting.delete(name)
      rows.set(name, row - column.length / 2)
    }
    columns.push(column)
  }
  return columns
}

export function Network({ network: { nodes, path } }: { network: EvidenceNetwork }): JSX.Element {
  const columns = columnsOf(nodes)
  const height = Math.max(1, ...columns.map(({ length }) => length)) * ROW_PITCH
  const boxes = new Map<string, { x: number; y: number; width: number }>()
  let x = 2
  for (const column of columns) {
    const width = Math.max(...column.map(({ name }) => name.length)) * LETTER_WIDTH + FIGURE_WIDTH
    for (const [row, { name }] of column.entries()) {
      boxes.set(name, { x, y: ((row + 0.5) * height) / column.length, width })
    }
    x += width + COLUMN_GAP
  }
  const width = Math.max(1, x - COLUMN_GAP + 2)
  const edges = nodes.flatMap(({ name, parents }) =>
    parents
      .filter((parent) => boxes.has(parent))
      .map((parent) => {
        const [from, to] = [boxes.get(parent)!, boxes.get(name)!]
        // It bends only in the last gap, so that a long edge keeps clear of the column that it skips.
        const bend = to.x - COLUMN_GAP / 2
        const isOnPath = path.includes(parent) && path.indexOf(parent) < path.indexOf(name)
        return {
          isOnPath,
          curve: `M${from.x + from.width} ${from.y}H${to.x - COLUMN_GAP}C${bend} ${from.y} ${bend} ${to.y} ${to.x} ${to.y}`,
        }
      }),
  )
  return (
    <figure class="network">
      <figcaption>
        <b>From cause to effect</b> <span class="muted">probability that each is abnormal</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${width} ${height}`}
        style={{ maxWidth: `${width * 1.15}px` }}
        role="img"
        aria-label={`Bayesian network. The fault's path: ${path.join(', ')}`}
      >
        {edges
          .toSorted((a, b) => Number(a.isOnPath) - Number(b.isOnPath))
          .map(({ isOnPath, curve }) => (
            <path class={isOnPath ? 'edge on-path' : 'edge'} d={curve} />
          ))}
        {nodes.map(({ name, probability }) => {
          const box = boxes.get(name)!
          return (
            <g
              class={path.includes(name) ? 'node on-path' : 'node'}
              transform={`translate(${box.x} ${box.y - NODE_HEIGHT / 2})`}
            >
              <rect class="frame" width={box.width} height={NODE_HEIGHT} rx="5" />
              <rect class="share" width={box.width * probability} height={NODE_HEIGHT} rx="5" />
              <text x="8" y="17">
                {name}
              </text>
              <text x={box.width - 7} y="17" text-anchor="end">
                {formatShare(probability)}
              </text>
            </g>
          )
        })}
      </svg>
    </figure>
  )
}
