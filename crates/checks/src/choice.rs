//! Works out the settings that a kernel and a root need, and what stands in their way.

use crate::command_line::{self, Place};
use crate::kernel::{Inside, Kernel, Linux};
use crate::root::Root;
use crate::{Error, Remark, Review, Untold};
use stepstone_formats::image::FileSystem;
use stepstone_formats::linux::MINI2440_MACHINE;
use stepstone_nand::Geometry;
use stepstone_nand::ecc::Order;
use stepstone_storage::boot_script;
use stepstone_storage::partitions::{Area, Role, Table, default_mtdparts};
use stepstone_storage::settings::Settings;
use stepstone_storage::settings::chosen::{self, BOOTARGS, Choosable, MACHID, NAND_ECC};
use stepstone_storage::slots::{self, Slot};
use ufmt::uwrite;

/// The chip's name in every `mtdparts=` that the loader passes on.
const USUAL_CHIP_NAME: &str = "nand";

/// What the first block in use shows of a root partition.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StoredRoot {
    /// [`FileSystem::Other`] may be one whose first block has been written over since.
    pub system: FileSystem,
    pub order: Option<Order>,
}

/// A review in the making.
pub(crate) struct Choice<'a> {
    settings: &'a Settings,
    table: &'a Table<'a>,
    geometry: Geometry,
    slot: Option<Slot>,
    may_choose: bool,
    /// The other slot has a kernel, which is started with the same `machid`.
    pub shares_machine: bool,
    /// The order in which the kernel reads flash, once that is known.
    order: Option<Order>,
    /// The root's number in the kernel's own table, if that is the one that counts.
    own_index: Option<usize>,
    pub review: Review,
}

impl<'a> Choice<'a> {
    pub fn new(settings: &'a Settings, table: &'a Table, geometry: Geometry, slot: Option<Slot>) -> Self {
        let review = Review::default();
        Self {
            settings,
            table,
            geometry,
            slot,
            may_choose: true,
            shares_machine: false,
            order: None,
            own_index: None,
            review,
        }
    }

    /// Takes every setting as it is, and only judges.
    pub fn choosing_nothing(self) -> Self {
        Self { may_choose: false, ..self }
    }

    /// The machine number, the ECC's order and the layout.
    pub fn for_kernel(&mut self, kernel: Option<&Kernel>, writes_root: bool) -> Result<(), Error> {
        let untold = match kernel.map(|kernel| (kernel, &kernel.inside)) {
            // An order that an earlier kernel told is no guess.
            None => self.settings.get(NAND_ECC.record).is_none().then_some(Untold::NoKernel),
            Some((_, Inside::Program)) => None,
            Some((_, Inside::Unknown)) => {
                self.review.remarks.push(Remark::NotLinux);
                None
            }
            Some((_, &Inside::Sealed(packing))) => Some(Untold::Sealed(packing)),
            Some((kernel, Inside::Linux(linux))) => {
                let machine = self.machine(linux, kernel.has_tree);
                if !linux.has_flash_driver {
                    return Ok(());
                }
                self.layout(linux, machine)?;
                self.order = linux.ecc_order(machine);
                self.order.is_none().then_some(Untold::Unfamiliar)
            }
        };
        let current = self.settings.ecc_order().map_err(Error::Settings)?;
        match (self.order, untold) {
            (Some(order), _) if order != current => self.want(NAND_ECC, order.name()),
            (_, Some(untold)) if writes_root && self.is_open(NAND_ECC) => {
                self.review.remarks.push(Remark::UnknownEcc(untold, current));
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the machine number that the kernel will be given.
    fn machine(&mut self, linux: &Linux, has_tree: bool) -> u32 {
        let current = self.settings.hex(MACHID.name).unwrap_or(MINI2440_MACHINE);
        match linux.machines[..] {
            [] => current,
            _ if has_tree || linux.machines.contains(&current) => current,
            // Another number would leave nothing to fall back on, so only the user may change it.
            [only] if !(self.shares_machine && self.is_open(MACHID)) => {
                let mut text = heapless::String::<10>::new();
                // Ten characters hold any such number.
                _ = uwrite!(text, "{:#x}", only);
                self.want(MACHID, &text);
                only
            }
            _ => {
                self.review.remarks.push(Remark::WhichMachine(linux.machines.clone()));
                current
            }
        }
    }

    /// A kernel that ignores `mtdparts` must have the root where the loader puts it.
    fn layout(&mut self, linux: &Linux, machine: u32) -> Result<(), Error> {
        let mtdparts = self.settings.get("mtdparts").unwrap_or(default_mtdparts(self.geometry));
        let is_named =
            |name: &str| name == USUAL_CHIP_NAME || mtdparts.split(['=', ';', ':']).any(|word| word == name);
        let mut flashes = linux.flashes(machine).peekable();
        let first = flashes.peek().copied();
        if linux.obeys_mtdparts && (first.is_none() || flashes.clone().any(|flash| is_named(&flash.name))) {
            return Ok(());
        }
        let Some((_, root)) = self.root_partition() else { return Ok(()) };
        let is_root = |start: u32, end: u32| (start, end.min(self.geometry.size())) == (root.start, root.end);
        self.own_index =
            flashes.find_map(|flash| flash.partitions.iter().position(|own| is_root(own.start, own.end)));
        match first {
            _ if self.slot.is_some() && !linux.obeys_mtdparts => return Err(Error::IgnoresSlots),
            _ if self.own_index.is_some() => {}
            Some(flash) if linux.obeys_mtdparts => {
                self.review.remarks.push(Remark::OtherChipName(flash.name.clone()))
            }
            None if mtdparts == default_mtdparts(self.geometry) => {}
            _ => {
                let own = first.map(|flash| flash.partitions.clone()).unwrap_or_default();
                self.review.remarks.push(Remark::OwnLayout(own));
            }
        }
        Ok(())
    }

    /// Whether `bootcmd` would start a new kernel.
    pub fn for_bootcmd(&mut self, kernel: &Kernel) {
        let flaw = boot_script::flaw(self.settings, self.table, self.slot, kernel.length as u32);
        self.review.remarks.extend(flaw.map(Remark::Bootcmd));
    }

    /// Whether a new kernel can mount the root that stays.
    pub fn keeping_root(&mut self, kernel: &Kernel, root: Option<StoredRoot>) {
        // An idle slot that has no new root yet is about to get one.
        let stays = self.slot.is_none() || !self.may_choose || slots::has_new_root(self.settings);
        let Some(root) = root.filter(|_| stays) else { return };
        let Inside::Linux(linux) = &kernel.inside else { return };
        let line = chosen::bootargs(self.settings, self.slot);
        if kernel.has_initrd || !command_line::names_flash(line) {
            return;
        }
        if !can_mount(linux, root.system) {
            self.review.remarks.push(Remark::CannotMount(root.system));
        } else if let Some((written, read)) =
            root.order.zip(self.order).filter(|(written, read)| written != read)
        {
            self.review.remarks.push(Remark::OldRootsEcc { written, read });
        }
    }

    /// The command line. Unless the root `is_alone`, the other slot needs the one that there is.
    pub fn for_root(&mut self, kernel: Option<&Kernel>, root: &Root, is_alone: bool) {
        let linux = kernel.and_then(|kernel| match &kernel.inside {
            Inside::Linux(linux) if !kernel.has_initrd => Some(linux),
            _ => None,
        });
        self.review.remarks.extend(root.doubt.map(Remark::Root));
        if linux.is_some_and(|linux| !can_mount(linux, root.system)) {
            self.review.remarks.push(Remark::CannotMount(root.system));
        }
        let Some((index, _)) = self.root_partition() else { return };
        let place = Place {
            index: self.own_index.unwrap_or(index),
            has_mtdblock: linux.is_none_or(|linux| linux.has_mtdblock),
            usual_header_offset: match (self.geometry.has_large_pages(), self.order) {
                // UBI puts its second header in the second part of a page that can be written by itself.
                (false, Some(Order::Soft)) => 256,
                _ => 512,
            },
        };
        let Some(line) = command_line::for_root(root, place) else { return };
        let current = chosen::bootargs(self.settings, self.slot);
        if !self.may_choose || !BOOTARGS.is_open(self.settings) {
            let own = self.own_index.map_or(Ok(self.table), Err);
            let fault = command_line::fault(current, root, place, own)
                .filter(|_| kernel.is_none_or(|k| !k.has_initrd));
            let Some(fault) = fault else { return };
            // A line that came with the board, or with its old loader, gives way only when it has to.
            let was_taken_over = self.may_choose && self.settings.get(chosen::OLD_BOOTARGS) == Some(current);
            if !was_taken_over && !self.is_open(BOOTARGS) {
                return self.review.remarks.push(Remark::Bootargs { fault, line: line.as_str().into() });
            }
            self.review.open(BOOTARGS, current);
        }
        if current != line {
            match self.slot {
                Some(slot) if !is_alone => self.review.choose(chosen::slot_bootargs(slot), None, &line),
                _ => {
                    self.review.choose(BOOTARGS.name, Some(BOOTARGS.record), &line);
                    self.review.forget(Slot::BOTH.map(chosen::slot_bootargs));
                }
            }
        }
    }

    /// With two slots this is A's: the loader puts in each slot's own number as it boots.
    fn root_partition(&self) -> Option<(usize, Area)> {
        self.table.of_slot(Role::Root, Slot::A)
    }

    fn is_open(&self, setting: Choosable) -> bool {
        self.may_choose
            && (setting.is_open(self.settings) || setting.came_with_board(self.settings, self.geometry))
    }

    /// Chooses another value for a setting or, if the user has set it, says that it will not do.
    fn want(&mut self, setting: Choosable, value: &str) {
        if self.is_open(setting) {
            self.review.choose(setting.name, Some(setting.record), value);
        } else {
            self.review.remarks.push(Remark::Overruled { name: setting.name, wanted: value.into() });
        }
    }
}

fn can_mount(linux: &Linux, system: FileSystem) -> bool {
    let needs_mtdblock = !matches!(system, FileSystem::Jffs2 | FileSystem::Ubi);
    system == FileSystem::Other
        || (linux.has_flash_driver
            && linux.file_systems.contains(&system)
            && (linux.has_mtdblock || !needs_mtdblock))
}
