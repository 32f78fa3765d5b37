//! As much of IPv4 as a loader needs.
//!
//! ARP, IP, ping, UDP and DHCP are smoltcp's. TFTP and NFS sit on a [`Link`] to one server, and each gives a file
//! that is read piece by piece, so that it need not fit in RAM.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

extern crate alloc;

mod interface;
mod lease;
mod link;
pub mod nfs;
pub mod tftp;

pub use interface::{Board, Connection, Network};
pub use lease::{Addresses, Lease};
pub use link::{Error, Link};
pub use smoltcp::wire::{EthernetAddress, Ipv4Address};

use stepstone_io::number;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Shows an IPv4 address.
pub struct Dotted(pub Ipv4Address);

impl Dotted {
    /// The address as text.
    pub fn text(&self) -> heapless::String<15> {
        let mut text = heapless::String::new();
        // The longest address fits.
        uwrite!(text, "{}", self).ok();
        text
    }
}

impl uDisplay for Dotted {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let mut dot = "";
        for octet in self.0.octets() {
            uwrite!(f, "{}{}", dot, u32::from(octet))?;
            dot = ".";
        }
        Ok(())
    }
}

/// Reads an address such as `192.168.1.10`.
pub fn parse_ip(text: &str) -> Option<Ipv4Address> {
    let mut octets = [0; 4];
    number::octets(text, b'.', 10, &mut octets).map(|()| octets.into())
}

/// Reads an address such as `02:00:00:00:24:40`, which must be one that a station may have.
pub fn parse_mac(text: &str) -> Option<EthernetAddress> {
    let mut octets = [0; 6];
    number::octets(text, b':', 16, &mut octets)?;
    Some(EthernetAddress(octets)).filter(|mac| mac.is_unicast() && octets != [0; 6])
}
