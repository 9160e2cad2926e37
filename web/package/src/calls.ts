// Calls into the WebAssembly, whose errors and traps become the package's errors.

import type { Job } from "../native/native.js";
import { fromNative, type NativeError, TaskfrontError } from "./errors.js";

let panic: string | undefined;
/** Set by the first trap. The module's memory can then no longer be trusted. */
let crash: TaskfrontError | undefined;

/** @internal */
export function notePanic(message: string): void {
  panic = message;
}

/** @internal */
export function hasCrashed(): boolean {
  return crash !== undefined;
}

/** @internal */
export function call<T>(native: () => T): T {
  if (crash) throw crash;
  try {
    return native();
  } catch (error) {
    if (!(error instanceof Error)) throw fromNative(error as NativeError);
    // Firefox has a class of its own for a stack that has overflowed.
    const hasOverflowed = error instanceof RangeError || error.name === "InternalError";
    if (!hasOverflowed && !(error instanceof WebAssembly.RuntimeError)) throw error;
    // An allocation that fails traps with no panic.
    const cause = panic ?? (hasOverflowed ? "the program is nested too deeply" : "it has run out of memory");
    crash = new TaskfrontError(`Taskfront has stopped, and must be loaded again: ${cause}`, { cause: error });
    throw crash;
  }
}

/**
 * Polls the job that `start` gives until it has ended, or until the `signal` aborts it.
 * @internal
 */
export async function finish<T>(start: () => Job, signal?: AbortSignal): Promise<T> {
  signal?.throwIfAborted();
  const job = call(start);
  let wake = (): void => undefined;
  const abort = (): void => wake();
  signal?.addEventListener("abort", abort);
  try {
    for (;;) {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      const ended = call(() => job.poll(wake) as { value: T } | undefined);
      if (!ended) await woken;
      signal?.throwIfAborted();
      if (ended) return ended.value;
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    if (!crash) job.free();
  }
}
