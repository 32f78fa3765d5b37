//! The LZ4 frame format, as `lz4` writes it and U-Boot reads it, and the legacy one of `lz4 -l`.
//!
//! A frame's own optional checksums are passed over: the uImage or transfer around it has a CRC.

use super::input::{Feeder, Input};
use super::output::{STRIDE, copy_in_strides};
use super::window::Window;
use super::{Error, Stop, read_array};
use crate::Section;
use crate::lz4::{LEGACY_MAGIC, LONG, MAGIC, SHORTEST_MATCH, STORED};
use core::hint::cold_path;
use core::ops::Range;
use stepstone_io::source::{self, Source};

const VERSION_AND_DICTIONARY: u8 = 0b1100_0001;
const VERSION_1: u8 = 0b0100_0000;
const HAS_BLOCK_CHECKSUMS: u8 = 1 << 4;
const HAS_CONTENT_SIZE: u8 = 1 << 3;
const HAS_CONTENT_CHECKSUM: u8 = 1 << 2;
/// With any last digit, this starts a frame that holds no data.
const SKIPPABLE_MAGIC: u32 = 0x184D_2A50;
/// A further byte of a length that is not its last.
const GOES_ON: u8 = 0xFF;
/// No buffer is this long, and sums of such lengths cannot overflow.
const LONGEST: usize = 1 << 30;

/// Unpacks an LZ4 file; see [`Unpack`](super::Unpack). It may be several frames, one after the other, and whatever
/// else follows them is ignored.
pub fn lz4(source: &mut dyn Source, buffer: &mut [u8]) -> Result<usize, Error> {
    let room = &mut [0; _];
    let window = &mut Window::new(buffer, room);
    let (mut filled, mut magic) = (None, Some(read_word(source)?));
    loop {
        let flags = match magic {
            Some(MAGIC) => Some(read_descriptor(source)?),
            Some(LEGACY_MAGIC) => None,
            Some(other) if other & !0xF == SKIPPABLE_MAGIC => {
                let length = read_word(source)?;
                source.skip(length as usize)?;
                magic = next_word(source)?;
                continue;
            }
            _ => return filled.ok_or(Error::Damaged),
        };
        magic = blocks(source, window, flags, filled.get_or_insert(0))?;
    }
}

fn read_word(source: &mut dyn Source) -> Result<u32, Error> {
    read_array(source).map(u32::from_le_bytes)
}

/// The next word, unless the source ends first.
fn next_word(source: &mut dyn Source) -> Result<Option<u32>, Error> {
    match read_word(source) {
        Err(Error::Source(source::Error::Ended)) => Ok(None),
        word => word.map(Some),
    }
}

/// Unpacks a frame's blocks, and returns the word that follows it. A legacy frame has no `flags`.
fn blocks(
    source: &mut dyn Source,
    window: &mut Window,
    flags: Option<u8>,
    filled: &mut usize,
) -> Result<Option<u32>, Error> {
    // A legacy frame has no end mark, though Linux appends the unpacked length.
    while flags.is_some() || !source.peek()?.is_empty() {
        let size = read_word(source)?;
        match flags {
            None if matches!(size, MAGIC | LEGACY_MAGIC) => return Ok(Some(size)),
            None if size == 0 || (size as usize == *filled && source.peek()?.is_empty()) => break,
            Some(flags) if size == 0 => {
                source.skip(if flags & HAS_CONTENT_CHECKSUM == 0 { 0 } else { size_of::<u32>() })?;
                return next_word(source);
            }
            _ => {}
        }
        let length = (size & !STORED) as usize;
        let mut block = Section::new(source, length);
        let mut feeder = Feeder::new(&mut block);
        let result = if size & STORED == 0 {
            sequences(&mut feeder, window)
        } else {
            stored(&mut feeder, window, length)
        };
        *filled = feeder.explain(result)?;
        block.finish()?;
        if flags.is_some_and(|flags| flags & HAS_BLOCK_CHECKSUMS != 0) {
            source.skip(size_of::<u32>())?;
        }
    }
    Ok(None)
}

fn read_descriptor(source: &mut dyn Source) -> Result<u8, Error> {
    let [flags, _block_size] = read_array(source)?;
    if flags & VERSION_AND_DICTIONARY != VERSION_1 {
        return Err(Error::Damaged);
    }
    let content_size = if flags & HAS_CONTENT_SIZE == 0 { 0 } else { size_of::<u64>() };
    let header_checksum = 1;
    source.skip(content_size + header_checksum)?;
    Ok(flags)
}

fn stored(feeder: &mut Feeder, window: &mut Window, length: usize) -> Result<usize, Stop> {
    window.copy(&mut Input::new(feeder), length)?;
    window.flush()
}

/// Unpacks a block: runs of new bytes, each but the last followed by a repeat of earlier ones.
#[inline(never)]
fn sequences(feeder: &mut Feeder, window: &mut Window) -> Result<usize, Stop> {
    /// With less than this left of a piece, the next sequence probably needs another.
    const NEARLY_USED: usize = 64;
    let mut input = Input::new(feeder);
    loop {
        let output = &mut window.output;
        let (mut from, mut to) = (input.run(), output.run());
        // SAFETY: the two runs come from `input` and `output`, which then skip what was used of them.
        unsafe {
            short_sequences(&mut from, &mut to, output.start());
            input.resume_at(from.start);
            output.resume_at(to.start);
        }
        if from.end.addr() - from.start.addr() < NEARLY_USED {
            input.make_way()?;
            window.catch_up()?;
        }
        let token = input.byte()?;
        let count = length(token >> 4, &mut input)?;
        window.copy(&mut input, count)?;
        let Ok(low) = input.byte() else { return window.flush() };
        let distance = low | input.byte()? << 8;
        window.repeat(distance, length(token & LONG, &mut input)? + SHORTEST_MATCH)?;
    }
}

/// Unpacks sequences for as long as they are short and far from the ends of both runs, which is nearly
/// always. It calls nothing and does not check each byte, so everything stays in registers.
///
/// # Safety
/// `from` must be readable, `to` writable, and all from `first` up to `to` filled.
#[inline(never)]
#[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
unsafe fn short_sequences(from: &mut Range<*const u8>, to: &mut Range<*mut u8>, first: *const u8) {
    /// More than a sequence's lengths and distance take, or a copy overshoots.
    const MARGIN: usize = 8;
    let (mut next, mut out) = (from.start, to.start);
    let (last_next, last_out) =
        (from.end.addr().saturating_sub(MARGIN), to.end.addr().saturating_sub(MARGIN));
    while next.addr() < last_next {
        // SAFETY: each pointer is checked against the end of its run before use, and the distance against `first`.
        unsafe {
            let (mut new, mut extra, mut literals) =
                (*next as usize >> 4, *next as usize & LONG, next.add(1));
            if new == LONG {
                cold_path();
                if *literals == GOES_ON {
                    break;
                }
                (new, literals) = (new + *literals as usize, literals.add(1));
            }
            if literals.addr() + new > last_next {
                break;
            }
            let mut after = literals.add(new + 2);
            let distance = *after.sub(2) as usize | (*after.sub(1) as usize) << 8;
            if extra == LONG {
                cold_path();
                if *after == GOES_ON {
                    break;
                }
                (extra, after) = (extra + *after as usize, after.add(1));
            }
            let repeat = out.wrapping_add(new);
            let end = repeat.wrapping_add(SHORTEST_MATCH + extra);
            if end.addr() > last_out || distance < STRIDE || distance > repeat.addr() - first.addr() {
                break;
            }
            if new != 0 {
                copy_in_strides(literals, out, new);
            }
            copy_in_strides(repeat.sub(distance), repeat, SHORTEST_MATCH + extra);
            (next, out) = (after, end);
        }
    }
    (from.start, to.start) = (next, out);
}

fn length(mut length: usize, input: &mut Input) -> Result<usize, Stop> {
    if length == LONG {
        loop {
            let more = input.byte()?;
            length += more;
            if more != GOES_ON.into() {
                break;
            }
            if length > LONGEST {
                return Err(Stop::Damaged);
            }
        }
    }
    Ok(length)
}
