import { decode, type Encoded, type Value } from "./values.js";

/** What the scheduler has done in a run. */
export interface Statistics {
  /** The tasks that ran. */
  tasks: number;
  /** The time from the first task to the last. It leaves out compiling and other set-up. */
  milliseconds: number;
  /** The tasks that each worker ran. The CPU has one worker. */
  tasksByWorker: number[];
  /** The share of the GPU's lanes that had a task, from 0 to 1. This and the rest are 0 on the CPU. */
  laneUtilization: number;
  /** The launch size. */
  workgroups: number;
  /** The dispatches in which tasks ran. */
  epochs: number;
  /** The tasks that were moved to the host for want of room, counted each time. */
  spilledTasks: number;
  /** The operations on the queues, by the scope across which each hands tasks over. */
  syncOps: { subgroup: number; workgroup: number; device: number };
}

/**
 * A run's results as the WebAssembly gives them.
 * @internal
 */
export interface NativeResult extends Pick<RunResult, "reductions" | "wasStopped" | "warnings" | "statistics"> {
  value: Encoded | undefined;
  outputs: Encoded[];
  buffers: Encoded[];
}

/** What a run has found. An array of numbers or vectors is a typed array, and an array of structs is an array of objects. */
export interface RunResult {
  /** What the root returned, or the results of a range of roots. It is `undefined` if the task returns nothing. */
  value: Value | undefined;
  /** Each `@sum`, `@min` and `@max`. One of integers is a `bigint`. */
  reductions: Record<string, number | bigint>;
  /** The records of each `@emit`, in no fixed order, and the best record, if any, of each `@argmin` and `@argmax`. */
  outputs: Record<string, Value>;
  /** What each buffer that tasks write to now holds, unless it is a `DeviceBuffer` or a `@cache`. */
  buffers: Record<string, Value>;
  /** Whether a task stopped the run early, by a `@stop` function. */
  wasStopped: boolean;
  /** What the run went on in spite of. */
  warnings: string[];
  statistics: Statistics;
}

/** @internal */
export function decodeResult(result: NativeResult): RunResult {
  const byName = (all: Encoded[]): Record<string, Value> =>
    Object.fromEntries(all.map((one) => [one.type.name, decode(one)]));
  const { value, outputs, buffers } = result;
  return { ...result, value: value && decode(value), outputs: byName(outputs), buffers: byName(buffers) };
}
