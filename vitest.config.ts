import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Generous, because a timeout here only catches a hang: speed is the benchmarks' business.
    testTimeout: 240_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
    // Node runs the sources as they are, which is what users get and far faster than transformed modules.
    experimental: { viteModuleRunner: false, nodeLoader: false },
  },
})
