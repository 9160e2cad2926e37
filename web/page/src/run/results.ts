// A run's results: its figures, records, buffers and pictures.

import { button, type Child, download, element, figures, fill, message, quiet, table } from "../dom.js";
import { counted, messageOf, whole } from "../format.js";
import type { Outcome, Table } from "../protocol.js";
import type { Remote } from "../remote.js";
import type { InputsForm } from "./form.js";

/** A buffer with fewer elements is not taken for a picture unless it is given a width. */
const FEWEST_PIXELS = 1024;

/** The addresses of the pictures that are shown, which hold their memory until they are revoked. */
const pictures = new Set<string>();

function tableView(shown: Table, number: number, remote: Remote, inputs: InputsForm): HTMLElement {
  const { name, role, type, length, columns, rows } = shown;
  const [body, problem] = [element("div"), element("div", { role: "status" })];
  const attempt = async (work: () => Promise<void>): Promise<void> => {
    fill(problem);
    await work().catch((error: unknown) => fill(problem, message("error", messageOf(error))));
  };
  const side = Math.sqrt(length);
  const guess = role === "buffer" && length >= FEWEST_PIXELS && Number.isInteger(side) ? String(side) : "";
  const width = element("input", { value: inputs.form[`width:${name}`] ?? guess, inputMode: "numeric", placeholder: "none" });
  const contents = async (ending: string): Promise<Uint8Array<ArrayBuffer>> => {
    if (ending === "png" && !/^[1-9]\d{0,8}$/.test(width.value.trim())) throw new Error("A picture’s width is a whole number above 0.");
    return remote.call("save", [number, `${name}.${ending}`, ending === "png" ? Number(width.value) : undefined]);
  };
  const saver = (ending: string): HTMLButtonElement => {
    const save = button(`Save .${ending}`, () => attempt(async () => download(`${name}.${ending}`, await contents(ending))));
    return Object.assign(save, { ariaLabel: `Save .${ending} of ${name}` });
  };
  const savePicture = saver("png");

  const showRows = (): void => {
    const numbered = rows.map((cells, index) => [String(index), ...cells]);
    const cut = rows.length < length && quiet(`These are the first ${rows.length} of ${whole(length)}. A saved file has them all.`);
    fill(body, length > 0 ? table(name, ["#", ...columns], numbered) : quiet("There are none."), cut);
  };
  const draw = async (): Promise<void> => {
    savePicture.hidden = !shown.canBePicture || !width.value.trim();
    showRows();
    if (savePicture.hidden) return;
    const src = URL.createObjectURL(new Blob([await contents("png")], { type: "image/png" }));
    pictures.add(src);
    fill(body, element("img", { src, alt: `${name}, as a picture`, className: Number(width.value) < 256 ? "picture coarse" : "picture" }));
  };
  width.onchange = () => {
    inputs.set(`width:${name}`, width.value);
    void attempt(draw);
  };
  void attempt(draw);

  const detail = role === "output" ? counted(length, "record") : `${type}, ${counted(length, "element")}`;
  const tools = [shown.canBePicture && element("label", {}, "Picture width", width), savePicture, saver("csv"), saver("npy")];
  const heading = element("h3", {}, name, " ", element("small", {}, detail));
  return element("div", {}, heading, body, length > 0 && element("div", { className: "toolbar small" }, ...tools), problem);
}

export function resultsOf(outcome: Outcome, remote: Remote, inputs: InputsForm): Child[] {
  pictures.forEach((address) => URL.revokeObjectURL(address));
  pictures.clear();
  const saveFigures = (): void => download("results.txt", outcome.figures.map(([name, value]) => `${name} = ${value}\n`).join(""));
  const hasFigures = outcome.figures.length > 0;
  return [
    hasFigures && element("div", { className: "toolbar" }, figures(outcome.figures, "figures large grow"), Object.assign(button("Save", saveFigures), { ariaLabel: "Save the results" })),
    !hasFigures && outcome.tables.length === 0 && quiet("The program returns nothing, and has no reductions, outputs or written buffers."),
    ...outcome.notes.map((note) => message("warning", note)),
    ...outcome.tables.map((shown, number) => tableView(shown, number, remote, inputs)),
  ];
}
