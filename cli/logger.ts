import { destination, type Logger, pino, stdTimeFunctions } from 'pino'

/** JSON lines on standard error, for commands that go on running. */
export function loggerAt(level: string): Logger {
  const formatters = { level: (label: string) => ({ level: label }) }
  return pino(
    { level, base: null, timestamp: stdTimeFunctions.isoTime, formatters },
    destination({ dest: 2, sync: true }),
  )
}
