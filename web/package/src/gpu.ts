// The one GPU that all programs share.

import { Gpu } from "../native/native.js";
import { finish } from "./calls.js";

/** @internal */
export interface OpenGpu {
  native: Gpu;
  name: string;
}

let opening: Promise<OpenGpu> | undefined;

async function open(): Promise<OpenGpu> {
  const native = await finish<Gpu>(() => Gpu.open());
  void native.device.lost.then(() => (opening = undefined));
  const { description, vendor, architecture } = native.device.adapterInfo;
  return { native, name: description || `${vendor} ${architecture}`.trim() || "WebGPU" };
}

/**
 * The GPU, which is opened anew once it has been lost. It fails if there is none.
 * @internal
 */
export function sharedGpu(): Promise<OpenGpu> {
  opening ??= open().catch((error: unknown) => {
    opening = undefined;
    throw error;
  });
  return opening;
}
