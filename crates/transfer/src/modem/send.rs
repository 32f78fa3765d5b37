//! The sending end.

use super::frame::{self, ACK, CAN, EOT, LONG, NAK, PADDING, SHORT, SOH, START, STX, TRIES};
use crate::line::{self, Error, Line, SECOND};
use heapless::{String, Vec};
use stepstone_io::text::CTRL_C;

/// How many seconds to wait for an answer, at least and at most. The receiver should ask again sooner, so that the
/// two ends never repeat themselves at the same moment. Ours does after a second, and lrzsz after up to 14.
const LEAST_PATIENCE: u32 = 5;
const MOST_PATIENCE: u32 = 20;
/// The pause before a block is sent again, in milliseconds. lrzsz empties its input just *after* it asks for a block,
/// so on a busy host it throws away the start of one that comes at once.
const PAUSE: u32 = 400;

/// More bytes than this in place of an answer are text: the receiver has quit, and a shell would get our blocks.
const STRAYS: usize = 8;

/// Sends one file, which it is given piece by piece.
pub struct Sender<'a> {
    line: &'a mut dyn Line,
    pending: Vec<u8, LONG>,
    number: u8,
    batch: bool,
    /// The receiver is of the oldest kind, as supervivi is, and wants short blocks with a sum instead of the CRC.
    sums: bool,
    /// In seconds.
    patience: u32,
}

impl<'a> Sender<'a> {
    /// Waits for an XMODEM receiver. The file arrives padded to a multiple of 128 bytes.
    pub fn xmodem(line: &'a mut dyn Line) -> Result<Self, Error> {
        let mut sender = Self {
            line,
            pending: Vec::new(),
            number: 1,
            batch: false,
            sums: false,
            patience: LEAST_PATIENCE,
        };
        sender.sums = sender.await_one_of(&[START, NAK], LONG, LEAST_PATIENCE)? == NAK;
        Ok(sender)
    }

    /// Waits for a YMODEM receiver and announces `size` bytes.
    pub fn ymodem(line: &'a mut dyn Line, size: u32) -> Result<Self, Error> {
        Self::ymodem_within(line, size, LEAST_PATIENCE)
    }

    /// The same for a receiver that has `seconds` to begin, as one does that a person must start.
    pub fn ymodem_within(line: &'a mut dyn Line, size: u32, seconds: u32) -> Result<Self, Error> {
        let patience = seconds.clamp(LEAST_PATIENCE, MOST_PATIENCE);
        let mut sender = Self { line, pending: Vec::new(), number: 0, batch: true, sums: false, patience };
        sender.await_one_of(&[START], LONG, seconds)?;
        let mut header = String::<SHORT>::new();
        // A short name and ten digits always fit.
        let _ = ufmt::uwrite!(header, "file\0{}", size);
        sender.header(header.as_bytes())?;
        sender.await_start()?;
        Ok(sender)
    }

    /// Adds bytes to the file.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for &byte in bytes {
            if self.pending.push(byte).is_ok() && self.pending.len() == if self.sums { SHORT } else { LONG } {
                let block = core::mem::take(&mut self.pending);
                self.block(&block, PADDING)?;
            }
        }
        Ok(())
    }

    /// Ends the file.
    pub fn finish(mut self) -> Result<(), Error> {
        for block in core::mem::take(&mut self.pending).chunks(SHORT) {
            self.block(block, PADDING)?;
        }
        self.deliver(&[EOT])?;
        if !self.batch {
            return Ok(());
        }
        // The file has arrived, so a receiver may leave without another word.
        match self.await_start().and_then(|()| self.header(&[])) {
            Err(Error::Silent) => Ok(()),
            outcome => outcome,
        }
    }

    fn header(&mut self, text: &[u8]) -> Result<(), Error> {
        self.number = 0;
        self.block(text, 0)
    }

    fn block(&mut self, data: &[u8], padding: u8) -> Result<(), Error> {
        let (start, length) = if data.len() > SHORT { (STX, LONG) } else { (SOH, SHORT) };
        let mut packet = [padding; 3 + LONG + 2];
        packet[..3].copy_from_slice(&[start, self.number, !self.number]);
        packet[3..][..data.len()].copy_from_slice(data);
        let (mut crc, mut sum) = (0, 0u8);
        for &byte in &packet[3..][..length] {
            (crc, sum) = (line::crc16(crc, byte), sum.wrapping_add(byte));
        }
        let check: &[u8] = if self.sums { &[sum] } else { &crc.to_be_bytes() };
        packet[3 + length..][..check.len()].copy_from_slice(check);
        self.number = self.number.wrapping_add(1);
        self.deliver(&packet[..3 + length + check.len()])
    }

    /// Sends `packet` until it is acknowledged.
    fn deliver(&mut self, packet: &[u8]) -> Result<(), Error> {
        let mut silences = 0;
        for attempt in 0..TRIES {
            // An old answer must not be taken for the answer to this.
            line::discard(self.line, if attempt == 0 { 0 } else { PAUSE });
            self.line.write(packet);
            let mut answer = self.await_one_of(&[ACK, NAK, START], STRAYS, self.patience);
            // lrzsz refuses a garbled long block before its end, and takes the rest as the start of another.
            // The two ends get back in step only if it is left to ask again.
            if attempt % 2 == 1 && matches!(answer, Ok(NAK | START)) {
                answer = match self.await_one_of(&[ACK, NAK, START], STRAYS, LEAST_PATIENCE) {
                    Err(Error::Silent) => answer,
                    later => later,
                };
            }
            match answer {
                Ok(ACK) => return Ok(()),
                Ok(_) => {}
                Err(Error::Silent) if silences == 0 => silences += 1,
                Err(error) => return Err(error),
            }
        }
        frame::cancel(self.line);
        Err(Error::Noisy)
    }

    fn await_start(&mut self) -> Result<(), Error> {
        self.await_one_of(&[START], LONG, self.patience).map(drop)
    }

    /// Waits for one of `answers` among the next `limit` bytes, each of which may take `seconds`.
    fn await_one_of(&mut self, answers: &[u8], limit: usize, seconds: u32) -> Result<u8, Error> {
        let mut previous = 0;
        for _ in 0..limit {
            match (0..seconds).find_map(|_| self.line.read(SECOND)).ok_or(Error::Silent)? {
                CTRL_C => return Err(Error::Cancelled),
                CAN if previous == CAN => return Err(Error::Cancelled),
                byte if answers.contains(&byte) => return Ok(byte),
                byte => previous = byte,
            }
        }
        Err(Error::Noisy)
    }
}
