// A link that holds a whole draft. That is in its fragment, which a browser sends to no server.

import { type Draft, LONGEST_PROGRAM, parseDraft } from "./drafts.js";

const START = "#program=";

export async function linkTo(draft: Draft): Promise<string> {
  const compressed = new Blob([JSON.stringify(draft)]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(compressed).arrayBuffer());
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return new URL(START + text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""), location.href).href;
}

/** The draft in a `fragment`, if that is meant to have one. Deflate's checksum shows a link that has been cut or changed. */
export async function draftIn(fragment: string): Promise<Draft | undefined> {
  if (!fragment.startsWith(START)) return undefined;
  let length = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((length += chunk.length) > 2 * LONGEST_PROGRAM) throw new RangeError();
      controller.enqueue(chunk);
    },
  });
  try {
    const text = atob(fragment.slice(START.length).replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = new Blob([Uint8Array.from(text, (character) => character.charCodeAt(0))]).stream();
    return parseDraft(await new Response(bytes.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit)).text());
  } catch {
    throw new Error(length > 2 * LONGEST_PROGRAM ? "its program is too large" : "it has been cut short or changed");
  }
}
