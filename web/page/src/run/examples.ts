import fib from "../../../../examples/fib.wgsl";
import clique from "../../../../examples/programs/clique.wgsl";
import connect4 from "../../../../examples/programs/connect4.wgsl";
import mandelbrot from "../../../../examples/programs/mandelbrot.wgsl";
import quadrature from "../../../../examples/quadrature.wgsl";
import collatz from "../../examples/collatz.wgsl";
import queens from "../../examples/queens.wgsl";
import { GRAPH } from "../protocol.js";
import type { Draft } from "./drafts.js";

export interface Example extends Draft {
  about: string;
  files?: [string, File][];
}

/** The edges of a Paley graph, in which two vertices are neighbours if they differ by a square, modulo the `prime`. */
function paley(prime: number): string {
  const vertices = [...Array(prime).keys()];
  const squares = new Set(vertices.map((vertex) => vertex ** 2 % prime));
  return vertices.flatMap((one) => vertices.filter((other) => other > one && squares.has(other - one)).map((other) => `${one} ${other}\n`)).join("");
}

const FIRST: Example = {
  title: "Fibonacci",
  about: "Plain recursion. The two calls are independent, so they run at once, and idle workers steal them.",
  source: fib,
  form: { "argument:n": "30" },
};

export const EXAMPLES: [Example, ...Example[]] = [
  FIRST,
  {
    title: "N queens",
    about: "A search by backtracking. The trips of the loop only add up their calls, so they all run at once.",
    source: queens,
    form: { "argument:n": "11" },
  },
  {
    title: "Mandelbrot",
    about: "A picture by subdivision. A square whose border has one colour is filled, and any other is split in four.",
    source: mandelbrot,
    form: { "argument:parent": "0, 0", "argument:side": "512", count: "4", "length:image": "1048576", "override:MAX": "100", fuel: "2000000" },
  },
  {
    title: "Collatz records",
    about: "A range of many tasks, which emit records and keep the best one.",
    source: collatz,
    form: { count: "100000" },
  },
  {
    title: "Adaptive quadrature",
    about: "Intervals are halved where the function is sharp, so nearly all of the work is in one place. The integral is close to π.",
    source: quadrature,
    form: { "argument:a": "-1", "argument:b": "1", "argument:tolerance": "0.000001" },
  },
  {
    title: "Cliques",
    about: "Counts the cliques in a graph. Drop an edge list, Matrix Market or DIMACS file of your own on the page.",
    source: clique,
    form: { undirected: "true" },
    files: [[GRAPH, new File([paley(101)], "paley-101.txt")]],
  },
  {
    title: "Connect Four",
    about: "Alpha-beta search, with cut-offs that cancel whole subtrees. WebGPU has no 64-bit integers, so it runs on the CPU. The value 0 is a draw.",
    source: connect4,
    form: { "argument:me": "4467841910018", "argument:all": "4642597619587", "length:table": "1048576" },
  },
];
