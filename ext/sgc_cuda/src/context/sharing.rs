//! Who else uses a context, and whose memory it may use.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::sync::Lock;

#[derive(Default)]
pub struct Sharing {
    /// Users besides its maker.
    attachments: AtomicUsize,
    lent: AtomicBool,
    /// The ids of the contexts whose memory its kernels may use.
    peers: Lock<Vec<u64>>,
}

impl Sharing {
    pub fn attach(&self) {
        self.attachments.fetch_add(1, SeqCst);
    }

    /// Gives whether any user is left.
    pub fn detach(&self) -> bool {
        self.attachments.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok()
    }

    /// Notes that another context's work uses memory of this one.
    pub fn lend(&self) {
        self.lent.store(true, SeqCst);
    }

    pub fn is_lent(&self) -> bool {
        self.lent.load(SeqCst)
    }

    pub fn set_peer(&self, peer: u64, reached: bool) {
        let mut peers = self.peers.lock();
        peers.retain(|&id| id != peer);
        peers.extend(reached.then_some(peer));
    }

    pub fn reaches(&self, peer: u64) -> bool {
        self.peers.lock().contains(&peer)
    }
}
