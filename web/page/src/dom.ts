// Making elements. A string always becomes text, so nothing that a user has written can become markup.

export type Child = Node | string | false | undefined;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

export function byId<Type extends HTMLElement = HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type;
}

export function button(label: string, onclick: () => unknown): HTMLButtonElement {
  return element("button", { type: "button", onclick }, label);
}

export function quiet(text: string): HTMLElement {
  return element("p", { className: "quiet" }, text);
}

export function message(tone: "note" | "good" | "warning" | "error" | "error code", ...children: Child[]): HTMLElement {
  return element("div", { className: `message ${tone}` }, ...children);
}

/** Says that something is under way. */
export function working(text: string): Child[] {
  return [quiet(text), element("progress", { ariaLabel: text })];
}

/** Named figures, side by side. */
export function figures(all: [string, string][], className = "figures"): HTMLElement {
  const one = ([name, value]: [string, string]): Node => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl", { className }, ...all.map(one));
}

export function table(label: string, columns: string[], rows: string[][]): HTMLElement {
  const row = (tag: "th" | "td", cells: string[]): Node => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  const whole = element("table", {}, element("thead", {}, row("th", columns)), body);
  return element("div", { className: "scrolls", tabIndex: 0, role: "group", ariaLabel: label }, whole);
}

/** Shows a message above every view, in place of the last. */
export function notify(...messages: Child[]): void {
  fill(byId("notice"), ...messages);
}

export function download(name: string, contents: BlobPart): void {
  const href = URL.createObjectURL(new Blob([contents]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Returns whether the browser has allowed it. */
export async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}
