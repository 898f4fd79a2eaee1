import { chmodSync, renameSync } from "node:fs";
import { build } from "esbuild";

// A small young generation, and an old one that is collected early, keep resident memory low; see docs/performance.md.
const shebang = "#!/usr/bin/env -S node --max-semi-space-size=4 --heap-growing-percent=15";
const requireForCommonJs = 'const require=process.getBuiltinModule("node:module").createRequire(import.meta.url);';

// Chunks are named by their content and written first, so that nothing ever runs half a build.
const draft = `main.${process.pid}`;

await build({
  entryPoints: { [draft]: "src/main.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  // A command, or a cloud's SDK, costs memory only once it is used.
  splitting: true,
  minify: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
  loader: { ".md": "text" },
  banner: { js: `${shebang}\n${requireForCommonJs}` },
  logLevel: "warning",
});
chmodSync(`dist/${draft}.js`, 0o755);
renameSync(`dist/${draft}.js`, "dist/main.js");
