import { Program as NativeProgram } from "../native/native.js";
import { finish } from "./calls.js";
import { type Declared, declare } from "./declarations.js";
import { ArgumentError, DeviceError } from "./errors.js";
import { sharedGpu } from "./gpu.js";
import { load } from "./load.js";
import { checkChoice, checkKeys } from "./options.js";
import { Program } from "./program.js";

/** How to compile a program. */
export interface CompileOptions {
  /** The default, `"auto"`, is a hardware GPU that can run the program, and otherwise the CPU. */
  device?: "auto" | "gpu" | "cpu";
  /** The scopes of a GPU's queues. The default is `"indirect"`. With `"auto"`, naming one also accepts a software adapter. */
  policy?: "indirect" | "direct";
  /** The values of the program's `override`s. */
  overrides?: Record<string, number | boolean>;
  /** Whether a task fails at an index that is out of range, or at a division by zero. Only the CPU runs such a program. */
  checked?: boolean;
  /** What error messages call the source. The default is `program.wgsl`. */
  name?: string;
}

/** Checks a program's WGSL, and compiles it for a device. */
export async function compile(source: string, options: CompileOptions = {}): Promise<Program> {
  checkKeys(options, ["device", "policy", "overrides", "checked", "name"], "an option of `compile`");
  await load();
  return compileDeclared(declare(source, options), options);
}

/** @internal */
export async function compileDeclared(declared: Declared, options: CompileOptions): Promise<Program> {
  const { device = "auto", policy } = options;
  checkChoice("device", device, ["auto", "gpu", "cpu"]);
  checkChoice("policy", policy ?? "indirect", ["indirect", "direct"]);
  if (device === "cpu" && policy) throw new ArgumentError("only a GPU has a policy");

  let reason: string | undefined;
  if (device !== "cpu") {
    try {
      const { native: gpu, name } = await sharedGpu();
      const { isSoftware } = gpu;
      if (isSoftware && device === "auto" && !policy) throw new DeviceError(`the only adapter, ${name}, is software`);
      const native = await finish<NativeProgram>(() => NativeProgram.forGpu(declared.native, gpu, policy === "direct"));
      return new Program(native, declared, { kind: "gpu", name, isSoftware, scheduler: native.scheduler }, gpu);
    } catch (error) {
      if (device === "gpu" || !(error instanceof DeviceError)) throw error;
      reason = error.message;
    }
  }
  const native = await finish<NativeProgram>(() => NativeProgram.forCpu(declared.native));
  return new Program(native, declared, { kind: "cpu", name: "the CPU", isSoftware: false, reason });
}
