// The view in which a program is written and run.

import { addActivity, stopActivity } from "../activity.js";
import { button, byId, copy, download, element, fill, message, notify, quiet, working } from "../dom.js";
import { duration, messageOf } from "../format.js";
import type { Failure, Update } from "../protocol.js";
import { Failed, type Remote } from "../remote.js";
import { Editor } from "./editor.js";
import { acceptFiles } from "./files.js";
import { InputsForm } from "./form.js";
import { draftIn, linkTo } from "./links.js";
import { resultsOf } from "./results.js";
import { progressOf, schedulerOf } from "./scheduler.js";
import { Session } from "./session.js";

/** The program is checked once the typing has paused for this many milliseconds. */
const PAUSE = 300;

/** What to do about an error whose message has these words. */
const ADVICE: [string, string][] = [
  ["timed out after", "If the program does end, raise Time under Limits."],
  ["ran out of fuel", "If its loops do end, raise Fuel under Limits."],
  ["the memory limit", "If its recursion does end, raise Memory under Limits."],
  ["the device was lost", "The browser has reset the GPU. Your program is kept, and the next run opens the GPU again."],
];

/** Gives `text` a capital, unless it starts with the name of a file. */
const asSentence = (text: string): string => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());

class RunView {
  readonly #remote: Remote;
  readonly #editor = new Editor(byId("editor"), () => this.#changed(true));
  readonly #inputs = new InputsForm((key) => this.#changed(key.startsWith("override:")));
  readonly #session = new Session((draft, files) => {
    if (byId<HTMLButtonElement>("run").disabled) stopActivity();
    this.#editor.open(draft.source);
    this.#inputs.open(draft.form, files);
    // A run that has just been stopped says so first.
    setTimeout(() => this.#clearResults());
    void this.#check();
  });
  /** The number of the newest check, and the timer of the next, if one is due. */
  #checks = 0;
  #timer: number | undefined;
  /** The message of a check that has failed, while it is shown. */
  #shownCheck: Node | undefined;

  constructor(remote: Remote) {
    this.#remote = remote;
    addActivity({ start: "run", stop: "stop", status: "status" }, (signal) => this.#run(signal), (error) => this.#explain(error));
    acceptFiles(this.#session, this.#inputs);
    byId("share").onclick = () => this.#share();
    byId("download").onclick = () => download(`${this.#session.draft.title.replace(/[^\p{L}\p{N}]+/gu, "-")}.wgsl`, this.#editor.text);
    addEventListener("hashchange", () => void this.#followLink());
    const { href, hash } = location;
    this.#session.choose();
    history.replaceState(null, "", href);
    void this.#followLink(hash);
  }

  #clearResults(): void {
    if (byId<HTMLButtonElement>("run").disabled) return;
    fill(byId("status"), this.#shownCheck ?? quiet("Press Run to see what the program gives."));
    fill(byId("result"));
    fill(byId("scheduler"), quiet("A run shows its progress here, and then how its tasks were shared."));
  }

  #changed(needsCheck: boolean): void {
    this.#session.change(this.#editor.text, this.#inputs.form);
    if (!needsCheck) return;
    this.#checks++;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#check(), PAUSE);
  }

  async #check(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const number = ++this.#checks;
    const broken = (error: unknown): { overrides: []; outline: undefined; failure: Failure } => ({
      overrides: [],
      outline: undefined,
      failure: { name: "Error", message: messageOf(error) },
    });
    this.#shownCheck?.parentNode?.replaceChild(quiet("Press Run to see what the program gives."), this.#shownCheck);
    this.#shownCheck = undefined;
    const { overrides, outline, failure } = await this.#remote.call("check", [this.#editor.text, this.#inputs.form]).catch(broken);
    if (number !== this.#checks) return;
    this.#inputs.update(overrides, outline);
    if (byId<HTMLButtonElement>("run").disabled) return;
    if (failure) fill(byId("status"), this.#explain(new Failed(failure)));
    else this.#editor.mark();
  }

  /** Marks the line of an `error`, and gives its message. */
  #explain(error: unknown): Node {
    const failure = error instanceof Failed ? error : undefined;
    const [text, line, isInSource] = [messageOf(error), failure?.line, failure?.name === "CompileError"];
    const advice = isInSource ? undefined : ADVICE.find(([words]) => text.includes(words))?.[1];
    this.#editor.mark(failure);
    const explained = element(
      "div",
      {},
      message(isInSource ? "error code" : "error", isInSource ? text : asSentence(text)),
      advice && quiet(advice),
      line !== undefined && button(`Go to line ${line}`, () => this.#editor.goTo(line)),
    );
    this.#shownCheck = isInSource ? explained : undefined;
    return explained;
  }

  async #run(signal: AbortSignal): Promise<void> {
    const [status, result, scheduler] = [byId("status"), byId("result"), byId("scheduler")];
    const lines = element("pre", { tabIndex: 0, role: "region", ariaLabel: "Printed lines" });
    const printed = element("div", { hidden: true }, element("h3", {}, "Printed"), lines);
    let [started, hasProgress] = [0, false];
    const onUpdate = (update: Update): void => {
      if ("stage" in update) {
        started = performance.now();
        fill(status, ...working(`${update.stage}…`));
      } else if ("tasks" in update) {
        hasProgress = true;
        fill(scheduler, progressOf(update.tasks, performance.now() - started));
      } else {
        printed.hidden = false;
        lines.append(`${update.line}\n`);
      }
    };
    // A check that came after the run would replace its message and its mark.
    if (this.#timer !== undefined) void this.#check();
    notify();
    this.#editor.mark();
    fill(status, ...working("Starting…"));
    fill(result, printed);
    fill(scheduler, quiet("No task has run yet."));
    // On a phone it is below the editor.
    status.scrollIntoView({ block: "nearest" });
    try {
      const { form, files } = this.#inputs;
      const outcome = await this.#remote.call("run", [this.#editor.text, form, files], { signal, onUpdate });
      const { name, reason, isSoftware } = outcome.device;
      const where = `${name}${isSoftware ? ", a software adapter" : ""}${reason ? `, because ${reason}` : ""}`;
      fill(status, quiet(`Finished in ${duration(outcome.statistics.milliseconds)} on ${where}.`));
      fill(result, ...resultsOf(outcome, this.#remote, this.#inputs), printed);
      fill(scheduler, ...schedulerOf(outcome));
    } catch (error) {
      if (hasProgress) scheduler.append(quiet("The run did not finish, so these are its last figures."));
      else fill(scheduler, quiet("The run did not finish, so it has no figures."));
      throw error;
    }
  }

  async #share(): Promise<void> {
    const link = await linkTo({ ...this.#session.draft, source: this.#editor.text, form: this.#inputs.form });
    const field = element("input", { value: link, readOnly: true, ariaLabel: "The link" });
    const start = (await copy(link)) ? "The link is copied." : "Copy this link.";
    notify(message("note", `${start} It holds the program and its form, but none of your files.`, field));
    field.select();
  }

  async #followLink(fragment = location.hash): Promise<void> {
    try {
      const draft = await draftIn(fragment);
      if (!draft) return;
      this.#session.visit(draft);
      notify(message("note", "This program has come from a link. It does not run until you press Run."));
    } catch (error) {
      notify(message("error", `The link cannot be opened, because ${messageOf(error)}. Your drafts are as they were.`));
    }
  }
}

export function startRunView(remote: Remote): void {
  new RunView(remote);
}
