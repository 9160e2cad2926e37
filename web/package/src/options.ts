// Checks of options, for callers that have no type checker.

import { ArgumentError } from "./errors.js";

/** @internal */
export function quoted(names: readonly string[]): string {
  return names.map((name) => `\`${name}\``).join(", ") || "none";
}

/**
 * Fails if `given` has a key that is not `known`, and so is not `what` it should be.
 * @internal
 */
export function checkKeys(given: object, known: readonly string[], what: string): void {
  const stray = Object.keys(given).find((key) => !known.includes(key));
  if (stray !== undefined) throw new ArgumentError(`\`${stray}\` is not ${what}; there are ${quoted(known)}`);
}

/** @internal */
export function checkChoice(name: string, value: string, choices: readonly string[]): void {
  if (!choices.includes(value)) throw new ArgumentError(`\`${name}\` is one of ${quoted(choices)}, not \`${value}\``);
}

/** @internal */
export function checkWhole(name: string, value: number | undefined, most: number): void {
  if (value !== undefined && !(Number.isInteger(value) && value >= 0 && value <= most)) {
    throw new ArgumentError(`\`${name}\` must be a whole number from 0 to ${most}, not ${value}`);
  }
}
