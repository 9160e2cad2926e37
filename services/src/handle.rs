//! Sealed handles: all that the region ever holds of a waiting codelet.

use chacha20poly1305::aead::OsRng;
use chacha20poly1305::{AeadInPlace, ChaCha20Poly1305, KeyInit, Nonce, Tag};

use crate::layout::{Condition, HANDLE_WORDS};

/// A serial number, which is also the nonce; then the condition, encrypted; and then two words of tag.
pub type Handle = [u64; HANDLE_WORDS];

/// Seals and opens one side's handles. Its key never leaves the process, so nobody else can read or make one.
pub struct Sealer(ChaCha20Poly1305);

fn nonce(serial: u64) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[..8].copy_from_slice(&serial.to_le_bytes());
    nonce
}

impl Sealer {
    pub fn new() -> Self {
        Self(ChaCha20Poly1305::new(&ChaCha20Poly1305::generate_key(OsRng)))
    }

    /// A new handle for the first waiter for a `condition`. No `serial` number may be used twice.
    pub fn seal(&self, condition: Condition, serial: u64) -> Handle {
        let mut text = (u64::from(condition.variable) << 1 | u64::from(condition.is_taking)).to_le_bytes();
        let tag = self.0.encrypt_in_place_detached(&nonce(serial), &[], &mut text);
        let tag = u128::from_le_bytes(tag.expect("the text is short").into());
        [serial, u64::from_le_bytes(text), tag as u64, (tag >> 64) as u64]
    }

    /// The condition and the serial number of a handle that this has sealed. It is `None` for any other words.
    pub fn open(&self, [serial, text, low, high]: Handle) -> Option<(Condition, u64)> {
        let (mut text, tag) =
            (text.to_le_bytes(), Tag::from((u128::from(high) << 64 | u128::from(low)).to_le_bytes()));
        self.0.decrypt_in_place_detached(&nonce(serial), &[], &mut text, &tag).ok()?;
        let text = u64::from_le_bytes(text);
        Some((Condition { variable: (text >> 1) as u32, is_taking: text & 1 == 1 }, serial))
    }
}
