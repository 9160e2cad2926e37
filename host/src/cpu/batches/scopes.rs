//! The scopes of cut-offs on the CPU. They work as `cut_offs.wgsl` argues, but that a job looks at them before each batch, and that they
//! are in a table of their own, since other jobs cannot reach a stack. A waiting closer has its scope's address in place of its flags.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use taskfront_shaders::batch::CANCELLED;
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_CUT, SCOPE_DEAD, SCOPE_LOOKS};

use crate::core::panics::lock;

#[derive(Default)]
struct Scope {
    link: AtomicU32,
    flags: AtomicU32,
    cursor: AtomicU32,
}

/// All the scopes of a run. The address of each is four times its place, counting from 1.
#[derive(Default)]
pub struct Scopes {
    all: boxcar::Vec<CachePadded<Scope>>,
    /// Those that were free when their jobs ended.
    spare: Mutex<Vec<u32>>,
}

/// One job's use of them.
pub struct LocalScopes<'a> {
    pub shared: &'a Scopes,
    free: Vec<u32>,
}

impl Scopes {
    #[inline]
    fn at(&self, link: u32) -> &Scope {
        &self.all[((link & !CANCELLED) / 4 - 1) as usize]
    }

    pub fn local(&self) -> LocalScopes<'_> {
        LocalScopes { shared: self, free: Vec::new() }
    }

    #[inline]
    pub fn flags(&self, link: u32) -> u32 {
        self.at(link).flags.load(Relaxed)
    }

    #[inline]
    pub fn cut(&self, link: u32) {
        self.at(link).flags.fetch_or(SCOPE_CUT, Relaxed);
    }

    /// Marks the `link` of a task that is not to run. A closer also gives the `flags` of the scope that it closes.
    #[inline]
    pub fn check(&self, link: &mut u32, flags: u32) {
        if *link != 0 && self.cancels(*link, flags) {
            *link |= CANCELLED;
        }
    }

    #[inline]
    fn cancels(&self, link: u32, flags: u32) -> bool {
        let (own, is_flagged) =
            (self.at(link), |scope: &Scope, link: u32| scope.flags.load(Relaxed) & link & INSIDE_SCOPE != 0);
        if is_flagged(own, link) {
            return true;
        }
        let start = own.cursor.load(Relaxed);
        let (mut cursor, mut is_dead) =
            (if start == 0 { own.link.load(Relaxed) } else { start }, flags & SCOPE_DEAD != 0);
        for _ in 0..SCOPE_LOOKS {
            if cursor == 0 || is_dead {
                break;
            }
            let outer = self.at(cursor);
            (is_dead, cursor) = (is_flagged(outer, cursor), outer.link.load(Relaxed));
        }
        if cursor != start {
            own.cursor.store(cursor, Relaxed);
        }
        if is_dead {
            own.flags.fetch_or(SCOPE_DEAD, Relaxed);
        }
        is_dead
    }
}

impl LocalScopes<'_> {
    /// Returns the address of a new scope with these `flags`, for a closer that has this `link`.
    #[inline]
    pub fn open(&mut self, link: u32, flags: u32) -> u32 {
        let Scopes { all, spare } = self.shared;
        let address = self
            .free
            .pop()
            .or_else(|| lock(spare).pop())
            .unwrap_or_else(|| 4 * (all.push(Default::default()) as u32 + 1));
        let cursor = if link == 0 { 0 } else { self.shared.at(link).cursor.load(Relaxed) };
        let scope = self.shared.at(address);
        [(&scope.link, link), (&scope.flags, flags), (&scope.cursor, cursor)]
            .into_iter()
            .for_each(|(word, value)| word.store(value, Relaxed));
        address
    }

    /// Frees the scope at this `address`, whose tasks have all ended. Returns its flags.
    #[inline]
    pub fn close(&mut self, address: u32) -> u32 {
        self.free.push(address);
        self.shared.flags(address)
    }
}

impl Drop for LocalScopes<'_> {
    fn drop(&mut self) {
        if !self.free.is_empty() {
            lock(&self.shared.spare).append(&mut self.free);
        }
    }
}
