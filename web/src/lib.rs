//! What the npm package calls in WebAssembly. Its TypeScript, in `package/src`, makes the public API of that.

#![cfg(target_family = "wasm")]
#![forbid(unsafe_code)]

/// A JavaScript object with these fields.
macro_rules! object {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::values::object([$((stringify!($name), wasm_bindgen::JsValue::from($value))),*])
    };
}

mod declarations;
mod device;
mod diagnostics;
mod errors;
mod job;
mod program;
mod types;
mod values;
