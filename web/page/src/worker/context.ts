import { hasCrashed } from "../../../package/src/calls.js";
import { messageOf } from "../format.js";
import type { Failure, Update } from "../protocol.js";

/** What a worker has while it answers one call. */
export interface Context {
  signal: AbortSignal;
  tell: (update: Update) => void;
}

export function failureOf(error: unknown): Failure {
  const { name = "Error", line } = error as Partial<Failure>;
  // The page loads it again by itself.
  return { name, message: hasCrashed() ? messageOf(error).replace(", and must be loaded again", "") : messageOf(error), line };
}
