//! The flat image of a program: the bytes that go into flash, with a header and a checksum.
//!
//! The linker fills in the header except for the checksum, which [`seal`] adds.

pub mod loader;

use ufmt::{Formatter, uDisplay, uWrite, uwrite};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The header follows the eight exception vectors.
pub const HEADER_OFFSET: usize = 0x20;

/// The header's first word: "STPS".
pub const MAGIC: u32 = u32::from_le_bytes(*b"STPS");

/// The largest small loader: one large-page NAND block, the only one that the maker guarantees good.
pub const LOADER_LIMIT: usize = 128 * 1024;

/// The vector that the ARM920T never takes is the entry for a loader that has put the image at its run address.
pub const CHAINED_ENTRY: usize = 0x14;

/// The word after the header says what kind of program this is.
const TAG_OFFSET: usize = HEADER_OFFSET + size_of::<Header>();

/// The bytes of an image that the chip loads by itself.
pub const STEPPING_STONE: usize = 4096;

/// An image's length is a multiple of this.
pub const GRAIN: usize = 32;

const CHECKSUM_OFFSET: usize = HEADER_OFFSET + core::mem::offset_of!(Header, checksum);

/// What an image says about itself. Little-endian, like the board and every host that we build for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Header {
    /// [`MAGIC`].
    pub magic: u32,
    /// Bytes in the image, a multiple of [`GRAIN`].
    pub length: u32,
    /// Where in SDRAM the image copies itself to.
    pub run_address: u32,
    /// The [`Checksum`] of the image.
    pub checksum: u32,
}

/// Why some bytes are not a sound flat image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// There is no header.
    NotAnImage,
    /// The header gives a length, and fewer bytes are there.
    Truncated(u32),
    /// The checksum is wrong.
    Damaged,
    /// The checksum was never added.
    Unsealed,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::NotAnImage => f.write_str("not a Stepstone image"),
            Self::Truncated(length) => uwrite!(f, "the image is cut short; it should have {} bytes", length),
            Self::Damaged => f.write_str("the image's checksum is wrong; get a fresh copy"),
            Self::Unsealed => f.write_str("the image has no checksum; make it with `stepstone build`"),
        }
    }
}

impl Header {
    /// The header of the image that starts with `bytes`, unchecked but for its magic and length.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let (header, _) = Self::read_from_prefix(bytes.get(HEADER_OFFSET..).unwrap_or_default())
            .map_err(|_| Error::NotAnImage)?;
        let plausible =
            header.magic == MAGIC && header.length >= 64 && header.length.is_multiple_of(GRAIN as u32);
        if plausible { Ok(header) } else { Err(Error::NotAnImage) }
    }
}

/// What `link_option!(tag = ...)` put in the image that starts with `bytes`.
pub fn tag(bytes: &[u8]) -> Option<u32> {
    bytes.get(TAG_OFFSET..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The image at the start of `bytes`, if it is whole and its checksum is right.
pub fn verify(bytes: &[u8]) -> Result<&[u8], Error> {
    let (header, image) = split(bytes)?;
    match header.checksum {
        stored if stored == checksum_of_bytes(image) => Ok(image),
        0 => Err(Error::Unsealed),
        _ => Err(Error::Damaged),
    }
}

/// Writes the checksum of the image at the start of `bytes` into its header.
pub fn seal(bytes: &mut [u8]) -> Result<(), Error> {
    let sum = checksum_of_bytes(split(bytes)?.1);
    bytes[CHECKSUM_OFFSET..][..4].copy_from_slice(&sum.to_le_bytes());
    Ok(())
}

fn split(bytes: &[u8]) -> Result<(Header, &[u8]), Error> {
    let header = Header::read(bytes)?;
    Ok((header, bytes.get(..header.length as usize).ok_or(Error::Truncated(header.length))?))
}

fn checksum_of_bytes(image: &[u8]) -> u32 {
    Checksum::START.with_bytes(image).value()
}

/// The checksum of an image, in which the word that holds it counts as 0.
///
/// A CRC needs a 1 KiB table or eight steps a byte, and the stage can afford neither. This is the
/// mixing step of Jenkins's one-at-a-time hash, taken a word at a time. Each step can be undone, so a
/// change within one word always shows; unlike a sum, it also sees words and pages out of order.
#[derive(Clone, Copy)]
pub struct Checksum {
    sum: u32,
    bytes: usize,
}

impl Checksum {
    /// The checksum of nothing.
    pub const START: Self = Self { sum: MAGIC, bytes: 0 };

    /// Adds the image's next words, which come in groups of four.
    #[inline(always)]
    pub fn with<T>(mut self, mut words: &[T], value: impl Fn(&T) -> u32) -> Self {
        #[inline(always)]
        fn mix(sum: u32, word: u32) -> u32 {
            let sum = sum.wrapping_add(word);
            let sum = sum.wrapping_add(sum << 10);
            sum ^ sum >> 6
        }
        const { assert!(CHECKSUM_OFFSET % 16 == 12, "the checksum is the last word of a group of four") };
        while let [a, b, c, d, rest @ ..] = words {
            let (a, b, c, d) = (value(a), value(b), value(c), value(d));
            (words, self.bytes) = (rest, self.bytes + 16);
            let d = if self.bytes == CHECKSUM_OFFSET + 4 { 0 } else { d };
            self.sum = mix(mix(mix(mix(self.sum, a), b), c), d);
        }
        self
    }

    /// Adds the image's next bytes, which come in groups of sixteen.
    pub fn with_bytes(self, bytes: &[u8]) -> Self {
        self.with(bytes.as_chunks().0, |&word| u32::from_le_bytes(word))
    }

    /// What the header should hold.
    #[inline(always)]
    pub fn value(self) -> u32 {
        self.sum
    }

    /// Repairs an image that has this checksum and should have `expected`, if one flipped bit explains that.
    ///
    /// Both sums are undone word by word. At the word that is wrong, they differ by just what it is wrong by.
    #[inline(always)]
    pub fn undo_flip(self, expected: u32, mut words: &mut [u32]) -> bool {
        #[inline(always)]
        fn unmix(mut sum: u32) -> u32 {
            /// What undoes a multiplication by 1 + (1 << 10).
            const INVERSE: u32 = 0xC00F_FC01;
            sum ^= sum >> 6;
            sum ^= sum >> 12;
            (sum ^ sum >> 24).wrapping_mul(INVERSE)
        }
        let (mut found, mut wanted, mut flipped) = (self.sum, expected, None);
        while words.len() > CHECKSUM_OFFSET / 4 + 1
            && let [before @ .., word] = words
        {
            (found, wanted) = (unmix(found).wrapping_sub(*word), unmix(wanted).wrapping_sub(*word));
            let change = word.wrapping_add(wanted).wrapping_sub(found) ^ *word;
            if change & change.wrapping_sub(1) == 0 {
                if flipped.is_some() {
                    return false;
                }
                flipped = Some((word, change));
            }
            words = before;
        }
        let Some((word, change)) = flipped else { return false };
        *word ^= change;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sealed(length: usize, mut fill: impl FnMut() -> u8) -> Vec<u8> {
        let mut image: Vec<u8> = (0..length).map(|_| fill()).collect();
        let header = Header { magic: MAGIC, length: length as u32, run_address: 0x3006_0000, checksum: 0 };
        header.write_to_prefix(&mut image[HEADER_OFFSET..]).unwrap();
        assert_eq!(verify(&image), Err(Error::Unsealed));
        seal(&mut image).unwrap();
        image
    }

    #[test]
    fn a_sealed_image_verifies_and_padding_after_it_is_ignored() {
        let image = sealed(256, || 7);
        assert_eq!(verify(&[&image[..], &[0xFF; 5]].concat()), Ok(&image[..]));
        assert_eq!(verify(&image[..255]), Err(Error::Truncated(256)));
        assert_eq!(verify(&image[..40]), Err(Error::NotAnImage));
    }

    #[test]
    fn every_one_or_two_flipped_bits_show() {
        let mut random = fastrand::Rng::with_seed(1);
        for mut image in [sealed(128, || 0), sealed(128, || 0xFF), sealed(128, || random.u8(..))] {
            for first in 0..1024 {
                image[first / 8] ^= 1 << (first % 8);
                assert!(verify(&image).is_err(), "bit {first}");
                // Nearby bits are the ones that could cancel. The header's checksum word is left out.
                for second in (first + 1..1024.min(first + 80)).filter(|_| first / 8 >= CHECKSUM_OFFSET + 4) {
                    image[second / 8] ^= 1 << (second % 8);
                    assert!(verify(&image).is_err(), "bits {first} and {second}");
                    image[second / 8] ^= 1 << (second % 8);
                }
                image[first / 8] ^= 1 << (first % 8);
            }
        }
    }

    #[test]
    fn the_checksum_undoes_one_flipped_bit_and_not_two() {
        let mut random = fastrand::Rng::with_seed(3);
        let image = sealed(1024, || random.u8(..));
        let sound: Vec<u32> = image.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let undo = |words: &mut [u32]| {
            Checksum::START.with(words, |&word| word).undo_flip(sound[CHECKSUM_OFFSET / 4], words)
        };
        for bit in (CHECKSUM_OFFSET + 4) * 8..image.len() * 8 {
            let mut words = sound.clone();
            words[bit / 32] ^= 1 << (bit % 32);
            assert!(undo(&mut words) && words == sound, "bit {bit}");
            words[bit / 32] ^= 1 << (bit % 32);
            words[(bit / 32 + 100) % 200 + 20] ^= 1 << 7;
            assert!(!undo(&mut words) || bit / 32 == (bit / 32 + 100) % 200 + 20, "bit {bit}");
        }
    }

    #[test]
    fn exchanged_pages_show() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut image = sealed(1536, || random.u8(..));
        image[512..].rotate_left(512);
        assert_eq!(verify(&image), Err(Error::Damaged));
    }
}
