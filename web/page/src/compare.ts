// The view that compares the CPU and the policies on Unbalanced Tree Search.

import { addActivity } from "./activity.js";
import { bars } from "./charts.js";
import { byId, element, fill, message, quiet, table, working } from "./dom.js";
import { counted, duration, rounded, whole } from "./format.js";
import type { Adapter, Calls, Contestant, Counts } from "./protocol.js";
import { Failed, type Remote } from "./remote.js";

const TURNS = 3;
const TIMEOUT = 30_000;

const TREES = [
  { label: "Small: T1 to a depth of 8", name: "T1", depth: 8 },
  { label: "T1: 4.1 million nodes, wide and shallow", name: "T1" },
  { label: "T3: 4.1 million nodes, narrow and deep", name: "T3" },
  { label: "T1L: 102 million nodes, for a fast GPU", name: "T1L" },
];

const LABELS: Record<Contestant, string> = {
  serial: "Plain serial code",
  cpu: "Tasks on the CPU",
  indirect: "HRF-indirect",
  direct: "HRF-direct",
};

interface Entry {
  contestant: Contestant;
  turns: ReturnType<Calls["search"]>[];
  hasTimedOut: boolean;
}

function inWords({ nodes, depth, leaves }: Counts): string {
  return `${counted(nodes, "node")}, a depth of ${whole(depth)} and ${whole(leaves)} leaves`;
}

function show(entries: Entry[], adapter: Adapter | undefined): void {
  const rows = entries.map(({ contestant, turns, hasTimedOut }) => {
    const isOnGpu = contestant === "indirect" || contestant === "direct";
    const median = turns.toSorted((one, other) => one.milliseconds - other.milliseconds)[turns.length >> 1];
    const label = isOnGpu ? `${adapter?.isSoftware ? "Software adapter" : "GPU"}, ${LABELS[contestant]}` : LABELS[contestant];
    const value = median ? median.nodes / median.milliseconds / 1000 : 0;
    const text = median ? rounded(value) : hasTimedOut ? `over ${duration(TIMEOUT)}` : "waiting";
    const statistics = isOnGpu ? median?.statistics : undefined;
    const counts = [median?.nodes, statistics?.epochs, statistics?.syncOps.device].map((count) => (count === undefined ? "–" : whole(count)));
    return { label, value, text, isNeutral: !isOnGpu, cells: [label, median ? duration(median.milliseconds) : text, ...counts] };
  });
  fill(
    byId("comparison"),
    element("h3", {}, "Millions of nodes a second"),
    bars("Millions of nodes a second", rows),
    table("The median turns", ["Contestant", "Time", "Nodes", "Dispatches", "Device-scope operations"], rows.map((row) => row.cells)),
    adapter?.isSoftware && message("warning", `${adapter.name} is a software adapter. Its bars say nothing about a GPU’s speed, or the policies’.`),
    !adapter && message("warning", "This browser has no WebGPU, so the policies cannot be compared here."),
  );
}

async function compare(remote: Remote, adapter: Adapter | undefined, signal: AbortSignal): Promise<void> {
  const { name, depth } = TREES[byId<HTMLSelectElement>("tree").selectedIndex] ?? { name: "T1" };
  const contestants: Contestant[] = adapter ? ["serial", "cpu", "indirect", "direct"] : ["serial", "cpu"];
  const entries = contestants.map((contestant): Entry => ({ contestant, turns: [], hasTimedOut: false }));
  const status = byId("compare-status");
  let first: string | undefined;
  show(entries, adapter);
  for (let turn = 1; turn <= TURNS; turn++) {
    for (const entry of entries.filter(({ hasTimedOut }) => !hasTimedOut)) {
      const say = (stage: string): void => fill(status, ...working(`Turn ${turn} of ${TURNS}. ${LABELS[entry.contestant]}: ${stage}…`));
      say("starting");
      try {
        const onUpdate = (update: object): unknown => "stage" in update && say(String(update.stage));
        const found = await remote.call("search", [entry.contestant, name, depth, TIMEOUT], { signal, onUpdate });
        first ??= inWords(found);
        if (inWords(found) !== first) throw new Error(`Wrong answer: ${LABELS[entry.contestant]} found ${inWords(found)}, and not ${first}.`);
        entry.turns.push(found);
      } catch (error) {
        if (!(error instanceof Failed && error.name === "TimeoutError")) throw error;
        entry.hasTimedOut = true;
      }
      show(entries, adapter);
    }
  }
  const who = entries.some(({ turns }) => turns.length === 0) ? "Every contestant that finished" : "Every contestant";
  fill(status, first ? message("good", `${who} found ${first}.`) : message("warning", "No contestant finished in time. Try a smaller tree."));
}

export function startCompareView(remote: Remote, adapter: Promise<Adapter | undefined>): void {
  const tree = byId<HTMLSelectElement>("tree");
  fill(tree, ...TREES.map(({ label }) => element("option", {}, label)));
  void adapter.then((found) => (tree.selectedIndex ||= found?.isSoftware ? 0 : 1));
  fill(byId("comparison"), quiet("Press Compare to draw the chart."));
  addActivity({ start: "compare", stop: "compare-stop", status: "compare-status" }, async (signal) => {
    fill(byId("compare-status"), ...working("Loading the runtime…"));
    await compare(remote, await remote.call("adapter", [], { signal }), signal);
  });
}
