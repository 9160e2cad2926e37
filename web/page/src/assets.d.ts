// What the bundler makes of other files, and what it defines.

declare module "*.wgsl" {
  const text: string;
  export default text;
}

declare module "*.wasm" {
  const url: string;
  export default url;
}

declare const WORKER_FILE: string;
