import initialise, { onPanic } from "../native/native.js";
import { notePanic } from "./calls.js";
import { TaskfrontError } from "./errors.js";

type Source = string | URL | BufferSource | WebAssembly.Module;

interface Node {
  process?: { getBuiltinModule(name: "node:fs"): { readFileSync(path: URL): BufferSource } };
}

let loading: Promise<void> | undefined;

function bundled(): Source {
  const url = new URL("../native/native_bg.wasm", import.meta.url);
  const files = url.protocol === "file:" ? (globalThis as Node).process?.getBuiltinModule("node:fs") : undefined;
  return files?.readFileSync(url) ?? url;
}

/**
 * Loads the WebAssembly, once. `compile` does that by itself. Call this first to start the download early, or to say where
 * `taskfront/taskfront.wasm` is, if a bundler has moved it.
 */
export function load(source?: Source): Promise<void> {
  loading ??= initialise({ module_or_path: source ?? bundled() }).then(
    () => onPanic(notePanic),
    (cause: unknown) => {
      loading = undefined;
      throw new TaskfrontError(`cannot load Taskfront's WebAssembly: ${String(cause)}`, { cause });
    },
  );
  return loading;
}
