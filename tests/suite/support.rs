//! What several tests share.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use taskfront::cpu::{Executor, Path};
use taskfront::gpu::{Adapter, CompileOptions, Gpu, Layer, Policy};
use taskfront::{Program, Runtime, Source};
use taskfront_kernels::uts::{Counts, Kind, Shape, Tree};

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().expect("the GPU tests need an adapter"));

pub fn compile(wgsl: &'static str) -> Program {
    GPU.compile(Source::new("test.wgsl", wgsl)).unwrap()
}

/// `source` on these `gpus` together, and on the CPU if there is an `executor`.
pub fn on_devices(source: Source, gpus: &[&Gpu], executor: Option<&Executor>) -> Program {
    let runtime = gpus.iter().copied().fold(Runtime::without_devices(), Runtime::gpu);
    executor.into_iter().fold(runtime, Runtime::cpu).compile(source).unwrap()
}

pub fn on_cpu(source: Source, threads: u32) -> Program {
    on_devices(source, &[], Some(&executor(threads)))
}

/// `source` on two threads of the CPU, and on the GPU.
pub fn on_both(source: Source) -> [Program; 2] {
    [on_cpu(source.clone(), 2), on_devices(source, &[&GPU], None)]
}

/// `source` on each of the paths that this processor has.
pub fn on_each_path(source: &Source, threads: u32) -> impl Iterator<Item = (Path, Program)> {
    let runtime = Runtime::new().cpu(&executor(threads));
    Path::available().map(move |path| (path, runtime.clone().cpu_path(path).compile(source.clone()).unwrap()))
}

/// Both policies, in each layer that `adapter` has.
pub fn variants(adapter: &Adapter) -> Vec<CompileOptions> {
    let layers = [Layer::Scoped, Layer::Portable].into_iter().skip_while(|&layer| layer != adapter.layer());
    layers
        .flat_map(|layer| Policy::ALL.map(|policy| CompileOptions::default().layer(layer).policy(policy)))
        .collect()
}

/// Whether to run what takes lavapipe an hour or more.
pub fn is_full_size() -> bool {
    std::env::var_os("TASKFRONT_FULL_SIZE").is_some()
}

/// One size for the quick tests, and another for `scripts/test --full`.
pub fn sized<T>(quick: T, full: T) -> T {
    if is_full_size() { full } else { quick }
}

/// The variants for a program that joins or has a writable buffer. lavapipe 22 takes up to a minute to compile each
/// portable one, so there those wait for a run at full size.
pub fn variants_that_write() -> Vec<CompileOptions> {
    let is_slow = GPU.adapter().driver().contains("llvmpipe Mesa 22.") && !is_full_size();
    variants(GPU.adapter()).into_iter().take(if is_slow { 2 } else { 4 }).collect()
}

pub fn executor(threads: u32) -> Executor {
    Executor::builder().threads(threads).build().unwrap()
}

/// Runs `test` with 256 KiB of stack, on an executor whose threads have the same.
pub fn on_small_stacks(test: impl FnOnce(&Executor) + Send) {
    let executor = Executor::builder().threads(2).stack_size(256 << 10).build().unwrap();
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    std::thread::scope(|scope| _ = thread.spawn_scoped(scope, || test(&executor)).unwrap());
}

/// Follows each of its tokens from its making to its drop.
pub struct Ledger {
    made: AtomicU32,
    drops: Vec<AtomicU32>,
}

pub struct Token<'a>(&'a Ledger, u32);

impl Ledger {
    pub fn new(most: usize) -> Self {
        Self { made: 0.into(), drops: (0..most).map(|_| 0.into()).collect() }
    }

    pub fn token(&self) -> Token<'_> {
        Token(self, self.made.fetch_add(1, Ordering::Relaxed))
    }

    /// How many were made. Each must have been dropped exactly once.
    #[track_caller]
    pub fn audit(&self) -> u32 {
        let made = self.made.load(Ordering::Relaxed);
        let wrong = self.drops[..made as usize].iter().find(|drops| drops.load(Ordering::Relaxed) != 1);
        assert!(wrong.is_none(), "a token was dropped {wrong:?} times");
        made
    }
}

impl Clone for Token<'_> {
    fn clone(&self) -> Self {
        self.0.token()
    }
}

impl Drop for Token<'_> {
    fn drop(&mut self) {
        self.0.drops[self.1 as usize].fetch_add(1, Ordering::Relaxed);
    }
}

/// A row of a table in `tests/data`.
pub struct Case {
    pub name: &'static str,
    pub flags: &'static str,
    pub counts: Counts,
}

pub fn table(text: &'static str) -> Vec<Case> {
    let case = |line: &'static str| {
        let cells: Vec<_> = line.split('\t').collect();
        let [.., flags, nodes, depth, leaves] = cells[..] else { panic!("short row {line}") };
        let [nodes, depth, leaves] = [nodes, depth, leaves].map(|cell| cell.parse().unwrap());
        Case { name: cells[0], flags, counts: Counts { nodes, depth, leaves } }
    };
    text.lines().skip(1).map(case).collect()
}

pub fn cases() -> Vec<Case> {
    table(include_str!("../data/cases.tsv"))
}

pub fn published() -> Vec<Case> {
    table(include_str!("../data/trees.tsv"))
}

impl Case {
    pub fn tree(&self) -> Tree {
        let words: Vec<_> = self.flags.split(' ').collect();
        let mut tree = Tree::default();
        for [flag, value] in words.as_chunks().0 {
            let number: f64 = value.parse().unwrap();
            match *flag {
                "-t" => {
                    tree.kind =
                        [Kind::Binomial, Kind::Geometric, Kind::Hybrid, Kind::Balanced][number as usize]
                }
                "-a" => {
                    tree.shape =
                        [Shape::Linear, Shape::Exponential, Shape::Cyclic, Shape::Fixed][number as usize]
                }
                "-b" => tree.branching = number,
                "-r" => tree.seed = number as i64 as i32,
                "-d" => tree.depth = number as u32,
                "-q" => tree.chance = number,
                "-m" => tree.children = number as u32,
                "-f" => tree.shift = number,
                "-g" => tree.granularity = number as u32,
                _ => panic!("unknown flag {flag}"),
            }
        }
        tree
    }
}

/// The binary, with these space-separated arguments.
pub fn taskfront(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_taskfront"));
    command.args(arguments.split_whitespace()).env_remove("RUST_LOG");
    command
}

/// The binary with these arguments, on a machine that seems to have no GPU driver.
pub fn without_adapter(arguments: &str) -> Command {
    let mut command = taskfront(arguments);
    command
        .env("WGPU_BACKEND", "vulkan")
        .env("VK_ICD_FILENAMES", "/none.json")
        .env("VK_DRIVER_FILES", "/none.json");
    command
}

/// Holds `command` to this much of a `resource`. Past a limit on the size of files, a write fails as on a full disk.
#[cfg(target_os = "linux")]
pub fn with_limit(command: &mut Command, resource: libc::__rlimit_resource_t, most: u64) -> &mut Command {
    use std::os::unix::process::CommandExt;

    // SAFETY: both calls are safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
            Ok(())
        })
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn counts(&self) -> Counts {
        let json = self.json();
        let [nodes, depth, leaves] = ["nodes", "depth", "leaves"].map(|field| json[field].as_u64().unwrap());
        Counts { nodes, depth, leaves }
    }

    /// It printed no result, but for JSON's `error`, and one line besides notices, which has `cause` in it.
    #[track_caller]
    pub fn assert_failed(&self, code: i32, cause: &str) {
        let lines: Vec<_> = self.stderr.lines().filter(|line| !line.starts_with("note: ")).collect();
        assert!(
            matches!(lines[..], [line] if line.starts_with("error: ") && line.contains(cause)),
            "{cause}: {lines:?}"
        );
        let as_json = format!("{}\n", serde_json::json!({ "error": lines[0]["error: ".len()..] }));
        assert!(
            self.code == Some(code) && (self.stdout.is_empty() || self.stdout == as_json),
            "{cause}: {:?} {}",
            self.code,
            self.stdout
        );
    }
}

/// The conda prefix with SPIRV-Tools and Vulkan's validation layer.
pub fn tools() -> PathBuf {
    std::env::var_os("TASKFRONT_TOOLS").expect("scripts/test sets TASKFRONT_TOOLS").into()
}

/// What Tint, which is Chrome's compiler, says of these WGSL files. It says nothing of those that it takes.
pub fn tint(files: &[PathBuf]) -> String {
    let ran = run(Command::new("node").arg("tests/tint/compile.js").args(files));
    assert_eq!(ran.code, Some((!ran.stdout.is_empty()).into()), "{}", ran.stderr);
    ran.stdout
}
