//! What is at the other end of the Ethernet cable.
//!
//! [`Server`] answers ARP, ping, DHCP, TFTP and NFS inside this process. [`Lossy`] spoils any network's
//! delivery. A test can implement [`Network`] itself, over a TAP device for example.

mod dhcp;
mod fragments;
mod lossy;
mod nfs;
mod packet;
mod server;
mod tcp;
mod tftp;

#[cfg(test)]
mod tests;

pub use dhcp::Offer;
pub use lossy::Lossy;
pub use nfs::Nfs;
pub use server::Server;
pub use tftp::{Request, Tftp};

use std::time::Duration;

/// An Ethernet frame on its way to the board, without its CRC.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The board time at which the sender starts on it. The cable's own time is added later.
    pub at: Duration,
    /// From the destination address on.
    pub bytes: Vec<u8>,
}

/// The far end of the cable. All times are board time.
pub trait Network: Send {
    /// Takes a frame that the board finished sending at `now`.
    fn send(&mut self, now: Duration, frame: &[u8]);

    /// The next frame for the board, if one is known by `now`. It may be due later.
    fn receive(&mut self, now: Duration) -> Option<Frame>;
}
