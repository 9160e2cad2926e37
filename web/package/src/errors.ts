/** Any error of Taskfront's. Its message names the cause. */
export class TaskfrontError extends Error {
  override name = "TaskfrontError";
}

/** The program's WGSL is wrong. */
export class CompileError extends TaskfrontError {
  override name = "CompileError";

  constructor(
    message: string,
    /** The line at fault, counting from 1, unless the error is about the program as a whole. */
    readonly line: number | undefined,
  ) {
    super(message);
  }
}

/** A task has failed: by an assertion, a `@fail` function, or running out of fuel or memory. */
export class TaskError extends TaskfrontError {
  override name = "TaskError";

  constructor(
    message: string,
    /** The line at which the task failed, counting from 1. */
    readonly line: number,
    /** The task's name. */
    readonly task: string,
  ) {
    super(message);
  }
}

/** An argument, a buffer or an option does not fit the program. */
export class ArgumentError extends TaskfrontError {
  override name = "ArgumentError";
}

/** The device is missing, was lost, or cannot do what was asked. */
export class DeviceError extends TaskfrontError {
  override name = "DeviceError";
}

/** The run has passed its `timeout`. */
export class TimeoutError extends TaskfrontError {
  override name = "TimeoutError";
}

/**
 * An error as the WebAssembly throws it.
 * @internal
 */
export interface NativeError {
  kind: "compile" | "task" | "argument" | "timeout" | "device" | "other";
  message: string;
  line: number;
  task: string;
}

/** @internal */
export function fromNative({ kind, message, line, task }: NativeError): TaskfrontError {
  if (kind === "compile") return new CompileError(message, line);
  if (kind === "task") return new TaskError(message, line, task);
  const classes = { argument: ArgumentError, timeout: TimeoutError, device: DeviceError, other: TaskfrontError };
  return new classes[kind](message);
}
