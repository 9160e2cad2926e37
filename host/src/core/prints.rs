//! The lines that tasks print.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use taskfront_shaders::Program;
use taskfront_shaders::layout::PRINTED_LINES;

use crate::RunOptions;

/// Shows a `line` of `program`, which is the number of a call of `print` and then its words, unless the run has printed too many.
pub(crate) fn print(program: &Program, line: &[u32], options: &RunOptions) {
    let count =
        options.printed.fetch_update(Relaxed, Relaxed, |count| (count <= PRINTED_LINES).then_some(count + 1));
    let (file, call) =
        (program.definition().0, line.first().and_then(|&call| program.prints.get(call as usize)));
    let text = match (count, call) {
        (Ok(PRINTED_LINES), _) => {
            format!("{file}: a run prints at most {PRINTED_LINES} lines, and the rest are left out")
        }
        (Ok(_), Some(call)) => format!("{file}:{}: {}", call.line, call.show(&line[1..])),
        _ => return,
    };
    match &options.on_print {
        Some(listener) => listener(text.trim_end()),
        None => _ = writeln!(std::io::stderr(), "{}", text.trim_end()),
    }
}
