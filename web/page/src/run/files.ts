// Files that are dropped on the page or opened: programs, and their data.

import { button, byId, element, message, notify } from "../dom.js";
import { size } from "../format.js";
import { LONGEST_PROGRAM } from "./drafts.js";
import type { InputsForm } from "./form.js";
import type { Session } from "./session.js";

async function openProgram(file: File, session: Session): Promise<void> {
  if (file.size > LONGEST_PROGRAM) {
    return notify(message("error", `${file.name} has ${size(file.size)}, and the page takes programs of up to ${size(LONGEST_PROGRAM)}.`));
  }
  let source: string;
  try {
    source = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    return notify(message("error", `${file.name} cannot be read as UTF-8 text.`));
  }
  notify();
  session.visit({ title: file.name.replace(/\.wgsl$/i, "").slice(0, 60), source, form: {} });
  session.change(source, {});
}

/** Returns a message that says what has become of the `file`, or that asks. */
function useData(file: File, inputs: InputsForm, droppedOn: string | undefined): HTMLElement {
  const [places, said] = [droppedOn === undefined ? inputs.placesFor(file) : [droppedOn], element("div")];
  const use = (place: string): void => {
    inputs.useFile(place, file);
    said.replaceChildren(message("note", `${file.name} now fills ${place}.`));
  };
  const [only, another] = places;
  if (only === undefined) return message("warning", `The program has no buffer for ${file.name} to fill. A program’s name must end in .wgsl.`);
  if (another === undefined) use(only);
  else said.append(message("note", `What is ${file.name} for?`, element("div", { className: "toolbar small" }, ...places.map((place) => button(place, () => use(place))))));
  return said;
}

export function acceptFiles(session: Session, inputs: InputsForm): void {
  const chooser = byId<HTMLInputElement>("open-file");
  byId("open").onclick = () => chooser.click();
  chooser.onchange = async () => {
    if (chooser.files?.[0]) await openProgram(chooser.files[0], session);
    chooser.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    document.body.classList.remove("dropping");
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    byId("run-tab").click();
    const program = files.find(({ name }) => /\.wgsl$/i.test(name));
    if (program && files.length > 1) return notify(message("warning", "Drop one program by itself first, and then its data."));
    if (program) return void openProgram(program, session);
    const group = files.length === 1 ? (event.target as Element).closest<HTMLElement>("[data-place]") : undefined;
    notify(...files.map((file) => useData(file, inputs, group?.dataset.place)));
  });
}
