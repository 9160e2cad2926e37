// The browser's storage, which a visitor may have turned off or filled.

const PREFIX = "taskfront.";

function attempt<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export function recall(key: string): string | undefined {
  return attempt(() => localStorage.getItem(PREFIX + key)) ?? undefined;
}

/** Returns whether the browser has kept it. */
export function remember(key: string, value: string): boolean {
  return attempt(() => (localStorage.setItem(PREFIX + key, value), true)) ?? false;
}

export function forget(key: string): void {
  attempt(() => localStorage.removeItem(PREFIX + key));
}

/** The keys that have this `start`, in order. */
export function keysFrom(start: string): string[] {
  const keys = attempt(() => Object.keys(localStorage)) ?? [];
  return keys.filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice(PREFIX.length)).sort();
}
