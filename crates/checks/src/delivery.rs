//! The files of one install, each checked by itself and then all together.

use crate::choice::Choice;
use crate::kernel::{self, Kernel, Workspace};
use crate::root::{Room, Root, Walk};
use crate::{Error, Review, stored};
use stepstone_formats::image::FileSystem;
use stepstone_nand::Chip;
use stepstone_storage::install;
use stepstone_storage::partitions::{Role, Table};
use stepstone_storage::settings::{Settings, chosen};
use stepstone_storage::slots::Slot;

/// The files that are to be installed together. Add each, give any further pieces of it, and ask for the review.
///
/// It changes nothing. Writing is the business of [`install::Install`].
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    kernel: Option<Kernel>,
    root: Option<Root>,
    /// The walk through the file that was added last, and whether that is the root.
    walk: Option<(Walk, bool)>,
}

impl Delivery {
    /// Checks that a file of `total` bytes suits the partition `name` and fits it. `first` is the whole file or, for
    /// a file system, its first piece. Returns the file's length without a transfer's padding.
    pub fn add(
        &mut self,
        chip: &mut dyn Chip,
        settings: &Settings,
        name: &str,
        (first, total): (&[u8], u32),
        workspace: &mut Workspace,
    ) -> Result<u32, Error> {
        let table = Table::of(settings, chip.geometry())?;
        let mut area = table.find(name)?;
        let slot = table.has_slots().then(|| Slot::idle(settings));
        if let (Some(slot), Some(_)) = (slot, area.slot) {
            area = table.of_slot(area.role, slot).map_or(area, |(_, area)| area);
        }
        let is_root = area.role == Role::Root;
        let mut length = total;
        self.walk = None;
        if first.is_empty() {
            return Err(Error::Install(install::Error::Empty));
        } else if area.role == Role::Kernel && first.len() == total as usize {
            kernel::check_signature(first, settings)?;
            let kernel = kernel::examine(first, chosen::bootargs(settings, slot), workspace)?;
            length = self.kernel.insert(kernel).length as u32;
        } else if is_root || (area.role == Role::Other && FileSystem::of(first) != FileSystem::Other) {
            self.walk = Some((Walk::new(first, total, Room::of(chip, area.range())?)?, is_root));
            length = self.more(&[])?.unwrap_or(total);
        }
        let order = settings.ecc_order().map_err(Error::Settings)?;
        install::Install::check_area(chip, area, order, &first[..first.len().min(length as usize)], length)
            .map_err(Error::Install)?;
        Ok(length)
    }

    /// Checks the next piece of the file that was added last. Pieces are multiples of [`install::PIECE_SIZE`].
    ///
    /// For a file system, it returns the length as far as that is known.
    pub fn more(&mut self, piece: &[u8]) -> Result<Option<u32>, Error> {
        let Some((walk, is_root)) = &mut self.walk else { return Ok(None) };
        walk.feed(piece)?;
        let root = walk.root()?;
        let length = root.length;
        if *is_root {
            self.root = Some(root);
        }
        Ok(Some(length))
    }

    /// The kernel, if one was added.
    pub fn kernel(&self) -> Option<&Kernel> {
        self.kernel.as_ref()
    }

    /// Works out the settings that the files need, and whether they will boot with each other and with what stays
    /// in flash. With two slots they are meant for the idle one.
    pub fn review(
        &self,
        chip: &mut dyn Chip,
        settings: &Settings,
        workspace: &mut Workspace,
    ) -> Result<Review, Error> {
        let table = Table::of(settings, chip.geometry())?;
        let slot = table.has_slots().then(|| Slot::idle(settings));
        let mut choice = Choice::new(settings, &table, chip.geometry(), slot);
        choice.shares_machine = slot.is_some_and(|slot| stored::has_kernel(chip, &table, slot.other()));
        if let Some(kernel) = &self.kernel {
            choice.for_bootcmd(kernel);
        }
        match (&self.kernel, &self.root) {
            (None, None) => {}
            (Some(kernel), None) => {
                let root = stored::root(chip, &table, slot)?;
                choice.for_kernel(Some(kernel), false)?;
                choice.keeping_root(kernel, root);
            }
            (new, Some(root)) => {
                let stored = if new.is_none() { stored::kernel(chip, &table, slot, workspace) } else { None };
                let kernel = new.as_ref().or(stored.as_ref());
                let is_alone = slot.map_or(Ok(true), |slot| {
                    stored::root(chip, &table, Some(slot.other())).map(|other| other.is_none())
                })?;
                choice.for_kernel(kernel, true)?;
                choice.for_root(kernel, root, is_alone);
            }
        }
        Ok(choice.review)
    }
}
