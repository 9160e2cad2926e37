// The page on WebGPU.

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, ending, figuresIn, isFullSize, openForEachTest, run, setFields, sourceOf, write } from "./browser.js";
import { checkMandelbrot, ENDLESS, SMALL_TREE } from "./programs.js";

let page;
await openForEachTest({ hasWebGpu: true }, (opened) => (page = opened));

const number = (text) => Number(text.replaceAll(",", ""));

/** The operations at sub-group, work-group and device scope. */
async function operations() {
  return (await page.locator("#scheduler .amount").allTextContents()).map(number);
}

test("a recursion is exact under both policies, and the scheduler's view shows how they differ", async () => {
  assert.match(await page.textContent("#adapter"), /is software/);
  assert.match(await run(page), /on the CPU, because the only adapter, .* is software/);
  const atDeviceScope = [];
  for (const policy of ["indirect", "direct"]) {
    assert.match(await run(page, { device: "gpu", policy, "argument:n": "22" }), /^Finished .* a software adapter/);
    assert.deepEqual(await figuresIn(page, "#result"), { value: "17711" });
    assert.match(await page.textContent("#scheduler"), new RegExp(`HRF-${policy}, portable layer.*\\d workers? ran from`));
    atDeviceScope.push((await operations())[2]);
  }
  assert.ok(atDeviceScope[1] > 10 * atDeviceScope[0], String(atDeviceScope));
});

test("a picture is drawn, with the override from the form", async () => {
  await choose(page, "Mandelbrot");
  assert.match(await run(page, { device: "gpu" }), /^Finished .* a software adapter/);
  await checkMandelbrot(page);
  await page.getByLabel("Picture width").fill("");
  await page.keyboard.press("Enter");
  await page.getByText("These are the first 100 of 1,048,576").waitFor();
});

test("sub-groups are the workers where the program allows, and the examples give what they give on the CPU", async () => {
  for (const example of isFullSize ? ["Collatz records", "Cliques", "N queens"] : ["Collatz records"]) {
    await choose(page, example);
    const results = [];
    for (const device of ["cpu", "gpu"]) {
      assert.match(await run(page, { device }), /^Finished/);
      results.push([await figuresIn(page, "#result"), await page.locator("#result h3").allTextContents()]);
    }
    assert.deepEqual(results[1], results[0], example);
    assert.equal((await operations())[0] > 0, example !== "N queens", example);
  }
  await choose(page, "Connect Four");
  assert.match(await run(page, { device: "gpu" }), /program\.wgsl:\d+:\d+: .*64/);
});

test("Stop, a timeout and a lost device each give a message, and the GPU works again", async () => {
  const source = `${ENDLESS.spawns}\n/// @task\nfn check(n: u32) {\n    assert(n < 5);\n}`;
  await write(page, source);
  await setFields(page, { device: "gpu", task: "again" });
  const start = async () => {
    await page.click("#run");
    await page.getByText("Tasks so far").waitFor();
  };
  await start();
  await page.click("#stop");
  assert.match(await ending(page), /Stopped/);
  assert.match(await run(page, { timeout: "1" }), /Timed out after 1s/);

  await setFields(page, { timeout: "200" });
  await start();
  await page.workers()[0].evaluate(() => {
    const create = GPUDevice.prototype.createCommandEncoder;
    GPUDevice.prototype.createCommandEncoder = function (descriptor) {
      GPUDevice.prototype.createCommandEncoder = create;
      this.destroy();
      return create.call(this, descriptor);
    };
  });
  assert.match(await ending(page), /the device was lost.*the next run opens the GPU again/);
  assert.equal(await sourceOf(page), source);
  assert.match(await run(page, { task: "check", "argument:n": "4" }), /^Finished .* a software adapter/);
  assert.match(await run(page, { "argument:n": "5" }), /program\.wgsl:5: an assertion failed, in check\(n = 5\)/);
});

test("UTS is exact on the CPU and under both policies", async () => {
  await page.click("#compare-tab");
  await page.selectOption("#tree", { index: isFullSize ? 1 : 0 });
  await page.click("#compare");
  await page.locator("#compare:enabled").waitFor();
  const counts = isFullSize ? "4,130,071 nodes, a depth of 10 and 3,305,118 leaves" : SMALL_TREE;
  assert.equal(await page.textContent("#compare-status"), `Every contestant found ${counts}.`);
  const labels = await page.locator("#comparison td:first-child").allTextContents();
  assert.deepEqual(labels.slice(2), ["Software adapter, HRF-indirect", "Software adapter, HRF-direct"]);
  assert.deepEqual(await page.locator("#comparison td:nth-child(3)").allTextContents(), Array(4).fill(counts.split(" ")[0]));
  assert.match(await page.textContent("#comparison"), /is a software adapter/);
});

test("the self-test passes, and its report can be copied", async () => {
  await page.click("#test-tab");
  await page.click("#test");
  // All of it takes minutes on a software adapter.
  if (!isFullSize) {
    await page.getByText(/([3-9]|\d\d) passed and|[1-9]\d* failed so far/).waitFor();
    await page.click("#test-stop");
  }
  await page.locator("#test:enabled").waitFor({ timeout: 3_600_000 });
  await page.click("#copy-report");
  await page.getByText("Copied").waitFor();
  const report = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(report, /^Taskfront \d.*Browser: .*Chrome.*\(software\), with sub-groups.*uts: HRF-\w+, portable layer.* ok +uts T1 /s);
  assert.doesNotMatch(report, /FAIL/);
  assert.match(report, isFullSize ? /\d+ passed, 0 failed/ : /did not finish: it was stopped/);
});
