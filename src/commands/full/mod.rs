//! The commands that only the full loader has.

mod baud;
mod boot;
mod checks;
mod copy;
mod env;
mod fdt;
mod flash;
mod flash_info;
mod flash_read;
mod foreign;
mod from_ram;
pub mod healing;
mod incoming;
mod install;
mod loader_slots;
mod memory;
mod menu;
mod net;
mod nor;
mod nor_sectors;
mod packing;
mod report;
pub mod screen;
mod script;
pub mod sd;
mod serial;
mod sleep;
mod slot;
pub mod takeover;
pub mod trust;
mod usb;

use super::{Commands, settings, start, system};

/// The full loader's commands.
pub static FULL: Commands = Commands {
    loader: "full",
    groups: &[
        ("Booting", &[start::COMMANDS, boot::COMMANDS, slot::COMMANDS]),
        (
            "Downloading",
            &[
                serial::COMMANDS,
                packing::COMMANDS,
                net::COMMANDS,
                sd::files::ANY,
                sd::files::FAT,
                sd::files::EXT2,
                sd::files::EXT4,
                sd::COMMANDS,
                usb::COMMANDS,
            ],
        ),
        ("Flash", &[install::COMMANDS, flash::COMMANDS, nor::COMMANDS, nor_sectors::COMMANDS]),
        ("Settings", &[settings::COMMANDS, &[settings::SAVE], env::COMMANDS, takeover::COMMANDS]),
        ("Scripts", &[script::COMMANDS, sleep::COMMANDS]),
        ("Memory", &[memory::COMMANDS, memory::modify::COMMANDS, fdt::COMMANDS]),
        ("System", &[system::COMMANDS, screen::COMMANDS, menu::COMMANDS, report::COMMANDS]),
    ],
    instead: foreign::INSTEAD,
    how_to_get_more: None,
    run: trust::run,
    admit: env::admit,
};
