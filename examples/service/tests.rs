use serde_json::json;

use super::*;
use crate::protocol::{PATIENCE, REPLY, REQUEST};

const FIB: &str = include_str!("../fib.wgsl");

/// Serves so many clients, with a time `limit` for each run, while `test` runs.
fn with_service(
    device: Device,
    clients: usize,
    limit: Duration,
    test: impl FnOnce(&dyn Fn() -> Client),
) -> Result {
    let (folder, devices) = (tempfile::tempdir()?, Devices::open(Some(device))?);
    let socket = folder.path().join("socket");
    let listener = Listener::bind(&socket, LAYOUT)?;
    let serving = thread::spawn(move || Server::run(&devices, listener, clients, limit));
    test(&|| Client::connect(&socket).unwrap());
    serving.join().unwrap()
}

fn check_clients(device: Device) -> Result {
    // There are more idle clients than threads.
    let idle = thread::available_parallelism()?.get() + 1;
    with_service(device, idle + 2, PATIENCE, |connect| {
        let _idle = Vec::from_iter((0..idle).map(|_| connect()));
        thread::scope(|scope| {
            for (client, n, expected) in [(connect(), 10, "55"), (connect(), 20, "6765")] {
                let request = json!({ "source": FIB, "task": "fib", "arguments": { "n": n } });
                scope.spawn(move || assert_eq!(client.ask(&request).unwrap().unwrap(), expected));
            }
        });
    })
}

#[test]
fn on_the_cpu() -> Result {
    check_clients(Device::Cpu)
}

#[test]
fn on_a_gpu() -> Result {
    check_clients(Device::Gpu)
}

#[test]
fn a_bad_request_gets_its_cause_and_the_service_goes_on() -> Result {
    with_service(Device::Cpu, 1, Duration::from_millis(50), |connect| {
        let (client, endless) = (connect(), "/// @task\nfn again() { spawn_again(); }");
        client.0.variable(REQUEST).unwrap().put_blocking(u32::MAX, PATIENCE).unwrap();
        let length = client.0.variable(REPLY).unwrap().take_blocking(PATIENCE).unwrap();
        assert!(
            String::from_utf8(client.0.buffer(REPLY).unwrap().read(length).unwrap())
                .unwrap()
                .contains("do not fit")
        );
        for (request, cause) in [
            (json!("hello"), "invalid type"),
            (json!({ "source": "/// @task\nfn t() { x }", "task": "t", "arguments": {} }), "request.wgsl:2"),
            (json!({ "source": FIB, "task": "\u{1}".repeat(10_000), "arguments": {} }), "task"),
            (json!({ "source": FIB, "task": "fib", "arguments": { "n": -1 } }), "`n`"),
            (json!({ "source": endless, "task": "again", "arguments": {} }), "timed out"),
        ] {
            let error = client.ask(&request).unwrap().unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    })
}
