//! What TFTP and NFS share: a line to one server, the timing of repeats, and cutting datagrams to a reader's size.

use crate::{Dotted, Ipv4Address};
use alloc::vec::Vec;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Datagrams to and from one server. Any of them may be lost, repeated or late.
pub trait Link {
    /// Sends a datagram to the server's `port`.
    fn send(&mut self, port: u16, datagram: &[u8]) -> Result<(), Error>;

    /// A datagram and the port that it came from, if one has arrived.
    fn receive(&mut self) -> Result<Option<(u16, &[u8])>, Error>;

    /// The time in milliseconds, from any start.
    fn now_ms(&self) -> u32;
}

/// Why the network could not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The user pressed Ctrl-C.
    Interrupted,
    /// No single host can have this address.
    NotAHost(Ipv4Address),
    /// The netmask is not ones followed by zeros.
    Netmask,
    /// Nobody on the local network has this address.
    Unreachable(Ipv4Address),
    /// This host does not answer a ping.
    NotAlive(Ipv4Address),
    /// No DHCP server gave an address.
    NoLease,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Interrupted => f.write_str("stopped by Ctrl-C"),
            Self::NotAHost(ip) => uwrite!(f, "{} is not the address of one host", Dotted(ip)),
            Self::Netmask => f.write_str("netmask must be like 255.255.255.0"),
            Self::Unreachable(ip) => {
                uwrite!(f, "{} does not answer: check it, ipaddr and netmask", Dotted(ip))
            }
            Self::NotAlive(ip) => uwrite!(f, "host {} is not alive", Dotted(ip)),
            Self::NoLease => f.write_str("no DHCP server answers: set ipaddr and serverip instead"),
        }
    }
}

/// How long a server has left us waiting. Time that the reader spends elsewhere, such as on flash, does not count.
pub(crate) struct Silence {
    since_ms: Option<u32>,
    repeat_after_ms: u32,
}

/// What to do about a silence.
pub(crate) enum Advice {
    Wait,
    Repeat,
    GiveUp,
}

impl Silence {
    /// A first question is not hurried: a server may have to start a program, and TFTP's would start a second one.
    pub const AT_THE_START: Self = Self { since_ms: None, repeat_after_ms: Self::LONGEST_WAIT_MS };
    /// In the middle of a file. The wait doubles with each repeat.
    pub const UNDER_WAY: Self = Self { since_ms: None, repeat_after_ms: 50 };

    const LONGEST_WAIT_MS: u32 = 1000;
    /// Long enough for a server that ignores our repeats to resend three times by itself.
    const GIVE_UP_MS: u32 = 15_000;

    pub fn lasts_until(&mut self, now_ms: u32) -> Advice {
        let length = now_ms.wrapping_sub(*self.since_ms.get_or_insert(now_ms));
        if length >= Self::GIVE_UP_MS {
            Advice::GiveUp
        } else if length >= self.repeat_after_ms {
            self.repeat_after_ms = length + length.min(Self::LONGEST_WAIT_MS);
            Advice::Repeat
        } else {
            Advice::Wait
        }
    }
}

/// Bytes that arrived when the reader's buffer was full.
#[derive(Default)]
pub(crate) struct Spill(Vec<u8>);

impl Spill {
    /// Fills the start of `into` from `bytes`, moves `into` on past them, and keeps what did not fit.
    pub fn pass(&mut self, bytes: &[u8], into: &mut &mut [u8]) {
        let (now, later) = bytes.split_at(bytes.len().min(into.len()));
        let (place, rest) = core::mem::take(into).split_at_mut(now.len());
        place.copy_from_slice(now);
        *into = rest;
        self.0.extend_from_slice(later);
    }

    /// Passes on what was kept.
    pub fn empty(&mut self, into: &mut &mut [u8]) {
        let kept = core::mem::take(&mut self.0);
        self.pass(&kept, into);
    }
}
