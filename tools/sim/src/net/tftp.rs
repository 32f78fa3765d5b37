//! A read-only TFTP server (RFC 1350) with the `blksize`, `tsize` and `windowsize` options
//! (RFC 2347-2349 and 7440). It runs one transfer at a time, and block numbers wrap to 0.

use super::packet::{Datagram, number};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::{Path, PathBuf};
use std::time::Duration;

const PORT: u16 = 69;
/// Each transfer answers from a port of its own, from here up.
const FIRST_TRANSFER_PORT: u16 = 49152;

const READ: u16 = 1;
const WRITE: u16 = 2;
const DATA: u16 = 3;
const ACK: u16 = 4;
const ERROR: u16 = 5;
const OPTION_ACK: u16 = 6;

const NOT_FOUND: u16 = 1;
const ACCESS_VIOLATION: u16 = 2;
const ILLEGAL_OPERATION: u16 = 4;

const PLAIN_BLOCK: u64 = 512;
const SMALLEST_BLOCK: u64 = 8;
const TRIES: u32 = 8;

/// A file that the board asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The address that it asked.
    pub server: Ipv4Addr,
    /// The name that it gave.
    pub file: String,
}

/// The TFTP service. A test may change its habits and read what it was asked.
pub struct Tftp {
    /// The largest `blksize` granted, by default all that fits one frame. `None` ignores the option.
    pub block_size: Option<u16>,
    /// The largest `windowsize` granted. `None` ignores the option.
    pub window_size: Option<u16>,
    /// Whether `tsize` is answered.
    pub announce_size: bool,
    /// How long to wait for an acknowledgement before sending again.
    pub timeout: Duration,
    /// Every read request so far.
    pub requests: Vec<Request>,
    folder: PathBuf,
    transfer: Option<Transfer>,
}

struct Transfer {
    server: SocketAddrV4,
    client: SocketAddrV4,
    /// The packet that started it.
    request: Vec<u8>,
    file: File,
    length: u64,
    block_size: u64,
    window_size: u64,
    /// The option acknowledgement, until the client has accepted it.
    options: Option<Vec<u8>>,
    /// The last block acknowledged, counted without wrapping.
    done: u64,
    tries: u32,
    sent_at: Duration,
}

impl Tftp {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        folder.read_dir()?;
        Ok(Self {
            block_size: Some(1468),
            window_size: Some(64),
            announce_size: true,
            timeout: Duration::from_secs(1),
            requests: Vec::new(),
            folder: folder.canonicalize()?,
            transfer: None,
        })
    }

    /// The datagrams that answer `datagram`.
    pub(super) fn answer(&mut self, now: Duration, datagram: &Datagram) -> Vec<Datagram> {
        let (server, client) = (datagram.to, datagram.from);
        let ours = |transfer: &&mut Transfer| transfer.client == client && transfer.server == server;
        let outcome = match (number(&datagram.payload, 0), self.transfer.as_mut().filter(ours)) {
            (Some(READ), _) if server.port() == PORT => self.start(datagram),
            (Some(WRITE), _) if server.port() == PORT => Err((ACCESS_VIOLATION, "this server is read-only")),
            (Some(ACK), Some(transfer)) => {
                Ok(number(&datagram.payload, 2).is_some_and(|block| transfer.acknowledge(block)))
            }
            (Some(ERROR), Some(_)) => {
                self.transfer = None;
                Ok(false)
            }
            _ => Ok(false),
        };
        match outcome {
            Ok(true) => self.send(now),
            Ok(false) => Vec::new(),
            Err((code, text)) => {
                let payload = [&ERROR.to_be_bytes()[..], &code.to_be_bytes(), text.as_bytes(), &[0]].concat();
                vec![Datagram { from: server, to: client, payload }]
            }
        }
    }

    /// The datagrams to send again because the client has been silent.
    pub(super) fn resend(&mut self, now: Duration) -> Vec<Datagram> {
        let late = self.transfer.as_ref().is_some_and(|transfer| now >= transfer.sent_at + self.timeout);
        if late { self.send(now) } else { Vec::new() }
    }

    fn send(&mut self, now: Duration) -> Vec<Datagram> {
        self.transfer.take_if(|transfer| transfer.tries == TRIES || transfer.done == transfer.blocks());
        let Some(transfer) = &mut self.transfer else { return Vec::new() };
        transfer.tries += 1;
        transfer.sent_at = now;
        // A file that cannot be read looks like a silent server.
        let packets = transfer.window().unwrap_or_default().into_iter();
        packets.map(|payload| Datagram { from: transfer.server, to: transfer.client, payload }).collect()
    }

    fn start(&mut self, request: &Datagram) -> Result<bool, (u16, &'static str)> {
        let text = String::from_utf8_lossy(&request.payload[2..]);
        let words: Vec<&str> = text.split_terminator('\0').collect();
        let [name, mode, options @ ..] = &words[..] else { return Err((ILLEGAL_OPERATION, "bad request")) };
        if !mode.eq_ignore_ascii_case("octet") {
            return Err((ILLEGAL_OPERATION, "only octet mode is served"));
        }
        // A request that arrives twice must not start a second transfer from another port.
        let repeats = |it: &Transfer| {
            (it.client, it.server.ip(), &it.request) == (request.from, request.to.ip(), &request.payload)
        };
        if self.transfer.as_ref().is_some_and(|it| it.done == 0 && repeats(it)) {
            return Ok(true);
        }
        self.requests.push(Request { server: *request.to.ip(), file: name.to_string() });
        let (file, length) = self.open(name).ok_or((NOT_FOUND, "file not found"))?;

        let mut granted = String::new();
        let mut grant = |option: &str, choose: &dyn Fn(u64) -> Option<u64>| {
            let asked = options.chunks_exact(2).find(|pair| pair[0].eq_ignore_ascii_case(option))?;
            choose(asked[1].parse().ok()?).inspect(|value| granted += &format!("{option}\0{value}\0"))
        };
        let within = |least: u64, most: Option<u16>| {
            move |asked: u64| Some(asked.min(most?.into())).filter(|&value| value >= least)
        };
        let block_size = grant("blksize", &within(SMALLEST_BLOCK, self.block_size)).unwrap_or(PLAIN_BLOCK);
        let window_size = grant("windowsize", &within(1, self.window_size)).unwrap_or(1);
        grant("tsize", &|_| self.announce_size.then_some(length));

        self.transfer = Some(Transfer {
            server: SocketAddrV4::new(*request.to.ip(), FIRST_TRANSFER_PORT | self.requests.len() as u16),
            client: request.from,
            request: request.payload.clone(),
            file,
            length,
            block_size,
            window_size,
            options: (!granted.is_empty()).then(|| [&OPTION_ACK.to_be_bytes(), granted.as_bytes()].concat()),
            done: 0,
            tries: 0,
            sent_at: Duration::ZERO,
        });
        Ok(true)
    }

    /// Opens a plain file that, with `..` and links resolved, is inside the folder.
    fn open(&self, name: &str) -> Option<(File, u64)> {
        let path = self.folder.join(name.trim_start_matches('/')).canonicalize().ok()?;
        let length = path.metadata().ok().filter(|it| it.is_file() && path.starts_with(&self.folder))?.len();
        Some((File::open(path).ok()?, length))
    }
}

impl Transfer {
    /// The last block is always short, if need be empty.
    fn blocks(&self) -> u64 {
        self.length / self.block_size + 1
    }

    /// Notes an acknowledgement, and says whether it calls for sending.
    fn acknowledge(&mut self, block: u16) -> bool {
        if self.options.is_some() {
            return self.options.take_if(|_| block == 0).inspect(|_| self.tries = 0).is_some();
        }
        match u64::from(block.wrapping_sub(self.done as u16)) {
            // In a window, a repeat reports that the first block was lost. To answer every repeat
            // would double all later traffic.
            0 => self.window_size > 1 && self.tries == 1,
            step if step <= self.window_size && self.done + step <= self.blocks() => {
                self.done += step;
                self.tries = 0;
                true
            }
            _ => false,
        }
    }

    fn window(&mut self) -> io::Result<Vec<Vec<u8>>> {
        if let Some(options) = &self.options {
            return Ok(vec![options.clone()]);
        }
        self.file.seek(SeekFrom::Start(self.done * self.block_size))?;
        (self.done + 1..=self.blocks().min(self.done + self.window_size))
            .map(|block| {
                let mut packet = Vec::with_capacity(4 + self.block_size as usize);
                packet.extend([DATA, block as u16].map(u16::to_be_bytes).as_flattened());
                (&self.file).take(self.block_size).read_to_end(&mut packet)?;
                Ok(packet)
            })
            .collect()
    }
}
