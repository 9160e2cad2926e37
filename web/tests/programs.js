// Programs and answers that several tests share.

import assert from "node:assert/strict";

export const ENDLESS = {
  spawns: "/// @task\nfn again() { spawn_again(); }",
  recursion: "/// @task\nfn deeper() -> u32 { return deeper() ^ deeper(); }",
  loop: "/// @task\nfn spin() -> u32 { var x = 1u; while x != 0 { x = x * 3 | 1; } return x; }",
};

/** T1 to a depth of 8, as `taskfront uts -t 1 -a 3 -d 8 -b 4 -r 19` counts it. */
export const SMALL_TREE = "257,042 nodes, a depth of 8 and 205,878 leaves";

/** Fails unless the page shows the Mandelbrot set, whose area is about 1.5 of the picture's 9. */
export async function checkMandelbrot(page) {
  const { size, inside, centre, corner } = await page.locator("#result img").evaluate(async (image) => {
    await image.decode();
    const [width, height] = [image.naturalWidth, image.naturalHeight];
    const canvas = new OffscreenCanvas(width, height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const greys = canvas.getImageData(0, 0, width, height).data.filter((_, place) => place % 4 === 0);
    const inside = greys.filter((grey) => grey === 255).length / greys.length;
    return { size: [width, height], inside, centre: greys[512 * width + 768], corner: greys[0] };
  });
  assert.deepEqual({ size, centre, corner }, { size: [1024, 1024], centre: 255, corner: 0 });
  assert.ok(Math.abs(9 * inside - 1.53) < 0.04, `an area of ${9 * inside}`);
}
