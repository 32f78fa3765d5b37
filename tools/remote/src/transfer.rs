//! Moving bytes to and from the board's RAM: packed, at the highest rate that works, and checked.

use crate::wire::SETTLING;
use crate::{Error, Event, Link};
use flate2::Compression;
use flate2::read::GzEncoder;
use std::io::Read;
use std::time::Duration;
use stepstone_fast::crc::crc32;
use stepstone_fast::unpack;
use stepstone_shell::PROMPT;
use stepstone_transfer::modem::{self, Line, READY, Sender};

/// The rates above the console's that the board can make, fastest first.
pub(crate) const FAST_RATES: [u32; 3] = [921_600, 460_800, 230_400];

/// The bytes in a block of XMODEM and YMODEM.
pub(crate) const BLOCK: usize = 1024;

/// Where another loader is told to put ours.
pub(crate) const RAM_ADDRESS: u32 = 0x3000_8000;
/// Where files go in the board's RAM.
pub(crate) const FILE: u32 = 0x3000_0000;
/// Where packed bytes stay on their way, above the largest file and below the loader.
pub(crate) const PACKED: u32 = 0x3380_0000;
/// The largest file.
pub(crate) const FILE_LIMIT: usize = (PACKED - FILE) as usize;
/// Bytes packed and sent at a time, which bounds what a failed transfer wastes.
pub(crate) const CHUNK: usize = 2 << 20;
/// How long the board waits for us at another rate before it goes back to the usual one.
const START_SECONDS: u32 = 3;
/// The board ends a transfer at another rate only when it sees this at the usual one.
const ESCAPE: &str = "\x1b";
/// How often to try at the console's own rate.
const LAST_TRIES: u32 = 2;

/// A file's place in a longer job, for showing progress.
#[derive(Clone, Copy)]
pub(crate) struct Share<'a> {
    pub step: &'a str,
    pub before: usize,
    pub total: usize,
}

impl Share<'_> {
    pub fn of_loader(loader: &[u8]) -> Self {
        Self { step: "Sending the loader", before: 0, total: loader.len() }
    }
}

impl Link<'_> {
    /// Puts `bytes` at `address`, where they count as the last download.
    pub(crate) fn upload(&mut self, address: u32, bytes: &[u8], share: Share) -> Result<(), Error> {
        for (offset, chunk) in (0..).step_by(CHUNK).zip(bytes.chunks(CHUNK)) {
            self.send(PACKED, &gzip(chunk), chunk.len(), Share { before: share.before + offset, ..share })?;
            self.unzip(PACKED, address + offset as u32)?;
        }
        self.name_download(address, bytes)
    }

    pub(crate) fn unzip(&mut self, from: u32, to: u32) -> Result<(), Error> {
        self.command(&format!("unzip {from:x} {to:x}")).map(drop)
    }

    /// Checks that `bytes` have been unpacked at `address`, and makes them count as the last download.
    pub(crate) fn name_download(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        match self.crc32(address, bytes.len()) {
            Ok(found) if found != crc32(bytes) => return Err(Error::Memory),
            // A board with a key refuses that command. It has checked each chunk's own CRC while unpacking it.
            Ok(_) | Err(Error::Refused { .. }) => {}
            Err(error) => return Err(error),
        }
        self.command(&format!("setenv fileaddr {address:x}; setenv filesize {:x}", bytes.len())).map(drop)
    }

    /// Sends `bytes` to `address` as they are. For the progress shown, they stand for `worth` bytes.
    pub(crate) fn send(
        &mut self,
        address: u32,
        bytes: &[u8],
        worth: usize,
        share: Share,
    ) -> Result<(), Error> {
        let command = |rate| format!("loady {address:x} {rate} {START_SECONDS}");
        self.transfer(&command, &mut |line, observer| {
            send_blocks(Sender::ymodem(line, bytes.len() as u32)?, bytes, worth, share, observer)
        })
    }

    /// Sends the loader to an old one that waits for YMODEM, or else for XMODEM.
    pub(crate) fn send_loader(&mut self, loader: &[u8], ymodem: bool) -> Result<(), Error> {
        let sent = self.wire.modem(|line| {
            let sender =
                if ymodem { Sender::ymodem(line, loader.len() as u32) } else { Sender::xmodem(line) }?;
            send_blocks(sender, loader, loader.len(), Share::of_loader(loader), self.observer)
        });
        sent?.map_err(Error::Transfer)
    }

    /// Fetches `length` bytes at [`FILE`], whose CRC-32 the board has given as `crc`.
    pub(crate) fn download(&mut self, length: usize, crc: u32) -> Result<Vec<u8>, Error> {
        self.command(&format!("lz4 {FILE:x} {PACKED:x} {length:x}"))?;
        let mut bytes = vec![0; length];
        self.transfer(
            &|rate| format!("sendy {PACKED:x} $filesize {rate} {START_SECONDS}"),
            &mut |line, _| {
                let mut packed = Vec::new();
                modem::receive(line, START_SECONDS, 2 * CHUNK as u32, &mut |piece| {
                    packed.extend_from_slice(piece)
                })?;
                let whole = unpack::lz4(&mut &packed[..], &mut bytes) == Ok(length) && crc32(&bytes) == crc;
                if whole { Ok(()) } else { Err(modem::Error::Noisy) }
            },
        )?;
        Ok(bytes)
    }

    /// Types the `command` for a rate and runs our side of its transfer, at ever lower rates until it works.
    fn transfer(&mut self, command: &dyn Fn(u32) -> String, exchange: Exchange) -> Result<(), Error> {
        let mut tries = LAST_TRIES;
        loop {
            let usual = self.options.baud;
            let rate =
                FAST_RATES.into_iter().find(|&rate| rate <= self.rate && rate > usual).unwrap_or(usual);
            // An adapter may lack a rate; that shows before the board is asked to change.
            let supported = rate == usual || self.wire.serial.set_baud(rate).is_ok();
            self.set_baud(usual)?;
            if supported {
                let Err(error) = self.attempt(&command(rate), rate, exchange)? else { return Ok(()) };
                self.regain_prompt()?;
                tries -= u32::from(rate == usual);
                if tries == 0 {
                    return Err(Error::Transfer(error));
                }
            }
            if rate != usual {
                self.note(format!("The line does not carry {rate} baud; trying a lower rate"));
                self.rate = rate - 1;
            }
        }
    }

    fn attempt(
        &mut self,
        command: &str,
        rate: u32,
        exchange: Exchange,
    ) -> Result<Result<(), modem::Error>, Error> {
        let patience = Duration::from_secs(START_SECONDS.into());
        self.type_line(command)?;
        if self.wire.listen(&[READY, PROMPT], patience)?.ok_or(Error::Lost)? == PROMPT {
            return Err(Error::Unexpected(self.verdict(command)?));
        }
        self.wire.expect("\n", patience)?;
        let changes = rate != self.options.baud;
        if changes {
            self.set_baud(rate)?;
            self.wire.is_quiet(SETTLING)?;
        }
        let outcome = self.wire.modem(|line| exchange(line, self.observer))?;
        if changes {
            // Our last byte must leave, and the board must change back, before we speak again.
            self.wire.is_quiet(SETTLING)?;
            self.set_baud(self.options.baud)?;
            self.wire.send(ESCAPE)?;
        }
        if outcome.is_err() {
            return Ok(outcome);
        }
        self.wire.heard.clear();
        match self.answer(command, false) {
            Err(Error::Refused { .. }) => Ok(Err(modem::Error::Incomplete)),
            answer => answer.map(|_| Ok(())),
        }
    }

    fn set_baud(&mut self, rate: u32) -> Result<(), Error> {
        self.wire.serial.set_baud(rate).map_err(Error::Unplugged)
    }
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::default()).read_to_end(&mut packed).expect("memory cannot fail");
    packed
}

/// Sends `bytes` and ends the transfer. For the progress shown, they stand for `worth` bytes of `share`.
fn send_blocks(
    mut sender: Sender,
    bytes: &[u8],
    worth: usize,
    share: Share,
    observer: &mut dyn FnMut(Event),
) -> Result<(), modem::Error> {
    let count = bytes.len().div_ceil(BLOCK) as u64;
    for (sent, block) in (1..).zip(bytes.chunks(BLOCK)) {
        sender.write(block)?;
        let done = share.before + (worth as u64 * sent / count) as usize;
        observer(Event::progress(share.step, done, share.total));
    }
    sender.finish()
}

/// The host's side of a transfer.
type Exchange<'a> = &'a mut dyn FnMut(&mut dyn Line, &mut dyn FnMut(Event)) -> Result<(), modem::Error>;
