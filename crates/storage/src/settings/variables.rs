//! The variables in memory, kept exactly as they are stored so that loading and saving copy nothing.

use super::Error;
use core::ffi::CStr;
use stepstone_fast::crc::crc32;
use stepstone_io::number::{decimal, hex};

/// The size of one stored copy.
pub const SIZE: usize = 16 * 1024;

pub(super) const CRC_SIZE: usize = 4;
pub(super) const SERIAL_OFFSET: usize = 4;
pub(super) const HEADER_SIZE: usize = 5;

/// Room kept after the variables: the NUL that ends the list, and a note for the store.
const TRAILER_SIZE: usize = 2;
const NOTE: u8 = b'W';

/// How many bytes the variables may take, counting `=` and a NUL for each.
pub const CAPACITY: usize = SIZE - HEADER_SIZE - TRAILER_SIZE;

/// Named text values.
///
/// An entry that Linux wrote and that is not UTF-8 is kept and saved again, but cannot be read here.
#[derive(Clone)]
#[repr(C, align(4))]
pub struct Settings {
    /// A CRC, a serial number, then `name=value\0` for each variable.
    pub(super) record: [u8; SIZE],
    /// How many bytes the variables take.
    used: usize,
}

impl Settings {
    /// No variables at all. Every byte is zero, so a static one costs no flash.
    pub const fn new() -> Self {
        Self { record: [0; SIZE], used: 0 }
    }

    /// The value of a variable.
    pub fn get(&self, name: &str) -> Option<&str> {
        // As in U-Boot, the last of two entries with one name counts.
        let value = self.entries().filter_map(|entry| value_of(entry, name)).last()?;
        str::from_utf8(value).ok()
    }

    /// A variable that holds a decimal number.
    pub fn decimal(&self, name: &str) -> Option<u32> {
        decimal(self.get(name)?.trim_ascii())
    }

    /// A variable that holds a hexadecimal number.
    pub fn hex(&self, name: &str) -> Option<u32> {
        hex(self.get(name)?.trim_ascii())
    }

    /// Every name and value; in the order of their names, unless another program wrote them otherwise.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries().filter_map(|entry| {
            let equals = entry.iter().position(|&byte| byte == b'=')?;
            str::from_utf8(&entry[..equals]).ok().zip(str::from_utf8(&entry[equals + 1..]).ok())
        })
    }

    /// How many of the [`CAPACITY`] bytes are taken.
    pub fn used(&self) -> usize {
        self.used
    }

    /// Sets a variable, or removes it if `value` is empty. On an error nothing changes.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        if name.is_empty() || name.bytes().any(|byte| byte <= b' ' || byte == b'=') {
            return Err(Error::BadName);
        }
        if value.bytes().any(|byte| byte == 0) {
            return Err(Error::BadValue);
        }
        let needed = if value.is_empty() { 0 } else { name.len() + value.len() + 2 };
        let freed = length_of(&mut self.entries().filter(|entry| value_of(entry, name).is_some()));
        if needed > 0 && self.used - freed + needed > CAPACITY {
            return Err(Error::Full);
        }
        self.remove(name);
        if needed > 0 {
            let before = |entry: &&[u8]| entry.split(|&byte| byte == b'=').next() < Some(name.as_bytes());
            let mut at = HEADER_SIZE + length_of(&mut self.entries().take_while(before));
            self.record.copy_within(at..HEADER_SIZE + self.used, at + needed);
            for piece in [name, "=", value, "\0"] {
                self.record[at..][..piece.len()].copy_from_slice(piece.as_bytes());
                at += piece.len();
            }
            self.used += needed;
        }
        Ok(())
    }

    /// Sets a variable to a decimal number.
    pub fn set_decimal(&mut self, name: &str, number: u32) -> Result<(), Error> {
        let mut digits = heapless::String::<10>::new();
        ufmt::uwrite!(digits.as_mut_view(), "{}", number).map_err(|_| Error::Full)?;
        self.set(name, &digits)
    }

    /// Sets a variable to a hexadecimal number.
    pub fn set_hex(&mut self, name: &str, number: u32) -> Result<(), Error> {
        let mut digits = heapless::String::<8>::new();
        ufmt::uwrite!(digits.as_mut_view(), "{:x}", number).map_err(|_| Error::Full)?;
        self.set(name, &digits)
    }

    /// Removes a variable, if it is there.
    pub fn remove(&mut self, name: &str) {
        loop {
            let at = length_of(&mut self.entries().take_while(|entry| value_of(entry, name).is_none()));
            let Some(entry) = entries(&self.variables()[at..]).next() else { return };
            let length = entry.len() + 1;
            self.record.copy_within(HEADER_SIZE + at + length..HEADER_SIZE + self.used, HEADER_SIZE + at);
            self.used -= length;
        }
    }

    /// Removes every variable.
    pub fn clear(&mut self) {
        self.used = 0;
    }

    /// Completes the record but for its serial number, and returns how much of it comes before the padding.
    /// The padding is 0xFF, which need not be programmed or read.
    pub(super) fn seal(&mut self, noted: bool) -> usize {
        let end = HEADER_SIZE + self.used;
        self.record[end..].fill(0xFF);
        self.record[end] = 0;
        self.record[end + 1] = if noted { NOTE } else { 0xFF };
        let crc = crc32(&self.record[HEADER_SIZE..]);
        self.record[..CRC_SIZE].copy_from_slice(&crc.to_le_bytes());
        end + TRAILER_SIZE
    }

    /// Whether the record was sealed with the note. Other programs take it for padding.
    pub(super) fn is_noted(&self) -> bool {
        self.record.get(HEADER_SIZE + self.used + 1) == Some(&NOTE)
    }

    /// Checks a record that has just been read in, and finds the end of its variables.
    pub(super) fn accept(&mut self) -> bool {
        let data = &self.record[HEADER_SIZE..];
        let sound = self.record[..CRC_SIZE] == crc32(data).to_le_bytes();
        let used = length_of(&mut entries(data).take_while(|entry| !entry.is_empty()));
        let sound = sound && used <= CAPACITY;
        self.used = if sound { used } else { 0 };
        sound
    }

    fn variables(&self) -> &[u8] {
        &self.record[HEADER_SIZE..][..self.used]
    }

    fn entries(&self) -> impl Iterator<Item = &[u8]> {
        entries(self.variables())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new()
    }
}

/// The pieces of `bytes` that end in a NUL, without it.
fn entries(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    core::iter::from_fn(move || {
        // Every look-up passes over all the variables, and this searches a word at a time.
        let entry = CStr::from_bytes_until_nul(bytes).ok()?.to_bytes();
        bytes = &bytes[entry.len() + 1..];
        Some(entry)
    })
}

fn value_of<'a>(entry: &'a [u8], name: &str) -> Option<&'a [u8]> {
    entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

fn length_of(entries: &mut dyn Iterator<Item = &[u8]>) -> usize {
    entries.map(|entry| entry.len() + 1).sum()
}
