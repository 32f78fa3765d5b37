//! A TFTP client.
//!
//! It reads files (RFC 1350) and asks for `blksize` (RFC 2348), `tsize` (RFC 2349) and `windowsize`
//! (RFC 7440). A repeated block is never answered; only our own timer repeats an acknowledgement,
//! so one duplicate cannot double the rest of the transfer.

mod packet;

use crate::link::{self, Advice, Link, Silence, Spill};
use alloc::string::String;
use core::ops::RangeInclusive;
use packet::{Packet, Refusal};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Where servers listen for requests.
pub const SERVER_PORT: u16 = 69;
/// The longest file name, in bytes.
pub const MAX_NAME: usize = 255;
/// Block sizes that may be asked for. The largest fills one Ethernet frame.
pub const BLOCK_SIZES: RangeInclusive<u32> = 8..=1468;
/// Window sizes that may be asked for.
pub const WINDOW_SIZES: RangeInclusive<u32> = 1..=64;

/// How a file is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Bytes in a block.
    pub block_size: u32,
    /// Blocks sent for each acknowledgement.
    pub window_size: u32,
}

impl Options {
    /// What holds when the server agrees to nothing else.
    pub const PLAIN: Self = Self { block_size: 512, window_size: 1 };
    /// Full frames, and as many as fit in the DM9000's 13 KB receive buffer.
    pub const FAST: Self = Self { block_size: *BLOCK_SIZES.end(), window_size: 8 };
}

/// Why a download failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The network could not be used.
    Link(link::Error),
    /// The file name is empty, too long or holds a NUL.
    Name,
    /// An option is outside [`BLOCK_SIZES`] or [`WINDOW_SIZES`].
    Options,
    /// The server never answered.
    NoAnswer,
    /// The server fell silent part-way.
    Stalled,
    /// The server gave up, with this error code and this text, made printable.
    Refused(u16, String),
    /// The server sent options or blocks that were not agreed, or not the size that it announced.
    Protocol,
}

impl From<link::Error> for Error {
    fn from(error: link::Error) -> Self {
        Self::Link(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match self {
            Self::Link(error) => return error.fmt(f),
            Self::Name => "a file name is 1 to 255 bytes",
            Self::Options => "tftpblocksize is 8 to 1468, tftpwindowsize 1 to 64",
            Self::NoAnswer => "no answer: check serverip, the TFTP server and its firewall",
            Self::Stalled => "the server stopped sending: check the cable",
            Self::Protocol => "the server sent other sizes than agreed",
            Self::Refused(code, text) => {
                match *code {
                    Refusal::NOT_FOUND => f.write_str("the server has no such file"),
                    Refusal::DENIED => {
                        f.write_str("the server denies access: check the path and its permissions")
                    }
                    _ => uwrite!(f, "the server gave up with TFTP error {}", u32::from(*code)),
                }?;
                return if text.is_empty() { Ok(()) } else { uwrite!(f, "; it says \"{}\"", text.as_str()) };
            }
        })
    }
}

/// A file on its way from the server. If it is dropped before its end, the server is told to stop sending.
pub struct File<'a> {
    link: &'a mut dyn Link,
    transfer: Transfer<'a>,
    silence: Silence,
    spill: Spill,
}

impl<'a> File<'a> {
    /// Asks for `name`, and waits for the server's first answer.
    pub fn open(link: &'a mut dyn Link, name: &'a str, options: Options) -> Result<Self, Error> {
        if name.is_empty() || name.len() > MAX_NAME || name.bytes().any(|byte| byte == 0) {
            return Err(Error::Name);
        }
        if !BLOCK_SIZES.contains(&options.block_size) || !WINDOW_SIZES.contains(&options.window_size) {
            return Err(Error::Options);
        }
        let transfer = Transfer {
            name,
            asked: Some(options),
            agreed: Options::PLAIN,
            server_port: None,
            announced: None,
            received: 0,
            last_block: 0,
            unacknowledged: 0,
            gap_reported: false,
            finished: false,
            must_speak: false,
        };
        let mut file = Self { link, transfer, silence: Silence::AT_THE_START, spill: Spill::default() };
        file.speak()?;
        while file.transfer.server_port.is_none() {
            file.step(&mut &mut [][..])?;
        }
        Ok(file)
    }

    /// The file's size, if the server has announced it. One of 4 GiB or more counts as `u32::MAX`.
    pub fn size(&self) -> Option<u32> {
        self.transfer.announced
    }

    /// Fills `into`, or as much of it as the file has left. Returns how much that was.
    pub fn read(&mut self, mut into: &mut [u8]) -> Result<usize, Error> {
        let room = into.len();
        self.spill.empty(&mut into);
        while !into.is_empty() && !self.transfer.finished {
            self.step(&mut into)?;
        }
        Ok(room - into.len())
    }

    /// Deals with one datagram, or with the lack of one.
    fn step(&mut self, into: &mut &mut [u8]) -> Result<(), Error> {
        let news = match self.link.receive()? {
            Some((port, datagram)) => self.transfer.take(port, datagram)?,
            None => None,
        };
        match news {
            Some(bytes) => {
                self.spill.pass(bytes, into);
                self.silence = Silence::UNDER_WAY;
            }
            None => match self.silence.lasts_until(self.link.now_ms()) {
                Advice::Wait => {}
                Advice::Repeat => self.transfer.must_speak = true,
                Advice::GiveUp if self.transfer.server_port.is_some() => return Err(Error::Stalled),
                Advice::GiveUp => return Err(Error::NoAnswer),
            },
        }
        if self.transfer.must_speak { self.speak() } else { Ok(()) }
    }

    /// Says where we stand. The server's next window starts from there.
    fn speak(&mut self) -> Result<(), Error> {
        let transfer = &mut self.transfer;
        (transfer.unacknowledged, transfer.must_speak) = (0, false);
        Ok(match transfer.server_port {
            Some(port) => self.link.send(port, &packet::acknowledgement(transfer.last_block)),
            None => self.link.send(SERVER_PORT, packet::request(transfer.name, transfer.asked).as_bytes()),
        }?)
    }
}

impl Drop for File<'_> {
    fn drop(&mut self) {
        if let Some(port) = self.transfer.server_port.filter(|_| !self.transfer.finished) {
            self.link.send(port, &packet::ABORT).ok();
        }
    }
}

/// How far a file has come.
struct Transfer<'a> {
    name: &'a str,
    /// `None` once the server has refused all options.
    asked: Option<Options>,
    agreed: Options,
    /// Known from the first answer on.
    server_port: Option<u16>,
    announced: Option<u32>,
    received: u32,
    last_block: u16,
    unacknowledged: u32,
    gap_reported: bool,
    finished: bool,
    must_speak: bool,
}

impl Transfer<'_> {
    /// The file's next bytes, if the datagram moves the transfer on. What belongs to no transfer of ours is ignored.
    fn take<'d>(&mut self, port: u16, datagram: &'d [u8]) -> Result<Option<&'d [u8]>, Error> {
        let started = self.server_port.is_some();
        match Packet::parse(datagram).filter(|_| self.server_port.is_none_or(|ours| ours == port)) {
            Some(Packet::Data { block, data }) if started || block == 1 => {
                self.server_port = Some(port);
                Ok(self.take_block(block, data.len() as u32)?.then_some(data))
            }
            // QEMU's server sends block 1 first and its options afterwards, when they no longer matter.
            Some(Packet::Options(list)) if !started => {
                self.server_port = Some(port);
                self.take_options(list).map(|()| Some(&[][..]))
            }
            Some(Packet::Error(Refusal { code: Refusal::OPTIONS, .. }))
                if !started && self.asked.is_some() =>
            {
                (self.asked, self.must_speak) = (None, true);
                Ok(None)
            }
            Some(Packet::Error(refusal)) => {
                self.finished = true;
                Err(Error::Refused(refusal.code, refusal.printable_text()))
            }
            _ => Ok(None),
        }
    }

    fn take_options(&mut self, list: &[u8]) -> Result<(), Error> {
        let asked = self.asked.unwrap_or(Options::PLAIN);
        let (agreed, size) = packet::parse_options(list).ok_or(Error::Protocol)?;
        // A server that is silent on the block size means 512, even if we asked for less.
        let block_sizes = *BLOCK_SIZES.start()..=asked.block_size.max(Options::PLAIN.block_size);
        if !block_sizes.contains(&agreed.block_size) || !(1..=asked.window_size).contains(&agreed.window_size)
        {
            return Err(Error::Protocol);
        }
        // Servers that cannot tell the size echo our zero.
        (self.agreed, self.announced, self.must_speak) = (agreed, (size != 0).then_some(size), true);
        Ok(())
    }

    /// Whether the block is the next one.
    fn take_block(&mut self, block: u16, length: u32) -> Result<bool, Error> {
        let ahead = u32::from(block.wrapping_sub(self.last_block));
        // After 65535 most servers count on from 0 and some from 1. Inside a window
        // that could be a lost block 0, but in lock step it cannot.
        let skipped_zero = self.last_block == u16::MAX && block == 1 && self.agreed.window_size == 1;
        if ahead != 1 && !skipped_zero {
            if (2..=self.agreed.window_size).contains(&ahead) && !self.gap_reported {
                (self.gap_reported, self.must_speak) = (true, true);
            }
            return Ok(false);
        }

        let end = self.received.saturating_add(length);
        let last = length < self.agreed.block_size;
        if length > self.agreed.block_size
            || self.announced.is_some_and(|size| end > size || last && end < size)
        {
            return Err(Error::Protocol);
        }
        (self.received, self.last_block, self.finished, self.gap_reported) = (end, block, last, false);
        self.unacknowledged += 1;
        self.must_speak = last || self.unacknowledged == self.agreed.window_size;
        Ok(true)
    }
}
