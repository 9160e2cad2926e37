// From a form's text and files to what a run is given.

import type { Type } from "../../../package/native/native.js";
import { call } from "../../../package/src/calls.js";
import type { Declared } from "../../../package/src/declarations.js";
import type { Inputs } from "../../../package/src/index.js";
import { size } from "../format.js";
import { fillingOf, type Form, GRAPH, type Outline } from "../protocol.js";

const LARGEST_FILE = 128 << 20;

export interface Given {
  task: string;
  count: number | undefined;
  values: Inputs;
  buffers: Inputs;
  /** What the files' readers have had to guess. */
  notes: string[];
}

interface Graph {
  buffers: Record<string, Uint8Array | undefined>;
  vertices: number;
  notes: string[];
}

/** The whole number that is typed in a field, with any separators of thousands. */
export function wholeIn(text: string | undefined, label: string, [least, most]: [number, number]): number {
  const digits = /^\s*(\d+|\d{1,3}([,_ ]\d{3})+)\s*$/.test(text ?? "") ? text?.replace(/\D/g, "") : undefined;
  if (Number(digits) >= least && Number(digits) <= most) return Number(digits);
  throw new Error(`${label} must be a whole number from ${least} to ${most.toLocaleString("en")}.`);
}

export function overridesIn(form: Form, names: string[]): Record<string, number> {
  const value = (name: string, text: string): number => {
    const number = text === "true" ? 1 : text === "false" ? 0 : Number(text.replace(/^([^x]*\d)[uif]$/, "$1"));
    if (Number.isNaN(number)) throw new Error(`The override \`${name}\` must be a number, true or false.`);
    return number;
  };
  const typed = names.map((name) => [name, form[`override:${name}`]?.trim() ?? ""] as const).filter(([, text]) => text);
  return Object.fromEntries(typed.map(([name, text]) => [name, value(name, text)]));
}

async function read(file: File | undefined, what: string): Promise<[string, Uint8Array]> {
  if (!file) throw new Error(`Choose a file for ${what}, or drop one on the page.`);
  if (file.size > LARGEST_FILE) {
    throw new Error(`${file.name} has ${size(file.size)}, and the page takes files of up to ${size(LARGEST_FILE)}.`);
  }
  try {
    return [file.name, new Uint8Array(await file.arrayBuffer())];
  } catch {
    throw new Error(`${file.name} cannot be read. If it has changed or moved, choose it again.`);
  }
}

export async function gather(declared: Declared, outline: Outline, form: Form, files: Map<string, File>): Promise<Given> {
  const task = declared.tasks.find(({ name }) => name === form.task) ?? declared.tasks[0];
  if (!task) throw new Error("The program has no task.");
  const fillings = outline.buffers.map((buffer) => fillingOf(buffer, outline, form));
  const graphFile = fillings.includes("graph") ? await read(files.get(GRAPH), GRAPH) : undefined;
  const graph = graphFile && call(() => declared.native.loadGraph(...graphFile, form.undirected === "true") as Graph);
  const notes = graph?.notes ?? [];

  const parse = (type: Type, key: string): Uint8Array => {
    const text = form[`${key}:${type.name}`] ?? "";
    if (!text.trim()) throw new Error(`Give \`${type.name}\` a value. Its type is ${type.description}.`);
    return call(() => type.parse(text));
  };
  const contents = async (type: Type, filling: string | undefined): Promise<Uint8Array> => {
    const { name } = type;
    if (filling === "numbers") return parse(type, "numbers");
    if (filling === "zeros") {
      const elements = type.isOpen ? wholeIn(form[`length:${name}`], `The number of elements of \`${name}\``, [1, 2 ** 32 - 1]) : 0;
      return new Uint8Array(call(() => type.sizeWith(elements)));
    }
    const ofGraph = filling === "graph" ? graph?.buffers[name] : undefined;
    if (ofGraph) return ofGraph;
    const file = await read(files.get(name), `\`${name}\``);
    const loaded = call(() => type.load(...file) as { bytes: Uint8Array; notes: string[] });
    notes.push(...loaded.notes);
    return loaded.bytes;
  };

  const values = Object.fromEntries(task.parameters.map((type) => [type.name, type.decode(parse(type, "argument")) as Inputs[string]]));
  const buffers: Inputs = {};
  for (const [place, { type }] of declared.buffers.entries()) {
    buffers[type.name] = (await contents(type, fillings[place])).buffer as ArrayBuffer;
  }
  const roots = (): number => (graph && !form.count?.trim() ? graph.vertices : wholeIn(form.count, "The number of roots", [0, 2 ** 32 - 1]));
  return { task: task.name, count: task.isRange ? roots() : undefined, values, buffers, notes };
}
