//! The one object that `--json` prints. It is held until the command ends, since any failure is one of its fields.

use std::io;
use std::io::{BufWriter, Write};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

/// The fields of two objects, as one.
#[derive(Serialize)]
pub struct Both<A, B> {
    #[serde(flatten)]
    pub first: A,
    #[serde(flatten)]
    pub second: B,
}

#[derive(Serialize)]
struct Ending<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

/// Prints the object, given the command's error if it has one.
type Print = Box<dyn FnOnce(Option<&str>) -> io::Result<()> + Send>;

/// `None` without `--json`, and once the object has been printed. A signal's thread may be the one to print it.
static PENDING: Mutex<Option<Print>> = Mutex::new(None);

fn printer(first: impl Serialize + Send + 'static) -> Print {
    Box::new(move |error| {
        let mut out = BufWriter::new(io::stdout());
        serde_json::to_writer(&mut out, &Both { first, second: Ending { error } })?;
        writeln!(out).and_then(|()| out.flush())
    })
}

/// Makes the command print an object, whatever happens to it.
pub fn promise() {
    *PENDING.lock().unwrap_or_else(PoisonError::into_inner) = Some(printer(serde_json::Map::new()));
}

/// Gives the object the fields of `result`, if one is to be printed.
pub fn set(result: impl Serialize + Send + 'static) {
    if let Some(pending) = &mut *PENDING.lock().unwrap_or_else(PoisonError::into_inner) {
        *pending = printer(result);
    }
}

/// Prints the object, if one is to be printed and has not been.
pub fn print(error: Option<&str>) -> io::Result<()> {
    let pending = PENDING.lock().unwrap_or_else(PoisonError::into_inner).take();
    pending.map_or(Ok(()), |print| print(error))
}
