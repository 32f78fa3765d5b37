//! The receiving end.

use super::frame::{self, ACK, CAN, EOT, LONG, NAK, SHORT, SOH, START, STX, TRIES};
use crate::line::{self, Error, Line, QUIET, SECOND};
use stepstone_io::text::CTRL_C;

/// Receives one file of at most `room` bytes, hands it to `store` piece by piece, and returns its length.
///
/// The sender has `seconds` to begin. If it gives no size, the length includes the last block's
/// padding, which nothing can tell from data.
pub fn receive(
    line: &mut dyn Line,
    seconds: u32,
    room: u32,
    store: &mut dyn FnMut(&[u8]),
) -> Result<u32, Error> {
    let mut receiver = Receiver { line, block: [0; LONG], started: false };
    receiver.file(seconds, room, store).inspect_err(|_| receiver.abandon())
}

enum Packet {
    Block { number: u8, length: usize },
    End,
}

struct Receiver<'a> {
    line: &'a mut dyn Line,
    block: [u8; LONG],
    /// Whether a sender has spoken. Until then the other end may be a person.
    started: bool,
}

impl Receiver<'_> {
    fn file(&mut self, seconds: u32, room: u32, store: &mut dyn FnMut(&[u8])) -> Result<u32, Error> {
        let mut packet = self.request(START, START, seconds)?;
        let batch = matches!(packet, Packet::Block { number: 0, .. });
        let size = if batch { announced_size(&self.block)? } else { None };
        if size.is_some_and(|size| size > room) {
            return Err(Error::TooLarge(room));
        }
        for _ in 0..TRIES {
            let Packet::Block { number: 0, .. } = packet else { break };
            self.line.write(&[ACK]);
            packet = self.request(START, START, TRIES)?;
        }

        let (mut received, mut last) = (0, 0u8);
        while let Packet::Block { number, length } = packet {
            // The same number again means that our answer was lost.
            if number != last {
                last = last.wrapping_add(1);
                if number != last {
                    return Err(Error::Incomplete);
                }
                let length = size.map_or(length as u32, |size| (size - received).min(length as u32));
                if length > room - received {
                    return Err(Error::TooLarge(room));
                }
                store(self.block.get(..length as usize).unwrap_or_default());
                received += length;
            }
            packet = self.request(ACK, NAK, TRIES)?;
        }
        if size.is_some_and(|size| size != received) {
            return Err(Error::Incomplete);
        }
        self.line.write(&[ACK]);
        if batch {
            self.end_batch()?;
        }
        Ok(received)
    }

    /// Takes the empty header that follows the last file. Some senders leave it out.
    fn end_batch(&mut self) -> Result<(), Error> {
        for _ in 0..TRIES {
            match self.request(START, START, 3) {
                Ok(Packet::Block { .. }) if self.block[0] != 0 => return Err(Error::NotOneFile),
                Ok(packet) => {
                    self.line.write(&[ACK]);
                    if let Packet::Block { .. } = packet {
                        break;
                    }
                }
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// Sends `first`, and `again` after each failure, until a sound packet arrives.
    fn request(&mut self, first: u8, again: u8, tries: u32) -> Result<Packet, Error> {
        let mut error = Error::Silent;
        for attempt in 0..tries {
            self.line.write(&[if attempt == 0 { first } else { again }]);
            match self.packet() {
                Err(failure @ (Error::Silent | Error::Noisy)) => error = failure,
                result => return result,
            }
        }
        Err(error)
    }

    fn packet(&mut self) -> Result<Packet, Error> {
        for _ in 0..4 * LONG {
            let first = self.line.read(SECOND).ok_or(Error::Silent)?;
            match first {
                SOH | STX => {
                    self.started = true;
                    if let Some(packet) = self.block(if first == SOH { SHORT } else { LONG }) {
                        return Ok(packet);
                    }
                }
                CAN if self.line.read(SECOND) == Some(CAN) => {
                    self.started = true;
                    return Err(Error::Cancelled);
                }
                CTRL_C if !self.started => return Err(Error::Cancelled),
                // Text before the first block, such as a sender's `rz`.
                _ if !self.started => continue,
                _ => {}
            }
            // These two have no checksum. Only silence after them shows that they are not part of a damaged block.
            return match (first, line::discard(self.line, QUIET)) {
                (EOT, 0) => Ok(Packet::End),
                (CTRL_C, 0) => Err(Error::Cancelled),
                _ => Err(Error::Noisy),
            };
        }
        Err(Error::Noisy)
    }

    fn block(&mut self, length: usize) -> Option<Packet> {
        let mut next = || self.line.read(SECOND);
        let (number, inverted) = (next()?, next()?);
        let mut crc = 0;
        for byte in self.block.iter_mut().take(length) {
            *byte = next()?;
            crc = line::crc16(crc, *byte);
        }
        (crc.to_be_bytes() == [next()?, next()?] && number == !inverted)
            .then_some(Packet::Block { number, length })
    }

    fn abandon(&mut self) {
        // Before the first block, what follows a Ctrl-C is the user's next command.
        if self.started {
            frame::cancel(self.line);
        }
    }
}

/// Block 0 holds the name, a zero byte, and optionally the size in decimal.
fn announced_size(header: &[u8; LONG]) -> Result<Option<u32>, Error> {
    if header[0] == 0 {
        return Err(Error::NotOneFile);
    }
    let size = header.split(|&byte| byte == 0).nth(1).map_or(0, line::leading_number);
    // Senders that read from a pipe announce 0.
    Ok((size != 0).then_some(size))
}
