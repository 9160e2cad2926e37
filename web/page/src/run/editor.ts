// The editor, with WGSL's colours and with errors at their lines.

import { indentWithTab } from "@codemirror/commands";
import { HighlightStyle, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { clike } from "@codemirror/legacy-modes/mode/clike";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";

import type { Failure } from "../protocol.js";

const words = (text: string): Record<string, boolean> => Object.fromEntries(text.split(" ").map((word) => [word, true]));

const wgsl = StreamLanguage.define(
  clike({
    name: "wgsl",
    keywords: words("alias break case const const_assert continue continuing default else enable fn for if let loop override return struct switch var while"),
    blockKeywords: words("case continuing else fn for if loop struct switch while"),
    atoms: words("true false"),
    builtin: words("assert print wait_forks"),
    types: (word: string) => /^(bool|[iuf](16|32|64)|array|atomic|ptr|(vec[2-4]|mat[2-4]x[2-4])[iufh]?)$/.test(word),
    number: /^(0x[\da-f]+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)l?[iufh]?/i,
    indentStatements: false,
    hooks: {
      "@": (stream: { eatWhile(pattern: RegExp): boolean }) => (stream.eatWhile(/\w/), "meta"),
      // Taskfront's tags, such as `/// @task`, are comments to WGSL.
      "/": (stream: { match(pattern: RegExp): unknown }) => (stream.match(/\/\/\s*@.*/) ? "meta" : false),
    },
  }),
);

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--keyword)" },
  { tag: [tags.typeName, tags.standard(tags.variableName)], color: "var(--type)" },
  { tag: [tags.number, tags.atom, tags.string], color: "var(--number)" },
  { tag: tags.comment, color: "var(--quiet)" },
  { tag: tags.meta, color: "var(--accent)", fontWeight: "600" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "0.9rem" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)" },
  ".cm-gutters, .cm-panels, .cm-tooltip": { background: "var(--inset)", color: "var(--quiet)", borderColor: "var(--line)" },
  ".cm-tooltip, .cm-panel": { color: "var(--text)" },
  ".cm-button, .cm-textfield": { background: "var(--card)" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "color-mix(in srgb, var(--accent) 6%, transparent)" },
  "&.cm-editor .cm-scroller .cm-selectionLayer .cm-selectionBackground": { background: "var(--selection) !important" },
  ".cm-diagnostic": { fontFamily: "var(--mono)", fontSize: "0.8rem", maxWidth: "min(44rem, 90vw)" },
});

export class Editor {
  readonly #view: EditorView;
  readonly #extensions: Extension;

  constructor(parent: HTMLElement, onEdit: () => void) {
    this.#extensions = [
      basicSetup,
      // Escape and then Tab leaves the editor.
      keymap.of([indentWithTab]),
      indentUnit.of("    "),
      wgsl,
      syntaxHighlighting(colours),
      lintGutter(),
      EditorView.lineWrapping,
      theme,
      EditorView.contentAttributes.of({ "aria-label": "The program, in WGSL", tabindex: "0" }),
      EditorView.updateListener.of((update) => update.docChanged && onEdit()),
      // The page takes dropped files. The editor would paste them.
      EditorView.domEventHandlers({ drop: (event) => event.dataTransfer?.types.includes("Files") }),
    ];
    this.#view = new EditorView({ parent });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** Starts again from `text`, with nothing to undo. That is no edit. */
  open(text: string): void {
    this.#view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
  }

  /** Marks the line of a `failure`, in place of any earlier one. */
  mark(failure?: Failure): void {
    const { state } = this.#view;
    const line = failure?.line !== undefined && failure.line <= state.doc.lines ? state.doc.line(failure.line) : undefined;
    const marks = failure && line ? [{ from: line.from + Math.max(0, line.text.search(/\S/)), to: line.to, severity: "error" as const, message: failure.message }] : [];
    this.#view.dispatch(setDiagnostics(state, marks));
  }

  goTo(line: number): void {
    const { doc } = this.#view.state;
    this.#view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).from }, scrollIntoView: true });
    this.#view.focus();
  }
}
