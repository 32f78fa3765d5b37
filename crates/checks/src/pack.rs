//! Turns a kernel into the form that boots fastest, and joins its initrd and device tree to it.

use crate::kernel::join::{NO_INITRD, write_uimage};
use crate::kernel::{Error, Workspace, zimage};
use crate::root::Room;
use alloc::vec::Vec;
use stepstone_formats::image::uimage::{self, Compression, Contents, Header};
use stepstone_formats::image::{self, Kind, device_tree_length};
use stepstone_formats::load;
use stepstone_nand::Chip;
use stepstone_storage::loader::Place;
use stepstone_storage::partitions::{self, Table};
use stepstone_storage::settings::Settings;
use stepstone_storage::slots::Slot;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// A kernel, and what is to be stored with it.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelFiles<'a> {
    /// A zImage, a uImage or a raw Image.
    pub kernel: &'a [u8],
    /// An initrd, bare or in its own uImage.
    pub initrd: Option<&'a [u8]>,
    /// A device tree, bare or in its own uImage.
    pub tree: Option<&'a [u8]>,
}

/// What became of a zImage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repacking {
    /// Its kernel is stored as a raw Image would be.
    Done,
    /// It is stored as it is, for this reason.
    Declined(&'static str),
}

impl uDisplay for Repacking {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Done => {
                f.write_str("Took the kernel out of the zImage and packed it with LZ4, which boots faster")
            }
            Self::Declined(reason) => {
                uwrite!(f, "The zImage stays as it is, which boots more slowly: {}", reason)
            }
        }
    }
}

/// The file to install.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    /// Its length, at the start of the workspace. `None` means that the kernel is best as it came.
    pub length: Option<usize>,
    /// For a zImage of Linux's, what became of it.
    pub repacking: Option<Repacking>,
}

impl<'a> KernelFiles<'a> {
    /// A kernel by itself.
    pub fn alone(kernel: &'a [u8]) -> Self {
        Self { kernel, initrd: None, tree: None }
    }

    /// Like [`KernelFiles::pack`], but takes the kernel out of a zImage first, if that changes nothing but the time
    /// that it takes to boot, and the result has at most `room` bytes.
    pub fn repack(&self, room: u32, workspace: &mut Workspace) -> Result<Packed, Error> {
        let file = match image::check_kernel(self.kernel) {
            Ok((Kind::ZImage, length)) => &self.kernel[..length],
            _ => return Ok(Packed { length: self.pack(workspace.room)?, repacking: None }),
        };
        let declined = match zimage::unpack(file, workspace)? {
            zimage::Payload::None => None,
            zimage::Payload::Sealed(_) => Some("only stepstone image and stepstone flash can unpack it"),
            zimage::Payload::Image(start) => {
                let (image, rest) = workspace.room.split_at_mut(start);
                match zimage::can_do_without(file, image)
                    .map(|_| KernelFiles { kernel: image, ..*self }.pack(rest))
                {
                    Ok(Ok(Some(length))) if length <= room as usize => {
                        workspace.room.copy_within(start..start + length, 0);
                        return Ok(Packed { length: Some(length), repacking: Some(Repacking::Done) });
                    }
                    Ok(_) => Some("packed with LZ4, its kernel would not fit"),
                    Err(reason) => Some(reason),
                }
            }
        };
        Ok(Packed { length: self.pack(workspace.room)?, repacking: declined.map(Repacking::Declined) })
    }

    /// Packs a raw Image as an LZ4 uImage, and makes a multi-file uImage of a kernel with companions. Returns the
    /// length at the start of `into`, or `None` if there was nothing to do.
    pub fn pack(&self, into: &mut [u8]) -> Result<Option<usize>, Error> {
        let companions = self.companions()?;
        if companions.is_empty() && Kind::of(self.kernel) != Kind::RawImage {
            return Ok(None);
        }
        if stepstone_fit::is_fit(self.kernel) {
            return Err(load::Error::Refused("a FIT image brings its own initrd and device tree", "").into());
        }
        let (kind, length) = image::check_kernel(self.kernel)?;
        let (mut header, code) = match kind {
            Kind::UImage => uimage::check(self.kernel)?,
            _ => (Header::for_kernel("Linux", &self.kernel[..length]), &self.kernel[..length]),
        };
        if header.contents != Contents::KERNEL {
            return Err(image::Error::WrongContents(header.contents).into());
        }
        if kind == Kind::RawImage {
            header.compression = Compression::LZ4;
        }
        write_uimage(header, code, kind == Kind::RawImage, &companions, into).map(Some)
    }

    fn companions(&self) -> Result<Vec<&'a [u8]>, Error> {
        let mut companions = Vec::new();
        if let Some(initrd) = self.initrd.or(self.tree.and(Some(NO_INITRD))) {
            let initrd = bare(initrd, Contents::RAMDISK)?;
            match Kind::of(initrd) {
                _ if initrd.is_empty() => return Err(Error::NotAnInitrd("empty")),
                Kind::Unknown | Kind::Blank => companions.push(initrd),
                kind => return Err(Error::NotAnInitrd(kind.name())),
            }
        }
        if let Some(tree) = self.tree {
            let tree = bare(tree, Contents::DEVICE_TREE)?;
            let whole = device_tree_length(tree).and_then(|length| tree.get(..length as usize));
            companions.push(whole.ok_or(Error::NotATree)?);
        }
        Ok(companions)
    }
}

/// How large a kernel may grow by being repacked: it must fit each slot, and leave room for the full loader and
/// the splash.
pub fn room(chip: &mut dyn Chip, settings: &Settings) -> Result<u32, crate::Error> {
    let table = Table::of(settings, chip.geometry())?;
    let place = Place::of(&table);
    let mut room = u32::MAX;
    for (_, area) in Slot::BOTH.into_iter().filter_map(|slot| table.of_slot(partitions::Role::Kernel, slot)) {
        let borrowed = place.as_ref().filter(|place| place.lender == Some(area));
        let end = borrowed.map_or(area.end, |place| place.slots[0].start);
        let end = stepstone_splash::kernel_limit(chip, settings, &table).unwrap_or(end);
        room = room.min(Room::of(chip, area.start..end)?.size());
    }
    Ok(room)
}

/// The payload of a uImage of `contents`, or else the file itself.
fn bare(file: &[u8], contents: Contents) -> Result<&[u8], Error> {
    if Kind::of(file) != Kind::UImage {
        return Ok(file);
    }
    match uimage::check(file)? {
        (header, payload) if header.contents == contents => Ok(payload),
        (header, _) => Err(image::Error::WrongContents(header.contents).into()),
    }
}
