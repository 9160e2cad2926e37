// A worker, which does all the compiling and running so that the page never freezes.

import type { Calls, Failure, Request, Response, Update } from "./protocol.js";

/** A worker that has not heeded a stop within this many milliseconds is ended. It may be compiling, or in plain Rust. */
const PATIENCE = 1000;

export class Failed extends Error implements Failure {
  readonly line: number | undefined;

  constructor({ name, message, line }: Failure) {
    super(message);
    this.name = name;
    this.line = line;
  }
}

export interface CallOptions {
  signal?: AbortSignal;
  onUpdate?: (update: Update) => void;
}

interface Waiting {
  request: Request;
  options: CallOptions;
  resolve(value: never): void;
  reject(error: unknown): void;
}

/** It starts its worker when it is first called, and again after that has crashed or been ended. */
export class Remote {
  #worker: Worker | undefined;
  #waiting = new Map<number, Waiting>();
  #lastId = 0;

  call<Name extends keyof Calls>(
    call: Name,
    given: Parameters<Calls[Name]>,
    options: CallOptions = {},
  ): Promise<ReturnType<Calls[Name]>> {
    return new Promise((resolve, reject) => {
      const { signal } = options;
      signal?.throwIfAborted();
      const request = { id: ++this.#lastId, call, given };
      this.#waiting.set(request.id, { request, options, resolve, reject });
      signal?.addEventListener("abort", () => this.#abort(request.id, signal.reason));
      this.#send(request);
    });
  }

  #send(request: Request): void {
    if (!this.#worker) {
      const worker = (this.#worker = new Worker(new URL(WORKER_FILE, import.meta.url), { type: "module" }));
      worker.onmessage = ({ data }: MessageEvent<Response>) => this.#hear(data);
      worker.onerror = ({ message }) => {
        const cause = message ? `The runtime has stopped: ${message}` : "The runtime could not be loaded. Check your connection";
        this.#waiting.forEach((waiting) => waiting.reject(new Error(`${cause}.`)));
        this.#waiting.clear();
        this.#restart();
      };
    }
    this.#worker.postMessage(request);
  }

  #hear(response: Response): void {
    const waiting = this.#waiting.get(response.id);
    if ("update" in response) {
      if (!waiting?.options.signal?.aborted) waiting?.options.onUpdate?.(response.update);
      return;
    }
    this.#waiting.delete(response.id);
    if ("value" in response) return waiting?.resolve(response.value as never);
    waiting?.reject(new Failed(response.failure));
    if (response.hasCrashed) this.#restart();
  }

  #abort(id: number, reason: unknown): void {
    const waiting = this.#waiting.get(id);
    if (!waiting) return;
    waiting.reject(reason);
    this.#send({ id, call: "abort" });
    setTimeout(() => this.#waiting.has(id) && this.#restart(), PATIENCE);
  }

  /** Ends the worker. A new one takes the calls that are still wanted. */
  #restart(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const [id, { request, options }] of this.#waiting) {
      if (options.signal?.aborted) this.#waiting.delete(id);
      else this.#send(request);
    }
  }
}
