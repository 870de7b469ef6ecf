#!/usr/bin/env node
// Plain JavaScript, so that an older Node gets as far as saying what is wrong.
if (Number.parseInt(process.versions.node) < 24) {
  console.error(`wheeltapper needs Node 24 or later, and this is ${process.versions.node}.`)
  console.error("To run it without upgrading: npx -p node@24 -c 'wheeltapper demo'")
  process.exit(1)
}
await import('../dist/cli/main.js')
