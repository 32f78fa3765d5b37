//! A TFTP client that knows nothing of sockets or clocks: packets and the time go in, packets come out.
//!
//! It reads files (RFC 1350) and asks for `blksize` (RFC 2348), `tsize` (RFC 2349) and `windowsize`
//! (RFC 7440). A repeated block is never answered; only our own timer repeats an acknowledgement,
//! so one duplicate cannot double the rest of the transfer.

mod packet;

use core::ops::RangeInclusive;
use packet::{Outgoing, Packet, Refusal};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Where servers listen for requests.
pub const SERVER_PORT: u16 = 69;
/// The longest file name, in bytes.
pub const MAX_NAME: usize = 255;
/// Block sizes that may be asked for. The largest fills one Ethernet frame.
pub const BLOCK_SIZES: RangeInclusive<u32> = 8..=1468;
/// Window sizes that may be asked for.
pub const WINDOW_SIZES: RangeInclusive<u32> = 1..=64;

/// A repeated request starts a second transfer on the server, so it is not hurried.
const REPEAT_REQUEST_MS: u32 = 1000;
/// The first wait for a missing block. It doubles up to the wait for a request.
const REPEAT_ACK_MS: u32 = 50;
/// Long enough for a server that ignores repeated acknowledgements to resend three times.
const GIVE_UP_MS: u32 = 15_000;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The file name is empty, too long or holds a NUL.
    Name,
    /// An option is outside [`BLOCK_SIZES`] or [`WINDOW_SIZES`].
    Options,
    /// The server never answered.
    NoAnswer,
    /// The server fell silent part-way.
    Stalled,
    /// The server has no such file.
    NotFound,
    /// The server may not hand the file out.
    Denied,
    /// The server gave up, with this error code.
    Server(u16),
    /// The server sent options or blocks that were not agreed, or not the size that it announced.
    Protocol,
    /// The file is larger than the room for it.
    TooLarge {
        /// The room, in bytes.
        room: usize,
    },
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match *self {
            Self::Name => "a file name is 1 to 255 bytes",
            Self::Options => "tftpblocksize is 8 to 1468, tftpwindowsize 1 to 64",
            Self::NoAnswer => "no answer: check serverip, the TFTP server and its firewall",
            Self::Stalled => "the server stopped sending: check the cable",
            Self::NotFound => "the server has no such file",
            Self::Denied => "the server denies access: check the path and its permissions",
            Self::Protocol => "the server sent other sizes than agreed",
            Self::Server(code) => return uwrite!(f, "the server gave up with TFTP error {}", code as usize),
            Self::TooLarge { room } => return uwrite!(f, "file too large: {} bytes are free there", room),
        })
    }
}

/// One file on its way into memory.
///
/// Call [`receive`](Self::receive) with each datagram from the server's address, [`tick`](Self::tick)
/// as time passes, and send whatever [`outgoing`](Self::outgoing) gives, also after the end or an error.
pub struct Download<'a> {
    name: &'a str,
    target: &'a mut [u8],
    /// `None` once the server has refused all options.
    asked: Option<Options>,
    agreed: Options,
    /// Known from the first answer on.
    server_port: Option<u16>,
    announced: Option<usize>,
    received: usize,
    last_block: u16,
    unacknowledged: u32,
    gap_reported: bool,
    finished: bool,
    silent_ms: u32,
    repeat_at_ms: u32,
    due: bool,
    packet: Outgoing,
}

impl<'a> Download<'a> {
    /// Asks for `name`. Nothing outside `target` is ever written.
    pub fn new(name: &'a str, target: &'a mut [u8], options: Options) -> Result<Self, Error> {
        if name.is_empty() || name.len() > MAX_NAME || name.bytes().any(|byte| byte == 0) {
            return Err(Error::Name);
        }
        if !BLOCK_SIZES.contains(&options.block_size) || !WINDOW_SIZES.contains(&options.window_size) {
            return Err(Error::Options);
        }
        let mut download = Self {
            name,
            target,
            asked: Some(options),
            agreed: Options::PLAIN,
            server_port: None,
            announced: None,
            received: 0,
            last_block: 0,
            unacknowledged: 0,
            gap_reported: false,
            finished: false,
            silent_ms: 0,
            repeat_at_ms: REPEAT_REQUEST_MS,
            due: false,
            packet: Outgoing::default(),
        };
        download.repeat();
        Ok(download)
    }

    /// Bytes that have arrived.
    pub fn received(&self) -> usize {
        self.received
    }

    /// Whether the whole file has arrived.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// The datagram to send now, if any, and the server's port for it.
    pub fn outgoing(&mut self) -> Option<(u16, &[u8])> {
        core::mem::take(&mut self.due).then(|| (self.server_port.unwrap_or(SERVER_PORT), self.packet.bytes()))
    }

    /// Tells the server to stop sending.
    pub fn cancel(&mut self) {
        self.packet.abort();
        self.due = self.server_port.is_some();
    }

    /// Lets `elapsed_ms` pass.
    pub fn tick(&mut self, elapsed_ms: u32) -> Result<(), Error> {
        self.silent_ms = self.silent_ms.saturating_add(elapsed_ms);
        if self.silent_ms >= GIVE_UP_MS {
            return Err(if self.server_port.is_some() { Error::Stalled } else { Error::NoAnswer });
        }
        if self.silent_ms >= self.repeat_at_ms {
            self.repeat_at_ms = self.silent_ms + self.silent_ms.min(REPEAT_REQUEST_MS);
            self.repeat();
        }
        Ok(())
    }

    /// Takes a datagram that came from the server's `port`. What belongs to no transfer of ours is ignored.
    pub fn receive(&mut self, port: u16, datagram: &[u8]) -> Result<(), Error> {
        let started = self.server_port.is_some();
        if self.finished || self.server_port.is_some_and(|ours| ours != port) {
            return Ok(());
        }
        match Packet::parse(datagram) {
            Some(Packet::Data { block, data }) if started || block == 1 => {
                self.server_port = Some(port);
                self.take_block(block, data)
            }
            // QEMU's server sends block 1 first and its options afterwards, when they no longer matter.
            Some(Packet::Options(list)) if !started => {
                self.server_port = Some(port);
                self.take_options(list)
            }
            Some(Packet::Error(Refusal::NOT_FOUND)) => Err(Error::NotFound),
            Some(Packet::Error(Refusal::DENIED)) => Err(Error::Denied),
            Some(Packet::Error(Refusal::OPTIONS)) if !started && self.asked.is_some() => {
                self.asked = None;
                self.repeat();
                Ok(())
            }
            Some(Packet::Error(Refusal(code))) => Err(Error::Server(code)),
            _ => Ok(()),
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
        self.agreed = agreed;
        // Servers that cannot tell the size echo our zero.
        self.announced = (size != 0).then_some(size as usize);
        if size as usize > self.target.len() {
            return Err(Error::TooLarge { room: self.target.len() });
        }
        self.made_progress();
        self.repeat();
        Ok(())
    }

    fn take_block(&mut self, block: u16, data: &[u8]) -> Result<(), Error> {
        let ahead = u32::from(block.wrapping_sub(self.last_block));
        // After 65535 most servers count on from 0 and some from 1. Inside a window
        // that could be a lost block 0, but in lock step it cannot.
        let skipped_zero = self.last_block == u16::MAX && block == 1 && self.agreed.window_size == 1;
        if ahead != 1 && !skipped_zero {
            if (2..=self.agreed.window_size).contains(&ahead) && !self.gap_reported {
                self.gap_reported = true;
                self.repeat();
            }
            return Ok(());
        }

        let room = self.target.len();
        let end = self.received + data.len();
        let last = data.len() < self.agreed.block_size as usize;
        if data.len() > self.agreed.block_size as usize
            || last && self.announced.is_some_and(|size| size != end)
        {
            return Err(Error::Protocol);
        }
        self.target.get_mut(self.received..end).ok_or(Error::TooLarge { room })?.copy_from_slice(data);
        self.received = end;
        self.last_block = block;
        self.finished = last;
        self.unacknowledged += 1;
        self.made_progress();
        if last || self.unacknowledged == self.agreed.window_size {
            self.repeat();
        }
        Ok(())
    }

    fn made_progress(&mut self) {
        self.gap_reported = false;
        self.silent_ms = 0;
        self.repeat_at_ms = REPEAT_ACK_MS;
    }

    /// Says where we stand. The server's next window starts from there.
    fn repeat(&mut self) {
        match self.server_port {
            Some(_) => self.packet.acknowledge(self.last_block),
            None => self.packet.request(self.name, self.asked),
        }
        self.unacknowledged = 0;
        self.due = true;
    }
}
