// Which program is open, and the menu of them. The first change to an example or to a shared program makes a new draft.

import { byId, element, fill, message, notify } from "../dom.js";
import type { Form } from "../protocol.js";
import { recall, remember } from "../storage.js";
import { allDrafts, deleteDraft, type Draft, draftAt, storeDraft } from "./drafts.js";
import { type Example, EXAMPLES } from "./examples.js";

/** The key of a program that has come from a link or a file, or that the browser would not keep. */
const VISITING = "visiting";

function exampleNamed(title: string | undefined): Example | undefined {
  return EXAMPLES.find((example) => example.title === title);
}

export class Session {
  /** A draft's key, an example's title, or `VISITING`. */
  #key = "";
  #draft: Draft = EXAMPLES[0];
  readonly #onOpen: (draft: Draft, files: Map<string, File>) => void;

  constructor(onOpen: (draft: Draft, files: Map<string, File>) => void) {
    this.#onOpen = onOpen;
    const menu = byId<HTMLSelectElement>("programs");
    menu.onchange = () => {
      notify();
      this.choose(menu.value);
    };
    byId("delete").onclick = () => {
      if (!confirm(`Delete “${this.#draft.title}”?`)) return;
      deleteDraft(this.#key);
      this.choose(this.#draft.example);
    };
    // Another tab has changed the drafts.
    addEventListener("storage", () => this.#drawMenu());
  }

  get draft(): Draft {
    return this.#draft;
  }

  /** Opens the draft or the example that has this `key`. By default it is the one that was open last. */
  choose(key = recall("open") ?? ""): void {
    const [draft, example] = [draftAt(key), exampleNamed(key) ?? EXAMPLES[0]];
    const { title, source, form } = example;
    this.#open(draft ? key : title, draft ?? { title, source, form, example: title });
    remember("open", this.#key);
  }

  /** Opens a program from elsewhere. */
  visit(draft: Draft): void {
    this.#open(VISITING, draft);
  }

  /** Stores the open program, which now has this `source` and `form`. */
  change(source: string, form: Form): void {
    const draft = { ...this.#draft, source, form: { ...form } };
    const stored = storeDraft(draft, this.#key);
    if (stored) {
      // A reload must now open the draft, and not the link that it came from.
      if (location.hash) history.replaceState(null, "", location.pathname + location.search);
      [this.#key, draft.title] = [stored.key, stored.title];
      remember("open", stored.key);
    } else {
      if (exampleNamed(this.#key)) this.#key = VISITING;
      notify(message("warning", "This browser’s storage is full or turned off, so your changes will not survive a reload. Use Save or Share."));
    }
    this.#draft = draft;
    this.#drawMenu();
  }

  #open(key: string, draft: Draft): void {
    [this.#key, this.#draft] = [key, draft];
    if (key !== VISITING) history.replaceState(null, "", location.pathname + location.search);
    this.#drawMenu();
    this.#onOpen(draft, new Map(exampleNamed(draft.example)?.files));
  }

  #drawMenu(): void {
    const option = (value: string, text: string): Node => element("option", { value, selected: value === this.#key }, text);
    const [drafts, example] = [allDrafts(), exampleNamed(this.#key)];
    const isStored = drafts.some(([key]) => key === this.#key);
    fill(
      byId("programs"),
      !example && !isStored && option(this.#key, `${this.#draft.title} (not kept)`),
      element("optgroup", { label: "Examples" }, ...EXAMPLES.map(({ title }) => option(title, title))),
      drafts.length > 0 && element("optgroup", { label: "Your drafts" }, ...drafts.map(([key, { title }]) => option(key, title))),
    );
    byId("delete").hidden = !isStored;
    byId("about").textContent =
      example?.about ?? (isStored ? "Your changes are kept in this browser as you type." : "Change anything to keep it as a draft in this browser.");
  }
}
