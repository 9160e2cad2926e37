// The frame of the page: its views, its theme, its keys, and what it says of the adapter.

import { stopActivity } from "./activity.js";
import { startCompareView } from "./compare.js";
import { byId } from "./dom.js";
import { messageOf } from "./format.js";
import type { Adapter } from "./protocol.js";
import { Remote } from "./remote.js";
import { startRunView } from "./run/view.js";
import { startTestView } from "./selftest.js";
import { recall, remember } from "./storage.js";

function describe(adapter: Adapter | undefined): string {
  if (!adapter) {
    return "This browser has no WebGPU, so programs run on the CPU instead, by Taskfront’s portable interpreter, on one thread.";
  }
  if (adapter.isSoftware) {
    return `This browser’s WebGPU adapter, ${adapter.name}, is software. Its speed says nothing about a GPU’s, so programs run on the CPU unless you choose the GPU.`;
  }
  return `Programs run on your GPU: ${adapter.name}, ${adapter.hasSubgroups ? "with" : "without"} sub-groups. Nothing leaves this browser.`;
}

/** If the runtime cannot be loaded, this says so and tries again. */
async function findAdapter(remote: Remote): Promise<Adapter | undefined> {
  for (;;) {
    try {
      return await remote.call("adapter", []);
    } catch (error) {
      byId("adapter").textContent = `The page will try again in a moment: ${messageOf(error)}`;
      await new Promise((resolve) => setTimeout(resolve, 5000));
    }
  }
}

function startTabs(): void {
  const tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
  const show = (chosen: HTMLElement | undefined): void => {
    for (const tab of tabs) {
      tab.ariaSelected = String(tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      byId(tab.getAttribute("aria-controls") ?? "").hidden = tab !== chosen;
    }
    chosen?.focus();
  };
  tabs.forEach((tab, place) => {
    tab.onclick = () => show(tab);
    tab.onkeydown = ({ key }) => {
      if (key === "ArrowRight" || key === "ArrowLeft") show(tabs.at((place + (key === "ArrowLeft" ? -1 : 1)) % tabs.length));
    };
  });
}

function startTheme(): void {
  const theme = byId<HTMLSelectElement>("theme");
  theme.value = recall("theme") ?? "light dark";
  document.documentElement.style.colorScheme = theme.value;
  theme.onchange = () => remember("theme", (document.documentElement.style.colorScheme = theme.value));
}

/** These come before the editor's own keys. */
function heedKey(event: KeyboardEvent): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    document.querySelector<HTMLElement>("[role=tabpanel]:not([hidden]) .primary")?.click();
  } else if (event.key !== "Escape" || !stopActivity()) {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
}

// The editor has a worker of its own, which keeps its last results whatever becomes of the other.
const [forEditor, forDiagnostics] = [new Remote(), new Remote()];
const adapter = findAdapter(forEditor);
startTheme();
startTabs();
addEventListener("keydown", heedKey, { capture: true });
startRunView(forEditor);
startCompareView(forDiagnostics, adapter);
startTestView(forDiagnostics, adapter);
void adapter.then((found) => (byId("adapter").textContent = describe(found)));
