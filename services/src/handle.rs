//! Sealed handles: all that the region ever holds of a waiting codelet.

use chacha20poly1305::aead::OsRng;
use chacha20poly1305::{AeadInPlace, ChaCha20Poly1305, KeyInit, Nonce, Tag};

use crate::layout::Condition;

pub const HANDLE_WORDS: usize = 4;

/// A serial number, which is also the nonce; then the condition, encrypted; and then two words of tag.
pub type Handle = [u64; HANDLE_WORDS];

/// Seals and opens one side's handles. Its key never leaves the process, so nobody else can read or make one.
pub struct Sealer {
    cipher: ChaCha20Poly1305,
    /// How many handles it has sealed. No serial number is used twice.
    sealed: u64,
}

fn nonce(serial: u64) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[..8].copy_from_slice(&serial.to_le_bytes());
    nonce
}

impl Sealer {
    pub fn new() -> Self {
        Self { cipher: ChaCha20Poly1305::new(&ChaCha20Poly1305::generate_key(OsRng)), sealed: 0 }
    }

    /// A new handle for the first waiter for a `condition`, and its serial number.
    pub fn seal(&mut self, condition: Condition) -> (Handle, u64) {
        self.sealed += 1;
        let mut text = (u64::from(condition.variable) << 1 | u64::from(condition.is_taking)).to_le_bytes();
        let tag = self.cipher.encrypt_in_place_detached(&nonce(self.sealed), &[], &mut text);
        let tag = u128::from_le_bytes(tag.expect("the text is short").into());
        ([self.sealed, u64::from_le_bytes(text), tag as u64, (tag >> 64) as u64], self.sealed)
    }

    /// The condition and the serial number of a handle that this has sealed. It is `None` for any other words.
    pub fn open(&self, [serial, text, low, high]: Handle) -> Option<(Condition, u64)> {
        let (mut text, tag) =
            (text.to_le_bytes(), Tag::from((u128::from(high) << 64 | u128::from(low)).to_le_bytes()));
        self.cipher.decrypt_in_place_detached(&nonce(serial), &[], &mut text, &tag).ok()?;
        let text = u64::from_le_bytes(text);
        Some((Condition { variable: (text >> 1) as u32, is_taking: text & 1 == 1 }, serial))
    }
}
