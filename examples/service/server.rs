//! The service. Each client is served by a chain of codelets, which has no thread while it waits for a request.

use std::time::Duration;

use taskfront::cpu::{End, Frame, ProducerConsumer};
use taskfront::dynamic::Value;
use taskfront::{RunOptions, Runtime, Source};
use taskfront_services::{Buffer, Listener, Region, Variable};

use crate::common::{Devices, Result};
use crate::protocol::{PATIENCE, REPLY, REQUEST, Reply, Request};

/// Even with every character escaped, a reply of this many fits in its buffer.
const LONGEST_REPLY: usize = 8000;

#[derive(Clone)]
struct Connection {
    request: (Variable, Buffer),
    reply: (Variable, Buffer),
}

pub struct Server<'a> {
    runtime: &'a Runtime,
    options: RunOptions,
}

impl Connection {
    fn new(region: &Region) -> taskfront_services::Result<Self> {
        let both = |number| Ok((region.variable(number)?, region.buffer(number)?));
        Ok(Self { request: both(REQUEST)?, reply: both(REPLY)? })
    }
}

impl Server<'_> {
    /// Serves clients until `most` have come and gone. Each of their runs may take the time `limit`.
    pub fn run(devices: &Devices, listener: Listener, most: usize, limit: Duration) -> Result {
        let options = RunOptions::default().timeout(limit).memory_limit(256 << 20).on_print(|_| ());
        let (server, mut arrivals) =
            (Server { runtime: &devices.runtime, options }, ProducerConsumer::new(None));
        let port = arrivals.port();
        // If the thread ends early, its port closes, and the run ends as stalled.
        let accepting = std::thread::spawn(move || -> Result {
            // It may be short of files or threads until some client leaves.
            let accept = || {
                listener.accept(Duration::MAX).inspect_err(|error| {
                    eprintln!("warning: {error}");
                    std::thread::sleep(Duration::from_secs(1));
                })
            };
            for region in std::iter::repeat_with(accept).flatten().take(most) {
                port.put(Connection::new(&region)?, Duration::MAX)
                    .map_err(|_| "the service has stopped taking clients")?;
            }
            Ok(())
        });
        let served = devices.executor.invoke(|frame| server.welcome(frame, &arrivals, most)).wait();
        if served.is_ok() || accepting.is_finished() {
            accepting.join().expect("accepting does not panic")?;
        }
        Ok(served.map(drop)?)
    }

    fn welcome<'env>(
        &'env self,
        frame: Frame<'_, 'env, ()>,
        arrivals: &'env ProducerConsumer<Connection>,
        left: usize,
    ) -> End {
        if left == 0 {
            return frame.finish(());
        }
        frame.take(arrivals, move |mut frame, connection| {
            frame.spawn(move |frame| self.serve(frame, connection));
            self.welcome(frame, arrivals, left - 1)
        })
    }

    /// A client that has gone, or has kept the service waiting too long, is dropped.
    fn serve<'env>(&'env self, frame: Frame<'_, 'env, ()>, connection: Connection) -> End {
        connection.request.0.clone().take(frame, PATIENCE, move |frame, length| {
            let Ok(length) = length else { return frame.finish(()) };
            let shortened = |text: String| String::from_iter(text.chars().take(LONGEST_REPLY));
            let reply: Reply =
                self.answer(&connection.request.1, length).map_err(|error| shortened(error.to_string()));
            let length = connection
                .reply
                .1
                .write(&serde_json::to_vec(&reply).expect("it is text"))
                .expect("it is short");
            connection.reply.0.clone().put(frame, length, PATIENCE, move |frame, put| match put {
                Ok(()) => self.serve(frame, connection),
                Err(_) => frame.finish(()),
            })
        })
    }

    /// The `length` and the bytes are the client's, so nothing is assumed of them.
    fn answer(&self, buffer: &Buffer, length: u32) -> Result<String> {
        let Request { source, task, arguments } = serde_json::from_slice(&buffer.read(length)?)?;
        let value = |number: &serde_json::Number| {
            number.as_i128().map(Value::Integer).or(number.as_f64().map(Value::Float))
        };
        let arguments = Vec::from_iter(
            arguments.iter().filter_map(|(name, number)| Some((name.as_str(), value(number)?))),
        );
        let program = self.runtime.compile(Source::new("request.wgsl", source))?;
        let text = program.call(&task, &arguments).options(&self.options).wait()?.value.to_string();
        if text.len() > LONGEST_REPLY { Err("the result is too long for a reply".into()) } else { Ok(text) }
    }
}
