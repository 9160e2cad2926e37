//! A process that owns the GPU, and runs task programs for clients that it does not trust. It needs Linux.
//!
//! With no arguments it serves three clients of its own, each in another process, and checks their answers. Or try:
//!
//! ```sh
//! cargo run --release --example service -- serve /tmp/gpu.socket &
//! cargo run --release --example service -- ask /tmp/gpu.socket examples/fib.wgsl fib '{"n": 30}'
//! ```

mod client;
#[path = "../common/mod.rs"]
mod common;
mod protocol;
mod server;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use clap::{Parser, Subcommand};
use taskfront_services::Listener;

use crate::client::Client;
use crate::common::{Device, Devices, Result, check};
use crate::protocol::{LAYOUT, Request};
use crate::server::Server;

/// How long one request may run.
const LIMIT: Duration = Duration::from_secs(30);

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    role: Option<Role>,

    /// Where the service runs programs
    #[arg(long, global = true, default_value = "gpu")]
    device: Device,
}

#[derive(Subcommand)]
enum Role {
    /// Serves clients at a socket, until it is killed. Remove the socket afterwards
    Serve { socket: PathBuf },
    /// Has the service run a task of a WGSL file, on arguments in JSON, and prints the result
    Ask { socket: PathBuf, file: PathBuf, task: String, arguments: String },
}

fn demonstrate(devices: Devices) -> Result {
    let folder = tempfile::tempdir()?;
    let (socket, file) = (folder.path().join("socket"), folder.path().join("fib.wgsl"));
    fs::write(&file, include_str!("../fib.wgsl"))?;
    let (listener, cases) = (Listener::bind(&socket, LAYOUT)?, [(20, "6765"), (25, "75025"), (30, "832040")]);
    let serving = thread::spawn(move || Server::run(&devices, listener, cases.len(), LIMIT));

    let start = |(n, _)| {
        let mut command = Command::new(env::current_exe()?);
        command
            .arg("ask")
            .args([&socket, &file])
            .args(["fib", &format!(r#"{{"n": {n}}}"#)])
            .stdout(Stdio::piped())
            .spawn()
    };
    for (client, (n, expected)) in cases.map(start).into_iter().zip(cases) {
        let client = client?;
        let (process, answer) = (client.id(), String::from_utf8(client.wait_with_output()?.stdout)?);
        println!("Process {process} has been told that fib({n}) = {}", answer.trim());
        check(answer.trim() == expected, &format!("it is {expected}"))?;
    }
    serving.join().expect("the service does not panic")
}

fn main() -> Result {
    let Arguments { role, device } = Arguments::parse();
    match role {
        None => demonstrate(Devices::open(Some(device))?),
        Some(Role::Serve { socket }) => {
            Server::run(&Devices::open(Some(device))?, Listener::bind(socket, LAYOUT)?, usize::MAX, LIMIT)
        }
        Some(Role::Ask { socket, file, task, arguments }) => {
            let request = Request {
                source: fs::read_to_string(file)?,
                task,
                arguments: serde_json::from_str(&arguments)?,
            };
            println!("{}", Client::connect(&socket)?.ask(&request)??);
            Ok(())
        }
    }
}
