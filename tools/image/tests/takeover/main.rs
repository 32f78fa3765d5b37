//! Taking over from other loaders, on a chip in memory that loses power.

#[path = "../flash/common.rs"]
#[expect(dead_code, reason = "the flash tests use the rest")]
mod common;
mod first_save;
mod layouts;
mod old;
mod old_settings;
mod tree;

use common::TestChip;
use stepstone_image::NandImage;
use stepstone_io::text::Shown;
use stepstone_nand::Chip;
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::Settings;
use stepstone_storage::takeover;

const COMMANDS: [&str; 7] = ["nand", "bootm", "nboot", "tftp", "setenv", "echo", "test"];

/// The settings that the full loader runs with, and its line in the log.
fn examined(image: &NandImage) -> (Settings, String) {
    let chip = &mut TestChip::from(image.clone());
    let mut settings = chip.settings();
    let has_room = |table: &Table| table.find("kernel").unwrap().size() >= 5 << 20;
    let found = takeover::examine(chip, &mut settings, &|name| COMMANDS.contains(&name), &has_room);
    assert_eq!(chip.operations, 0, "looking writes nothing");
    let report = Shown(found.report(&settings, chip.geometry())).to_string();
    (settings, if found.is_something() { report } else { String::new() })
}

/// The settings that the small loader boots with.
fn glanced(image: &NandImage) -> Settings {
    let chip = &mut TestChip::from(image.clone());
    let mut settings = chip.settings();
    takeover::glance(chip, &mut settings);
    settings
}

/// Where the kernel and the root start, and the root's number.
fn places(settings: &Settings, image: &NandImage) -> (u32, u32, usize) {
    let table = Table::of(settings, image.geometry()).unwrap();
    let [kernel, root] = ["kernel", "root"].map(|name| table.find(name).unwrap());
    (
        kernel.start,
        root.start,
        table.partitions().iter().position(|partition| partition.area == root).unwrap(),
    )
}
