// Bundles the page into `dist`. Every address in it is relative, so it works under any folder of any host.

import { cp, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const common = {
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: "dist",
  // A visitor's cache must never mix the files of two builds.
  entryNames: "[name]-[hash]",
  metafile: true,
  legalComments: "linked",
  loader: { ".wgsl": "text", ".wasm": "file" },
  logLevel: "warning",
};

/** The name of the built file that ends with `ending`. */
const named = ({ metafile }, ending) =>
  Object.keys(metafile.outputs)
    .find((path) => path.endsWith(ending))
    .replace("dist/", "");

const worker = await build({ ...common, entryPoints: { worker: "page/src/worker/main.ts" } });
const page = await build({
  ...common,
  entryPoints: { page: "page/src/main.ts", style: "page/style.css" },
  define: { WORKER_FILE: JSON.stringify(named(worker, ".js")) },
});
const html = await readFile("page/index.html", "utf8");
await writeFile("dist/index.html", html.replace("page.js", named(page, ".js")).replace("style.css", named(page, ".css")));
await cp("page/icon.svg", "dist/icon.svg");
