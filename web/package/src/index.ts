/// <reference types="@webgpu/types" preserve="true" />

/**
 * Taskfront runs recursive WGSL programs on WebGPU, or on the CPU where there is none.
 *
 * @example
 * const program = await compile(source);
 * const { value } = await program.run("fib", { n: 30 });
 *
 * @module
 */

export type { DeviceBuffer } from "./buffer.js";
export { compile, type CompileOptions } from "./compile.js";
export { ArgumentError, CompileError, DeviceError, TaskError, TaskfrontError, TimeoutError } from "./errors.js";
export { load } from "./load.js";
export type { Device, Inputs, Program, RunOptions, TaskInfo, Variable } from "./program.js";
export type { RunResult, Statistics } from "./result.js";
export type { Contents, TypedArray, Value } from "./values.js";
