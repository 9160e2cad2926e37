// Programs that the visitor has changed. A tab sees another's writes to the browser's storage only after a delay, so no
// key is written twice. Each change takes a new key, and two tabs that change one draft at once leave two drafts.

import type { Form } from "../protocol.js";
import { forget, keysFrom, recall, remember } from "../storage.js";

/** The most characters of a program that the editor takes from a link or a file. */
export const LONGEST_PROGRAM = 1 << 20;

export interface Draft {
  title: string;
  source: string;
  form: Form;
  /** The title of the example whose data files it starts with. */
  example?: string;
}

/** The draft in `json`, which may be anything. It fails unless that is one. */
export function parseDraft(json: string): Draft {
  const { title, source, form, example } = JSON.parse(json) as Record<string, unknown>;
  const isForm = typeof form === "object" && form !== null && Object.values(form).every((text) => typeof text === "string");
  if (typeof title !== "string" || typeof source !== "string" || !isForm) throw new Error("it is not a draft");
  return { title: title.slice(0, 80), source, form: { ...form }, example: typeof example === "string" ? example : undefined };
}

export function draftAt(key: string): Draft | undefined {
  try {
    return parseDraft(recall(key) ?? "");
  } catch {
    return undefined;
  }
}

/** Each draft with its key, oldest first. */
export function allDrafts(): [string, Draft][] {
  return keysFrom("draft.").flatMap((key) => {
    const draft = draftAt(key);
    return draft ? [[key, draft]] : [];
  });
}

/** The `title` itself if it has a draft's number and is not `taken`. Otherwise it gets the lowest number that is free. */
function freeTitle(title: string, taken: string[]): string {
  const stem = title.replace(/, draft \d+$/, "");
  if (stem !== title && !taken.includes(title)) return title;
  let number = 1;
  while (taken.includes(`${stem}, draft ${number}`)) number++;
  return `${stem}, draft ${number}`;
}

/** Stores a `draft` in place of the one at the key `earlier`, if any. Returns its key and title if the browser has kept it. */
export function storeDraft(draft: Draft, earlier: string): { key: string; title: string } | undefined {
  const others = new Map(allDrafts());
  const isReplacing = others.delete(earlier);
  const title = freeTitle(draft.title, [...others.values()].map((other) => other.title));
  // The time of a draft's first change keeps its place in the menu.
  const key = `draft.${isReplacing ? earlier.split(".")[1] : Date.now()}.${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  if (!remember(key, JSON.stringify({ ...draft, title }))) return undefined;
  if (isReplacing) forget(earlier);
  return { key, title };
}

export const deleteDraft = forget;
