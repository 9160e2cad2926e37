// The packed package, in a fresh project outside the checkout: in Node.js, under tsc, and bundled for WebGPU.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { launch } from "./browser.js";
import { ENDLESS } from "./programs.js";

const inWeb = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const project = mkdtempSync(join(tmpdir(), "taskfront-"));
const command = (program, ...given) => execFileSync(program, given, { cwd: project, encoding: "utf8" }).trim();
after(() => rmSync(project, { recursive: true }));

writeFileSync(join(project, "package.json"), JSON.stringify({ type: "module" }));
command("npm", "install", "--silent", "--ignore-scripts", `./${command("npm", "pack", "--silent", inWeb("package"))}`);
writeFileSync(join(project, "library.js"), `export * from "taskfront";`);
const { compile, ArgumentError, CompileError, DeviceError, TaskError, TimeoutError } = await import(pathToFileURL(join(project, "library.js")));

const FIB = readFileSync(inWeb("../examples/fib.wgsl"), "utf8");
const FLIP = `@group(0) @binding(0) var<storage, read_write> points: array<vec3f>;
/// @range
fn flip(by: f32, i: u32) { points[i] = by * points[i].zyx; }`;

/** Fails unless `work` fails with an error of this `type`, whose message matches. */
const refuses = (work, type, message) => assert.rejects(work, (error) => error instanceof type && message.test(error.message));

test("the README's examples pass tsc, and its first gives fib(30) in Node.js", () => {
  const examples = [...readFileSync(inWeb("package/README.md"), "utf8").matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code);
  writeFileSync(join(project, "first.js"), examples[0]);
  assert.equal(command("node", "first.js"), "832040");
  writeFileSync(join(project, "all.ts"), `${examples.join("\n")}\n// @ts-expect-error\nawait compile("", { device: "tpu" });`);
  command(inWeb("node_modules/.bin/tsc"), "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "all.ts");
});

test("typed arrays go in and out with no padding, and the caller's are not changed", async () => {
  const program = await compile(FLIP);
  assert.deepEqual([program.device.kind, program.gpuDevice, program.buffers], ["cpu", undefined, [{ name: "points", type: "array of 3 × f32" }]]);
  const points = Float32Array.of(0, 1, 2, 3, 4, 5, 6).subarray(1);
  const padded = Float32Array.of(1, 2, 3, 0, 4, 5, 6, 0).buffer;
  for (const given of [points, Int16Array.from(points), [[1, 2, 3], Float64Array.of(4, 5, 6)], padded]) {
    assert.deepEqual((await program.runRange("flip", 2, { by: 2, points: given })).buffers, { points: Float32Array.of(6, 4, 2, 12, 10, 8) });
  }
  assert.deepEqual(points, Float32Array.of(1, 2, 3, 4, 5, 6));
  await refuses(program.runRange("flip", 1, { by: 1, points: new Float32Array(4) }), ArgumentError, /`points`: 4 numbers are not whole/);
  await refuses(program.runRange("flip", 0, { by: 1, points: [] }), ArgumentError, /`points`: the array is empty/);
  assert.throws(() => program.buffer("points", points), DeviceError);
});

test("structs, wide integers, reductions, records, bounds and printed lines cross exactly", async () => {
  const program = await compile(
    `struct Pair { wide: u64, is_odd: bool }
    override STEP = 1u;
    @group(0) @binding(0) var<storage> constructor: array<i32>;
    /// @sum
    fn total(part: i32) {}
    /// @emit
    fn seen(index: u32, weight: f32) {}
    /// @argmax
    fn best(score: i32) {}
    /// @range
    fn visit(start: Pair, i: u32) -> Pair {
        total(constructor[i]); best(constructor[i]); print(i);
        if i == 1 { seen(i, 0.5); }
        return Pair(start.wide + u64(STEP * i), start.is_odd != (i % 2 == 1));
    }`,
    { overrides: { STEP: 2 } },
  );
  const [inputs, lines] = [{ start: { wide: 2n ** 64n - 3n, is_odd: false }, constructor: Int32Array.of(-7, 3) }, []];
  const { value, reductions, outputs, statistics } = await program.runRange("visit", 2, inputs, { onPrint: (line) => lines.push(line) });
  assert.deepEqual(value, [{ wide: 2n ** 64n - 3n, is_odd: false }, { wide: 2n ** 64n - 1n, is_odd: true }]);
  assert.deepEqual([reductions, outputs], [{ total: -4n }, { seen: [{ index: 1, weight: 0.5 }], best: Int32Array.of(3) }]);
  assert.deepEqual([lines.length, statistics.tasksByWorker], [2, [statistics.tasks]]);
  const quiet = { onPrint: () => undefined };
  assert.deepEqual((await program.runRange("visit", 2, inputs, { ...quiet, bounds: { best: 3 } })).outputs.best, new Int32Array());
  await refuses(program.runRange("visit", 2, { ...inputs, start: { wide: 2 ** 60, is_odd: true } }), ArgumentError, /`start`: `wide`: .*bigint/);
  await refuses(program.runRange("visit", 2, { ...inputs, constructor: Float32Array.of(1, 1.5) }), ArgumentError, /`constructor`: .*1\.5/);
  await refuses(program.runRange("visit", 2, { start: inputs.start }), ArgumentError, /`constructor` is missing/);
});

test("a mistake is an error that names it", async () => {
  await assert.rejects(compile("/// @task\nfn t() {\n  oops();\n}"), (error) => error instanceof CompileError && error.line === 3);
  await refuses(compile(FIB, { device: "gpu" }), DeviceError, /WebGPU is missing/);
  await refuses(compile(FIB, { polcy: "direct" }), ArgumentError, /`polcy` is not an option/);
  const fib = await compile(FIB);
  for (const [inputs, options, message] of [
    [{ n: -1 }, {}, /`n`: the type `u32` cannot hold -1/],
    [{ n: "3" }, {}, /`n`: expected a number/],
    [{ n: 3, m: 3 }, {}, /`m` is not an argument of `fib`/],
    [{ n: 3 }, { fuel: 0.5 }, /`fuel` must be a whole number/],
    [{ n: 3 }, { timeOut: 1 }, /`timeOut` is not an option/],
  ]) {
    await refuses(fib.run("fib", inputs, options), ArgumentError, message);
  }
  await refuses(fib.run("fob"), ArgumentError, /no task `fob`; it has `fib`/);
  await refuses(fib.runRange("fib", 2, { n: 3 }), ArgumentError, /not a `@range` task/);
  const checked = await compile("/// @task\nfn t(n: u32) -> u32 {\n  return 1 / n;\n}", { checked: true, name: "mine.wgsl" });
  await assert.rejects(checked.run("t", { n: 0 }), (error) => error instanceof TaskError && /^mine.wgsl:3: .*by zero/.test(error.message));
});

test("a signal, a timeout and a callback's error each stop a run, while another goes on beside it", async () => {
  const buckets = "/// @task\nfn again(level: u32) { defer_again(level + 1, level + 1); }";
  const [endless, fib] = [await compile(ENDLESS.spawns), await compile(FIB)];
  const beside = fib.run("fib", { n: 32 });
  await assert.rejects(endless.run("again", {}, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError", code: 23 });
  await assert.rejects((await compile(buckets)).run("again", { level: 0 }, { signal: AbortSignal.timeout(50) }), { code: 23 });
  await assert.rejects(endless.run("again", {}, { signal: AbortSignal.abort(new RangeError("early")) }), RangeError);
  await refuses(endless.run("again", {}, { timeout: 50 }), TimeoutError, /timed out after 50ms/);
  const onProgress = (tasks) => assert.equal(tasks, 0);
  await assert.rejects(endless.run("again", {}, { onProgress }), assert.AssertionError);
  assert.equal((await beside).value, 2178309);
  await new Promise((resolve) => setTimeout(resolve));
  assert.ok(!process.getActiveResourcesInfo().includes("MessagePort"), "a stopped run would keep Node.js from ending");
});

test("time slices lose nothing of a recursion a million deep", async () => {
  const program = await compile("/// @task\nfn depth(n: u32) -> u32 { if n == 0 { return 0; } return 3 * depth(n - 1) + n; }");
  let [expected, slices] = [0, 0];
  for (let n = 1; n <= 1e6; n++) expected = (Math.imul(3, expected) + n) >>> 0;
  assert.equal((await program.run("depth", { n: 1e6 }, { onProgress: () => slices++ })).value, expected);
  assert.ok(slices > 1);
});

test("bundled for a browser, it runs on WebGPU, and a caller's own commands read its buffer", async (context) => {
  command(inWeb("node_modules/.bin/esbuild"), "library.js", "--bundle", "--format=esm", "--outdir=site", "--log-level=warning");
  cpSync(join(project, "node_modules/taskfront/native/native_bg.wasm"), join(project, "site/taskfront.wasm"));
  writeFileSync(join(project, "site/index.html"), "<!doctype html><title>A project</title>");
  const browser = await launch({ hasWebGpu: true, folder: join(project, "site") });
  context.after(() => browser.close());
  const page = await browser.newTab();
  await page.goto(browser.url);
  const found = await page.evaluate(
    async ([FIB, FLIP]) => {
      const { compile, load } = await import("./library.js");
      await load("taskfront.wasm");
      const [fib, flip] = [await compile(FIB, { device: "gpu" }), await compile(FLIP, { device: "gpu" })];
      const both = await Promise.all([24, 20].map((n) => fib.run("fib", { n })));
      const { tasks, tasksByWorker } = both[0].statistics;

      const [points, device] = [flip.buffer("points", Float32Array.of(1, 2, 3)), flip.gpuDevice];
      for (const by of [2, 5, 1]) await flip.runRange("flip", 1, { by, points });
      const copy = device.createBuffer({ size: 16, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(points.gpuBuffer, 0, copy, 0, 16);
      device.queue.submit([encoder.finish()]);
      await copy.mapAsync(GPUMapMode.READ);
      const read = [...(await points.read())];

      // WebGPU reports this only later, and the run must not pass for a success.
      points.gpuBuffer.destroy();
      const destroyed = await flip.runRange("flip", 1, { by: 1, points }).catch((error) => `${error.name}: ${error.message}`);
      return {
        values: [...both, await fib.run("fib", { n: 10 })].map(({ value }) => value),
        unaccounted: tasksByWorker.reduce((left, count) => left - count, tasks),
        storageBuffers: device.limits.maxStorageBuffersPerShaderStage,
        copied: [...new Float32Array(copy.getMappedRange())],
        read,
        isRefused: /^DeviceError: .*destroyed/.test(destroyed),
      };
    },
    [FIB, FLIP],
  );
  assert.deepEqual(found, { values: [46368, 6765, 55], unaccounted: 0, storageBuffers: 8, copied: [30, 20, 10, 0], read: [30, 20, 10], isRefused: true });
  assert.deepEqual(page.problems, []);
});
