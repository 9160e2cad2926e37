// Puts each WGSL file through Tint, as far as a pipeline for each entry point. Prints what Tint says, and fails if it says anything.

import { readFileSync } from "node:fs";
import process from "node:process";

import { create } from "webgpu";

// This back end checks everything and runs nothing, so it needs no driver.
const gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
// The limits are WebGPU's defaults.
const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });

async function complaints(code) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  const { messages } = await module.getCompilationInfo();
  for (const [, entryPoint] of code.matchAll(/^@compute .*\nfn (\w+)/gm)) {
    device.createComputePipeline({ layout: "auto", compute: { module, entryPoint } });
  }
  const error = await device.popErrorScope();
  const said = messages.map(({ lineNum, type, message }) => `${lineNum}: ${type}: ${message}`);
  return said.length === 0 && error ? [error.message] : said;
}

let status = 0;
for (const file of process.argv.slice(2)) {
  for (const complaint of await complaints(readFileSync(file, "utf8"))) {
    process.stdout.write(`${file}:${complaint}\n`);
    status = 1;
  }
}
// Dawn keeps the process alive.
process.exit(status);
