// The page's size, its start and its speed, each against its target. `scripts/web bench` runs this.

import { readdirSync, readFileSync } from "node:fs";
import { brotliCompressSync, gzipSync } from "node:zlib";

import { figuresIn, launch, ready, write } from "../tests/browser.js";

const ROUNDS = 5;
/** An ordinary mobile connection, in bytes a second and milliseconds. */
const NETWORK = { throughput: 10e6 / 8, latency: 40 };

const median = (times) => times.toSorted((one, other) => one - other)[times.length >> 1];
const verdict = (holds) => (holds ? "holds" : "MISSED");
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(2)} MB`;

function measureSizes() {
  for (const name of readdirSync("dist").filter((name) => /\.(wasm|js)$/.test(name))) {
    const bytes = readFileSync(`dist/${name}`);
    const [gzip, brotli] = [gzipSync(bytes).length, brotliCompressSync(bytes).length];
    console.log(`${name}: ${megabytes(bytes.length)}, ${megabytes(gzip)} by gzip, ${megabytes(brotli)} by Brotli`);
    if (name.endsWith(".wasm")) console.log(`Target: the WebAssembly is at most 2 MB compressed: ${verdict(gzip <= 2e6)}`);
  }
}

/** Each file comes as late as it would over that network by itself, compressed as GitHub Pages does it. */
async function throttle(page) {
  await page.context().route("**/*", async (route) => {
    const response = await route.fetch();
    const name = new URL(route.request().url()).pathname;
    page.sizes[name] ??= gzipSync(await response.body()).length;
    await new Promise((resolve) => setTimeout(resolve, NETWORK.latency + (1000 * page.sizes[name]) / NETWORK.throughput));
    await route.fulfill({ response });
  });
}

async function measureStart(browser) {
  const [editable, loaded, sizes] = [[], [], {}];
  // The first round only finds the sizes.
  for (let round = 0; round <= ROUNDS; round++) {
    const page = Object.assign(await browser.newTab(), { sizes });
    await throttle(page);
    const started = performance.now();
    await page.goto(browser.url, { waitUntil: "commit" });
    await write(page, "/// @task\nfn typed() {}");
    editable.push(performance.now() - started);
    await ready(page);
    loaded.push(performance.now() - started);
    await page.context().close();
  }
  const [first, second] = [editable, loaded].map((times) => median(times.slice(1)));
  console.log(`At 10 Mbit/s, a program has been typed after ${first.toFixed(0)} ms, and the runtime is ready after ${second.toFixed(0)} ms`);
  console.log(`Target: the editor can be used before the WebAssembly has loaded: ${verdict(first < second)}`);
}

async function measureFirstRun(browser) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newTab();
    await page.goto(browser.url);
    await ready(page);
    const clickAndWait = () =>
      new Promise((resolve) => {
        const [run, started] = [document.getElementById("run"), performance.now()];
        run.click();
        new MutationObserver(() => resolve(performance.now() - started)).observe(run, { attributes: true });
      });
    times.push(await page.evaluate(clickAndWait));
    if ((await figuresIn(page, "#result")).value !== "832040") throw new Error("fib(30) is wrong");
    await page.context().close();
  }
  console.log(`From the first click to fib(30) on the CPU: a median of ${median(times).toFixed(0)} ms, and at most ${Math.max(...times).toFixed(0)} ms`);
  console.log(`Target: the first example gives its answer within a second: ${verdict(median(times) <= 1000)}`);
}

async function measureSearch(browser) {
  const page = await browser.newTab();
  await page.goto(browser.url);
  await ready(page);
  await page.click("#compare-tab");
  await page.selectOption("#tree", { index: 1 });
  await page.click("#compare");
  await page.locator("#compare:enabled").waitFor({ timeout: 900_000 });
  console.log(`UTS T1, in millions of nodes a second. ${await page.textContent("#compare-status")}`);
  for (const row of await page.locator("#comparison [role=listitem]").all()) {
    console.log(`  ${(await row.locator("span").allTextContents()).join(": ")}`);
  }
}

measureSizes();
for (const hasWebGpu of [false, true]) {
  const browser = await launch({ hasWebGpu });
  console.log(`\nChromium ${browser.version}, ${hasWebGpu ? "with SwiftShader, a software adapter" : "without WebGPU"}`);
  for (const measure of hasWebGpu ? [measureSearch] : [measureStart, measureFirstRun]) await measure(browser);
  await browser.close();
}
