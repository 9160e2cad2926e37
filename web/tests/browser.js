// Headless Chromium on the built page, for the tests and the benchmark.

import assert from "node:assert/strict";
import { after, afterEach, beforeEach } from "node:test";

import { chromium } from "playwright-core";

import { serve } from "../tools/serve.js";

/** SwiftShader is the software adapter that comes with Chromium. */
const WEBGPU = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--enable-unsafe-swiftshader"];
/** A software adapter takes up to a minute to compile a shader. */
const PATIENCE = 240_000;

export const isFullSize = Boolean(process.env.TASKFRONT_FULL_SIZE);

/** A browser with or without WebGPU, and a server of the page or of another `folder`. */
export async function launch({ hasWebGpu, folder }) {
  const server = await serve(0, folder);
  const args = ["--disable-quic", ...(hasWebGpu ? WEBGPU : ["--disable-gpu"])];
  const browser = await chromium.launch({ executablePath: process.env.TASKFRONT_CHROMIUM, args });
  return {
    url: server.url,
    version: browser.version(),
    /** A tab with storage of its own. Its `problems` are its uncaught errors, dialogs, and requests to other hosts. */
    async newTab(options = {}) {
      const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
      context.setDefaultTimeout(PATIENCE);
      const page = await context.newPage();
      page.problems = [];
      page.on("pageerror", (error) => page.problems.push(error.message));
      page.on("dialog", (dialog) => (dialog.type() === "confirm" || page.problems.push(dialog.message())) && dialog.accept());
      context.on("request", (request) => {
        if (!request.url().replace("blob:", "").startsWith(server.url)) page.problems.push(request.url());
      });
      return page;
    },
    async close() {
      await browser.close();
      await server.close();
    },
  };
}

/** Launches a browser, and gives `use` a new tab on the page before each test. A tab that has had a problem fails its test. */
export async function openForEachTest(options, use) {
  const browser = await launch(options);
  let page;
  beforeEach(async () => {
    use((page = await browser.newTab()));
    await page.goto(browser.url);
    await ready(page);
  });
  afterEach(async () => {
    assert.deepEqual(page.problems, []);
    await page.context().close();
  });
  after(() => browser.close());
  return browser;
}

/** Waits until the form has been made from the program. */
export async function ready(page) {
  await page.locator("#inputs [name=device]").waitFor();
}

export async function choose(page, example) {
  await page.selectOption("#programs", { label: example });
  await ready(page);
}

/** Replaces the program, as pasting would. */
export async function write(page, source) {
  await page.click(".cm-content");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(source);
}

export const sourceOf = async (page) => (await page.locator(".cm-line").allTextContents()).join("\n");

/** Fills the fields that have these names. */
export async function setFields(page, fields) {
  for (const [name, value] of Object.entries(fields)) {
    if (["timeout", "memory", "fuel"].includes(name)) await page.evaluate(() => (document.querySelector("details").open = true));
    const field = page.locator(`[name="${name}"]`);
    if ((await field.evaluate((element) => element.tagName)) === "SELECT") await field.selectOption(value);
    else await field.fill(value);
  }
}

/** Waits for the run to end, and gives what the page says of it. */
export async function ending(page) {
  await page.locator("#run:enabled").waitFor();
  return page.textContent("#status");
}

export async function run(page, fields = {}) {
  await setFields(page, fields);
  await page.click("#run");
  return ending(page);
}

/** The named figures inside `selector`. */
export async function figuresIn(page, selector) {
  const pairs = (all) => all.map((one) => [one.children[0].textContent, one.children[1].textContent]);
  return Object.fromEntries(await page.locator(`${selector} .figures > div`).evaluateAll(pairs));
}

/** Drops a file that has these `contents`, or so many zeros. */
export async function drop(page, name, contents, selector = "body") {
  const make = ([name, contents]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([typeof contents === "string" ? contents : new Uint8Array(contents)], name));
    return transfer;
  };
  await page.dispatchEvent(selector, "drop", { dataTransfer: await page.evaluateHandle(make, [name, contents]) });
}
