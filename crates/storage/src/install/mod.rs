//! Putting a file into its partition: check that it fits, then erase, write and verify. Looking inside it comes
//! before that, in `stepstone-checks`.
//!
//! What an interrupted install leaves is never taken for whole. A kernel carries a checksum (one
//! without is given one), and a root is marked as unfinished until the end. With two slots,
//! only the idle one is written.

mod error;
pub mod program;
mod root;
mod root_mark;

pub use error::Error;
pub use root::holds_data;
pub use root_mark::{root_is_finished, root_is_unfinished};
pub use stepstone_formats::image::FileSystem;

use crate::partitions::{Area, Role, Table};
use crate::settings::Settings;
use crate::slots::{self, Half, Slot};
use core::ops::Range;
use stepstone_formats::image::{self, Kind, uimage};
use stepstone_nand::ecc::Order;
use stepstone_nand::{self as nand, Chip, Method, Watcher, Writer};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The name by which `install` knows the NOR chip, which has no partitions.
pub const NOR: &str = "nor";
/// Pieces of any multiple of this size suit every chip and every kind of image.
pub const PIECE_SIZE: usize = 32 * 64 * nand::YAFFS2_CHUNK;

/// A file that has passed every check, and the place that it goes to.
#[derive(Clone, Debug)]
pub struct Install {
    area: Area,
    order: Order,
    writer: Writer,
    /// What is stored in front of a kernel that has no checksum of its own.
    header: Option<[u8; uimage::HEADER_SIZE]>,
    /// The file's length without a transfer's padding, and how much of it has been written.
    length: u32,
    taken: u32,
    is_started: bool,
    /// With two slots: what this is, and whether the update needs a root.
    update: Option<(Half, bool)>,
    /// It is on a board, which boots from this very partition.
    is_live: bool,
}

impl Install {
    /// Checks that a file of `total` bytes suits the partition `name` and fits it. It changes nothing.
    ///
    /// `file` is the whole file or, for a file system, its first piece.
    pub fn check(
        chip: &mut dyn Chip,
        settings: &Settings,
        name: &str,
        file: &[u8],
        total: u32,
    ) -> Result<Self, Error> {
        let table = Table::of(settings, chip.geometry()).map_err(Error::Partition)?;
        let mut area = table.find(name).map_err(Error::Partition)?;
        let mut update = None;
        if area.slot.is_some() && table.has_slots() {
            let idle = Slot::idle(settings);
            if Role::of(name).1 == Some(idle.other()) {
                return Err(Error::SlotInUse(idle.other()));
            }
            let of_slot = |role, slot| {
                table.of_slot(role, slot).map(|(_, area)| area).filter(|area| area.slot.is_some())
            };
            area = of_slot(area.role, idle).ok_or(Error::SlotInUse(idle.other()))?;
            let needs_root = match of_slot(Role::Root, idle).and(of_slot(Role::Root, idle.other())) {
                Some(running) => holds_data(chip, running)?,
                None => false,
            };
            update = Some((if area.role == Role::Kernel { Half::Kernel } else { Half::Root }, needs_root));
        }
        let order = settings.ecc_order().map_err(Error::Settings)?;
        Ok(Self { update, ..Self::check_area(chip, area, order, file, total)? })
    }

    /// Like [`Install::check`], for an area whose slot's state is the caller's business.
    pub fn check_area(
        chip: &mut dyn Chip,
        area: Area,
        order: Order,
        file: &[u8],
        total: u32,
    ) -> Result<Self, Error> {
        let (mut length, mut header, mut yaffs2) = (total, None, false);
        match area.role {
            _ if file.is_empty() || total == 0 => return Err(Error::Empty),
            Role::Settings => return Err(Error::IsSettings),
            Role::Loader | Role::LoaderSlots => return Err(Error::IsLoader),
            Role::Kernel if file.len() != total as usize => return Err(Error::NeedsWholeFile),
            // A FIT image has hashes of its own, which the deeper checks look at.
            Role::Kernel
                if stepstone_formats::fdt::Tree::new(file)
                    .is_ok_and(|tree| tree.root().child("images").is_some()) => {}
            Role::Kernel => {
                let (kind, exact) = image::check_kernel(file).map_err(Error::Kernel)?;
                length = exact as u32;
                if kind != Kind::UImage {
                    header = Some(uimage::Header::for_kernel("Linux", &file[..exact]).to_bytes());
                }
            }
            Role::DeviceTree => {
                length = image::device_tree_length(file)
                    .filter(|&length| length as usize <= file.len())
                    .ok_or(Error::NotATree)?;
            }
            Role::Root | Role::Other => yaffs2 = FileSystem::of(file) == FileSystem::Yaffs2,
        }
        if yaffs2 {
            length = root::yaffs2_length(file, total);
        }
        let stored = length.saturating_add(header.map_or(0, |_| uimage::HEADER_SIZE as u32));
        let writer = Writer::new(chip, area.range(), stored, Method { order, erase: true, yaffs2 })?;
        if length == 0 {
            return Err(Error::Empty);
        }
        Ok(Self {
            area,
            order,
            writer,
            header,
            length,
            taken: 0,
            is_started: false,
            update: None,
            is_live: area.slot.is_none(),
        })
    }

    /// For an image file, which no power cut can leave half written: the settings are then left alone.
    pub fn off_board(self) -> Self {
        Self { is_live: false, ..self }
    }

    /// Where the file goes.
    pub fn area(&self) -> Area {
        self.area
    }

    /// The flash that the file will take, if no block fails on the way.
    pub fn reach(&self, chip: &mut dyn Chip) -> Result<Range<u32>, nand::Error> {
        let header = self.header.map_or(0, |header| header.len() as u32);
        Ok(self.area.start..crate::loader::reach(chip, self.area.range(), header + self.length)?)
    }

    /// Every piece but the last must be a multiple of this.
    pub fn piece_size(&self) -> usize {
        self.writer.piece_size()
    }

    /// Takes what is in the partition out of use, as far as a mark can. The first write does this too.
    pub fn start(&mut self, chip: &mut dyn Chip, settings: &mut Settings) -> Result<(), Error> {
        if !self.is_started {
            self.begin(chip, settings)?;
            self.is_started = true;
        }
        Ok(())
    }

    /// Writes the file, or its next piece, starting with what was checked. Returns `None` while more is to come.
    pub fn write(
        &mut self,
        chip: &mut dyn Chip,
        settings: &mut Settings,
        piece: &[u8],
        watcher: Watcher,
    ) -> Result<Option<Installed>, Error> {
        let piece = &piece[..piece.len().min((self.length - self.taken) as usize)];
        let is_last = self.taken + piece.len() as u32 == self.length;
        if !is_last && (piece.is_empty() || !piece.len().is_multiple_of(self.piece_size())) {
            return Err(Error::PieceSize(self.piece_size() as u32));
        }
        self.start(chip, settings)?;
        let header = self.header.as_ref().map_or(&[][..], |header| header);
        self.writer.write_joined(chip, [header, piece], watcher)?;
        self.taken += piece.len() as u32;
        if is_last { self.finish(chip, settings, watcher).map(Some) } else { Ok(None) }
    }

    fn begin(&mut self, chip: &mut dyn Chip, settings: &mut Settings) -> Result<(), Error> {
        if let Some((half, _)) = self.update {
            slots::begin(chip, settings, half).map_err(Error::Slots)?;
        }
        if self.area.role == Role::Root {
            let settings = self.is_live.then_some(settings);
            root_mark::mark(chip, settings, self.area, self.order, &mut self.writer)?;
        }
        Ok(())
    }

    fn finish(
        &mut self,
        chip: &mut dyn Chip,
        settings: &mut Settings,
        watcher: Watcher,
    ) -> Result<Installed, Error> {
        let mut retired = self.writer.retired;
        if matches!(self.area.role, Role::Root | Role::Other) {
            // A file system would take in whatever an older one left behind.
            retired += nand::erase(chip, self.writer.end()..self.area.end, watcher)?.retired;
        }
        if self.area.role == Role::Root && self.is_live {
            root_is_finished(chip, settings)?;
        }
        let missing = match self.update {
            Some((half, needs_root)) => {
                slots::finish(chip, settings, half, needs_root).map_err(Error::Slots)?
            }
            None => None,
        };
        let slot = self.update.and(self.area.slot);
        Ok(Installed {
            length: self.length,
            start: self.area.start,
            skipped: self.writer.skipped,
            retired,
            slot,
            missing,
        })
    }
}

/// What an install did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Installed {
    /// The file's length.
    pub length: u32,
    /// Where its partition starts.
    pub start: u32,
    /// Bad blocks stepped over.
    pub skipped: u32,
    /// Blocks that failed, and are now marked bad.
    pub retired: u32,
    /// The slot that it went to. It is on trial now, unless something is `missing`.
    pub slot: Option<Slot>,
    /// What the slot still needs.
    pub missing: Option<Half>,
}

impl uDisplay for Installed {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        uwrite!(f, "installed and verified {} bytes at {:#x}", self.length, self.start)?;
        for (count, what) in [(self.skipped, "skipped"), (self.retired, "retired")] {
            if count > 0 {
                uwrite!(f, ", bad blocks {}: {}", what, count)?;
            }
        }
        let Some(slot) = self.slot else { return Ok(()) };
        let next = match self.missing {
            None => "is on trial from the next boot",
            Some(Half::Kernel) => "waits for install kernel (or slot try, to keep its old one)",
            Some(Half::Root) => "waits for install root (or slot try, to keep its old one)",
        };
        uwrite!(f, "\nslot {} {}", slot.letter(), next)
    }
}
