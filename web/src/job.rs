//! A future that JavaScript polls. So JavaScript catches any trap in it, and cancels it by freeing it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use js_sys::Function;
use wasm_bindgen::prelude::*;

use crate::errors::Result;

#[wasm_bindgen]
pub struct Job(Pin<Box<dyn Future<Output = Result<JsValue>>>>);

struct Callback(Function);

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        _ = self.0.call0(&JsValue::NULL);
    }
}

impl Job {
    pub fn new<T: Into<JsValue>>(work: impl Future<Output = Result<T>> + 'static) -> Self {
        Self(Box::pin(async { work.await.map(Into::into) }))
    }
}

#[wasm_bindgen]
impl Job {
    /// Gives `{ value }` once it has ended. Until then it gives nothing, and calls `wake` when it can go on.
    pub fn poll(&mut self, wake: Function) -> Result<JsValue> {
        match self.0.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::new(Callback(wake))))) {
            Poll::Ready(ended) => ended.map(|value| object! { value: value }),
            Poll::Pending => Ok(JsValue::UNDEFINED),
        }
    }
}
