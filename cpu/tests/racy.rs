//! Tasks on several threads race on a buffer. `scripts/check-sanitizers` runs this under ThreadSanitizer.
//!
//! That cannot see the standard library's locks, which are not built with it. So there is no executor here, and the threads
//! share nothing but the buffer.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront_cpu::{Buffer, Executable, PADDING, Path, Rows};
use taskfront_shaders::{Program, Source};

const TASKS: usize = 1000;
const WGSL: &str = "
    @group(0) @binding(0) var<storage, read_write> cells: array<u32, 16>;
    /// @range
    fn t(i: u32) { let all = cells; cells[all[i % 16]] = 1 + i % 15; }";

fn main() {
    let (program, indices) = (
        Program::parse(Source::new("racy.wgsl", WGSL)).unwrap(),
        Vec::from_iter(0..(TASKS + PADDING) as u32),
    );
    let tasks = Rows { words: &indices, stride: indices.len(), count: TASKS };
    for path in Path::available() {
        let (executable, cells) =
            (Executable::new(&program, path).unwrap(), [const { AtomicU32::new(0) }; 16]);
        let mut runners = [(); 3].map(|()| executable.runner(&[Buffer::Writable(&cells)], 0));
        std::thread::scope(|scope| {
            let threads = runners.each_mut().map(|runner| {
                scope.spawn(move || (0..100).try_for_each(|_| runner.run(0, tasks, 0..TASKS, &mut |_, _| ())))
            });
            cells[3].store(15, Relaxed);
            threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
        });
        let left = cells.each_ref().map(|cell| cell.load(Relaxed));
        assert!(left[0] > 0 && left.iter().all(|&value| value < 16), "{path}: {left:?}");
    }
}
