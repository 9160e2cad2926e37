// The worker's side of `Remote`.

import wasm from "../../../package/native/native_bg.wasm";
import { hasCrashed } from "../../../package/src/calls.js";
import { load } from "../../../package/src/index.js";
import type { Calls, Request, Response } from "../protocol.js";
import { type Context, failureOf } from "./context.js";
import { adapter, search, selfTest } from "./diagnostics.js";
import { check, run, save } from "./programs.js";

type Handlers = {
  [Name in keyof Calls]: (context: Context, ...given: Parameters<Calls[Name]>) => Promise<ReturnType<Calls[Name]>> | ReturnType<Calls[Name]>;
};

const handlers: Handlers = { adapter, check, run, save, search, selfTest };
const controllers = new Map<number, AbortController>();

function respond(response: Response): void {
  postMessage(response);
}

onmessage = async ({ data: request }: MessageEvent<Request>) => {
  const { id } = request;
  if (request.call === "abort") return controllers.get(id)?.abort();
  const controller = new AbortController();
  controllers.set(id, controller);
  try {
    await load(new URL(wasm, import.meta.url));
    const handler = handlers[request.call] as (context: Context, ...given: unknown[]) => unknown;
    respond({ id, value: await handler({ signal: controller.signal, tell: (update) => respond({ id, update }) }, ...request.given) });
  } catch (error) {
    respond({ id, failure: failureOf(error), hasCrashed: hasCrashed() });
  }
  controllers.delete(id);
};
