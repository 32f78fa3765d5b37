//! Fitting a backup to a chip whose bad blocks are elsewhere.
//!
//! Loaders and kernels are read by skipping bad blocks, and flash file systems do not mind where a block
//! is. So in each partition the backup's good blocks go, in order, to the chip's good blocks:
//!
//! | Block of the partition | 0 | 1 | 2 | 3 | 4 |
//! |---|---|---|---|---|---|
//! | Backup | a | bad | b | c | empty |
//! | Chip | bad | a | b | bad | c |

use crate::Error;
use std::collections::BTreeSet;
use std::ops::Range;
use stepstone_image::NandImage;
use stepstone_io::text::Shown;
use stepstone_nand::{self as nand, Block, Chip, Geometry, Page};
use stepstone_storage::install::FileSystem;
use stepstone_storage::partitions::{FIXED_END, Role, Table, default_mtdparts, loader_area};
use stepstone_storage::settings::{self, Settings};

/// Where the factory's loader ends and its parameters start.
const FACTORY_PARAMETERS: u32 = 0x4_0000;

/// What a chip with these `bad` blocks must hold to work as the backed-up one did. They are left erased in it.
pub(crate) fn place(backup: &NandImage, bad: &[Block]) -> Result<NandImage, Error> {
    let (mut backup, geometry) = (backup.clone(), backup.geometry());
    let mut settings = Settings::new();
    let has_settings = settings::load(&mut backup, &mut settings).current.is_some();
    let table = Table::of(&settings, geometry);
    // A board whose `mtdparts` is broken is still worth restoring.
    let table = table.or_else(|_| Table::parse(default_mtdparts(geometry), geometry)).map_err(unfit)?;
    let settings_start = if has_settings { loader_area(geometry).end } else { FACTORY_PARAMETERS };
    let mut edges = BTreeSet::from([0, settings_start, FIXED_END, geometry.size()]);
    let areas = || table.partitions().iter().map(|partition| partition.area);
    edges.extend(areas().flat_map(|area| [area.start, area.end]).filter(|&edge| edge > FIXED_END));

    let written: BTreeSet<_> = backup.pages().map(|(page, _)| page).collect();
    let mut image = NandImage::new(geometry);
    for (&start, &end) in edges.iter().zip(edges.iter().skip(1)) {
        let blocks = || nand::blocks(&NandImage::new(geometry), start..end);
        let mut from: Vec<_> = blocks().filter(|&block| backup.is_bad(block) == Ok(false)).collect();
        let to: Vec<_> = blocks().filter(|block| !bad.contains(block)).collect();
        if has_settings && start == settings_start && from != to {
            save_afresh(&mut image, &settings, start..end, bad)?;
            continue;
        }
        let is_root = areas().any(|area| area.start == start && area.role == Role::Root);
        while from.len() > to.len() {
            // Only a file system can do without an empty block in its middle.
            let empty = from.iter().rposition(|&block| is_empty(&backup, block));
            let spare = empty.filter(|&position| is_root || position == from.len() - 1);
            from.remove(spare.ok_or_else(|| unfit_area(start..end))?);
        }
        for (from, to) in from.into_iter().zip(to) {
            for (from, to) in pages(geometry, from).zip(pages(geometry, to)) {
                if written.contains(&from) {
                    image.page_mut(to).copy_from_slice(backup.page(from));
                }
            }
        }
    }
    Ok(image)
}

/// Each copy of the settings has its own place, so they are saved as the board would, not moved.
fn save_afresh(
    image: &mut NandImage,
    settings: &Settings,
    area: Range<u32>,
    bad: &[Block],
) -> Result<(), Error> {
    let bad: Vec<_> = nand::blocks(image, area).filter(|block| bad.contains(block)).collect();
    bad.iter().try_for_each(|&block| nand::mark_bad(image, block)).map_err(unfit)?;
    settings::save(image, settings).map_err(unfit)?;
    bad.iter().try_for_each(|&block| image.erase(block)).map_err(unfit)
}

fn pages(geometry: Geometry, block: Block) -> impl Iterator<Item = Page> {
    (geometry.first_page(block).0..).take(geometry.pages_per_block() as usize).map(Page)
}

fn is_erased(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0xFF)
}

/// Whether a block holds no data. JFFS2 marks its free blocks in the spare bytes, and UBI with a 64-byte header.
fn is_empty(image: &NandImage, block: Block) -> bool {
    const UBI_HEADER: usize = 64;
    let geometry = image.geometry();
    pages(geometry, block).enumerate().all(|(index, page)| {
        let data = &image.page(page)[..geometry.page_size()];
        is_erased(data)
            || (index == 0 && FileSystem::of(data) == FileSystem::Ubi && is_erased(&data[UBI_HEADER..]))
    })
}

fn unfit<T>(reason: T) -> Error
where
    Shown<T>: std::fmt::Display,
{
    Error::Unsuitable(format!("the backup cannot be put on this chip: {}", Shown(reason)))
}

fn unfit_area(Range { start, end }: Range<u32>) -> Error {
    unfit(format!("{start:#x}-{end:#x} has too few good blocks for what it held").as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GEOMETRY: Geometry = Geometry::K9F1G08;
    /// The first blocks of the default partitions.
    const KERNEL: u32 = 3;
    const ROOT: u32 = 43;

    fn backup(blocks: &[(u32, &[u8])], bad: &[u32]) -> NandImage {
        let mut image = NandImage::new(GEOMETRY);
        for &(block, bytes) in blocks {
            image.page_mut(GEOMETRY.first_page(Block(block)))[..bytes.len()].copy_from_slice(bytes);
        }
        bad.iter().for_each(|&block| nand::mark_bad(&mut image, Block(block)).unwrap());
        image
    }

    fn placed(backup: &NandImage, bad: &[u32]) -> Result<Vec<(u32, char)>, Error> {
        let image = place(backup, &bad.iter().copied().map(Block).collect::<Vec<_>>())?;
        Ok(image
            .pages()
            .map(|(page, bytes)| (page.0 / GEOMETRY.pages_per_block(), bytes[0].into()))
            .collect())
    }

    #[test]
    fn blocks_move_within_their_partition_and_marks_stay_behind() {
        let backup =
            backup(&[(KERNEL, b"a"), (KERNEL + 2, b"b"), (KERNEL + 3, b"c"), (ROOT, b"r")], &[KERNEL + 1]);
        let expected = [(KERNEL + 1, 'a'), (KERNEL + 2, 'b'), (KERNEL + 4, 'c'), (ROOT, 'r')];
        assert_eq!(placed(&backup, &[KERNEL, KERNEL + 3]).unwrap(), expected);
    }

    #[test]
    fn a_file_system_gives_up_a_free_block_but_a_kernel_keeps_its_gaps() {
        let mut full: Vec<(u32, &[u8])> = (ROOT..1024).map(|block| (block, &b"UBI#"[..])).collect();
        full.push((1023, &[b'd'; 100]));
        assert_eq!(placed(&backup(&full, &[]), &[500]).unwrap().last(), Some(&(1023, 'd')));
        let error = placed(&backup(&[(KERNEL, b"a"), (ROOT - 1, b"z")], &[]), &[10]).unwrap_err();
        assert!(error.to_string().contains("0x60000-0x560000 has too few good blocks"), "{error}");
    }

    #[test]
    fn the_newest_settings_survive_the_loss_of_either_block() {
        let (mut backup, mut settings) = (backup(&[], &[]), Settings::new());
        for value in ["old", "new"] {
            settings.set("age", value).unwrap();
            settings::save(&mut backup, &settings).unwrap();
        }
        for bad in [Block(1), Block(2)] {
            let mut image = place(&backup, &[bad]).unwrap();
            nand::mark_bad(&mut image, bad).unwrap();
            settings::load(&mut image, &mut settings);
            assert_eq!(settings.get("age"), Some("new"));
        }
    }
}
