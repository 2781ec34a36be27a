//! What one connection remembers between calls.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use skep_idl::FastStr;

use crate::spool::Piece;

#[derive(Default)]
pub(super) struct Session {
    /// Whether the latest request was framed, as its reply then is.
    framed: AtomicBool,
    pub(super) state: Mutex<SessionState>,
    /// The end of a long reply, which the codec unpacks while it sends.
    pub(super) rest_of_reply: Mutex<Vec<Piece>>,
}

#[derive(Default)]
pub(super) struct SessionState {
    /// The name given to `set_ugi`.
    pub(super) user: Option<FastStr>,
    /// The values given to `setMetaConf`, by their key's current name.
    pub(super) options: HashMap<&'static str, FastStr>,
}

impl Session {
    pub(super) fn is_framed(&self) -> bool {
        self.framed.load(Ordering::Relaxed)
    }

    pub(super) fn set_framed(&self, framed: bool) {
        self.framed.store(framed, Ordering::Relaxed);
    }
}
