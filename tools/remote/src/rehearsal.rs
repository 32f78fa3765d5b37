//! The board's checks, made on the host before anything is sent.

use std::ops::Range;
use stepstone_checks::pack::{self, KernelFiles, Repacking};
use stepstone_checks::{Delivery, known};
use stepstone_fit::{self as fit, TRUSTED_KEY};
use stepstone_formats::program::loader::LoaderFile;
use stepstone_image::{BOOT_RAM, Input, NandImage, check_file, repack_kernel, with_loader_slots};
use stepstone_io::text::Shown;
use stepstone_nand::Chip;
use stepstone_nand::ecc;
use stepstone_splash as splash;
use stepstone_storage::install::NOR;
use stepstone_storage::loader::{self, Place, Update, Wishes};
use stepstone_storage::partitions::{Role, Table};
use stepstone_storage::settings::Settings;

pub const MTDPARTS: &str = "mtdparts";

/// A file that has passed the checks, in the form in which it is sent.
pub struct Job<'a> {
    pub partition: &'a str,
    pub target: Target,
    pub file: Input,
}

impl Job<'_> {
    pub fn step(&self) -> String {
        format!("Sending {}", self.partition)
    }
}

/// The partition for the full loader that is added for a key's sake.
pub struct Growth {
    /// `mtdparts` without it, and with it.
    pub old: String,
    pub new: String,
    pub area: Range<u32>,
    /// The layout has two slots for systems.
    pub has_slots: bool,
    /// The largest kernel that leaves room for the full loader without it.
    pub old_room: u32,
    pub progress: Progress,
}

/// How far the board has come with a [`Growth`].
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Planned,
    Set,
    Saved,
    /// It has installed a kernel of this length since.
    Kernel(u32),
}

/// Where a file goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Nor,
    Splash,
    Partition(Role),
}

impl Target {
    pub const LOADER: Self = Self::Partition(Role::Loader);
    pub const KERNEL: Self = Self::Partition(Role::Kernel);
    pub const ROOT: Self = Self::Partition(Role::Root);

    pub fn takes_a_loader(self) -> bool {
        matches!(self, Self::Nor | Self::LOADER)
    }
}

/// A blank chip with the board's settings, on which to make the board's checks before minutes of sending.
pub struct Rehearsal {
    pub chip: NandImage,
    pub settings: Box<Settings>,
    pub delivery: Delivery,
    pub repacking: Option<Repacking>,
    /// A file is one that only the full loader can use.
    pub needs_full_loader: bool,
}

pub type Reason = Box<dyn std::error::Error>;

impl Rehearsal {
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Reason> {
        if name == "baudrate" {
            return Err(
                "set it at the prompt, in stepstone console, where the new rate is tried first".into()
            );
        }
        Ok(known::assign(&mut self.settings, name, value, self.chip.geometry()).map_err(Shown)?)
    }

    /// Takes the key, and returns the change of layout that it needs.
    pub fn trust(&mut self, key: &str) -> Result<Option<Growth>, Reason> {
        let old = self.settings.get(MTDPARTS).unwrap_or_default().to_owned();
        let has_place =
            Table::of(&self.settings, self.chip.geometry()).is_ok_and(|table| Place::of(&table).is_some());
        let old_room =
            if has_place { pack::room(&mut self.chip, &self.settings).map_err(Shown)? } else { 0 };
        let layout = with_loader_slots(&self.settings, self.chip.geometry())?;
        layout.iter().try_for_each(|mtdparts| self.set(MTDPARTS, mtdparts))?;
        self.set(TRUSTED_KEY, key)?;
        let table = Table::of(&self.settings, self.chip.geometry()).map_err(Shown)?;
        Ok(layout.zip(table.partitions().last()).map(|(new, last)| Growth {
            old,
            new,
            area: last.area.range(),
            has_slots: table.has_slots(),
            old_room,
            progress: Progress::Planned,
        }))
    }

    pub fn prepare<'a>(&mut self, partition: &'a str, mut file: Input) -> Result<Job<'a>, Reason> {
        let table = Table::of(&self.settings, self.chip.geometry()).map_err(Shown)?;
        let target = match partition {
            NOR => Target::Nor,
            splash::NAME => Target::Splash,
            _ => Target::Partition(table.find(partition).map_err(Shown)?.role),
        };
        let is_read_whole = target.takes_a_loader() || matches!(target, Target::KERNEL | Target::Splash);
        if is_read_whole && file.length() > BOOT_RAM.len() {
            return Err(stepstone_image::Error::TooLarge(BOOT_RAM.len()).into());
        }
        if target.takes_a_loader() {
            let bytes = file.read()?;
            // Only the board knows whether it is held to a key, so it checks the signature.
            let bytes = fit::payload(&bytes, fit::Role::Firmware, Default::default()).map_err(Shown)?;
            let loader = LoaderFile::parse(bytes).map_err(|error| Shown(loader::Error::File(error)))?;
            if target == Target::LOADER {
                if loader.full.is_none() && self.settings.get(TRUSTED_KEY).is_some() {
                    return Err(
                        "a board with a key needs the full loader, which is in stepstone-full.bin".into()
                    );
                }
                Update::plan(&mut self.chip, &table, ecc::Order::Soft, loader, Wishes::default())
                    .map_err(Shown)?;
            }
            return Ok(Job { partition, target, file });
        }
        if target == Target::Splash {
            let work = &mut vec![0; splash::WORK_SIZE];
            splash::Install::check(&mut self.chip, &self.settings, &file.read()?, work).map_err(Shown)?;
            self.needs_full_loader = true;
            return Ok(Job { partition, target, file });
        }
        if target == Target::KERNEL {
            // A block or two of the real chip may be bad.
            let room = pack::room(&mut self.chip, &self.settings).map_err(Shown)?;
            let room = room.saturating_sub(2 * self.chip.geometry().block_size());
            let kernel;
            (kernel, self.repacking) = repack_kernel(KernelFiles::alone(&file.read()?), room)?;
            self.needs_full_loader |= fit::is_fit(&kernel);
            file = Input::of(&kernel)?;
        }
        check_file(&mut self.delivery, &mut self.chip, &self.settings, partition, &mut file)?;
        Ok(Job { partition, target, file })
    }
}
