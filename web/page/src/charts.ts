import { element } from "./dom.js";

export interface Bar {
  label: string;
  value: number;
  /** The value in words. */
  text: string;
  isNeutral?: boolean;
}

/** Horizontal bars, on a linear scale from zero. */
export function bars(label: string, all: Bar[]): HTMLElement {
  const most = Math.max(...all.map(({ value }) => value)) || 1;
  const row = ({ label, value, text, isNeutral }: Bar): Node => {
    const bar = element("div", { className: isNeutral ? "bar neutral" : "bar" });
    bar.style.width = value > 0 ? `max(2px, ${(100 * value) / most}%)` : "0";
    const amount = element("span", { className: "amount" }, text);
    return element("div", { role: "listitem" }, element("span", {}, label), bar, amount);
  };
  return element("div", { className: "bars", role: "list", ariaLabel: label }, ...all.map(row));
}

function svg(tag: string, attributes: Record<string, string | number>): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  return made;
}

/** A column for each of up to some thousands of values, with a dashed line at their mean. */
export function columns(label: string, values: number[]): SVGElement {
  const top = 1.05 * values.reduce((most, value) => Math.max(most, value), 1);
  const mean = 1 - values.reduce((sum, value) => sum + value, 0) / values.length / top;
  const width = values.length > 128 ? 1 : 0.8;
  const outline = values.map((value, place) => `M${place + (1 - width) / 2} 1v${-value / top}h${width}V1z`).join("");
  const chart = svg("svg", { class: "columns", role: "img", "aria-label": label });
  chart.setAttribute("viewBox", `0 0 ${values.length} 1`);
  chart.setAttribute("preserveAspectRatio", "none");
  chart.append(svg("path", { d: outline }), svg("line", { x1: 0, x2: values.length, y1: mean, y2: mean }));
  return chart;
}
