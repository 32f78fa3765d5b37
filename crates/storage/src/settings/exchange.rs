//! Settings as files in RAM, for `env import` and `env export`.

use super::variables::{CRC_SIZE, HEADER_SIZE};
use super::{CAPACITY, Settings};
use heapless::Vec;
use stepstone_fast::crc::crc32;
use stepstone_io::text::split_once;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The most bytes of text that are read. Comments count.
pub const TEXT_LIMIT: usize = 64 * 1024;

/// What may follow text: the NUL of `env export`, the padding of XMODEM, or erased flash.
const PADDING: [u8; 3] = [0, 0x1A, 0xFF];

/// How the variables are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A line of `name=value` for each, as in `uEnv.txt`.
    Text,
    /// `name=value` and a NUL for each, and one more NUL.
    Binary,
    /// The same behind a CRC-32, as `mkenvimage` writes it and flash holds it.
    Checked,
}

/// Why a file was not read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The text was saved as UTF-16.
    Utf16,
    /// There is more than [`TEXT_LIMIT`] of text.
    TooLong,
    /// This line, or this entry of a binary file, is not UTF-8.
    NotText(usize),
    /// This line or entry could not be set.
    Refused(usize, super::Error),
    /// The CRC does not fit the data.
    Damaged,
    /// The variables do not fit in the size that was given.
    NoRoom,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Utf16 => f.write_str("the file is UTF-16; save it as UTF-8"),
            Self::TooLong => uwrite!(f, "more than {} bytes of text; check the address and size", TEXT_LIMIT),
            Self::NotText(line) => uwrite!(f, "line {} is not UTF-8 text; check the address and size", line),
            Self::Refused(line, error) => uwrite!(f, "line {}: {}", line, error),
            Self::Damaged => f.write_str("the checksum is wrong; check the address and size"),
            Self::NoRoom => f.write_str("the variables do not fit in that size"),
        }
    }
}

/// Says whether the variable of a name is to be taken.
pub type Wanted<'a> = &'a dyn Fn(&str) -> bool;

/// Sets the variables in `file`, and removes those that it names without a value.
/// After an error some may have been set, so this is best given a copy.
pub fn import(settings: &mut Settings, file: &[u8], format: Format, wanted: Wanted) -> Result<(), Error> {
    let mut take = |number, entry: &[u8]| {
        let entry = str::from_utf8(entry).map_err(|_| Error::NotText(number))?;
        let (name, value) = split_once(entry, b'=').unwrap_or((entry, ""));
        // People write `name = value`. Without the first space, the second belongs to the value.
        let value = if name.ends_with([' ', '\t']) { value.trim_ascii_start() } else { value };
        let name = name.trim_ascii();
        if wanted(name) {
            settings.set(name, value).map_err(|error| Error::Refused(number, error))
        } else {
            Ok(())
        }
    };
    let entries = match format {
        Format::Text => return read_lines(file, take),
        Format::Binary => file,
        // A redundant environment has a serial number after its CRC, and a plain one has none.
        Format::Checked => [HEADER_SIZE, CRC_SIZE]
            .into_iter()
            .filter_map(|start| file.get(start..))
            .find(|data| file.starts_with(&crc32(data).to_le_bytes()))
            .ok_or(Error::Damaged)?,
    };
    let entries = entries.split(|&byte| byte == 0).take_while(|entry| !entry.is_empty());
    (1..).zip(entries).try_for_each(|(number, entry)| take(number, entry))
}

/// Passes each line that is no comment to `take`, with its number.
fn read_lines(file: &[u8], mut take: impl FnMut(usize, &[u8]) -> Result<(), Error>) -> Result<(), Error> {
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = file {
        return Err(Error::Utf16);
    }
    let length = file.iter().take(TEXT_LIMIT + 1).take_while(|byte| !PADDING.contains(byte)).count();
    if length > TEXT_LIMIT {
        return Err(Error::TooLong);
    }
    let mut rest = file[..length].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file[..length]);
    let mut entry = Vec::<u8, CAPACITY>::new();
    let mut number = 0;
    while !rest.is_empty() {
        let (first, mut line) = (number + 1, next_line(&mut rest, &mut number).trim_ascii_start());
        if let [] | [b'#', ..] = line {
            continue;
        }
        entry.clear();
        loop {
            let byte;
            (byte, line) = match line {
                [] => break,
                // As in U-Boot, the value goes on in the next line, and keeps the line end.
                [b'\\'] => (b'\n', next_line(&mut rest, &mut number)),
                [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            };
            entry.push(byte).map_err(|_| Error::Refused(first, super::Error::Full))?;
        }
        take(first, &entry)?;
    }
    Ok(())
}

/// Takes a line off the front of `text` and counts it. It may end in LF, CR LF or CR.
fn next_line<'a>(text: &mut &'a [u8], count: &mut usize) -> &'a [u8] {
    let (line, rest) = text.split_at(text.iter().take_while(|byte| !matches!(byte, b'\r' | b'\n')).count());
    *text = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
    *count += 1;
    line
}

/// Writes variables to `file`, and returns its length: that of the text and its NUL, or else all of `file`.
pub fn export(settings: &Settings, file: &mut [u8], format: Format, wanted: Wanted) -> Result<usize, Error> {
    let start = if format == Format::Checked { HEADER_SIZE } else { 0 };
    let (header, data) = file.split_at_mut_checked(start).ok_or(Error::NoRoom)?;
    let mut places = data.iter_mut();
    let mut put = |byte| places.next().map(|place| *place = byte).ok_or(Error::NoRoom);
    for (name, value) in settings.iter().filter(|(name, _)| wanted(name)) {
        for byte in name.bytes().chain(*b"=").chain(value.bytes()) {
            if format == Format::Text && matches!(byte, b'\\' | b'\n') {
                put(b'\\')?;
            }
            put(byte)?;
        }
        put(if format == Format::Text { b'\n' } else { 0 })?;
    }
    put(0)?;
    if format == Format::Text {
        let unused = places.len();
        return Ok(data.len() - unused);
    }
    places.for_each(|place| *place = 0);
    if let Some((crc, serial)) = header.split_first_chunk_mut() {
        *crc = crc32(data).to_le_bytes();
        serial.fill(1);
    }
    Ok(file.len())
}
