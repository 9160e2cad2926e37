// The adapter, and the built-in workloads that measure and test it.

import * as native from "../../../package/native/native.js";
import { call, finish } from "../../../package/src/calls.js";
import { compileDeclared } from "../../../package/src/compile.js";
import { describe } from "../../../package/src/declarations.js";
import { sharedGpu } from "../../../package/src/gpu.js";
import { DeviceError, type Program, type Statistics } from "../../../package/src/index.js";
import { finishRun } from "../../../package/src/program.js";
import type { Adapter, Calls, Contestant, Counts } from "../protocol.js";
import type { Context } from "./context.js";

const compiled = new Map<Contestant, Program>();

export async function adapter(): Promise<Adapter | undefined> {
  try {
    const { native: gpu, name } = await sharedGpu();
    return { name, isSoftware: gpu.isSoftware, hasSubgroups: gpu.device.features.has("subgroups") };
  } catch (error) {
    if (error instanceof DeviceError) return undefined;
    throw error;
  }
}

async function compileSearch(contestant: Exclude<Contestant, "serial">): Promise<Program> {
  const options = contestant === "cpu" ? ({ device: "cpu" } as const) : ({ device: "gpu", policy: contestant } as const);
  const program = await compileDeclared(describe(call(native.utsDeclarations)), options);
  compiled.set(contestant, program);
  void program.gpuDevice?.lost.then(() => compiled.delete(contestant));
  return program;
}

export async function search(
  { signal, tell }: Context,
  contestant: Contestant,
  tree: string,
  depth: number | undefined,
  timeout: number,
): Promise<ReturnType<Calls["search"]>> {
  if (contestant === "serial") {
    tell({ stage: "searching" });
    const started = performance.now();
    const counts = call(() => native.searchTreeSerially(tree, depth, timeout) as Counts);
    return { ...counts, milliseconds: performance.now() - started };
  }
  tell({ stage: "compiling" });
  const program = compiled.get(contestant) ?? (await compileSearch(contestant));
  tell({ stage: "searching" });
  const start = (inputs: native.Inputs): native.Job => native.searchTree(program.native, tree, depth, inputs);
  const { counts, statistics } = await finishRun<{ counts: Counts; statistics: Statistics }>({ signal, timeout }, start);
  return { ...counts, milliseconds: statistics.milliseconds, statistics };
}

export async function selfTest({ signal, tell }: Context): Promise<void> {
  const { native: gpu } = await sharedGpu();
  await finish(() => native.selfTest(gpu, (line: string, hasPassed?: boolean) => tell({ line, hasPassed })), signal);
}
