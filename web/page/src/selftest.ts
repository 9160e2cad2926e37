// The view that tests the visitor's GPU.

import manifest from "../../package/package.json" with { type: "json" };
import { addActivity } from "./activity.js";
import { byId, copy, fill, message, working } from "./dom.js";
import { counted, duration, messageOf } from "./format.js";
import type { Adapter, Update } from "./protocol.js";
import type { Remote } from "./remote.js";

const NO_WEBGPU = "This browser has no WebGPU, so there is no GPU to test.";

async function test(remote: Remote, signal: AbortSignal): Promise<void> {
  const [report, status, started] = [byId("report"), byId("test-status"), performance.now()];
  const totals = { passed: 0, failed: 0 };
  const write = (line: string): void => {
    report.append(`${line}\n`);
    report.scrollTop = report.scrollHeight;
  };
  const showProgress = (): void => fill(status, ...working(`Testing… ${totals.passed} passed and ${totals.failed} failed so far.`));
  const onUpdate = (update: Update): void => {
    if (!("line" in update)) return;
    write(update.line);
    if (update.hasPassed !== undefined) totals[update.hasPassed ? "passed" : "failed"]++;
    showProgress();
  };

  showProgress();
  const adapter = await remote.call("adapter", [], { signal });
  if (!adapter) throw new Error(NO_WEBGPU);
  fill(report);
  report.hidden = byId<HTMLButtonElement>("copy-report").disabled = false;
  write(`Taskfront ${manifest.version}, self-test\nBrowser: ${navigator.userAgent}`);
  write(`Adapter: ${adapter.name}${adapter.isSoftware ? " (software)" : ""}, ${adapter.hasSubgroups ? "with" : "without"} sub-groups`);
  try {
    await remote.call("selfTest", [], { signal, onUpdate });
  } catch (error) {
    write(`\nThe test did not finish: ${signal.aborted ? "it was stopped" : messageOf(error)}`);
    throw error;
  }
  write(`\n${totals.passed} passed, ${totals.failed} failed, in ${duration(performance.now() - started)}`);
  fill(
    status,
    totals.failed > 0
      ? message("error", `${counted(totals.failed, "check")} failed. Please copy the report into a bug report.`)
      : message("good", `All ${totals.passed} checks passed.`),
  );
}

export function startTestView(remote: Remote, adapter: Promise<Adapter | undefined>): void {
  addActivity({ start: "test", stop: "test-stop", status: "test-status" }, (signal) => test(remote, signal));
  void adapter.then((found) => found ?? fill(byId("test-status"), message("warning", NO_WEBGPU)));
  const copier = byId("copy-report");
  copier.onclick = async () => {
    const isCopied = await copy(byId("report").textContent);
    if (!isCopied) getSelection()?.selectAllChildren(byId("report"));
    copier.textContent = isCopied ? "Copied" : "Selected: press Ctrl+C";
    setTimeout(() => (copier.textContent = "Copy the report"), 3000);
  };
}
