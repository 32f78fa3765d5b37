//! The `bootargs` that mount a root, and what is wrong with others.

use crate::root::Root;
use stepstone_formats::image::FileSystem;
use stepstone_formats::linux::command_line::{arguments, value};
use stepstone_io::number::decimal;
use stepstone_io::text::split_once;
use stepstone_storage::bootargs::{self, Named};
use stepstone_storage::partitions::{Role, Table};
use ufmt::uwrite;

type Line = heapless::String<160>;

/// How Linux sees the root's partition.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub index: usize,
    pub has_mtdblock: bool,
    /// Where UBI looks for its second header unless it is told.
    pub usual_header_offset: u32,
}

/// The line for a root that says enough. For the factory's root, it is the factory's.
pub(crate) fn for_root(root: &Root, Place { index, has_mtdblock, .. }: Place) -> Option<Line> {
    let mut line = Line::try_from("noinitrd ").ok()?;
    match (root.system, &root.volume) {
        (FileSystem::Other, _) | (FileSystem::Ubi, None) => return None,
        (_, Some(volume)) if volume.name.is_empty() => {
            uwrite!(line, "ubi.mtd={},{} root=ubi0_{}", index, volume.header_offset, volume.id)
        }
        (_, Some(volume)) => {
            uwrite!(line, "ubi.mtd={},{} root=ubi0:{}", index, volume.header_offset, volume.name.as_str())
        }
        _ => uwrite!(line, "root={}{}", if has_mtdblock { "/dev/mtdblock" } else { "mtd" }, index),
    }
    .ok()?;
    match root.system {
        // Linux finds this one by itself.
        FileSystem::Yaffs2 => Ok(()),
        FileSystem::Jffs2 | FileSystem::Ubi => uwrite!(line, " rootfstype={} rw", root.system.linux_name()),
        _ => uwrite!(line, " rootfstype={} ro", root.system.linux_name()),
    }
    .ok()?;
    // Linux does not look for /linuxrc by itself, and stops if it is told of an init that is not there.
    let has_linuxrc = root.top.map_or(root.system == FileSystem::Yaffs2, |top| top.has_linuxrc);
    uwrite!(line, "{} console=ttySAC0", if has_linuxrc { " init=/linuxrc" } else { "" }).ok()?;
    Some(line)
}

/// Whether `line` has Linux mount its root from NAND.
pub(crate) fn names_flash(line: &str) -> bool {
    arguments(line).any(|word| bootargs::named(word).is_some())
}

/// Why `line` would not mount `root`. Linux goes by a table of the loader's, or else has the root at its own index.
pub(crate) fn fault(
    line: &str,
    root: &Root,
    place: Place,
    table: Result<&Table, usize>,
) -> Option<&'static str> {
    let last = |prefix| arguments(line).filter_map(|word| value(word, prefix)).last();
    let is_root = |named: &Named| match table {
        Ok(table) => named.area(table).is_some_and(|area| area.role == Role::Root),
        Err(own) => named.index().is_none_or(|index| index == own),
    };
    let is_ubi = root.system == FileSystem::Ubi;
    let mut named = arguments(line).filter_map(bootargs::named);
    let Some(named) = named.find(|named| named.is_ubi() == is_ubi && is_root(named)) else {
        return Some(if is_ubi {
            "has no ubi.mtd= for its partition"
        } else {
            "has no root= for its partition"
        });
    };
    if let Some(volume) = &root.volume {
        let offset = named.options.split(',').nth(1).and_then(decimal).filter(|&offset| offset != 0);
        if offset.unwrap_or(place.usual_header_offset) != volume.header_offset {
            return Some("lacks the image's header offset in ubi.mtd=");
        }
        let name = last("root=ubi").map(|name| split_once(name, b':').map(|(_, name)| name));
        if name.is_none_or(|name| name.is_some_and(|name| name != volume.name && !volume.name.is_empty())) {
            return Some("has no root= for its volume");
        }
    }
    let is_its_type =
        |name: &str| name == root.system.linux_name() || (name, root.system) == ("yaffs", FileSystem::Yaffs2);
    let needs_type = matches!(root.system, FileSystem::Jffs2 | FileSystem::Ubi);
    if !last("rootfstype=").map_or(!needs_type, |names| names.split(',').any(is_its_type)) {
        return Some("lacks the right rootfstype=");
    }
    let lacks_linuxrc = root.top.is_some_and(|top| !top.has_linuxrc);
    (lacks_linuxrc && last("init=") == Some("/linuxrc")).then_some("starts a /linuxrc that it lacks")
}
