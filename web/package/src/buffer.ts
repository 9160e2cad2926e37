import type { Buffer, Type } from "../native/native.js";
import { finish } from "./calls.js";
import { decode, type Value } from "./values.js";

/** A buffer that stays on the GPU, so that runs, and your own shaders, use it in place. `Program.buffer` makes one. */
export class DeviceBuffer {
  /** The buffer itself, in WGSL's layout. Its usages are `STORAGE`, `UNIFORM`, `COPY_SRC` and `COPY_DST`. */
  readonly gpuBuffer: GPUBuffer;
  /** @internal */
  readonly native: Buffer;
  readonly #type: Type;

  /** @internal */
  constructor(native: Buffer, type: Type) {
    this.gpuBuffer = native.buffer;
    this.native = native;
    this.#type = type;
  }

  /** What it holds once all the work that has been submitted has finished. */
  async read(): Promise<Value> {
    return decode({ type: this.#type, bytes: await finish<Uint8Array>(() => this.native.read()) });
  }
}
