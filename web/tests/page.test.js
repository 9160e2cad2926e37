// The page in a browser that has no WebGPU.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { test } from "node:test";

import { choose, drop, ending, figuresIn, openForEachTest, ready, run, setFields, sourceOf, write } from "./browser.js";
import { checkMandelbrot, ENDLESS, SMALL_TREE } from "./programs.js";

const HOSTILE = `<img src=x onerror="alert(1)"><script>alert(2)</script>`;
const TOTAL = `@group(0) @binding(0) var<storage> numbers: array<u32>;
/// @task
fn total() -> u32 { var sum = 0u; for (var i = 0u; i < arrayLength(&numbers); i++) { sum += numbers[i]; } return sum; }`;

let page;
const browser = await openForEachTest({ hasWebGpu: false }, (opened) => (page = opened));

async function saved(label) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: label, exact: true }).click()]);
  return readFile(await download.path());
}

async function writeTotal() {
  await write(page, TOTAL);
  await page.locator("[data-place=numbers]").waitFor();
}

async function openAnotherTab() {
  const other = await page.context().newPage();
  await other.goto(browser.url);
  await ready(other);
  return other;
}

/** Waits until the tab `reader` has heard of all that the tab `writer` has stored. A tab's writes arrive in order. */
async function waitUntilTold(reader, writer) {
  await reader.evaluate(() => {
    globalThis.told = new Promise((resolve) => addEventListener("storage", ({ key }) => key === "last" && resolve()));
  });
  await writer.evaluate((value) => localStorage.setItem("last", value), crypto.randomUUID());
  await reader.evaluate(() => globalThis.told);
}

/** Opens each draft in the menu, and gives their programs. */
async function draftSources() {
  const sources = [];
  for (const key of await page.locator("optgroup[label='Your drafts'] option").evaluateAll((all) => all.map(({ value }) => value))) {
    await page.selectOption("#programs", key);
    sources.push(await sourceOf(page));
  }
  return sources;
}

async function shareLink() {
  await page.click("#share");
  return page.getByLabel("The link").inputValue();
}

test("it says that the CPU stands in, and runs a recursion from the keyboard", async () => {
  assert.match(await page.textContent("#adapter"), /no WebGPU, so programs run on the CPU/);
  await page.click(".cm-content");
  await page.keyboard.press("Control+Enter");
  assert.match(await ending(page), /^Finished in .* on the CPU/);
  assert.deepEqual(await figuresIn(page, "#result"), { value: "832040" });
  assert.equal(await page.inputValue("#programs"), "Fibonacci", "the keys have not edited the program");
  assert.equal(String(await saved("Save the results")), "value = 832040\n");
  assert.match(await run(page, { device: "gpu" }), /WebGPU is missing/);
});

test("each example gives its known answer", async () => {
  // A Paley graph of p = x² + y² vertices, with y even, has p(p − 1)((p − 9)² − 4y²) / 1536 cliques of four.
  const known = { "N queens": { value: "2680" }, Cliques: { cliques: String((101 * 100 * (92 ** 2 - 400)) / 1536) } };
  for (const [example, figures] of Object.entries(known)) {
    await choose(page, example);
    await run(page);
    assert.deepEqual(await figuresIn(page, "#result"), figures, example);
  }
  await choose(page, "Adaptive quadrature");
  await run(page);
  assert.ok(Math.abs((await figuresIn(page, "#result")).integral - 2 * Math.atan(1000)) < 1e-5);
  await choose(page, "Connect Four");
  await run(page);
  assert.equal((await figuresIn(page, "#result")).value, "0");
});

test("records are shown and saved", async () => {
  await choose(page, "Collatz records");
  await run(page, { count: "100", "override:LONG": "115" });
  assert.deepEqual(await page.getByRole("group", { name: "highest" }).locator("td").first().locator("+ td").textContent(), "9232");
  const [header, ...rows] = String(await saved("Save .csv of long_paths")).trim().split("\n");
  assert.deepEqual([header, rows.sort()], ["start,steps", ["73,115", "97,118"]]);
  assert.equal((await saved("Save .npy of long_paths")).toString("latin1", 0, 6), "\x93NUMPY");
});

test("a picture is shown and saved", async () => {
  await choose(page, "Mandelbrot");
  await run(page);
  await checkMandelbrot(page);
  assert.equal((await saved("Save .png of image")).toString("latin1", 1, 4), "PNG");
  await page.getByLabel("Picture width").fill("1000");
  await page.keyboard.press("Enter");
  await page.getByText("not whole rows of 1000").waitFor();
});

test("an error is marked at its line as it is typed, and so is a task's failure", async () => {
  await write(page, "/// @task\nfn half(n: u32) -> u32 {\n    return m / 2;\n}");
  assert.equal(await page.textContent(".cm-lintRange-error"), "return m / 2;");
  assert.match(await page.textContent("#status"), /program\.wgsl:3:/);
  await page.getByRole("button", { name: "Go to line 3" }).click();
  assert.match(await page.textContent(".cm-activeLine"), /return m/);

  await write(page, "/// @task\nfn half(n: u32) -> u32 {\n    print(n);\n    assert(n % 2 == 0);\n    return n / 2;\n}");
  await page.getByText("Press Run to see").waitFor();
  assert.equal(await page.locator(".cm-lintRange-error").count(), 0);
  assert.match(await run(page, { "argument:n": "7" }), /program\.wgsl:4: an assertion failed, in half\(n = 7\)/);
  assert.equal(await page.textContent(".cm-lintRange-error"), "assert(n % 2 == 0);");
  assert.match(await page.getByLabel("Printed lines").textContent(), /7/);
  assert.match(await run(page, { "argument:n": "-1" }), /`n`: .*-1/);
  assert.match(await run(page, { "argument:n": "" }), /Give `n` a value/);
});

test("the form follows the program, and asks for an override that has no value", async () => {
  await write(page, "override SCALE: f32;\n/// @task\nfn scale(place: vec2f) -> vec2f { return SCALE * place; }");
  await page.getByText("the override `SCALE` has no value").waitFor();
  await run(page, { "override:SCALE": "1.5", "argument:place": "2, 4" });
  assert.deepEqual(await figuresIn(page, "#result"), { value: "[3.0, 6.0]" });
});

test("a check that is due costs neither the caret in the form nor the mark of a run's failure", async () => {
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await write(page, "override LIMIT = 5u;\n/// @task\nfn small(n: u32) {\n    assert(n < LIMIT);\n}");
  await page.locator("[name='argument:n']").selectText();
  await page.keyboard.press("Control+Enter");
  assert.match(await ending(page), /an assertion failed, in small\(n = 30\)/);
  await page.keyboard.insertText("4");
  assert.equal(await page.inputValue("[name='argument:n']"), "4");
  await page.clock.runFor(1000);
  await page.locator("[name='override:LIMIT']").waitFor();
  assert.equal(await page.locator(".cm-lintRange-error").count(), 1);
});

test("an endless program shows its progress, and ends at Stop, at Escape or at a limit", async () => {
  await write(page, ENDLESS.spawns);
  for (const stop of [() => page.click("#stop"), () => page.keyboard.press("Escape")]) {
    await page.click("#run");
    await page.getByText("Tasks so far").waitFor();
    await stop();
    assert.match(await ending(page), /Stopped/);
  }
  assert.match(await run(page, { timeout: "1" }), /Timed out after 1s.*raise Time/);
  await write(page, ENDLESS.recursion);
  assert.match(await run(page, { timeout: "200", memory: "4" }), /memory limit.*raise Memory/);
  await write(page, ENDLESS.loop);
  assert.match(await run(page), /ran out of fuel.*raise Fuel/);
  await page.reload();
  assert.equal(await sourceOf(page), ENDLESS.loop);
});

test("Stop ends a task that cannot be interrupted, and the next run works", async () => {
  await write(page, ENDLESS.loop);
  await setFields(page, { fuel: "1000000000" });
  await page.click("#run");
  await page.getByText("Running on the CPU").waitFor();
  await page.click("#stop");
  assert.match(await ending(page), /Stopped/);
  await choose(page, "Fibonacci");
  await run(page);
  assert.deepEqual(await figuresIn(page, "#result"), { value: "832040" });
});

test("a program that is nested too deeply gets a message, and the next run works", async () => {
  await write(page, `/// @task\nfn sum(n: u32) -> u32 { return n${" + n".repeat(15_000)}; }`);
  assert.match(await run(page), /an expression has at most \d+ tokens/);
  const chain = Array.from({ length: 15_000 }, (_, place) => `if n == ${place} { return 1; }`).join(" else ");
  await write(page, `/// @task\nfn find(n: u32) -> u32 { ${chain} return 0; }`);
  assert.match(await run(page), /nested too deeply/);
  await choose(page, "Fibonacci");
  assert.match(await run(page), /^Finished/);
});

test("dropped files fill buffers, graphs and the editor, and a huge one is refused", async () => {
  await writeTotal();
  assert.match(await run(page), /Choose a file for `numbers`/);
  await drop(page, "sheet.csv", "\ufeffnumbers\r\n1\r\n20\r\n300\r\n");
  await run(page);
  assert.deepEqual(await figuresIn(page, "#result"), { value: "321" });
  await drop(page, "sheet.csv", "1\nmany\n");
  assert.match(await run(page), /sheet\.csv:2: /);
  await drop(page, "huge.bin", 200 << 20);
  assert.match(await run(page), /huge\.bin has 200 MiB, and the page takes files of up to 128 MiB/i);
  await drop(page, "huge.wgsl", 2 << 20);
  await page.getByText("the page takes programs of up to 1 MiB").waitFor();
  assert.equal(await sourceOf(page), TOTAL);

  await choose(page, "Cliques");
  await drop(page, "friends.csv", "from,to\nann,bob\nann,cy\nbob,cy\ncy,di\n");
  await run(page, { "override:K": "3" });
  assert.deepEqual(await figuresIn(page, "#result"), { cliques: "1" });

  await drop(page, "answer.wgsl", "\ufeff/// @task\r\nfn answer() -> u32 { return 42; }\r\n", ".cm-content");
  await page.getByRole("option", { name: "answer, draft 1" }).waitFor({ state: "attached" });
  await run(page);
  assert.deepEqual(await figuresIn(page, "#result"), { value: "42" });
});

test("a draft survives a reload, an example and another tab, until it is deleted", async () => {
  const other = await openAnotherTab();
  await writeTotal();
  await setFields(page, { "filling:numbers": "numbers", "numbers:numbers": "4, 5" });
  await choose(page, "N queens");
  await choose(page, "Fibonacci, draft 1");
  await waitUntilTold(other, page);
  await choose(other, "Fibonacci, draft 1");
  await write(other, "// The other tab's");
  await waitUntilTold(page, other);
  assert.equal(await page.textContent("#programs option:checked"), "Fibonacci, draft 1 (not kept)");
  await setFields(page, { "numbers:numbers": "4, 5, 6" });
  await page.reload();
  await ready(page);
  await run(page);
  assert.deepEqual([await sourceOf(page), await figuresIn(page, "#result")], [TOTAL, { value: "15" }]);
  await page.click("#delete");
  assert.deepEqual(await draftSources(), ["// The other tab's"]);
});

test("two tabs that change one draft before either hears of the other lose nothing", async () => {
  const other = await openAnotherTab();
  await write(page, "// Both");
  await waitUntilTold(other, page);
  await other.reload();
  await page.evaluate(() => {
    const stale = { ...localStorage };
    Storage.prototype.getItem = (key) => stale[key] ?? null;
  });
  await write(other, "// One");
  await write(page, "// Two");
  await waitUntilTold(page, other);
  await page.reload();
  assert.deepEqual((await draftSources()).sort(), ["// One", "// Two"]);
});

test("a full storage is said, and costs no draft", async () => {
  await write(page, "// Kept");
  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("", "QuotaExceededError");
    };
  });
  await write(page, "// Too much");
  assert.match(await page.textContent("#notice"), /storage is full/);
  await page.reload();
  assert.deepEqual(await draftSources(), ["// Kept"]);
});

test("a link shares a program, which waits to be run, and a bad link costs no draft", async () => {
  await setFields(page, { "argument:n": "20" });
  const link = await shareLink();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), link);

  const visitor = await browser.newTab();
  await visitor.goto(browser.url);
  await write(visitor, TOTAL);
  const bomb = await visitor.evaluate(async () => {
    const compressed = new Blob([new Uint8Array(50 << 20)]).stream().pipeThrough(new CompressionStream("deflate"));
    return btoa(Array.from(new Uint8Array(await new Response(compressed).arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
  });
  for (const [bad, cause] of [[link.slice(0, -7), "cut short"], [`${browser.url}#program=${bomb}`, "too large"], [`${browser.url}#program=%%`, "cut short"]]) {
    await visitor.goto("about:blank");
    await visitor.goto(bad);
    await visitor.getByText(new RegExp(`The link cannot be opened.*${cause}`)).waitFor();
    assert.equal(await sourceOf(visitor), TOTAL);
  }
  await visitor.goto(link);
  await visitor.getByText("does not run until you press Run").waitFor();
  await ready(visitor);
  assert.deepEqual([await visitor.textContent("#status"), await visitor.textContent("#result")], ["Press Run to see what the program gives.", ""]);
  await run(visitor);
  assert.deepEqual(await figuresIn(visitor, "#result"), { value: "6765" });
  await choose(visitor, "Fibonacci, draft 1");
  assert.deepEqual([await sourceOf(visitor), visitor.problems], [TOTAL, []]);
  await visitor.context().close();
});

test("hostile text in a program, a file, a file's name and a link stays text", async () => {
  const isShown = async (selector) => assert.ok((await page.textContent(selector)).includes(HOSTILE), selector);
  await write(page, `/// @task\nfn t() { ${HOSTILE} }`);
  await run(page);
  await isShown("#status");
  await page.hover(".cm-lint-marker-error");
  await isShown(".cm-tooltip-lint");

  await writeTotal();
  await drop(page, `${HOSTILE}.csv`, "1\n<b>2</b>\n");
  await isShown("#notice");
  await run(page);
  for (const selector of ["#status", "#inputs"]) await isShown(selector);

  await drop(page, `${HOSTILE}.wgsl`, `// ${HOSTILE}\n${TOTAL}`);
  await page.getByRole("option", { name: HOSTILE }).waitFor({ state: "attached" });
  const link = await shareLink();
  await page.goto("about:blank");
  await page.goto(link);
  await page.getByText("does not run until you press Run").waitFor();
  for (const selector of ["#programs", "#editor"]) await isShown(selector);
  assert.equal(await page.locator("main img:not(.cm-widgetBuffer), main script, main b").count(), 0);
});

test("the editor works before the WebAssembly has come, and a failed download is said and tried again", async () => {
  const early = await browser.newTab();
  const routes = [];
  await early.context().route("**/*.wasm", (route) => routes.push(route));
  await early.goto(browser.url);
  await write(early, "/// @task\nfn one() -> u32 { return 1; }");
  assert.match(await early.textContent("#adapter"), /Loading/);
  await early.context().route("**/*.wasm", (route) => route.abort());
  await Promise.all(routes.map((route) => route.abort()));
  assert.match(await run(early), /Cannot load Taskfront's WebAssembly/);
  await early.context().unrouteAll({ behavior: "ignoreErrors" });
  await run(early);
  assert.deepEqual(await figuresIn(early, "#result"), { value: "1" });
  await early.locator("#adapter", { hasText: "no WebGPU" }).waitFor();
  await early.context().close();
});

test("Compare has the CPU alone, and the self-test says why it cannot run", async () => {
  await page.click("#compare-tab");
  await page.selectOption("#tree", { index: 0 });
  await page.click("#compare");
  await page.getByText(`Every contestant found ${SMALL_TREE}.`).waitFor();
  assert.deepEqual(await page.locator("#comparison td:first-child").allTextContents(), ["Plain serial code", "Tasks on the CPU"]);
  assert.match(await page.textContent("#compare-view"), /no WebGPU, so the policies cannot be compared.*only Taskfront’s portable layer/s);
  await page.keyboard.press("Escape");
  await page.click("#test-tab");
  assert.match(await page.textContent("#test-status"), /no GPU to test/);
});

test("each view fits a phone, and passes axe's checks of labels and contrast in both themes", async () => {
  await choose(page, "Collatz records");
  await run(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.evaluate(await readFile(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  const backgrounds = new Set();
  for (const theme of ["light", "dark"]) {
    await page.selectOption("#theme", theme);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    for (const tab of ["#run-tab", "#compare-tab", "#test-tab"]) {
      await page.click(tab);
      const { violations } = await page.evaluate(() => globalThis.axe.run());
      assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), [], `${tab}, ${theme}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, tab);
    }
  }
  assert.equal(backgrounds.size, 2);
});
