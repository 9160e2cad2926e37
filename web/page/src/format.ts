// Numbers and errors as the page words them.

export function whole(number: number): string {
  return number.toLocaleString("en");
}

export function counted(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** With three significant digits. */
export function rounded(number: number): string {
  return number.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function percent(share: number): string {
  return `${rounded(100 * share)}%`;
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${rounded(milliseconds)} ms` : `${rounded(milliseconds / 1000)} s`;
}

export function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
