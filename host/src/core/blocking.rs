//! What differs in a browser, which has one thread that must never block.
//!
//! All that waits for a device is `async`. A blocking function is [`wait_for`] around its `async` form.

use crate::Result;

/// Whether this is built for WebAssembly.
pub const IS_IN_A_BROWSER: bool = cfg!(target_family = "wasm");

/// Blocks until `work` has ended.
#[cfg(not(target_family = "wasm"))]
pub fn wait_for<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    pollster::block_on(work)
}

/// Fails unless `work` ends at once.
#[cfg(target_family = "wasm")]
pub fn wait_for<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    use std::task::{Context, Poll, Waker};

    match std::pin::pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(ended) => ended,
        Poll::Pending => Err(crate::Error::Unsupported(
            "a browser cannot block: await a run, and use the functions whose names end in `_async`".into(),
        )),
    }
}

/// Lets a browser handle the events that are waiting, such as one that cancels the run.
pub async fn yield_to_events() {
    // A timer would take 4 ms, and a second in a hidden tab.
    #[cfg(target_family = "wasm")]
    if let Ok(channel) = web_sys::MessageChannel::new() {
        /// An open port would keep Node.js alive, so it is closed even if the future is dropped.
        struct Open(web_sys::MessagePort);
        impl Drop for Open {
            fn drop(&mut self) {
                self.0.close();
            }
        }

        let port = Open(channel.port1());
        let delivered = js_sys::Promise::new(&mut |resolve, _| port.0.set_onmessage(Some(&resolve)));
        if channel.port2().post_message(&0.into()).is_ok() {
            _ = wasm_bindgen_futures::JsFuture::from(delivered).await;
        }
    }
}

/// How many cores the machine has, or 1 if it does not say.
pub fn cores() -> u32 {
    #[cfg(target_family = "wasm")]
    let cores = js_sys::Reflect::get(&js_sys::global(), &"navigator".into())
        .and_then(|navigator| js_sys::Reflect::get(&navigator, &"hardwareConcurrency".into()))
        .map(|cores| cores.as_f64().unwrap_or(1.0) as u32);
    #[cfg(not(target_family = "wasm"))]
    let cores = std::thread::available_parallelism().map(|cores| cores.get() as u32);
    cores.unwrap_or(1)
}
