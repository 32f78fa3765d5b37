//! The commands that only the full loader has.

mod boot;
mod flash;
mod flash_info;
mod install;
mod loader_slots;
mod memory;
mod menu;
mod net;
mod nor;
mod packing;
mod report;
pub mod sd;
mod serial;
mod slot;
mod usb;

use super::{Commands, settings, start, system};

/// The full loader's commands.
pub static FULL: Commands = Commands {
    loader: "full",
    groups: &[
        ("Booting", &[start::COMMANDS, boot::COMMANDS, slot::COMMANDS]),
        ("Downloading", &[serial::COMMANDS, packing::COMMANDS, net::COMMANDS, sd::COMMANDS, usb::COMMANDS]),
        ("Flash", &[install::COMMANDS, flash::COMMANDS, nor::COMMANDS]),
        ("Settings", &[settings::COMMANDS]),
        ("Memory", &[memory::COMMANDS]),
        ("System", &[system::COMMANDS, menu::COMMANDS, report::COMMANDS]),
    ],
    instead: INSTEAD,
    how_to_get_more: None,
};

/// Commands of U-Boot and supervivi that have no place here, and what to type instead.
const INSTEAD: &[(&str, &str)] = &[
    ("if", "use && and ||"),
    ("loadb", "use loady, and send with YMODEM rather than Kermit"),
    ("loads", "use loady, and send a binary or ELF file"),
    ("nfs", "use tftp; Linux can still mount its root by NFS"),
    ("dynpart", "the default mtdparts already suits this chip"),
    ("dynenv", "settings have a fixed place; just saveenv"),
    ("flinfo", "use nor info"),
    ("erase", "use nor erase"),
    ("protect", "NOR needs no unlocking; use nor erase and nor write"),
    ("load", "use loady or usbslave, then install PARTITION or go ADDRESS"),
    ("loadyaffs", "use loady or usbslave, then install root"),
    ("backup", "run stepstone backup on the host"),
    ("restore", "run stepstone restore on the host"),
    ("param", "use printenv, setenv, saveenv and env default"),
    ("part", "use mtdparts"),
    ("bon", "use mtdparts and nand"),
    ("mem", "use bdinfo, cp, cmp and mtest"),
    ("dump", "use md"),
];
