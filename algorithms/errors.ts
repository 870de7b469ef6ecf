/** A model or data set that an algorithm cannot use. The message names the cause, and commands exit with status 2. */
export class ModelError extends Error {
  override readonly name = 'ModelError'
  /** Stable, for programs: `impossible-evidence`, `one-class`. */
  readonly code: string

  constructor(code: string, message: string) {
    super(message)
    this.code = code
  }
}
