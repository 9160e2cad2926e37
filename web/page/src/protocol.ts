// What the page and its workers say to each other.

import type { Device, Statistics } from "../../package/src/index.js";

/** The text of each of a form's fields, by a key such as `argument:n`. `FORM_DEFAULTS` has those that every form has. */
export type Form = Record<string, string | undefined>;

export const FORM_DEFAULTS: Form = { device: "auto", policy: "indirect", timeout: "60", memory: "256", fuel: "131072" };

/** The key of the file that fills `offsets`, `targets` and any `weights`. */
export const GRAPH = "the graph";

export interface Adapter {
  name: string;
  isSoftware: boolean;
  hasSubgroups: boolean;
}

/** What a program's form is made from. */
export interface Outline {
  tasks: { name: string; isRange: boolean; parameters: { name: string; type: string }[] }[];
  buffers: { name: string; type: string; isWritable: boolean; isOpen: boolean }[];
}

export interface Failure {
  /** The name of the error's class. */
  name: string;
  message: string;
  line?: number;
}

/** An array, or another value that is too large to show as a figure. */
export interface Table {
  name: string;
  role: "value" | "output" | "buffer";
  type: string;
  length: number;
  columns: string[];
  /** The first rows. */
  rows: string[][];
  canBePicture: boolean;
}

export interface Outcome {
  device: Device;
  /** The root's value, if that is small, and the reductions. */
  figures: [string, string][];
  tables: Table[];
  notes: string[];
  statistics: Statistics;
}

export interface Counts {
  nodes: number;
  depth: number;
  leaves: number;
}

export type Contestant = "serial" | "cpu" | "indirect" | "direct";

/** What a worker tells of a call that is under way. */
export type Update = { stage: string } | { tasks: number } | { line: string; hasPassed?: boolean };

export interface Calls {
  /** There is no adapter without WebGPU. */
  adapter(): Adapter | undefined;
  check(source: string, form: Form): { overrides: { name: string; default?: string }[]; outline?: Outline; failure?: Failure };
  run(source: string, form: Form, files: Map<string, File>): Outcome;
  /** The contents of a file with this name, for one of the last run's tables. */
  save(table: number, file: string, width?: number): Uint8Array<ArrayBuffer>;
  /** Searches a published tree, which is cut off at `depth` if there is one. */
  search(contestant: Contestant, tree: string, depth: number | undefined, timeout: number): Counts & { milliseconds: number; statistics?: Statistics };
  selfTest(): void;
}

export type Request = { id: number; call: keyof Calls; given: unknown[] } | { id: number; call: "abort" };

/** A worker that `hasCrashed` is fit for nothing more. */
export type Response = { id: number } & ({ update: Update } | { value: unknown } | { failure: Failure; hasCrashed: boolean });

/** How a buffer is filled: from a `file`, from the `graph`, with `numbers` or with `zeros`. */
export function fillingOf(buffer: Outline["buffers"][number], outline: Outline, form: Form): string {
  return form[`filling:${buffer.name}`] ?? fillingsOf(buffer, outline)[0] ?? "file";
}

/** The ways in which a buffer can be filled, starting with the usual one. */
export function fillingsOf({ name, isWritable, isOpen }: Outline["buffers"][number], { buffers }: Outline): string[] {
  const hasGraph = ["offsets", "targets"].every((needed) => buffers.some((buffer) => buffer.name === needed));
  const graph = hasGraph && ["offsets", "targets", "weights"].includes(name) ? ["graph"] : [];
  const usual = isWritable ? "zeros" : isOpen ? "file" : "numbers";
  return [...new Set([...graph, usual, "file", "numbers", "zeros"])];
}
