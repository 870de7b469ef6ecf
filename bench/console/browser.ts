import { type Browser, chromium } from 'playwright-core'

/** Debian's, unless the variable names another. Playwright's own download is never used. */
export const CHROMIUM = process.env.WHEELTAPPER_TEST_CHROMIUM ?? '/usr/bin/chromium'

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu'] })
}
