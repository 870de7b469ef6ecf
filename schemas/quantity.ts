/** How the console shows one indicator, or one value in a fault's evidence. */
export interface Quantity {
  /** In a fitter's words, such as "Pressure shortfall". */
  readonly label: string
  /** Quantities with one label share a chart, on which this names the line. */
  readonly member?: string
  /** As it is printed, such as `kPa`. Leave it out for a count. */
  readonly unit?: string
  /** Multiplies what is shown, as 100 does for a share in `%`. `scale` and `limits` are given before it. */
  readonly factor?: number
  /** Its chart always spans at least this, so that a sound part looks level. By default it reaches zero. */
  readonly scale?: readonly [low: number, high: number]
  /** Lines on its chart, by name, from mild to grave. */
  readonly limits?: Readonly<Record<string, number>>
  /** Its chart opens the part's history. Choose two or three. */
  readonly leads?: true
}

/** By name. `temperature` also covers `A1.temperature`, and `belief` covers `belief.a.upper`. */
export type Quantities = Readonly<Record<string, Quantity>>
