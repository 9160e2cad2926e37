// Checking and running the program in the editor.

import { overridesOf, type Type } from "../../../package/native/native.js";
import { call, hasCrashed } from "../../../package/src/calls.js";
import { compileDeclared } from "../../../package/src/compile.js";
import { type Declared, declare } from "../../../package/src/declarations.js";
import type { CompileOptions, Program } from "../../../package/src/index.js";
import type { Encoded } from "../../../package/src/values.js";
import { type Calls, type Form, FORM_DEFAULTS, type Outcome, type Outline, type Table } from "../protocol.js";
import { type Context, failureOf } from "./context.js";
import { adapter } from "./diagnostics.js";
import { gather, overridesIn, wholeIn } from "./inputs.js";

const SHOWN_ROWS = 100;
/** The most characters of a value that is shown as a figure. */
const LONGEST_FIGURE = 80;
/** The fewest milliseconds between two reports of progress. */
const PROGRESS_PERIOD = 100;

type Checked = ReturnType<Calls["check"]>;

/** The last program that was compiled, and what from. A GPU's driver can take seconds. */
let compiled: { key: string; program: Program } | undefined;
/** What the last run's tables are of. */
let kept: Encoded[] = [];

function outlineOf({ tasks, buffers }: Declared): Outline {
  const variable = (type: Type): { name: string; type: string } => ({ name: type.name, type: type.description });
  return {
    tasks: tasks.map((task) => ({ ...task, parameters: task.parameters.map(variable) })),
    buffers: buffers.map(({ type, isWritable }) => ({ ...variable(type), isWritable, isOpen: type.isOpen })),
  };
}

function overrides(source: string): Checked["overrides"] {
  return call(() => overridesOf(source) as Checked["overrides"]);
}

function optionsOf(source: string, form: Form): CompileOptions {
  return { overrides: overridesIn(form, overrides(source).map(({ name }) => name)) };
}

export function check(_: Context, source: string, form: Form): Checked {
  try {
    const declared = declare(source, optionsOf(source, form));
    declared.native.free();
    return { overrides: overrides(source), outline: outlineOf(declared) };
  } catch (error) {
    if (hasCrashed()) throw error;
    return { overrides: overrides(source), failure: failureOf(error) };
  }
}

async function compile(source: string, declared: Declared, form: Form): Promise<Program> {
  const device = form.device as CompileOptions["device"];
  // A policy would make `auto` take a software adapter.
  const hasPolicy = device === "gpu" || (device === "auto" && (await adapter())?.isSoftware === false);
  const options = { ...optionsOf(source, form), device, policy: hasPolicy ? (form.policy as CompileOptions["policy"]) : undefined };
  const key = JSON.stringify([source, options]);
  if (compiled?.key !== key) {
    const program = await compileDeclared(declared, options);
    compiled = { key, program };
    void program.gpuDevice?.lost.then(() => compiled?.program === program && (compiled = undefined));
  }
  return compiled.program;
}

function tableOf({ type, bytes }: Encoded, role: Table["role"]): Table {
  const preview = call(() => type.preview(bytes, SHOWN_ROWS) as Pick<Table, "columns" | "rows" | "canBePicture">);
  return { name: type.name, role, type: type.description, length: type.length(bytes.length) ?? 1, ...preview };
}

export async function run({ signal, tell }: Context, source: string, typed: Form, files: Map<string, File>): Promise<Outcome> {
  const form = { ...FORM_DEFAULTS, ...typed };
  const declared = declare(source, optionsOf(source, form));
  const limits = {
    timeout: 1000 * wholeIn(form.timeout, "The time limit", [1, 86_400]),
    memoryLimit: wholeIn(form.memory, "The memory limit", [1, 1024]) << 20,
    fuel: wholeIn(form.fuel, "The fuel", [0, 2 ** 30]),
  };
  tell({ stage: "Reading the inputs" });
  const { task, count, values, buffers, notes } = await gather(declared, outlineOf(declared), form, files);
  tell({ stage: "Compiling" });
  const program = await compile(source, declared, form);

  tell({ stage: `Running on ${program.device.name}` });
  let told = performance.now();
  const onProgress = (tasks: number): void => {
    if (performance.now() - told < PROGRESS_PERIOD) return;
    told = performance.now();
    tell({ tasks });
  };
  const onPrint = (line: string): void => tell({ line });
  const result = await program.runEncoded(task, count, values, { ...limits, signal, buffers, onProgress, onPrint });

  const { value, outputs, reductions, statistics } = result;
  const text = value && !value.type.isOpen ? value.type.text(value.bytes) : undefined;
  const figure: [string, string][] = text !== undefined && text.length <= LONGEST_FIGURE ? [["value", text]] : [];
  const large = value && figure.length === 0 ? [value] : [];
  kept = [...large, ...outputs, ...result.buffers];
  return {
    device: program.device,
    figures: [...figure, ...Object.entries(reductions).map(([name, total]): [string, string] => [name, String(total)])],
    tables: kept.map((one) => tableOf(one, one === value ? "value" : outputs.includes(one) ? "output" : "buffer")),
    notes: [...notes, ...result.warnings, ...(result.wasStopped ? ["A task stopped the run early."] : [])],
    statistics,
  };
}

export function save(_: Context, table: number, file: string, width?: number): Uint8Array<ArrayBuffer> {
  const encoded = kept[table];
  if (!encoded) throw new Error("These results are no longer in memory. Run the program again.");
  return call(() => encoded.type.save(file, encoded.bytes, width) as Uint8Array<ArrayBuffer>);
}
