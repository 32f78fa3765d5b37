//! From a BMP file to NAND.

use crate::place::{self, Stored};
use crate::{Error, NAME};
use core::ops::Range;
use stepstone_fast::pack;
use stepstone_formats::image::uimage::{Compression, Contents, HEADER_SIZE, Header};
use stepstone_nand::{self as nand, Chip, Method, Watcher, Writer};
use stepstone_picture::bmp::NATIVE_HEADER;
use stepstone_picture::{Bmp, Canvas};
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::Settings;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};
use zerocopy::FromBytes;

/// `mkimage -T firmware`, which no loader takes for something to start.
const FIRMWARE: Contents = Contents(5);

/// A splash that has passed every check. Nothing has been changed yet.
pub struct Install<'a> {
    header: Header,
    packed: &'a [u8],
    writer: Writer,
    /// All the room that a splash may have, and the part of it that this one takes.
    room: Range<u32>,
    installed: Installed,
}

/// What an install did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Installed {
    /// The picture's width and height.
    pub size: [usize; 2],
    /// Where it is stored.
    pub start: u32,
}

impl uDisplay for Installed {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(
            f,
            "installed and verified a splash of {}x{} at {:#x}",
            self.size[0],
            self.size[1],
            self.start
        )
    }
}

impl<'a> Install<'a> {
    /// Checks that a BMP file suits the panel and the flash, and packs it in `work`, of [`crate::WORK_SIZE`].
    pub fn check(
        chip: &mut dyn Chip,
        settings: &Settings,
        file: &[u8],
        work: &'a mut [u8],
    ) -> Result<Self, Error> {
        let (picture, panel) = (Bmp::parse(file).map_err(Error::File)?, crate::panel(settings)?);
        let size = picture.size();
        if size[0] > panel.size()[0] || size[1] > panel.size()[1] {
            return Err(Error::TooLarge(size, panel));
        }
        let packed = convert_and_pack(&picture, work).ok_or(Error::NoRam)?;
        let mut header = Header::for_kernel(NAME, packed);
        (header.contents, header.compression, header.load, header.entry) = (FIRMWARE, Compression::LZ4, 0, 0);

        let table = Table::of(settings, chip.geometry()).map_err(Error::Partitions)?;
        let method =
            Method { order: settings.ecc_order().map_err(Error::Settings)?, erase: true, yaffs2: false };
        let length = (HEADER_SIZE + packed.len()) as u32;
        let [room, taken] = place::choose(chip, &table, length)?;
        let installed = Installed { size, start: taken.start };
        Ok(Self { header, packed, writer: Writer::new(chip, taken, length, method)?, room, installed })
    }

    /// Replaces the stored splash. A power cut meanwhile leaves a board that boots without one.
    pub fn write(mut self, chip: &mut dyn Chip, watcher: Watcher) -> Result<Installed, Error> {
        if let Some(old) = Stored::within(chip, self.room) {
            nand::erase(chip, old.range, watcher)?;
        }
        self.writer.write_joined(chip, [&self.header.to_bytes(), self.packed], watcher)?;
        Ok(self.installed)
    }
}

/// The picture as a BMP file in the LCD's own form, packed. `None` if `work` is too small.
fn convert_and_pack<'a>(picture: &Bmp, work: &'a mut [u8]) -> Option<&'a [u8]> {
    let (width, height) = (picture.size()[0].next_multiple_of(2), picture.size()[1]);
    let aligned = work.as_ptr().align_offset(2);
    let (file, packed) = work.get_mut(aligned..)?.split_at_mut_checked(NATIVE_HEADER + 2 * width * height)?;
    let (header, pixels) = file.split_at_mut(NATIVE_HEADER);
    header.copy_from_slice(&Bmp::native_header(picture.size()));
    pixels.fill(0);
    picture.draw(&mut Canvas { pixels: FromBytes::mut_from_bytes(pixels).ok()?, width }, [0, 0]);
    let length = pack::lz4(file, packed)?;
    Some(&packed[..length])
}
