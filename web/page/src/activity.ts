// The one run, comparison or test that may be under way. Two at once would spoil each other's times.

import { byId, fill, message } from "./dom.js";
import { messageOf } from "./format.js";

interface Activity {
  start: HTMLButtonElement;
  stop: HTMLButtonElement;
}

const activities: Activity[] = [];
let current: { activity: Activity; controller: AbortController } | undefined;

function showState(): void {
  for (const activity of activities) {
    const hadFocus = document.activeElement === activity.start || document.activeElement === activity.stop;
    activity.start.disabled = current?.activity === activity;
    activity.stop.disabled = !activity.start.disabled;
    if (hadFocus) (activity.start.disabled ? activity.stop : activity.start).focus();
  }
}

/** Returns whether there was anything to stop. */
export function stopActivity(): boolean {
  current?.controller.abort();
  return current !== undefined;
}

/**
 * Makes the buttons of these ids start and stop some `work`, which first stops any other. The element `status` says why
 * the work has ended early, in the words that `explain` gives.
 */
export function addActivity(
  ids: { start: string; stop: string; status: string },
  work: (signal: AbortSignal) => Promise<void>,
  explain: (error: unknown) => Node = (error) => message("error", messageOf(error)),
): void {
  const activity: Activity = { start: byId(ids.start), stop: byId(ids.stop) };
  activities.push(activity);
  activity.stop.onclick = stopActivity;
  activity.start.onclick = async () => {
    stopActivity();
    const controller = new AbortController();
    current = { activity, controller };
    showState();
    try {
      await work(controller.signal);
    } catch (error) {
      fill(byId(ids.status), controller.signal.aborted ? message("note", "Stopped before the end.") : explain(error));
    }
    if (current?.controller === controller) current = undefined;
    showState();
  };
}
