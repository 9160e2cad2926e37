//! Errors as the objects that `errors.ts` turns into its classes.

use std::fmt::Display;

use js_sys::Function;
use taskfront::Error;
use wasm_bindgen::prelude::*;

/// What an exported function returns. JavaScript throws the error.
pub type Result<T, E = JsValue> = std::result::Result<T, E>;

pub fn bad_argument(problem: impl Display) -> JsValue {
    object! { kind: "argument", message: problem.to_string() }
}

pub fn of_runtime(error: impl Into<Error>) -> JsValue {
    let error = error.into();
    let message = error.to_string();
    let kind = match error {
        Error::Compile(error) => return object! { kind: "compile", message: message, line: error.line() },
        Error::InTask(failure) => {
            return object! { kind: "task", message: message, line: failure.line, task: failure.task };
        }
        Error::Invalid(_) | Error::Launch(_) => "argument",
        Error::TimedOut(_) => "timeout",
        Error::NoAdapter(_) | Error::Unsupported(_) | Error::SelfCheck(_) | Error::Device(_) => "device",
        _ => "other",
    };
    object! { kind: kind, message: message }
}

pub fn of_workload(error: taskfront_kernels::Error) -> JsValue {
    match error {
        taskfront_kernels::Error::Runtime(error) => of_runtime(error),
        other => object! { kind: "other", message: other.to_string() },
    }
}

/// Gives `listener` the message of any panic. The trap that follows has none.
#[wasm_bindgen(js_name = onPanic)]
pub fn on_panic(listener: Function) {
    std::panic::set_hook(Box::new(move |panic| {
        _ = listener.call1(&JsValue::NULL, &panic.to_string().into())
    }));
}
