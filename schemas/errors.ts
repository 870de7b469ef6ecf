/** A wrong call or unusable input. The message names the place and the remedy, and commands exit with status 2. */
export class InputError extends Error {
  override readonly name = 'InputError'
  /** Stable, for programs: `bad-duration`, `missing-column`. */
  readonly code: string

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
