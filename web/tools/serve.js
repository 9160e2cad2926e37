// Serves the built page to this machine alone: `node tools/serve.js [PORT]`.

import { fileURLToPath } from "node:url";
import { context } from "esbuild";

/** Serves `folder`. The port 0 is any that is free. */
export async function serve(port, folder = fileURLToPath(new URL("../dist", import.meta.url))) {
  const server = await context({});
  const served = await server.serve({ servedir: folder, host: "127.0.0.1", port });
  return { url: `http://localhost:${served.port}/`, close: () => server.dispose() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  // With no port, esbuild takes the first that is free from 8000 on.
  const { url } = await serve(process.argv[2] ? Number(process.argv[2]) : undefined);
  console.log(`The page is at ${url} until you press Ctrl-C.`);
}
