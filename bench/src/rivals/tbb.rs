//! oneTBB's flow graph, compiled from `tbb.cpp` when it is wanted.

use std::io;
use std::path::Path;
use std::process::Command;

/// Compiles the wavefront in `folder`, and returns the command that runs it.
pub fn wavefront(folder: &Path, side: usize, threads: u32) -> io::Result<Command> {
    let (source, program) = (folder.join("tbb.cpp"), folder.join("tbb"));
    std::fs::write(&source, include_str!("tbb.cpp"))?;
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-O3", "-DNDEBUG", "-o"]).args([&program, &source]).arg("-ltbb");
    if !compiler.status().is_ok_and(|status| status.success()) {
        return Err(io::Error::other(
            "the oneTBB rival needs a C++ compiler and oneTBB: on Debian, g++ and libtbb-dev",
        ));
    }
    let mut command = Command::new(program);
    command.args([side.to_string(), threads.to_string()]);
    Ok(command)
}
