// The form of a run's inputs, which is made from what the program declares.

import { button, byId, type Child, element, fill, quiet } from "../dom.js";
import { size } from "../format.js";
import { type Calls, fillingOf, fillingsOf, type Form, FORM_DEFAULTS, GRAPH, type Outline } from "../protocol.js";

const FILLINGS: Record<string, string> = { graph: "The graph", file: "A file", numbers: "Numbers", zeros: "Zeros" };

type Overrides = ReturnType<Calls["check"]>["overrides"];

function fields(...all: Child[]): Child {
  return all.some(Boolean) && element("div", { className: "fields" }, ...all);
}

function labelled(label: string, detail: string, control: HTMLElement): HTMLElement {
  return element("label", { className: "field" }, element("span", {}, label, " ", element("small", {}, detail)), control);
}

export class InputsForm {
  /** The text of each field. */
  form: Form = {};
  /** The file of each buffer, and the graph's. */
  files = new Map<string, File>();
  #outline: Outline | undefined;
  #overrides: Overrides = [];
  readonly #onChange: (key: string) => void;

  constructor(onChange: (key: string) => void) {
    this.#onChange = onChange;
  }

  /** Starts again, for another program. */
  open(form: Form, files: Map<string, File>): void {
    [this.form, this.files, this.#outline, this.#overrides] = [{ ...form }, files, undefined, []];
    fill(byId("inputs"), quiet("The form is made from the program, once the runtime has checked that."));
    const limits = [["timeout", "Time", "seconds"], ["memory", "Memory", "MiB"], ["fuel", "Fuel", "loop trips a task"]] as const;
    fill(byId("limits"), ...limits.map(([key, label, unit]) => this.#text(key, label, unit)));
  }

  /** Follows the program. While that has an error, the form keeps its last `outline`. */
  update(overrides: Overrides, outline = this.#outline): void {
    const isSame = JSON.stringify([overrides, outline]) === JSON.stringify([this.#overrides, this.#outline]);
    [this.#overrides, this.#outline] = [overrides, outline];
    if (!isSame || !outline) this.#draw();
  }

  set(key: string, text: string): void {
    this.form[key] = text;
    this.#onChange(key);
  }

  /** What a dropped `file` could be for: the buffer of its name, else those that wait for a file, else any. */
  placesFor(file: File): string[] {
    const outline = this.#outline ?? { tasks: [], buffers: [] };
    const places = outline.buffers.map((buffer) => {
      const filling = fillingOf(buffer, outline, this.form);
      return { name: filling === "graph" ? GRAPH : buffer.name, takesFile: filling === "graph" || filling === "file" };
    });
    const choices = [
      places.filter(({ name }) => name === file.name.split(".")[0]),
      places.filter(({ name, takesFile }) => takesFile && !this.files.has(name)),
      places.filter(({ takesFile }) => takesFile),
      places,
    ];
    return [...new Set(choices.find((some) => some.length > 0)?.map(({ name }) => name))];
  }

  useFile(place: string, file: File): void {
    this.files.set(place, file);
    if (place !== GRAPH && this.form[`filling:${place}`] !== "file") this.set(`filling:${place}`, "file");
    this.#draw();
  }

  #text(key: string, label: string, detail: string, placeholder = ""): HTMLElement {
    const value = this.form[key] ?? FORM_DEFAULTS[key] ?? "";
    const input = element("input", { name: key, value, placeholder, spellcheck: false, autocomplete: "off" });
    input.oninput = () => this.set(key, input.value);
    return labelled(label, detail, input);
  }

  #choice(key: string, label: string, choices: [string, string][], chosen = this.form[key] ?? FORM_DEFAULTS[key]): HTMLElement {
    const options = choices.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
    const select = element("select", { name: key, disabled: key === "policy" && this.form.device === "cpu" }, ...options);
    select.onchange = () => {
      this.set(key, select.value);
      this.#draw();
    };
    return labelled(label, "", select);
  }

  #file(place: string): HTMLElement {
    const file = this.files.get(place);
    const input = element("input", { type: "file", name: `file:${place}`, hidden: true });
    input.onchange = () => input.files?.[0] && this.useFile(place, input.files[0]);
    const chooser = Object.assign(button("Choose a file…", () => input.click()), { name: `choose:${place}`, ariaLabel: `Choose a file for ${place}` });
    const name = element("small", {}, file ? `${file.name}, ${size(file.size)}` : "None yet, or drop one");
    return element("div", { className: "field" }, name, chooser, input);
  }

  #buffer(buffer: Outline["buffers"][number], outline: Outline): HTMLElement {
    const [{ name, type, isOpen }, filling] = [buffer, fillingOf(buffer, outline, this.form)];
    const choices = fillingsOf(buffer, outline).map((value): [string, string] => [value, FILLINGS[value] ?? value]);
    return this.#group(
      name,
      name,
      type,
      this.#choice(`filling:${name}`, "Starts with", choices, filling),
      filling === "file" && this.#file(name),
      filling === "numbers" && this.#text(`numbers:${name}`, "Numbers", "", "1, 2, 3"),
      filling === "zeros" && isOpen && this.#text(`length:${name}`, "Elements", ""),
    );
  }

  /** The controls of a `place` on which a file can be dropped. */
  #group(place: string, name: string, detail: string, ...controls: Child[]): HTMLElement {
    const group = element("fieldset", {}, element("legend", {}, name, " ", element("small", {}, detail)), fields(...controls));
    group.dataset.place = place;
    return group;
  }

  #graph(): HTMLElement {
    const directions: [string, string][] = [["false", "As in the file"], ["true", "Both ways"]];
    return this.#group(GRAPH, "Graph", "an edge list, Matrix Market or DIMACS", this.#file(GRAPH), this.#choice("undirected", "Edges", directions));
  }

  #draw(): void {
    const outline = this.#outline ?? { tasks: [], buffers: [] };
    const task = outline.tasks.find(({ name }) => name === this.form.task) ?? outline.tasks[0];
    const hasGraph = outline.buffers.some((buffer) => fillingOf(buffer, outline, this.form) === "graph");
    const focused = byId("inputs").querySelector<HTMLInputElement>(":focus");
    const [start, end] = [focused?.selectionStart, focused?.selectionEnd];
    fill(
      byId("inputs"),
      !task && quiet("The arguments appear here once the program has no errors."),
      fields(
        outline.tasks.length > 1 && this.#choice("task", "First task", outline.tasks.map(({ name }) => [name, name])),
        task?.isRange && this.#text("count", "Roots", "how many", hasGraph ? "one a vertex" : ""),
        ...(task?.parameters ?? []).map(({ name, type }) => this.#text(`argument:${name}`, name, type)),
        ...this.#overrides.map((one) => this.#text(`override:${one.name}`, one.name, "override", one.default)),
      ),
      hasGraph && this.#graph(),
      ...outline.buffers.map((buffer) => this.#buffer(buffer, outline)),
      fields(
        this.#choice("device", "Device", [["auto", "Automatic"], ["gpu", "GPU"], ["cpu", "CPU"]]),
        this.#choice("policy", "Policy on a GPU", [["indirect", "HRF-indirect"], ["direct", "HRF-direct"]]),
      ),
    );
    const successor = [...byId("inputs").querySelectorAll<HTMLInputElement>("[name]")].find(({ name }) => name === focused?.name);
    successor?.focus();
    if (typeof start === "number") successor?.setSelectionRange(start, end ?? start);
  }
}
