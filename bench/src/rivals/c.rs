//! Plain serial C, compiled from `serial.c` for this processor when it is wanted.

use std::io;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

pub struct Serial(TempDir);

impl Serial {
    pub fn compile() -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("serial.c"), include_str!("serial.c"))?;
        let mut compiler = Command::new("cc");
        compiler.args(["-O3", "-march=native", "-fno-math-errno", "-o", "serial", "serial.c", "-lm"]);
        if !compiler.current_dir(&folder).status().is_ok_and(|status| status.success()) {
            return Err(io::Error::other("the serial rivals need a C compiler, as `cc`"));
        }
        Ok(Self(folder))
    }

    /// Runs the program of this `name` on the words of its `input`. Returns its answer, and the time of its work alone.
    pub fn run(&self, name: &str, input: &[u32]) -> io::Result<(Vec<u32>, Duration)> {
        let folder = self.0.path();
        std::fs::write(folder.join("input"), bytemuck::cast_slice(input))?;
        let ran = Command::new(folder.join("serial")).arg(name).arg(folder.join("input")).output()?;
        match ran.stdout.split_first_chunk() {
            Some((&time, answer)) if ran.status.success() => {
                Ok((bytemuck::pod_collect_to_vec(answer), Duration::from_nanos(u64::from_ne_bytes(time))))
            }
            _ => Err(io::Error::other(format!("the C form of {name} has failed: {}", ran.status))),
        }
    }
}
