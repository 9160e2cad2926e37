//! A round trip between two processes: through a shared region, and through a Unix socket.

use std::error::Error;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use taskfront::cpu::{End, Executor, Frame};
use taskfront_measure::{Contestant, Timing, alternate};
use taskfront_services::{Buffer, Layout, Listener, Region, Variable};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Payload = [u8; 64];

const LIMIT: Duration = Duration::from_secs(600);
const LAYOUT: Layout = Layout { variables: 2, buffers: 2, buffer_bytes: size_of::<Payload>() as u32 };

/// The variable and the buffer for requests, and those for replies.
fn channels(region: &Region) -> Result<[(Variable, Buffer); 2]> {
    Ok([(region.variable(0)?, region.buffer(0)?), (region.variable(1)?, region.buffer(1)?)])
}

fn echo<'env>(frame: Frame<'_, 'env, ()>, channels @ [request, reply]: &'env [(Variable, Buffer); 2]) -> End {
    request.0.take(frame, LIMIT, move |frame, length| {
        match length.and_then(|length| reply.1.write(&request.1.read(length)?)) {
            Ok(length) => reply.0.put(frame, length, LIMIT, move |frame, _| echo(frame, channels)),
            Err(_) => frame.finish(()),
        }
    })
}

/// The other process, which echoes on both channels in a `folder` until they close. A codelet serves the region.
pub fn peer(folder: &Path) -> Result {
    let (mut socket, mut payload) = (UnixStream::connect(folder.join("socket"))?, [0; size_of::<Payload>()]);
    thread::spawn(
        move || while socket.read_exact(&mut payload).and_then(|()| socket.write_all(&payload)).is_ok() {},
    );
    let channels = channels(&Region::connect(folder.join("region"), LIMIT)?)?;
    Executor::builder().threads(1).build()?.invoke(|frame| echo(frame, &channels)).wait()?;
    Ok(())
}

/// Times some `trips`, each after a `pause` that is left out.
fn contestant<'a>(
    trips: u64,
    pause: Duration,
    mut trip: impl FnMut(&Payload) -> Result<bool> + 'a,
) -> Contestant<'a, Box<dyn Error>> {
    Box::new(move || {
        let (started, mut paused) = (Instant::now(), Duration::ZERO);
        for number in 0..trips {
            if !pause.is_zero() {
                let before = Instant::now();
                thread::sleep(pause);
                paused += before.elapsed();
            }
            trip(&[number as u8; _])?.then_some(()).ok_or("an echo differs from its request")?;
        }
        Ok(Some(Timing { work: trips, elapsed: started.elapsed() - paused, device_time: None }))
    })
}

/// Prints the time of an echo of 64 bytes. Given a folder, the command `peer` must call [`peer`].
pub fn report(peer: &mut Command) -> Result {
    let folder = tempfile::tempdir()?;
    let (sockets, regions) = (
        UnixListener::bind(folder.path().join("socket"))?,
        Listener::bind(folder.path().join("region"), LAYOUT)?,
    );
    let mut peer = peer.arg(folder.path()).spawn()?;
    let ([request, reply], mut socket) = (channels(&regions.accept(LIMIT)?)?, sockets.accept()?.0);
    println!("  {:24} {:>9} {:>9} {:>7}", "A round trip, in µs", "Region", "Socket", "Ratio");
    for (name, trips, pause, turns) in
        [("one after another", 10_000, 0, 9), ("after 1 ms of sleep", 200, 1, 3)]
    {
        let by_region = contestant(trips, Duration::from_millis(pause), |payload| {
            request.0.put_blocking(request.1.write(payload)?, LIMIT)?;
            Ok(reply.1.read(reply.0.take_blocking(LIMIT)?)? == payload)
        });
        let by_socket = contestant(trips, Duration::from_millis(pause), |payload| {
            let mut echo: Payload = [0; _];
            socket.write_all(payload).and_then(|()| socket.read_exact(&mut echo))?;
            Ok(echo == *payload)
        });
        let turns = alternate(&mut [by_region, by_socket], turns)?;
        let [region, socket] = [0, 1].map(|place| turns[place].wall_rates());
        println!(
            "  {name:24} {:9.2} {:9.2} {:7.2}",
            1e6 / region.median(),
            1e6 / socket.median(),
            region.over(&socket).median()
        );
    }
    drop((request, reply));
    peer.wait()?;
    Ok(())
}
