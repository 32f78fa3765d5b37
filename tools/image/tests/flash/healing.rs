//! Kernels on flash that wears: doubtful markers, and refreshing before flips add up.

use crate::common::*;
use std::ops::Range;
use stepstone_formats::image::uimage::Header;
use stepstone_io::source::Source;
use stepstone_nand::{self as nand, Block, Chip, Geometry, Left, Page, Reader, Refreshed, Writer};
use stepstone_storage::partitions::{Table, loader_area};
use stepstone_storage::{settings, stored_kernel, takeover};

const START: u32 = 0x6_0000;

/// A kernel of two and a half blocks, in a partition of eight.
#[derive(Clone)]
struct Stored {
    chip: TestChip,
    file: Vec<u8>,
    range: Range<u32>,
}

impl Stored {
    fn new(geometry: Geometry, has_checksum: bool) -> Self {
        let range = START..START + 8 * geometry.block_size();
        let mut stored = Self { chip: TestChip::new(geometry), file: Vec::new(), range };
        stored.write(1, 5 * geometry.block_size() / 2, has_checksum);
        stored
    }

    fn write(&mut self, seed: u64, length: u32, has_checksum: bool) {
        self.file = zimage(seed, length as usize);
        if has_checksum {
            self.file = [&Header::for_kernel("Linux", &self.file).to_bytes()[..], &self.file].concat();
        }
        let mut writer =
            Writer::new(&mut self.chip, self.range.clone(), self.file.len() as u32, ERASING).unwrap();
        writer.write(&mut self.chip, &self.file, &mut |_| true).unwrap();
    }

    fn block(&self, index: u32) -> Block {
        Block(self.chip.geometry().block_at(START).0 + index)
    }

    fn flip(&mut self, block: u32, byte: u32) {
        self.chip.image.flip_bit(self.chip.geometry().block_offset(self.block(block)) + byte, 2);
    }

    fn flip_marker(&mut self, block: u32) {
        let (geometry, block) = (self.chip.geometry(), self.block(block));
        self.chip.image.page_mut(geometry.first_page(block))
            [geometry.page_size() + geometry.marker_offset()] ^= 1;
    }

    /// Reads the kernel as a boot does, which must give the file, and refreshes it.
    #[track_caller]
    fn boot(&mut self) -> Refreshed {
        let (found, reading) = stored_kernel::examine(&mut self.chip, self.range.clone());
        let mut bytes = vec![0; found.expect("the kernel is read").1 as usize];
        Reader::along(&mut self.chip, self.range.clone(), reading.route()).read(&mut bytes).unwrap();
        assert!(bytes == self.file, "another kernel was read");
        nand::refresh(&mut self.chip, &reading, self.range.end)
    }

    /// Like `boot`, for flash that reads differently each time: only the checksum shows what was read.
    #[track_caller]
    fn boot_by_checksum(&mut self) {
        let (found, reading) = stored_kernel::examine(&mut self.chip, self.range.clone());
        found.expect("the kernel is read");
        nand::refresh(&mut self.chip, &reading, self.range.end);
    }

    #[track_caller]
    fn assert_boots_without_writing(&mut self) {
        let operations = self.chip.operations;
        self.boot();
        assert_eq!(self.chip.operations, operations);
    }
}

fn each(mut check: impl FnMut(Stored, bool)) {
    for geometry in BOTH_PAGE_SIZES {
        [true, false].into_iter().for_each(|sum| check(Stored::new(geometry, sum), sum));
    }
}

fn refresh_blindly(chip: &mut TestChip, range: &Range<u32>) {
    let reading = stored_kernel::examine(chip, range.clone()).1;
    nand::refresh(chip, &reading, range.end);
}

#[test]
fn a_block_whose_erase_was_cut_never_spoils_its_stand_in_or_costs_a_good_block() {
    let mut stored = Stored::new(Geometry::K9F1208, true);
    stored.flip(0, 700);
    let (home, free) = (stored.block(0), stored.block(3));
    let mut with_stand_in = None;
    stored.chip.for_each_cut(
        |chip| refresh_blindly(chip, &stored.range),
        |chip| {
            let pages = |block| Geometry::K9F1208.pages_of(block);
            let is_whole = |block| pages(block).all(|page| chip.programmed.contains(&page));
            if is_whole(free) && pages(home).all(|page| chip.image.page(page) == stored.chip.image.page(page))
            {
                with_stand_in = Some(chip);
            }
        },
    );
    stored.chip = with_stand_in.unwrap();
    // With the flipped bit, these make one, two or three wrong bits in a step.
    stored.chip.unsettled.push((START + 720, 0x03));
    for _ in 0..50 {
        // Each read draws the cells anew.
        _ = stored_kernel::check(&mut stored.chip, stored.range.clone());
        let mut stored = stored.clone();
        (0..3).for_each(|_| stored.boot_by_checksum());
        assert_eq!(stored.chip.bad_blocks(), []);
    }
}

#[test]
fn a_flipped_marker_bit_costs_no_kernel_even_with_an_older_one_behind_it() {
    each(|mut stored, has_checksum| {
        let size = stored.chip.geometry().block_size();
        stored.write(2, 6 * size, has_checksum);
        stored.write(3, 5 * size / 2, has_checksum);
        for block in 0..3 {
            stored.flip_marker(block);
            stored.assert_boots_without_writing();
        }
    });
}

#[test]
fn a_doubtful_block_is_never_written_and_its_old_data_is_left_out() {
    each(|mut stored, has_checksum| {
        stored.flip_marker(1);
        let geometry = stored.chip.geometry();
        let page = geometry.first_page(stored.block(1));
        let before = stored.chip.image.page(page).to_vec();
        nand::erase(&mut stored.chip, stored.range.clone(), &mut |_| true).unwrap();
        stored.write(2, 3 * geometry.block_size(), has_checksum);
        assert_eq!(stored.chip.image.page(page), before);
        stored.assert_boots_without_writing();
    });
}

#[test]
fn an_older_kernel_that_is_whole_in_a_doubtful_block_never_stands_in_for_a_damaged_one() {
    for geometry in BOTH_PAGE_SIZES {
        let mut stored = Stored::new(geometry, true);
        stored.write(2, 9000, true);
        stored.flip_marker(0);
        stored.write(3, 9000, true);
        stored.assert_boots_without_writing();
        stored.flip(1, 700);
        stored.flip(1, 701);
        assert!(stored_kernel::check(&mut stored.chip, stored.range.clone()).is_err());
    }
}

#[test]
fn its_checksum_or_its_end_tells_that_a_kernels_writer_stepped_over_a_doubtful_block() {
    each(|mut stored, has_checksum| {
        let geometry = stored.chip.geometry();
        stored.flip_marker(1);
        stored.write(2, 3 * geometry.block_size(), has_checksum);
        let (page, mut buffer) = (geometry.first_page(stored.block(2)), nand::PageBuffer::erased());
        stored.chip.read_raw(page, &mut buffer).unwrap();
        nand::remove_label(&mut buffer, geometry);
        stored.chip.image.page_mut(page)[geometry.page_size()..].copy_from_slice(buffer.spare(geometry));
        assert!(stored.chip.read(stored.range.clone(), stored.file.len()) != Ok(stored.file.clone()));
        stored.assert_boots_without_writing();
    });
}

#[test]
fn without_ecc_the_checksum_finds_one_flipped_bit_and_refuses_two() {
    for geometry in BOTH_PAGE_SIZES {
        let mut burned = Stored::new(geometry, true);
        let pages: Vec<Page> = burned.chip.image.pages().map(|(page, _)| page).collect();
        pages
            .into_iter()
            .for_each(|page| burned.chip.image.page_mut(page)[geometry.page_size()..].fill(0xFF));
        for byte in [0, 5, 13, 63, 64, 3000, burned.file.len() as u32 - 1] {
            let mut stored = burned.clone();
            stored.flip(0, byte);
            stored.assert_boots_without_writing();
            stored.flip(0, 4000);
            assert!(stored_kernel::check(&mut stored.chip, stored.range.clone()).is_err());
        }
    }
}

#[test]
fn a_boot_between_two_flips_in_one_step_makes_both_harmless() {
    each(|mut stored, _| {
        let others = stored
            .chip
            .outside(stored.range.start..stored.range.start + 3 * stored.chip.geometry().block_size());
        for (block, byte) in (0..3).flat_map(|block| [(block, 300), (block, 301)]) {
            stored.flip(block, byte);
            assert_eq!(stored.boot(), Refreshed { blocks: 1, left: None });
            stored.assert_boots_without_writing();
        }
        assert!(stored.chip.outside(START..START + 3 * stored.chip.geometry().block_size()) == others);
    });
}

#[test]
fn a_cut_anywhere_in_a_refresh_and_another_in_the_next_loses_nothing() {
    for (has_checksum, block) in [(true, 0), (false, 0), (false, 2)] {
        let mut worn = Stored::new(Geometry::K9F1208, has_checksum);
        worn.flip(block, 700);
        let (range, mut cuts) = (worn.range.clone(), 0);
        let mut recover = |chip: TestChip| {
            let mut stored = Stored { chip, ..worn.clone() };
            stored.boot();
            stored.flip(block, 701);
            stored.boot();
            stored.assert_boots_without_writing();
        };
        worn.chip.for_each_cut(
            |chip| refresh_blindly(chip, &range),
            |chip| {
                cuts += 1;
                if cuts % 140 == 0 {
                    chip.for_each_cut(|chip| refresh_blindly(chip, &range), &mut recover);
                }
                recover(chip);
            },
        );
        assert!(cuts >= 140);
    }
}

#[test]
fn a_stuck_bit_causes_one_refresh_and_the_next_flip_another() {
    each(|mut stored, _| {
        let byte = (1000..).find(|&byte| stored.file[byte] & 4 == 0).unwrap() as u32;
        stored.chip.stuck.push((START + byte, 4));
        stored.flip(0, byte);
        assert_eq!(stored.boot().blocks, 1);
        stored.assert_boots_without_writing();
        stored.flip(0, 9000);
        assert_eq!(stored.boot().blocks, 1);
        stored.assert_boots_without_writing();
    });
}

#[test]
fn a_block_that_keeps_wearing_is_refreshed_a_thousand_times_and_then_reported() {
    let mut stored = Stored::new(Geometry::K9F1208, true);
    stored.write(1, 5000, true);
    for _ in 0..nand::REFRESHES_PER_BLOCK {
        stored.flip(0, 700);
        assert_eq!(stored.boot().blocks, 1);
    }
    stored.flip(0, 700);
    assert_eq!(stored.boot(), Refreshed { blocks: 0, left: Some(Left::WornOut) });
    stored.assert_boots_without_writing();
}

#[test]
fn one_boot_refreshes_only_so_much_and_the_next_goes_on() {
    let mut stored = Stored::new(Geometry::K9F1G08, true);
    (0..3).for_each(|block| stored.flip(block, 700));
    assert_eq!(stored.boot(), Refreshed { blocks: 2, left: Some(Left::ForLater) });
    assert_eq!(stored.boot(), Refreshed { blocks: 1, left: None });
}

#[test]
fn only_an_erased_block_is_borrowed_and_without_one_the_wear_is_reported() {
    each(|mut stored, _| {
        let geometry = stored.chip.geometry();
        for block in 3..8 {
            let last = geometry.pages_of(stored.block(block)).last().unwrap();
            stored.chip.image.page_mut(last)[0] = 0;
        }
        stored.flip(1, 700);
        assert_eq!(stored.boot(), Refreshed { blocks: 0, left: Some(Left::NoRoom) });
        stored.assert_boots_without_writing();
    });
}

#[test]
fn a_block_that_may_not_or_will_not_be_rewritten_keeps_its_stand_in() {
    let troubles: [fn(&mut Stored); 3] = [
        |stored| stored.flip_marker(1),
        |stored| _ = stored.chip.failing_erases.insert(stored.block(1)),
        |stored| {
            _ = stored
                .chip
                .failing_programs
                .insert(stored.chip.geometry().page_at(START + stored.chip.geometry().block_size() + 4096))
        },
    ];
    for trouble in troubles {
        each(|mut stored, has_checksum| {
            trouble(&mut stored);
            stored.flip(1, 700);
            (0..3).for_each(|_| _ = stored.boot());
            stored.flip(1, 701);
            stored.assert_boots_without_writing();

            // The stand-in wears too, and so do the blocks beside it.
            for byte in [800, 801, 802] {
                let holder = (3..8).find(|&index| {
                    let block = stored.block(index);
                    nand::is_stand_in(&mut stored.chip, block).unwrap()
                });
                stored.flip(holder.unwrap(), byte);
                stored.flip(2, byte);
                assert_eq!(stored.boot().blocks, 2);
            }
            stored.assert_boots_without_writing();

            stored.write(2, stored.chip.geometry().block_size() * 3 / 2, has_checksum);
            stored.flip(0, 700);
            assert_eq!(stored.boot().blocks, 1);
        });
    }
}

#[test]
fn a_stand_in_left_by_a_cut_is_not_mixed_into_the_next_kernel() {
    for has_checksum in [true, false] {
        let mut worn = Stored::new(Geometry::K9F1208, has_checksum);
        worn.flip(0, 700);
        let range = worn.range.clone();
        worn.chip.for_each_cut(
            |chip| refresh_blindly(chip, &range),
            |chip| {
                let mut stored = Stored { chip, ..worn.clone() };
                stored.write(2, 9000, has_checksum);
                stored.flip(0, 800);
                stored.boot();
                stored.assert_boots_without_writing();
            },
        );
    }
}

#[test]
fn ten_thousand_boots_with_a_new_flip_before_each_all_find_the_kernel_and_the_settings() {
    for geometry in BOTH_PAGE_SIZES {
        let (mut stored, mut random) = (Stored::new(geometry, true), fastrand::Rng::with_seed(14));
        let mut settings = stored.chip.settings();
        settings.set("owner", "me").unwrap();
        settings::save(&mut stored.chip, &settings).unwrap();
        let pages = geometry.page_at(loader_area(geometry).end).0..geometry.page_at(stored.range.end).0;
        let mut refreshed = 0;
        for boot in 0..5000 {
            let page = stored.chip.image.page_mut(Page(random.u32(pages.clone())));
            page[random.usize(..page.len())] ^= 1 << random.u32(..8);
            // Chance alone would seldom hit a marker.
            if boot == 4000 {
                stored.flip_marker(1);
            }
            if settings::load(&mut stored.chip, &mut settings).needs_refresh() {
                settings::refresh(&mut stored.chip).unwrap();
            }
            assert_eq!(settings.get("owner"), Some("me"), "boot {boot}");
            refreshed += stored.boot().blocks;
        }
        assert!(refreshed > 500, "{refreshed}");
    }
}

#[test]
fn a_refreshed_block_is_not_taken_for_a_file_system() {
    each(|mut stored, _| {
        stored.flip(0, 700);
        assert_eq!(stored.boot().blocks, 1);
        let settings = stored.chip.settings();
        let area = Table::of(&settings, stored.chip.geometry()).unwrap().find("kernel").unwrap();
        assert_eq!(takeover::hazard(&mut stored.chip, &settings, area, area.size()), None);
    });
}
