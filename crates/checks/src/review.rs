//! The outcome of the checks: settings that were chosen, and things that the user should know.

use crate::kernel::Partition;
use crate::{Packing, root};
use alloc::string::String;
use alloc::vec::Vec;
use stepstone_formats::image::FileSystem;
use stepstone_nand::Chip;
use stepstone_nand::ecc::Order;
use stepstone_storage::boot_script;
use stepstone_storage::settings::chosen::Choosable;
use stepstone_storage::settings::{self, Settings};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// What is asked once the doubts have been shown.
pub const QUESTION: &str = "Install it all the same?";

/// What installing some files would mean.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Review {
    /// To be shown, a line each.
    pub remarks: Vec<Remark>,
    changes: Vec<(&'static str, String)>,
}

impl Review {
    /// The reasons why the system may not boot. If there are any, the install needs a yes.
    pub fn doubts(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter().filter(|remark| remark.is_doubt())
    }

    /// The variables that change, with their values. An empty one removes the variable.
    pub fn changes(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.changes.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// Puts what was chosen into the settings.
    pub fn apply(&self, settings: &mut Settings) -> Result<(), settings::Error> {
        self.changes().try_for_each(|(name, value)| settings.set(name, value))
    }

    /// Saves what [`Review::apply`] changed, and no other variable.
    pub fn save(&self, chip: &mut dyn Chip, settings: &Settings) -> Result<(), settings::Error> {
        let names: Vec<_> = self.changes().map(|(name, _)| name).collect();
        if names.is_empty() { Ok(()) } else { settings::save_only(chip, settings, &names) }
    }

    pub(crate) fn choose(&mut self, name: &'static str, record: Option<&'static str>, value: &str) {
        self.changes.extend([Some(name), record].into_iter().flatten().map(|name| (name, value.into())));
        self.remarks.push(Remark::Chosen { name, value: value.into() });
    }

    /// Makes a setting's `value` count as a chosen one.
    pub(crate) fn open(&mut self, setting: Choosable, value: &str) {
        self.changes.push((setting.record, value.into()));
    }

    pub(crate) fn forget(&mut self, names: impl IntoIterator<Item = &'static str>) {
        self.changes.extend(names.into_iter().map(|name| (name, String::new())));
    }
}

/// Something that the user should know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// A setting was worked out from the files.
    Chosen {
        /// Its name.
        name: &'static str,
        /// Its new value.
        value: String,
    },
    /// The user's value of a setting stays, although the kernel needs another.
    Overruled {
        /// Its name.
        name: &'static str,
        /// What the kernel needs.
        wanted: String,
    },
    /// The user's `bootargs` stay, although they do not mount the root.
    Bootargs {
        /// What is wrong with them.
        fault: &'static str,
        /// What would mount it.
        line: String,
    },
    /// Nothing shows in which order to write the root's ECC, and the user has not said. It would be this one.
    UnknownEcc(Untold, Order),
    /// The root that stays has its ECC in an order that the kernel does not read.
    OldRootsEcc {
        /// The root's.
        written: Order,
        /// The kernel's.
        read: Order,
    },
    /// The kernel lacks this file system, or a driver that it needs.
    CannotMount(FileSystem),
    /// The kernel ignores `mtdparts`, and has these partitions, if they were found.
    OwnLayout(Vec<Partition>),
    /// The kernel has this name for the chip, which `mtdparts` does not use.
    OtherChipName(String),
    /// The kernel knows these machines, and `machid` is none of them.
    WhichMachine(Vec<u32>),
    /// `bootcmd` would not start the kernel.
    Bootcmd(boot_script::Flaw),
    /// The uImage says Linux, and holds something else.
    NotLinux,
    /// The root by itself is doubtful.
    Root(root::Doubt),
}

/// Why the files do not tell the ECC's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untold {
    /// There is no kernel to ask.
    NoKernel,
    /// The kernel is packed in a way that cannot be undone here.
    Sealed(Packing),
    /// Its NAND driver's tables were not found, or its boards disagree.
    Unfamiliar,
}

impl Remark {
    /// What goes before it when it is shown among other output.
    pub fn prefix(&self) -> &'static str {
        if matches!(self, Self::Chosen { .. }) { "" } else { "warning: " }
    }

    /// Whether it needs a yes. What the user has set does not: that is a choice, and it wins.
    pub fn is_doubt(&self) -> bool {
        !matches!(self, Self::Chosen { .. } | Self::Overruled { .. } | Self::Bootargs { .. })
    }
}

impl uDisplay for Remark {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::Chosen { name, value } => uwrite!(f, "Chosen from the files: {}={}", name, value.as_str()),
            Self::Overruled { name, wanted } => {
                uwrite!(f, "{} stays as it is set, but the kernel needs {}", name, wanted.as_str())
            }
            Self::Bootargs { fault, line } => uwrite!(
                f,
                "bootargs stays as it is set, but will not start this root: it {}. This would: {}",
                fault,
                line.as_str()
            ),
            Self::UnknownEcc(untold, order) => {
                uwrite!(f, "the root would get {} ECC, which is a guess: ", order.name())?;
                match untold {
                    Untold::NoKernel => f.write_str("no kernel could be read; install that first, or"),
                    Untold::Sealed(packing) => {
                        uwrite!(f, "the board cannot unpack the {} kernel;", packing.name())
                    }
                    Untold::Unfamiliar => f.write_str("the kernel does not show its own;"),
                }?;
                f.write_str(" set nand_ecc to soft or hard")
            }
            Self::OldRootsEcc { written, read } => uwrite!(
                f,
                "the root in flash has {} ECC and the kernel reads {}, so the root must be installed again",
                written.name(),
                read.name()
            ),
            Self::CannotMount(system) => uwrite!(
                f,
                "the kernel cannot mount a {} root: that file system or a NAND driver is not built in",
                system.name()
            ),
            Self::OwnLayout(own) => {
                f.write_str("the kernel ignores mtdparts, which must put the root where its own table does")?;
                own.iter().try_for_each(|own| uwrite!(f, "; {} at {:#x}", own.name.as_str(), own.start))
            }
            Self::OtherChipName(name) => {
                uwrite!(f, "the kernel will ignore mtdparts unless that calls the chip {}", name.as_str())
            }
            Self::WhichMachine(known) => {
                f.write_str("the kernel will not start unless machid is one of")?;
                known.iter().try_for_each(|number| uwrite!(f, " {:#x}", *number))
            }
            Self::Bootcmd(flaw) => flaw.fmt(f),
            Self::NotLinux => {
                f.write_str("the uImage says Linux, but holds neither a zImage nor a raw Image")
            }
            Self::Root(doubt) => doubt.fmt(f),
        }
    }
}
