import { type Gpu, Inputs as NativeInputs, type Job, type Program as NativeProgram, type Type } from "../native/native.js";
import { DeviceBuffer } from "./buffer.js";
import { call, finish } from "./calls.js";
import type { Declared } from "./declarations.js";
import { ArgumentError, DeviceError } from "./errors.js";
import { checkKeys, checkWhole, quoted } from "./options.js";
import { decodeResult, type NativeResult, type RunResult } from "./result.js";
import { type Contents, encode } from "./values.js";

/** Where a program runs. */
export interface Device {
  kind: "gpu" | "cpu";
  name: string;
  /** Whether it is a software adapter, whose speed says nothing about a GPU's. */
  isSoftware: boolean;
  /** The form of a GPU's scheduler, in words. */
  scheduler?: string;
  /** Why `"auto"` has chosen the CPU. */
  reason?: string;
}

/** An argument or a buffer, with its type in words. */
export interface Variable {
  name: string;
  type: string;
}

/** One of a program's tasks. */
export interface TaskInfo {
  name: string;
  /** Its parameters, but for the index of a range. */
  parameters: Variable[];
  /** Whether it is tagged `@range`, and so is started by `runRange`. */
  isRange: boolean;
}

/** The root's arguments and the program's buffers, by name. */
export type Inputs = Record<string, Contents | DeviceBuffer>;

/** The limits and settings of one run. */
export interface RunOptions {
  /** Stops the run, which then fails with the signal's reason. */
  signal?: AbortSignal;
  /** The most milliseconds that the run may take. */
  timeout?: number;
  /** The most loop trips of one task. The default is 131,072. */
  fuel?: number;
  /** The most bytes of pending tasks, waiting calls and records. The default, and the most, is 1 GiB. */
  memoryLimit?: number;
  /** The first bound of each `@argmin` or `@argmax`. Only a record that beats it is kept. */
  bounds?: Record<string, number>;
  /** Buffers by name. It is needed only for one whose name is also an argument's. */
  buffers?: Inputs;
  /** Is called from time to time with the number of tasks that have run. */
  onProgress?: (tasks: number) => void;
  /** Is called with each line that a task prints. The default is `console.log`. */
  onPrint?: (line: string) => void;
}

const OPTIONS = ["signal", "timeout", "fuel", "memoryLimit", "bounds", "buffers", "onProgress", "onPrint"];

/**
 * Carries out the job that `start` makes. An error that a callback throws stops it.
 * @internal
 */
export function finishRun<T>(options: RunOptions, start: (inputs: NativeInputs) => Job): Promise<T> {
  checkKeys(options, OPTIONS, "an option of a run");
  const { signal, timeout, fuel, memoryLimit, bounds = {}, onProgress, onPrint = console.log } = options;
  if (timeout !== undefined && !(timeout >= 0)) throw new ArgumentError("`timeout` must be a number of milliseconds");
  checkWhole("fuel", fuel, 2 ** 30);
  checkWhole("memoryLimit", memoryLimit, 2 ** 30);
  const failure = new AbortController();
  const guarded = <A>(callback?: (argument: A) => void) => (argument: A) => {
    try {
      callback?.(argument);
    } catch (error) {
      failure.abort(error);
    }
  };
  const job = (): Job => {
    const inputs = new NativeInputs(timeout, fuel, memoryLimit, guarded(onProgress), guarded(onPrint));
    Object.entries(bounds).forEach(([name, value]) => inputs.bound(name, value));
    return start(inputs);
  };
  return finish(job, signal ? AbortSignal.any([signal, failure.signal]) : failure.signal);
}

function own<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** A compiled program, which `compile` gives. It can be run any number of times, also at once or after a run has failed. */
export class Program {
  /** Where it runs. */
  readonly device: Device;
  /** The WebGPU device that it runs on, for drawing its buffers. It is `undefined` on the CPU. */
  readonly gpuDevice: GPUDevice | undefined;
  /** Its tasks, in the order of its text. */
  readonly tasks: TaskInfo[];
  /** The buffers that each run must be given. */
  readonly buffers: Variable[];
  /** @internal */
  readonly native: NativeProgram;
  readonly #declared: Declared;
  readonly #gpu: Gpu | undefined;

  /** @internal */
  constructor(native: NativeProgram, declared: Declared, device: Device, gpu?: Gpu) {
    const variable = (type: Type): Variable => ({ name: type.name, type: type.description });
    this.device = device;
    this.gpuDevice = gpu?.device;
    this.tasks = declared.tasks.map((task) => ({ ...task, parameters: task.parameters.map(variable) }));
    this.buffers = declared.buffers.map(({ type }) => variable(type));
    this.native = native;
    this.#declared = declared;
    this.#gpu = gpu;
  }

  /** Runs the `task` of this name, and all that it calls and spawns. The `inputs` are copied, and never changed. */
  async run(task: string, inputs: Inputs = {}, options: RunOptions = {}): Promise<RunResult> {
    return decodeResult(await this.runEncoded(task, undefined, inputs, options));
  }

  /** Runs `count` roots of a `@range` task, with the indices below `count`. */
  async runRange(task: string, count: number, inputs: Inputs = {}, options: RunOptions = {}): Promise<RunResult> {
    return decodeResult(await this.runEncoded(task, count ?? NaN, inputs, options));
  }

  /** Puts `contents` on the GPU, as the buffer of this `name`. Give that to a run in their place. */
  buffer(name: string, contents: Contents): DeviceBuffer {
    const [gpu, names] = [this.#gpu, this.buffers.map((buffer) => buffer.name)];
    const type = this.#declared.buffers[names.indexOf(name)]?.type;
    if (!type) throw new ArgumentError(`the program has no buffer \`${name}\`; it has ${quoted(names)}`);
    if (!gpu) throw new DeviceError("the program runs on the CPU, which has no device buffers");
    return new DeviceBuffer(call(() => gpu.buffer(encode(type, contents, true))), type);
  }

  /** @internal */
  runEncoded(name: string, count: number | undefined, inputs: Inputs, options: RunOptions): Promise<NativeResult> {
    const names = this.tasks.map((task) => task.name);
    const task = this.#declared.tasks[names.indexOf(name)];
    if (!task) throw new ArgumentError(`the program has no task \`${name}\`; it has ${quoted(names)}`);
    if (task.isRange !== (count !== undefined)) {
      throw new ArgumentError(`\`${name}\` ${task.isRange ? "is a `@range` task: use `runRange`" : "is not a `@range` task"}`);
    }
    checkWhole("count", count, 2 ** 32 - 1);
    const [parameters, buffers] = [task.parameters.map((type) => type.name), this.buffers.map((buffer) => buffer.name)];
    checkKeys(inputs, [...parameters, ...buffers], `an argument of \`${name}\` or a buffer`);
    checkKeys(options.buffers ?? {}, buffers, "a buffer");

    const missing = (type: Type): never => {
      throw new ArgumentError(`\`${type.name}\` is missing; its type is ${type.description}`);
    };
    return finishRun(options, (native) => {
      for (const type of task.parameters) {
        const value = own(inputs, type.name) ?? missing(type);
        if (value instanceof DeviceBuffer) throw new ArgumentError(`\`${type.name}\` is an argument, not a buffer`);
        native.argument(encode(type, value, false));
      }
      for (const { type } of this.#declared.buffers) {
        const given = parameters.includes(type.name) ? undefined : own(inputs, type.name);
        const value = own(options.buffers, type.name) ?? given ?? missing(type);
        if (value instanceof DeviceBuffer) native.buffer(type.name, value.native);
        else native.data(type.name, encode(type, value, true));
      }
      return this.native.run(names.indexOf(name), count, native);
    });
  }
}
