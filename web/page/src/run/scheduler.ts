// What the scheduler is doing in a run, and what it has done.

import { bars, columns } from "../charts.js";
import { type Child, element, figures, quiet } from "../dom.js";
import { counted, duration, percent, rounded, whole } from "../format.js";
import type { Outcome } from "../protocol.js";

export function progressOf(tasks: number, milliseconds: number): HTMLElement {
  return figures([
    ["Tasks so far", whole(tasks)],
    ["Time", duration(milliseconds)],
    ["Millions a second", rounded(tasks / milliseconds / 1000)],
  ]);
}

export function schedulerOf({ device, statistics }: Outcome): Child[] {
  const { tasks, milliseconds, tasksByWorker, laneUtilization, epochs, spilledTasks, syncOps } = statistics;
  const common: [string, string][] = [["Tasks", whole(tasks)], ["Time", duration(milliseconds)]];
  if (device.kind === "cpu") {
    const only = "The CPU has one worker in a browser, which ran every task, in batches across the lanes of its interpreter.";
    return [figures(common), quiet(`${only} A run on a GPU shows each worker’s share here, and the operations at each scope.`)];
  }
  const shares = tasksByWorker.map((count) => count / Math.max(1, tasks)).sort((one, other) => one - other);
  const spread = `${counted(shares.length, "worker")} ran from ${percent(shares[0] ?? 0)} to ${percent(shares.at(-1) ?? 0)} of the tasks each.`;
  const scopes = [["Sub-group", syncOps.subgroup], ["Work-group", syncOps.workgroup], ["Device", syncOps.device]] as const;
  return [
    figures([...common, ["Lanes in use", percent(laneUtilization)], ["Dispatches", whole(epochs)], ["Spilled", whole(spilledTasks)]]),
    quiet(`The scheduler: ${device.scheduler ?? ""}.`),
    element("h3", {}, "Each worker’s share of the tasks"),
    columns(spread, tasksByWorker),
    quiet(`${spread} The dashed line is an equal share.`),
    element("h3", {}, "Queue operations at each scope"),
    bars("Queue operations at each scope", scopes.map(([label, value]) => ({ label, value, text: whole(value) }))),
  ];
}
