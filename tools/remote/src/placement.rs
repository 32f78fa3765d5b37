//! Fitting a backup to a chip whose bad blocks are elsewhere.
//!
//! Loaders and kernels are read by skipping bad blocks, and flash file systems do not mind where a block
//! is. So in each partition the backup's good blocks go, in order, to the chip's good blocks:
//!
//! | Block of the partition | 0 | 1 | 2 | 3 | 4 |
//! |---|---|---|---|---|---|
//! | Backup | a | bad | b | c | empty |
//! | Chip | bad | a | b | bad | c |
//!
//! The old chip's wear stays behind: flipped bits are repaired, and stand-ins take the place of their homes.

use crate::Error;
use std::collections::BTreeSet;
use std::ops::Range;
use stepstone_checks::layout;
use stepstone_image::NandImage;
use stepstone_io::text::Shown;
use stepstone_nand::{self as nand, Block, Chip, Condition, Geometry, Protection, Reader, Route, Walk, ecc};
use stepstone_storage::install::FileSystem;
use stepstone_storage::loader;
use stepstone_storage::partitions::{Role, Table, default_mtdparts};
use stepstone_storage::settings::{self, Settings};
use stepstone_storage::stored_kernel;

/// A backup, taken apart.
pub(crate) struct Backup {
    /// Its blocks of data, repaired.
    image: NandImage,
    settings: Option<Box<Settings>>,
    /// In the order in which they are to be written.
    pub parts: Vec<Part>,
}

/// A partition, or what lies between two.
pub(crate) struct Part {
    pub range: Range<u32>,
    pub role: Role,
    /// The backup's blocks that make it up.
    blocks: Vec<Block>,
}

impl Backup {
    pub fn new(file: &NandImage) -> Result<Self, Error> {
        let (mut file, geometry) = (file.clone(), file.geometry());
        let marked = (0..geometry.blocks()).filter(|&block| file.is_bad(Block(block)) == Ok(true)).count();
        if !layout::could_be_a_chip(geometry, marked as u32) {
            return Err(Error::Unsuitable(format!(
                "the file is no backup: {marked} of its {} blocks look marked as bad",
                geometry.blocks()
            )));
        }
        let mut settings = Box::<Settings>::default();
        let has_settings = settings::load(&mut file, &mut settings).current.is_some();
        if !has_settings {
            stepstone_image::take_over(&mut file, &mut settings);
        }
        let table = Table::of(&settings, geometry);
        // A board whose `mtdparts` is broken is still worth restoring.
        let table = table.or_else(|_| Table::parse(default_mtdparts(geometry), geometry)).map_err(unfit)?;
        let (mut image, mut parts) = (NandImage::new(geometry), Vec::new());
        for (range, role) in layout::parts(&mut file, &table, has_settings) {
            let blocks = take_blocks(&mut file, range.clone(), role, &mut image).map_err(unfit)?;
            parts.push(Part { range, role, blocks });
        }
        if image.pages().next().is_none() {
            return Err(Error::Unsuitable("the file is no backup: it holds nothing but erased pages".into()));
        }
        Ok(Self { image, settings: has_settings.then_some(settings), parts })
    }

    pub fn geometry(&self) -> Geometry {
        self.image.geometry()
    }

    /// What a chip with these `bad` blocks must hold in one part. They are left erased in it.
    pub fn place(&self, part: &Part, bad: &[Block]) -> Result<NandImage, Error> {
        let (geometry, mut from) = (self.geometry(), part.blocks.clone());
        let mut image = NandImage::new(geometry);
        let all: Vec<_> = nand::blocks(&image, part.range.clone()).collect();
        let to: Vec<_> = all.iter().copied().filter(|block| !bad.contains(block)).collect();
        if let (Role::Settings, Some(settings)) = (part.role, &self.settings)
            && (from != all || to != all)
        {
            save_afresh(&mut image, settings, part.range.clone(), bad)?;
            return Ok(image);
        }
        while from.len() > to.len() {
            // Only a file system can do without an empty block in its middle.
            let empty = from.iter().rposition(|&block| is_empty(&self.image, block));
            let spare = empty.filter(|&position| part.role == Role::Root || position == from.len() - 1);
            from.remove(spare.ok_or_else(|| unfit_area(part.range.clone()))?);
        }
        let written: BTreeSet<_> = self.image.pages().map(|(page, _)| page).collect();
        for (from, to) in from.into_iter().zip(to) {
            for (from, to) in geometry.pages_of(from).zip(geometry.pages_of(to)) {
                if written.contains(&from) {
                    image.page_mut(to).copy_from_slice(self.image.page(from));
                }
            }
        }
        Ok(image)
    }
}

/// Copies the blocks that hold a range's data from `file` to `image`, and lists them.
fn take_blocks(
    file: &mut NandImage,
    range: Range<u32>,
    role: Role,
    image: &mut NandImage,
) -> Result<Vec<Block>, nand::Error> {
    let reading = match role {
        Role::Loader => Some(loader::examine_program(file, range.clone())),
        Role::Kernel => Some(stored_kernel::examine(file, range.clone()).1),
        _ => None,
    };
    let route = reading.as_ref().map_or(Route::default(), |reading| reading.route());
    let used: BTreeSet<_> =
        file.pages().map(|(page, _)| page.0 / file.geometry().pages_per_block()).collect();
    let (mut walk, mut blocks) = (Walk::new(file, range, route), Vec::new());
    while let Some(place) = walk.next_block(file)? {
        // In the settings, what a doubtful block holds is taken along by saving them afresh.
        if role == Role::Settings && file.condition(place.home)? == Condition::Doubtful {
            continue;
        }
        if used.contains(&place.at.0) && (place.at != place.home || !nand::is_stand_in(file, place.at)?) {
            repair(file, place.at, place.home, image)?;
        }
        blocks.push(place.home);
    }
    Ok(blocks)
}

/// Copies a block without its flipped bits. Pages whose ECC we cannot judge are copied as they are.
fn repair(file: &NandImage, from: Block, to: Block, image: &mut NandImage) -> Result<(), nand::Error> {
    let geometry = file.geometry();
    let marker = geometry.page_size() + geometry.marker_offset();
    let mut block = NandImage::new(geometry);
    for (index, (from, to)) in geometry.pages_of(from).zip(geometry.pages_of(to)).enumerate() {
        block.page_mut(to).copy_from_slice(file.page(from));
        if index < 2 {
            block.page_mut(to)[marker] = 0xFF;
        }
    }
    let (mut raw, start) = (block.clone(), geometry.block_offset(to));
    let mut reader = Reader::new(&mut block, start..start + geometry.block_size());
    for number in geometry.pages_of(to) {
        let (mut page, repaired) = (nand::PageBuffer::erased(), reader.repaired_bits());
        match reader.next_page() {
            Ok(Some((_, found))) => page.clone_from(found),
            _ => raw.read_raw(number, &mut page)?,
        }
        if let (true, Some(Protection::Ecc(order))) = (reader.repaired_bits() > repaired, reader.protection())
        {
            ecc::encode(&mut page, geometry, order);
        }
        nand::remove_label(&mut page, geometry);
        // A page that is erased but for a flip must stay erased, so that Linux can program it.
        if !nand::is_erased(&mut raw, number)? {
            image.program(number, &page)?;
        }
    }
    Ok(())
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

fn is_erased(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0xFF)
}

/// Whether a block holds no data. JFFS2 marks its free blocks in the spare bytes, and UBI with a 64-byte header.
fn is_empty(image: &NandImage, block: Block) -> bool {
    const UBI_HEADER: usize = 64;
    let geometry = image.geometry();
    geometry.pages_of(block).enumerate().all(|(index, page)| {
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

    fn place(file: &NandImage, bad: &[Block]) -> Result<NandImage, Error> {
        let (backup, mut whole) = (Backup::new(file)?, NandImage::new(GEOMETRY));
        for part in &backup.parts {
            for (page, bytes) in backup.place(part, bad)?.pages() {
                whole.page_mut(page).copy_from_slice(bytes);
            }
        }
        Ok(whole)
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
    fn a_factory_root_keeps_its_start_wherever_its_layout_has_that() {
        const EARLY_ROOT: u32 = 0x26_0000 >> 17;
        let mut zimage = [0; 0x30];
        zimage[0x24..0x28].copy_from_slice(&0x016F_2818_u32.to_le_bytes());
        zimage[0x2C..].copy_from_slice(&0x30_u32.to_le_bytes());
        let backup = backup(&[(KERNEL, &zimage), (EARLY_ROOT, b"UBI#")], &[KERNEL + 5]);
        for bad in [&[][..], &[KERNEL + 1, KERNEL + 2]] {
            assert_eq!(placed(&backup, bad).unwrap(), [(KERNEL, '\0'), (EARLY_ROOT, 'U')]);
        }
    }

    #[test]
    fn flipped_bits_stay_behind_wherever_they_are() {
        let root: Vec<u8> = (0..5 * 128 * 1024_u32).map(|at| (at.wrapping_mul(at) >> 7) as u8).collect();
        let mut builder = stepstone_image::Builder::new(GEOMETRY);
        let sound = builder.write("root", &root).unwrap().finish().unwrap();
        let mut worn = sound.clone();
        // A marker, data, a code, and an erased page.
        for (block, page, byte) in [(1, 0, 2048), (1, 5, 100), (2, 1, 2048), (3, 7, 2048 + 41), (9, 3, 77)] {
            worn.page_mut(nand::Page((ROOT + block) * 64 + page))[byte] ^= 1;
        }
        assert!(place(&worn, &[]).unwrap().pages().eq(sound.pages()));
    }

    #[test]
    fn a_file_of_zeros_or_of_erased_pages_is_no_backup() {
        let mut file = NandImage::new(GEOMETRY);
        assert!(place(&file, &[]).unwrap_err().to_string().contains("nothing but erased pages"));
        (0..1024).for_each(|block| file.page_mut(nand::Page(block * 64)).fill(0));
        assert!(place(&file, &[]).unwrap_err().to_string().contains("1023 of its 1024 blocks look marked"));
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
