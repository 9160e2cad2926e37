// Programs that the visitor has changed. Each has a key of its own in the browser's storage, so none replaces another.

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

/** A key for a draft that has none yet, and a title that no other has. */
export function nameDraft(title: string): { key: string; title: string } {
  const [stem, taken] = [title.replace(/, draft \d+$/, ""), allDrafts().map(([, draft]) => draft.title)];
  let number = 1;
  while (taken.includes(`${stem}, draft ${number}`)) number++;
  return { key: `draft.${Date.now()}.${crypto.getRandomValues(new Uint32Array(1)).join()}`, title: `${stem}, draft ${number}` };
}

/** Returns whether the browser has kept it. */
export function storeDraft(key: string, draft: Draft): boolean {
  return remember(key, JSON.stringify(draft));
}

export const deleteDraft = forget;
