//! The receiving end of Kermit, with long packets, repeat counts and the three kinds of check.
//!
//! Kermit sends only printable characters. A number travels with 32 added, and any other byte after a prefix.
//!
//! | Mark | Length | Number | Kind | If the length is 0: a long length and its check | Data | Check | End of line |
//! |---|---|---|---|---|---|---|---|
//! | 1 | 1 | 1 | 1 | 3 | | 1 to 3 | 1 |

use crate::line::{self, Error, Line, QUIET, SECOND};
use stepstone_io::text::CTRL_C;

const MARK: u8 = 0x01;
/// Packets count round at this number.
const NUMBERS: u8 = 64;
/// A long length has two digits to this base.
const LENGTH_BASE: usize = 95;
/// The longest packet that we ask for. It takes a third of a second at 115200 baud.
const LONGEST: usize = 4000;
/// From the length to the kind, and to the end of a long length's check.
const SHORT_HEADER: usize = 3;
const LONG_HEADER: usize = 6;

/// Kinds of packet.
const START: u8 = b'S';
const FILE: u8 = b'F';
const ATTRIBUTES: u8 = b'A';
const DATA: u8 = b'D';
const END_OF_FILE: u8 = b'Z';
const GOODBYE: u8 = b'B';
const YES: u8 = b'Y';
const NO: u8 = b'N';
const ERROR: u8 = b'E';

/// Places in the data of a `START` packet.
const END_OF_LINE_FIELD: usize = 4;
const CONTROL_FIELD: usize = 5;
const HIGH_BIT_FIELD: usize = 6;
const CHECK_FIELD: usize = 7;
const REPEAT_FIELD: usize = 8;
/// Bits of the field after those.
const CAN_LONG_PACKETS: u8 = 1 << 1;
const CAN_ATTRIBUTES: u8 = 1 << 3;
/// The attribute that gives a file's length in bytes.
const EXACT_SIZE: u8 = b'1';
/// A control character travels with this bit changed.
const CONTROL_BIT: u8 = 0x40;
const HIGH_BIT: u8 = 0x80;

/// How long we wait for a packet before asking again. The sender is told to wait longer.
const OUR_SECONDS: u32 = 3;
const SENDERS_SECONDS: u8 = 8;
const TRIES: u32 = 10;

/// Receives one file of at most `room` bytes, hands it to `store` piece by piece, and returns its length.
/// The sender has `seconds` to begin.
pub fn receive(
    line: &mut dyn Line,
    seconds: u32,
    room: u32,
    store: &mut dyn FnMut(&[u8]),
) -> Result<u32, Error> {
    let mut receiver = Receiver { line, packet: [0; _], terms: Terms::USUAL, expected: 0, started: false };
    let outcome = receiver.file(seconds, room, store);
    if outcome.is_err() && receiver.started {
        let reason =
            if matches!(outcome, Err(Error::TooLarge(_))) { "The file is too large" } else { "Stopped" };
        receiver.send(receiver.expected, ERROR, reason.as_bytes(), receiver.terms.check);
        line::discard(receiver.line, 5 * QUIET);
    }
    outcome
}

/// What the sender asked for at the start.
#[derive(Clone, Copy)]
struct Terms {
    end_of_line: u8,
    control_prefix: u8,
    high_bit_prefix: Option<u8>,
    repeat_prefix: Option<u8>,
    /// The kind of check, which is also its length.
    check: u8,
}

impl Terms {
    const USUAL: Self = Self {
        end_of_line: b'\r',
        control_prefix: b'#',
        high_bit_prefix: None,
        repeat_prefix: None,
        check: 1,
    };

    fn of(fields: &[u8]) -> Self {
        let prefix = |field: usize| {
            fields.get(field).copied().filter(|byte| matches!(byte, b'!'..=b'>' | b'`'..=b'~'))
        };
        Self {
            end_of_line: fields.get(END_OF_LINE_FIELD).map_or(Self::USUAL.end_of_line, |&byte| number(byte)),
            control_prefix: prefix(CONTROL_FIELD).unwrap_or(Self::USUAL.control_prefix),
            high_bit_prefix: prefix(HIGH_BIT_FIELD),
            repeat_prefix: prefix(REPEAT_FIELD),
            check: match fields.get(CHECK_FIELD) {
                Some(&digit @ b'1'..=b'3') => digit - b'0',
                _ => Self::USUAL.check,
            },
        }
    }

    /// Our half of the start: the longest short packet, a time-out, no padding, then the fields above, what we
    /// can do, one packet at a time, and the longest long packet.
    fn answer(self) -> [u8; 13] {
        [
            printable(LENGTH_BASE as u8 - 1),
            printable(SENDERS_SECONDS),
            printable(0),
            CONTROL_BIT,
            printable(Self::USUAL.end_of_line),
            Self::USUAL.control_prefix,
            YES,
            b'0' + self.check,
            self.repeat_prefix.unwrap_or(b' '),
            printable(CAN_LONG_PACKETS | CAN_ATTRIBUTES),
            printable(1),
            printable((LONGEST / LENGTH_BASE) as u8),
            printable((LONGEST % LENGTH_BASE) as u8),
        ]
    }

    /// Takes the next byte off the front of `data`, and says how often it stands in the file.
    fn decode(self, data: &mut &[u8]) -> Option<(u8, u8)> {
        let mut next = || data.split_off_first().copied();
        let (mut byte, mut count, mut high) = (next()?, 1, 0);
        if Some(byte) == self.repeat_prefix {
            (count, byte) = (number(next()?), next()?);
        }
        if Some(byte) == self.high_bit_prefix {
            (high, byte) = (HIGH_BIT, next()?);
        }
        if byte == self.control_prefix {
            byte = next()?;
            // Anything else after this prefix stands for itself, as the prefixes do.
            if matches!(byte & !HIGH_BIT, b'?'..=b'_') {
                byte ^= CONTROL_BIT;
            }
        }
        Some((byte | high, count))
    }
}

/// A sound packet, whose data are at `data` in the receiver's buffer.
struct Packet {
    number: u8,
    kind: u8,
    data: core::ops::Range<usize>,
}

struct Receiver<'a> {
    line: &'a mut dyn Line,
    /// From the length to the check. Senders differ by a few bytes in what they count.
    packet: [u8; LONGEST + 2 * LONG_HEADER],
    terms: Terms,
    expected: u8,
    /// Whether a sender has spoken. Until then the other end may be a person.
    started: bool,
}

impl Receiver<'_> {
    fn file(&mut self, seconds: u32, room: u32, store: &mut dyn FnMut(&[u8])) -> Result<u32, Error> {
        let (mut received, mut ended) = (0, false);
        loop {
            let packet = match self.next_packet(if self.started { OUR_SECONDS } else { seconds }) {
                // The file is whole, and only the goodbye is missing.
                Err(Error::Silent) if ended => return Ok(received),
                packet => packet?,
            };
            let mut data = &self.packet[packet.data];
            match (packet.kind, self.started, ended) {
                (START, false, _) => (self.terms, self.started) = (Terms::of(data), true),
                (FILE, true, false) if received == 0 => {}
                (ATTRIBUTES, true, false) if announced_size(data) > room => {
                    return Err(Error::TooLarge(room));
                }
                (ATTRIBUTES, true, false) => {}
                (DATA, true, false) => {
                    while let Some((byte, count)) = self.terms.decode(&mut data) {
                        if u32::from(count) > room - received {
                            return Err(Error::TooLarge(room));
                        }
                        (0..count).for_each(|_| store(&[byte]));
                        received += u32::from(count);
                    }
                }
                // Its only data are a D, for "discard".
                (END_OF_FILE, true, false) if !data.is_empty() => return Err(Error::Cancelled),
                (END_OF_FILE, true, false) => ended = true,
                (GOODBYE, true, true) => {
                    self.acknowledge(packet.kind, packet.number);
                    return Ok(received);
                }
                (FILE, ..) => return Err(Error::NotOneFile),
                _ => return Err(Error::Incomplete),
            }
            self.acknowledge(packet.kind, packet.number);
            self.expected = (self.expected + 1) % NUMBERS;
        }
    }

    /// Waits for the expected packet, and meanwhile deals with damaged and repeated ones.
    fn next_packet(&mut self, seconds: u32) -> Result<Packet, Error> {
        let mut failure = Error::Silent;
        for _ in 0..TRIES {
            match self.read_packet(seconds) {
                Ok(Packet { kind: ERROR, .. }) | Err(Error::Cancelled) => return Err(Error::Cancelled),
                Ok(packet) if packet.number == self.expected => return Ok(packet),
                // Our answer was lost.
                Ok(packet) if (packet.number + 1) % NUMBERS == self.expected => {
                    self.acknowledge(packet.kind, packet.number);
                }
                Err(Error::Silent) if !self.started => break,
                outcome => {
                    failure = outcome.err().unwrap_or(Error::Noisy);
                    line::discard(self.line, QUIET);
                    self.send(self.expected, NO, &[], self.terms.check);
                }
            }
        }
        Err(failure)
    }

    fn read_packet(&mut self, seconds: u32) -> Result<Packet, Error> {
        for _ in 0..2 * LONGEST {
            match (0..seconds).find_map(|_| self.line.read(SECOND)).ok_or(Error::Silent)? {
                MARK => return self.read_after_mark().ok_or(Error::Noisy),
                CTRL_C => return Err(Error::Cancelled),
                _ => {}
            }
        }
        Err(Error::Noisy)
    }

    fn read_after_mark(&mut self) -> Option<Packet> {
        let mut fill = |bytes: &mut [u8]| {
            bytes.iter_mut().try_for_each(|byte| self.line.read(SECOND).map(|new| *byte = new))
        };
        fill(&mut self.packet[..SHORT_HEADER])?;
        let [length, count, kind, ..] = self.packet;
        let (mut start, mut end) = (SHORT_HEADER, 1 + usize::from(number(length)));
        if number(length) == 0 {
            fill(&mut self.packet[SHORT_HEADER..LONG_HEADER])?;
            let [_, _, _, high, low, sum, ..] = self.packet;
            (check(&self.packet[..LONG_HEADER - 1], 1)[..] == [sum]).then_some(())?;
            (start, end) = (
                LONG_HEADER,
                LONG_HEADER + usize::from(number(high)) * LENGTH_BASE + usize::from(number(low)),
            );
        }
        fill(self.packet.get_mut(start..end)?)?;
        // The end of the last line must not reach the prompt.
        self.line.read(QUIET);

        let kind_of_check = self.check_for(kind);
        let data = start..end.checked_sub(kind_of_check.into()).filter(|&end| end >= start)?;
        let is_sound = check(&self.packet[..data.end], kind_of_check)[..] == self.packet[data.end..end];
        (is_sound && number(count) < NUMBERS).then_some(Packet { number: number(count), kind, data })
    }

    /// The start and its answer come before the two ends have agreed on a check.
    fn check_for(&self, kind: u8) -> u8 {
        if kind == START { Terms::USUAL.check } else { self.terms.check }
    }

    fn acknowledge(&mut self, kind: u8, number: u8) {
        let data: &[u8] = if kind == START { &self.terms.answer() } else { &[] };
        self.send(number, YES, data, self.check_for(kind));
    }

    fn send(&mut self, number: u8, kind: u8, data: &[u8], kind_of_check: u8) {
        let length = (SHORT_HEADER - 1 + data.len()) as u8 + kind_of_check;
        let mut packet = heapless::Vec::<u8, LENGTH_BASE>::new();
        packet.extend(
            [MARK, printable(length), printable(number), kind].into_iter().chain(data.iter().copied()),
        );
        packet.extend(check(&packet[1..], kind_of_check).into_iter().chain([self.terms.end_of_line]));
        self.line.write(&packet);
    }
}

fn printable(number: u8) -> u8 {
    number + b' '
}

fn number(printable: u8) -> u8 {
    printable.wrapping_sub(b' ')
}

/// A sum folded to 6 bits, a sum of 12 bits, or a CRC-16, in digits of 6 bits.
fn check(bytes: &[u8], kind: u8) -> heapless::Vec<u8, 3> {
    let sum = bytes.iter().fold(0u16, |sum, &byte| sum.wrapping_add(byte.into()));
    let value = match kind {
        1 => sum.wrapping_add(sum >> 6 & 3),
        2 => sum,
        // It is XMODEM's CRC, with every bit in the opposite order.
        _ => bytes.iter().fold(0, |crc, byte| line::crc16(crc, byte.reverse_bits())).reverse_bits(),
    };
    (0..kind).rev().map(|digit| printable((value >> (6 * digit)) as u8 & 0x3F)).collect()
}

/// The size among a file's attributes, or 0. Each is a letter, a length and a value.
fn announced_size(mut attributes: &[u8]) -> u32 {
    while let [name, length, rest @ ..] = attributes
        && let Some((value, rest)) = rest.split_at_checked(number(*length).into())
    {
        if *name == EXACT_SIZE {
            return line::leading_number(value);
        }
        attributes = rest;
    }
    0
}
