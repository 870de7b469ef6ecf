import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { defineConfig } from 'vitest/config'

// Every test file and spawned command would otherwise compile the same sources again.
process.env.NODE_COMPILE_CACHE ??= join(tmpdir(), 'wheeltapper-compile-cache')

const NEEDS_KAFKA = 'test/**/*.kafka.test.ts'

export default defineConfig({
  test: {
    // Generous, because a timeout here only catches a hang: speed is the benchmarks' business.
    testTimeout: 240_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
    // Node runs the sources as they are, which is what users get and far faster than transformed modules.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    // A project's global setup runs only if one of its files is selected, so other tests start no servers.
    projects: [
      { extends: true, test: { name: 'plain', include: ['test/**/*.test.ts'], exclude: [NEEDS_KAFKA] } },
      {
        extends: true,
        test: { name: 'kafka', include: [NEEDS_KAFKA], globalSetup: 'test/support/servers/global-setup.ts' },
      },
    ],
  },
})
