//! The two loaders, and the file that holds them.
//!
//! `stepstone.bin` is the small loader's flat image. `stepstone-full.bin` is that, then a [`Label`], then the full
//! loader's flat image. A loader slot in NAND holds the last two.

use super::{CHAINED_ENTRY, Error, Header};
use crate::image::uimage::{self, Contents};
use stepstone_fast::Section;
use stepstone_fast::crc::{Crc32, crc32};
use stepstone_io::number::hex;
use stepstone_io::source::Source;
use ufmt::uwrite;

/// The largest full loader. With its label it fills half of the MiB that the slots may borrow.
pub const FULL_LIMIT: usize = (512 << 10) - LABEL_SIZE;
/// The bytes of a stored [`Label`].
pub const LABEL_SIZE: usize = uimage::HEADER_SIZE;

/// The tag of a small loader. Its digit changes if ever it can no longer start the full loaders of other builds.
pub const SMALL_TAG: u32 = u32::from_le_bytes(*b"SML1");

/// `mkimage -T firmware`, which nothing takes for a kernel.
const FIRMWARE: Contents = Contents(5);
const NAME: &str = "Stepstone";

/// What stands before a full loader: a uImage header, whose name is `Stepstone` and the last three fields in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// The bytes of the flat image.
    pub length: u32,
    /// Where it runs.
    pub run_address: u32,
    /// Its CRC-32.
    pub crc: u32,
    /// The checksum of the small loader of the same build.
    pub built_with: u32,
    /// The checksum of what block 0 held once this was installed.
    pub installed_under: u32,
    /// Each install counts this up.
    pub sequence: u16,
}

impl Label {
    /// The label of a full loader that is not installed yet.
    pub fn new(image: &[u8], built_with: u32) -> Result<Self, Error> {
        let Header { length, run_address, .. } = Header::read(image)?;
        Ok(Self {
            length,
            run_address,
            crc: crc32(image),
            built_with,
            installed_under: built_with,
            sequence: 0,
        })
    }

    /// The label that `bytes` start with, if they do and it is sound.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let header = uimage::Header::parse(bytes).ok().filter(|header| header.contents == FIRMWARE)?;
        let numbers = header.name().strip_prefix(NAME)?;
        let number = |digits| hex(numbers.get(digits)?);
        Some(Self {
            length: header.size,
            run_address: header.load,
            crc: header.data_crc,
            built_with: number(1..9)?,
            installed_under: number(10..18)?,
            sequence: number(19..23)? as u16,
        })
    }

    /// The label as it is stored.
    pub fn to_bytes(&self) -> [u8; LABEL_SIZE] {
        let mut name = heapless::String::<32>::new();
        // These 32 characters always fit.
        let sequence = u32::from(self.sequence);
        let _ = uwrite!(
            name.as_mut_view(),
            "{} {:08x} {:08x} {:04x}",
            NAME,
            self.built_with,
            self.installed_under,
            sequence
        );
        let mut header = uimage::Header::for_kernel(&name, &[]);
        (header.contents, header.size, header.data_crc) = (FIRMWARE, self.length, self.crc);
        (header.load, header.entry) = (self.run_address, self.run_address + CHAINED_ENTRY as u32);
        header.to_bytes()
    }

    /// Whether `bytes` start with a label, or with what a cut write or erase leaves of one: some 0 bits are 1.
    pub fn left_traces_in(bytes: &[u8]) -> bool {
        const NAME_OFFSET: usize = 32;
        let name = bytes.iter().skip(NAME_OFFSET).zip(NAME.bytes());
        name.clone().all(|(&found, wanted)| found & wanted == wanted)
            && name.into_iter().any(|(&found, _)| found != 0xFF)
    }

    /// Whether the small loader with this checksum may start it. What another one left behind is never started.
    pub fn starts_under(&self, small: u32) -> bool {
        small == self.installed_under || small == self.built_with
    }

    /// Whether it was installed after `other`.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        self.sequence.wrapping_sub(other.sequence) as i16 > 0
    }

    /// Whether `source`, which starts with this label, holds the whole image. If `copy` is given, which must be
    /// as long as the image, it is filled on the way.
    pub fn read(&self, source: &mut dyn Source, copy: Option<&mut [u8]>) -> bool {
        let mut crc = Crc32::new();
        let outcome = source.skip(LABEL_SIZE).and_then(|()| {
            let mut image = Section::checked(source, self.length as usize, &mut crc);
            image.read(copy.unwrap_or_default())?;
            image.finish()
        });
        outcome.is_ok() && crc.value() == self.crc
    }
}

/// A checked file for the start of a flash chip: any flat image, and after a small loader perhaps the full one.
#[derive(Clone, Copy, Debug)]
pub struct LoaderFile<'a> {
    /// The flat image that the board starts.
    pub first: &'a [u8],
    /// Its checksum.
    pub checksum: u32,
    /// The full loader.
    pub full: Option<(Label, &'a [u8])>,
}

impl<'a> LoaderFile<'a> {
    /// Checks a file. Padding after it is ignored.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        /// More than XMODEM adds.
        const MOST_PADDING: usize = 1024;
        let first = super::verify(file)?;
        let (checksum, mut rest) = (Header::read(first)?.checksum, &file[first.len()..]);
        let Some(label) = Label::parse(rest) else {
            let is_padding = rest.len() <= MOST_PADDING || rest.iter().all(|&byte| byte == rest[0]);
            let lost_its_label = super::tag(first) == Some(SMALL_TAG) && !is_padding;
            return if lost_its_label {
                Err(Error::Damaged)
            } else {
                Ok(Self { first, checksum, full: None })
            };
        };
        let length = label.length.saturating_add((first.len() + LABEL_SIZE) as u32);
        let image = file.get(first.len() + LABEL_SIZE..length as usize).ok_or(Error::Truncated(length))?;
        if !label.read(&mut rest, None) || !label.starts_under(checksum) {
            return Err(Error::Damaged);
        }
        Ok(Self { first, checksum, full: Some((label, image)) })
    }

    /// The file of two flat images that were built together.
    pub fn join(small: &'a [u8], full: &'a [u8]) -> Result<Self, Error> {
        let checksum = Header::read(small)?.checksum;
        Ok(Self { first: small, checksum, full: Some((Label::new(full, checksum)?, full)) })
    }

    /// The label as it stands in a file.
    pub fn label_bytes(&self) -> Option<[u8; LABEL_SIZE]> {
        self.full.map(|(label, _)| Label { installed_under: self.checksum, ..label }.to_bytes())
    }

    /// The file's bytes, piece by piece, given its [`LoaderFile::label_bytes`].
    pub fn pieces<'b>(&self, label: &'b Option<[u8; LABEL_SIZE]>) -> impl Iterator<Item = &'b [u8]> + use<'b>
    where
        'a: 'b,
    {
        let pieces: [Option<&'b [u8]>; 3] =
            [Some(self.first), label.as_ref().map(|label| &label[..]), self.full.map(|(_, image)| image)];
        pieces.into_iter().flatten()
    }
}
