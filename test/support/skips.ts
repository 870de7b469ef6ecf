/** `.ci/run` sets this, so that a test whose server, program or reference data is missing fails and is not skipped. */
export const SKIPS_NOTHING = process.env.WHEELTAPPER_SKIP_NOTHING === 'true'
