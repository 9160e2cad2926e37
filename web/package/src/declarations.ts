// A program that has been checked, and not yet compiled for a device.

import { Declarations, type Type } from "../native/native.js";
import { call } from "./calls.js";
import type { CompileOptions } from "./compile.js";
import { ArgumentError } from "./errors.js";

const LONGEST_SOURCE = 4 << 20;

/** @internal */
export interface Declared {
  native: Declarations;
  tasks: { name: string; isRange: boolean; parameters: Type[] }[];
  buffers: { type: Type; isWritable: boolean }[];
}

/** @internal */
export function describe(native: Declarations): Declared {
  return { native, ...call(() => native.describe() as Omit<Declared, "native">) };
}

/**
 * The WebAssembly must have loaded.
 * @internal
 */
export function declare(source: string, options: CompileOptions): Declared {
  const { name = "program.wgsl", overrides = {}, checked = false } = options;
  if (typeof source !== "string") throw new ArgumentError("the source must be a string of WGSL");
  if (source.length > LONGEST_SOURCE) throw new ArgumentError("a program has at most 4 MiB");
  for (const [override, value] of Object.entries(overrides)) {
    if (typeof value !== "number" && typeof value !== "boolean") {
      throw new ArgumentError(`the override \`${override}\` must be a number or a boolean`);
    }
  }
  const values = Float64Array.from(Object.values(overrides), Number);
  return describe(call(() => new Declarations(String(name), source, Object.keys(overrides), values, checked)));
}
