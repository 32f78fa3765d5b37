//! Reading the kernel in a partition, and whether it is whole.

use core::ops::Range;
use stepstone_fast::Section;
use stepstone_fast::crc::{self, Crc32};
use stepstone_formats::image::{self, HEAD_SIZE, Kind, uimage, zimage};
use stepstone_io::source::{self, Source};
use stepstone_nand::{Chip, Clues, Judgement, Reader, Reading};
use ufmt::{Formatter, uDisplay, uWrite};

/// Why the kernel in a partition cannot be booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It could not be read.
    Read(source::Error),
    /// It is not a whole kernel.
    Image(image::Error),
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Read(error) => error.fmt(f),
            Self::Image(error) => error.fmt(f),
        }
    }
}

/// Has `read` take the kernel in `range`, several times if need be, and returns what came of that.
///
/// `judge` says what an outcome shows. If the kernel cannot be had, the error is that of the first try.
pub fn read_with<T, E>(
    chip: &mut dyn Chip,
    range: Range<u32>,
    mut read: impl FnMut(&mut Reader) -> Result<T, E>,
    judge: impl Fn(&Result<T, E>) -> Judgement,
) -> (Result<T, E>, Reading) {
    let (mut latest, mut first_error) = (None, None);
    let reading = Reading::of(chip, range, Some(&Clues { find_flip, ends_well }), &mut |reader| {
        let outcome = read(reader);
        let judgement = judge(&outcome);
        match outcome {
            Ok(value) => latest = Some(value),
            Err(error) => _ = first_error.get_or_insert(error),
        }
        judgement
    });
    let outcome = match (latest, first_error) {
        (Some(value), _) if reading.is_whole() => Ok(value),
        (_, Some(error)) => Err(error),
        (_, None) => unreachable!("a try that is not whole has an error"),
    };
    (outcome, reading)
}

/// Reads the kernel in `range` through, checks it as far as its format allows, and gives its kind and length.
pub fn check(chip: &mut dyn Chip, range: Range<u32>) -> Result<(Kind, u32), Error> {
    examine(chip, range).0
}

/// [`check`], which also tells how the kernel was read.
pub fn examine(chip: &mut dyn Chip, range: Range<u32>) -> (Result<(Kind, u32), Error>, Reading) {
    read_with(chip, range, read_through, |outcome| match outcome {
        Ok((Kind::UImage, _)) => Judgement::Sound,
        Ok(_) => Judgement::Unchecked,
        Err(_) => Judgement::Damaged,
    })
}

/// The one bit whose flip explains a uImage's wrong CRC, counted from the first of its header.
fn find_flip(reader: &mut Reader) -> Option<u32> {
    const HEADER_BITS: usize = uimage::HEADER_SIZE * 8;
    let mut head = [0; uimage::HEADER_SIZE];
    reader.read(&mut head).ok()?;
    let Ok(header) = uimage::Header::parse(&head) else {
        let mends = |&bit: &usize| {
            let mut tried = head;
            tried[bit / 8] ^= 1 << (bit % 8);
            uimage::Header::parse(&tried).is_ok()
        };
        return (0..HEADER_BITS).find(mends).map(|bit| bit as u32);
    };
    let (mut crc, mut end) = (Crc32::new(), [0; 16]);
    let mut data = Section::checked(reader, header.size as usize, &mut crc);
    data.skip((header.size as usize).checked_sub(end.len())?).and_then(|()| data.read(&mut end)).ok()?;
    // Any damage has a small chance of passing for one flip, so a burn that stopped early is ruled out first.
    if end == [0xFF; 16] {
        return None;
    }
    let bit = crc::flipped_bit(crc.value() ^ header.data_crc, header.size.checked_mul(8)?)?;
    Some(HEADER_BITS as u32 + bit)
}

/// A zImage ends in its linker's tables of offsets, or in padding. Packed data, and erased flash, look otherwise.
fn ends_well(reader: &mut Reader) -> bool {
    let Some(length) = reader.peek().ok().and_then(|head| zimage::length(head).ok()) else { return true };
    let mut end = [0; 8];
    reader.skip(length as usize - end.len()).and_then(|()| reader.read(&mut end)).is_ok()
        && matches!(end, [_, _, _, 0, _, _, _, 0])
}

fn read_through(reader: &mut Reader) -> Result<(Kind, u32), Error> {
    use Error::{Image, Read};
    let mut head = [0; HEAD_SIZE];
    reader.read(&mut head).map_err(Read)?;
    if let Some(length) = image::device_tree_length(&head) {
        // The hashes of a FIT image can be found only once it is in RAM.
        reader.skip((length as usize).saturating_sub(HEAD_SIZE)).map_err(Read)?;
        return Ok((Kind::DeviceTree, length));
    }
    if Kind::of(&head) == Kind::ZImage {
        let length = zimage::length(&head).map_err(Image)?;
        reader.skip((length as usize).saturating_sub(HEAD_SIZE)).map_err(Read)?;
        return Ok((Kind::ZImage, length));
    }
    let header = uimage::Header::parse(&head).map_err(Image)?;
    header.bootable().map_err(Image)?;
    let mut crc = Crc32::new();
    Section::checked(reader, header.size as usize, &mut crc).finish().map_err(Read)?;
    header.confirm(crc.value()).map_err(Image)?;
    Ok((Kind::UImage, header.size + uimage::HEADER_SIZE as u32))
}
