//! The partitions, checked against the chip and each other.

use super::{Error, FIXED_END, Slot, loader_area, mtdparts, settings_areas};
use core::ops::Range;
use stepstone_nand::Geometry;

/// The most partitions that a table can have.
pub const MOST: usize = 16;

/// What a partition is for, which its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The program that the board starts.
    Loader,
    /// The two settings copies.
    Settings,
    /// A kernel.
    Kernel,
    /// A root file system.
    Root,
    /// The full loader's two slots.
    LoaderSlots,
    /// The JZ2440's device tree, whose partition lies on the second settings copy. See [`Table::device_tree`].
    DeviceTree,
    /// Anything else.
    Other,
}

/// The names met in tutorials and in other loaders' tables.
const NAMES: [(Role, &str); 5] = [
    (Role::Loader, "loader u-boot uboot bootloader boot supervivi vivi vboot barebox bios"),
    (Role::Settings, "settings env u-boot_env u-boot-env params param bareboxenv"),
    (Role::Kernel, "kernel linux"),
    (Role::Root, "root rootfs"),
    (Role::LoaderSlots, "loader_slots"),
];

impl Role {
    /// The role that a name stands for, and the slot if it ends in `_a` or `_b`.
    pub(crate) fn of(name: &str) -> (Self, Option<Slot>) {
        let (stem, slot) = match name.as_bytes() {
            [stem @ .., b'_', b'a'] => (stem, Some(Slot::A)),
            [stem @ .., b'_', b'b'] => (stem, Some(Slot::B)),
            whole => (whole, None),
        };
        let known = |names: &str| names.as_bytes().split(|&byte| byte == b' ').any(|known| known == stem);
        match NAMES.iter().find(|(_, names)| known(names)) {
            Some(&(role @ (Self::Kernel | Self::Root), _)) => (role, slot),
            Some(&(role, _)) if slot.is_none() => (role, None),
            _ => (Self::Other, None),
        }
    }
}

/// A stretch of flash, in bytes from the start of the chip, and what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    /// Its first byte.
    pub start: u32,
    /// The byte after its last.
    pub end: u32,
    /// What it is for.
    pub role: Role,
    /// The slot that it belongs to, if there are two.
    pub slot: Option<Slot>,
}

impl Area {
    /// Its bytes.
    pub fn range(self) -> Range<u32> {
        self.start..self.end
    }

    /// Its size, bad blocks included.
    pub fn size(self) -> u32 {
        self.end - self.start
    }
}

/// One entry of `mtdparts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition<'a> {
    /// Its name, which may be empty.
    pub name: &'a str,
    /// Where it is.
    pub area: Area,
}

const UNUSED: Partition =
    Partition { name: "", area: Area { start: 0, end: 0, role: Role::Other, slot: None } };

/// The partitions of a chip. They are in Linux's order: the one at index 3 is `/dev/mtd3`.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    geometry: Geometry,
    devices: &'a str,
    id: &'a str,
    list: &'a str,
    partitions: [Partition<'a>; MOST],
    count: usize,
    /// The slot whose partitions `kernel` and `root` stand for.
    pub(crate) booting: Slot,
}

impl<'a> Table<'a> {
    /// Parses and checks a value for `mtdparts`.
    pub fn parse(value: &'a str, geometry: Geometry) -> Result<Self, Error> {
        let devices = mtdparts::devices(value);
        let (id, list) = mtdparts::nand_device(devices).ok_or(Error::Syntax(0))?;
        let mut table =
            Self { geometry, devices, id, list, partitions: [UNUSED; MOST], count: 0, booting: Slot::A };
        let (mut rest, mut next) = (Some(list), 0);
        while let Some(list) = rest {
            let index = table.count;
            let (entry, after) = mtdparts::entry(list).ok_or(Error::Syntax(index))?;
            if entry.size.is_none() && after.is_some() {
                // Linux allows nothing after the partition that takes the rest.
                return Err(Error::Overlap(index + 1));
            }
            let start = entry.offset.unwrap_or(next);
            next = entry.size.map_or(geometry.size(), |size| start.saturating_add(size));
            if entry.name.bytes().any(|byte| byte <= b' ' || byte == b'"') {
                return Err(Error::SpaceInName(index));
            }
            let (role, slot) = match Role::of(entry.name) {
                (Role::Loader, _) if start >= FIXED_END => (Role::Other, None),
                (Role::Other, _) if start == 0 && next <= FIXED_END => (Role::Loader, None),
                (Role::Other, _) if start < FIXED_END && matches!(entry.name, "device_tree" | "dtb") => {
                    (Role::DeviceTree, None)
                }
                named => named,
            };
            table.add(Partition { name: entry.name, area: Area { start, end: next, role, slot } })?;
            rest = after;
        }
        match table.exactly(Role::DeviceTree, None) {
            Some((index, _)) if table.device_tree().is_none() => Err(Error::NoPlaceForTree(index)),
            _ => Ok(table),
        }
    }

    fn add(&mut self, new: Partition<'a>) -> Result<(), Error> {
        let (index, area) = (self.count, new.area);
        if area.start >= area.end || area.end > self.geometry.size() {
            return Err(Error::OffChip(index));
        }
        if (area.start | area.end) & (self.geometry.block_size() - 1) != 0 {
            return Err(Error::Unaligned(index));
        }
        for old in self.partitions() {
            if area.start < old.area.end && old.area.start < area.end {
                return Err(Error::Overlap(index));
            }
            // Other loaders come in two parts, or keep two environments.
            let same_job = !matches!(area.role, Role::Other | Role::Loader | Role::Settings)
                && (old.area.role, old.area.slot) == (area.role, area.slot);
            if same_job || (old.name == new.name && !new.name.is_empty()) {
                return Err(Error::SameName(index));
            }
        }
        let in_place = match area.role {
            // Other loaders draw these lines where they like. Any will do, since `find` goes by the fixed areas.
            Role::Loader | Role::Settings => true,
            // Linux may keep a number for something that is gone.
            Role::Other | Role::DeviceTree if area.end <= FIXED_END => true,
            // vivi's kernel on the 64 MiB chip. The settings then do without their second copy.
            Role::Kernel if !self.geometry.has_large_pages() => {
                area.start >= settings_areas(self.geometry)[1].start
            }
            _ => area.start >= FIXED_END,
        };
        if !in_place {
            return Err(Error::FixedArea(index));
        }
        *self.partitions.get_mut(index).ok_or(Error::TooMany)? = new;
        self.count += 1;
        Ok(())
    }

    /// The partitions as Linux will see them.
    pub fn partitions(&self) -> &[Partition<'a>] {
        &self.partitions[..self.count]
    }

    /// The area that a user means by a name.
    ///
    /// Any name for the loader or the settings gives their fixed area. With two slots, `kernel` and `root`
    /// are those of the slot that boots.
    pub fn find(&self, name: &str) -> Result<Area, Error> {
        let own = self.partitions().iter().find(|partition| partition.name == name).map(|found| found.area);
        let (role, slot) = own.map_or(Role::of(name), |area| (area.role, area.slot));
        let loader_end = loader_area(self.geometry).end;
        match role {
            Role::Loader => Some(Area { start: 0, end: loader_end, role, slot }),
            Role::Settings => {
                let kernel =
                    self.of_slot(Role::Kernel, Slot::A).map_or(FIXED_END, |(_, kernel)| kernel.start);
                Some(Area { start: loader_end, end: kernel.min(FIXED_END), role, slot })
            }
            Role::DeviceTree => self.device_tree(),
            Role::Other if own.is_some_and(|area| area.start < FIXED_END) => return Err(Error::Covered),
            Role::Other => own,
            _ if slot.is_some() => self.exactly(role, slot).map(|(_, area)| area),
            _ => self.of_slot(role, self.booting).map(|(_, area)| area),
        }
        .ok_or(Error::Unknown)
    }

    /// Where the device tree is kept, if its own partition is the block of the second settings copy: in the
    /// partition of the old loader's settings, which are then no longer needed.
    pub fn device_tree(&self) -> Option<Area> {
        let (_, own) = self.exactly(Role::DeviceTree, None)?;
        let mut areas = self.partitions().iter().map(|partition| partition.area);
        let home = areas.find(|area| area.role == Role::Settings && area.start >= FIXED_END)?;
        (own.range() == settings_areas(self.geometry)[1]).then_some(Area { role: Role::DeviceTree, ..home })
    }

    /// A slot's kernel or root, with its index. One that belongs to no slot serves both.
    pub fn of_slot(&self, role: Role, slot: Slot) -> Option<(usize, Area)> {
        self.exactly(role, Some(slot)).or_else(|| self.exactly(role, None))
    }

    /// Whether there are two slots, A and B.
    pub fn has_slots(&self) -> bool {
        Slot::BOTH.iter().all(|&slot| self.exactly(Role::Kernel, Some(slot)).is_some())
    }

    fn exactly(&self, role: Role, slot: Option<Slot>) -> Option<(usize, Area)> {
        let areas = self.partitions().iter().map(|partition| partition.area);
        areas.enumerate().find(|(_, area)| (area.role, area.slot) == (role, slot))
    }

    /// The pieces of the argument that tells Linux these partitions.
    pub fn kernel_argument(&self) -> [&'a str; 4] {
        // Mainline Linux calls the chip `nand` and ignores other IDs, such as the tutorials' `mini2440-nand`.
        let [again, list] = if self.id == "nand" { ["", ""] } else { [";nand:", self.list] };
        ["mtdparts=", self.devices, again, list]
    }

    pub(crate) fn geometry(&self) -> Geometry {
        self.geometry
    }
}
