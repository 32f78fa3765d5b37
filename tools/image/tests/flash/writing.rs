//! Erasing and writing, on a chip that allows one program per page.

use crate::common::*;
use stepstone_io::source;
use stepstone_nand::ecc::Order;
use stepstone_nand::{self as nand, Block, Chip, Error, Geometry, Method, Page, WriteError, Writer};

const START: u32 = 0x6_0000;

fn write(chip: &mut TestChip, blocks: u32, bytes: &[u8], method: Method) -> Result<Writer, WriteError> {
    let end = START + blocks * chip.geometry().block_size();
    let mut writer = Writer::new(chip, START..end, bytes.len() as u32, method)?;
    writer.write(chip, bytes, &mut |_| true).map(|()| writer)
}

/// The code as the S3C2440's manual defines it, a bit at a time. It shares nothing with the product's.
fn reference_code(step: &[u8]) -> [u8; 3] {
    let parity = |wanted: &dyn Fn(usize, usize) -> bool| {
        let bits = (0..step.len()).flat_map(|index| (0..8).map(move |bit| (index, bit)));
        bits.filter(|&(index, bit)| wanted(index, bit) && step[index] >> bit & 1 == 1).count() as u8 % 2
    };
    let lines =
        |k: usize| parity(&|index, _| index >> k & 1 == 1) << 1 | parity(&|index, _| index >> k & 1 == 0);
    let columns = |k: usize| parity(&|_, bit| bit >> k & 1 == 1) << 1 | parity(&|_, bit| bit >> k & 1 == 0);
    [
        !(lines(3) << 6 | lines(2) << 4 | lines(1) << 2 | lines(0)),
        !(lines(7) << 6 | lines(6) << 4 | lines(5) << 2 | lines(4)),
        !(columns(2) << 6 | columns(1) << 4 | columns(0) << 2 | lines(8)),
    ]
}

/// A page and its spare bytes as Linux writes them.
fn reference_page(data: &[u8], order: Order) -> Vec<u8> {
    let (step, places): (usize, Vec<usize>) = match (data.len(), order) {
        (2048, _) => (256, (40..64).collect()),
        (_, Order::Soft) => (256, vec![0, 1, 2, 3, 6, 7]),
        (_, _) => (512, vec![0, 1, 2]),
    };
    let codes = data.chunks(step).map(reference_code).flat_map(|[first, second, third]| match order {
        Order::Soft => [second, first, third | 3],
        _ => [first, second, third],
    });
    let mut spare = vec![0xFF; data.len() / 32];
    places.into_iter().zip(codes).for_each(|(place, byte)| spare[place] = byte);
    [data, &spare].concat()
}

#[test]
fn pages_equal_those_of_independent_code_in_both_directions() {
    for (geometry, order) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, Order::Soft), (g, Order::Hard)]) {
        let data = noise(8, 8 * geometry.page_size());
        let (mut ours, mut theirs) = (TestChip::new(geometry), TestChip::new(geometry));
        write(&mut ours, 1, &data, Method { order, ..ERASING }).unwrap();
        for (page, bytes) in (geometry.page_at(START).0..).map(Page).zip(data.chunks(geometry.page_size())) {
            let reference = reference_page(bytes, order);
            assert_eq!(ours.image.page(page), reference, "{geometry:?} {order:?}");
            theirs.image.page_mut(page).copy_from_slice(&reference);
        }
        assert_eq!(theirs.read(START..geometry.size(), data.len()), Ok(data));
    }
}

#[test]
fn another_layout_is_an_ecc_error_with_its_offset() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = TestChip::new(geometry);
        let mut page = reference_page(&noise(8, geometry.page_size()), Order::Soft);
        let spare = &mut page[geometry.page_size()..];
        if geometry.has_large_pages() {
            spare.rotate_left(32)
        } else {
            spare.rotate_left(8)
        }
        chip.image.page_mut(geometry.page_at(START)).copy_from_slice(&page);
        assert_eq!(
            chip.read(START..geometry.size(), 1),
            Err(source::Error::Flash(Error::Uncorrectable(START)))
        );
    }
}

#[test]
fn every_flipped_bit_of_a_written_step_is_repaired_and_two_are_reported() {
    for geometry in BOTH_PAGE_SIZES {
        let (mut chip, data) = (TestChip::new(geometry), noise(9, 4 * geometry.page_size()));
        write(&mut chip, 1, &data, ERASING).unwrap();
        let code = geometry.page_size() + if geometry.has_large_pages() { 40 } else { 0 };
        for (byte, bit) in (0..256).chain(code..code + 3).flat_map(|byte| (0..8).map(move |bit| (byte, bit)))
        {
            chip.image.page_mut(geometry.page_at(START))[byte] ^= 1 << bit;
            assert_eq!(chip.read(START..geometry.size(), 256).unwrap(), data[..256]);
            chip.image.page_mut(geometry.page_at(START))[byte] ^= 1 << bit;
        }
        chip.image.flip_bit(START + 3, 1);
        chip.image.flip_bit(START + 200, 6);
        assert_eq!(
            chip.read(START..geometry.size(), 1),
            Err(source::Error::Flash(Error::Uncorrectable(START)))
        );
    }
}

#[test]
fn a_flipped_bit_in_every_512_bytes_as_the_data_sheets_allow_is_repaired() {
    for (geometry, order) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, Order::Soft), (g, Order::Hard)]) {
        let (mut chip, data) = (TestChip::new(geometry), noise(9, 8 * geometry.page_size() - 400));
        write(&mut chip, 1, &data, Method { order, ..ERASING }).unwrap();
        (0..data.len() as u32).step_by(512).for_each(|at| chip.image.flip_bit(START + at + at / 256, 3));
        assert!(chip.read(START..geometry.size(), data.len()) == Ok(data), "{geometry:?} {order:?}");
    }
}

#[test]
fn pages_of_ff_are_never_programmed_and_take_data_later() {
    for geometry in BOTH_PAGE_SIZES {
        let (mut chip, page_size) = (TestChip::new(geometry), geometry.page_size());
        let mut image = vec![0xFF; geometry.block_size() as usize];
        image[..page_size + 1].copy_from_slice(&noise(10, page_size + 1));
        write(&mut chip, 1, &image, ERASING).unwrap();
        assert_eq!((chip.programmed.len(), chip.image.pages().count()), (2, 2));

        let (later, third) = (noise(11, page_size), START + 2 * page_size as u32);
        let mut writer = Writer::new(&mut chip, third..geometry.size(), later.len() as u32, PLAIN).unwrap();
        writer.write(&mut chip, &later, &mut |_| true).unwrap();
        assert_eq!(chip.read(third..geometry.size(), page_size), Ok(later));
    }
}

#[test]
fn yaffs2_tags_go_to_the_free_spare_bytes() {
    let geometry = Geometry::K9F1G08;
    let (data, tags) = (noise(11, 2048), [&[0, 0x10, 0, 0][..], &noise(12, 24)].concat());
    for at in [0, 2] {
        let mut chunk = [&data[..], &[0xFF; 64]].concat();
        chunk[2048 + at..][..tags.len()].copy_from_slice(&tags);
        let mut chip = TestChip::new(geometry);
        write(&mut chip, 2, &chunk.repeat(65), Method { yaffs2: true, ..ERASING }).unwrap();
        let mut wanted = reference_page(&data, Order::Soft);
        wanted[2050..][..tags.len()].copy_from_slice(&tags);
        assert_eq!(chip.image.pages().filter(|(_, page)| *page == wanted).count(), 65);
        assert_eq!(chip.bad_blocks(), []);
    }
}

#[test]
fn a_yaffs_image_for_other_pages_is_refused_before_any_erase() {
    for (geometry, length) in [(Geometry::K9F1208, 2112), (Geometry::K9F1G08, 3 * 528)] {
        let mut chip = TestChip::new(geometry);
        let outcome = write(&mut chip, 1, &noise(1, length), Method { yaffs2: true, ..ERASING });
        assert_eq!((outcome.err(), chip.operations), (Some(WriteError::NotYaffs2), 0));
    }
}

#[test]
fn blocks_that_fail_are_retired_and_their_contents_move_on() {
    for geometry in BOTH_PAGE_SIZES {
        let (mut chip, first) = (TestChip::new(geometry), geometry.block_at(START).0);
        let data = noise(12, 4 * geometry.block_size() as usize - 7);
        chip.failing_erases.insert(Block(first + 1));
        chip.failing_programs.insert(Page(geometry.first_page(Block(first + 3)).0 + 9));
        // This block reports success, but cannot hold its data.
        chip.stuck.extend((0..8).map(|byte| (geometry.block_offset(Block(first + 4)) + byte, 0xFF)));
        nand::mark_bad(&mut chip, Block(first + 5)).unwrap();
        let writer = write(&mut chip, 8, &data, ERASING).unwrap();
        assert_eq!((writer.retired, writer.skipped), (3, 1));
        assert_eq!(chip.bad_blocks(), [1, 3, 4, 5].map(|block| first + block));
        assert_eq!(chip.read(START..geometry.size(), data.len()), Ok(data));
    }
}

#[test]
fn a_block_whose_first_page_fails_takes_its_mark_in_the_second() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    chip.failing_programs.insert(Page(3 * 64));
    assert_eq!(write(&mut chip, 2, b"data", ERASING).unwrap().retired, 1);
    assert_eq!(chip.bad_blocks(), [3]);
}

#[test]
fn a_stuck_bit_that_the_ecc_repairs_does_not_cost_a_block() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    chip.stuck.push((START, 0x80));
    assert_eq!(write(&mut chip, 1, b"text has no high bits", ERASING).unwrap().retired, 0);
}

#[test]
fn flips_that_the_ecc_repairs_cost_no_block_whatever_the_data() {
    for (geometry, order) in BOTH_PAGE_SIZES.into_iter().flat_map(|g| [(g, Order::Soft), (g, Order::Hard)]) {
        // Pairs of equal bytes of even parity have a blank code, like a page that was written without ECC.
        let even =
            noise(1, 20_000).into_iter().map(|byte| byte & 0x7E | (byte & 0x7E).count_ones() as u8 & 1);
        let (mut chip, data) = (TestChip::new(geometry), even.flat_map(|byte| [byte; 2]).collect::<Vec<_>>());
        chip.stuck.extend((0..40_000).step_by(512).map(|at| (START + at, 0x80)));
        assert_eq!(write(&mut chip, 8, &data, Method { order, ..ERASING }).unwrap().retired, 0);
        assert!(chip.read(START..geometry.size(), data.len()) == Ok(data));
    }
}

#[test]
fn the_same_data_failing_in_block_after_block_stops_the_work_and_leaves_no_marks() {
    for geometry in BOTH_PAGE_SIZES {
        let blocks = || (0..20).map(|index| Block(geometry.block_at(START).0 + index));
        let [mut garbles, mut never_programs, mut never_erases] = [(); 3].map(|()| TestChip::new(geometry));
        garbles.stuck.extend(blocks().map(|block| (geometry.block_offset(block), 0xFF)));
        never_programs.failing_programs.extend(blocks().map(|block| geometry.first_page(block)));
        never_erases.failing_erases.extend(blocks());
        for chip in [&mut garbles, &mut never_programs, &mut never_erases] {
            assert_eq!(write(chip, 20, b"data", ERASING).err(), Some(WriteError::KeepsFailing(START)));
        }
        assert_eq!(write(&mut garbles, 2, b"data", ERASING).err(), Some(WriteError::Mismatch(START)));
        let erased = nand::erase(&mut never_erases, START..geometry.size(), &mut |_| true);
        assert_eq!(erased, Err(WriteError::KeepsFailing(START)));
        assert!([garbles, never_programs, never_erases].iter_mut().all(|chip| chip.bad_blocks().is_empty()));
    }
}

#[test]
fn a_bit_that_is_wrong_where_the_soc_reads_without_ecc_fails_the_write_and_shows_in_a_scan() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = TestChip::new(geometry);
        let text: Vec<u8> = noise(1, 9000).into_iter().map(|byte| byte & 0x7F).collect();
        let burn = |chip: &mut TestChip| {
            Writer::new(chip, 0..0x2_0000, 9000, ERASING).unwrap().write(chip, &text, &mut |_| true)
        };
        let scan = |chip: &mut TestChip| nand::wear::scan(chip, 0..0x2_0000, &mut |_| true).unwrap();
        chip.stuck.push((4096, 0x80));
        assert_eq!((burn(&mut chip), scan(&mut chip).unchecked_flip), (Ok(()), None));
        chip.image.flip_bit(1271, 3);
        assert_eq!(scan(&mut chip).unchecked_flip, Some(1271));
        chip.stuck.push((2048, 0x80));
        assert_eq!(burn(&mut chip), Err(WriteError::UncheckedBit(2048)));
    }
}

#[test]
fn a_failure_in_mid_block_spares_the_pages_before() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    let before = noise(1, 2048);
    write(&mut chip, 1, &before, ERASING).unwrap();
    chip.failing_programs.insert(Page(3 * 64 + 1));
    let mut writer = Writer::new(&mut chip, START + 2048..0x10_0000, 4, PLAIN).unwrap();
    assert_eq!(
        writer.write(&mut chip, b"more", &mut |_| true),
        Err(Error::ProgramFailed(START + 2048).into())
    );
    assert_eq!(chip.read(START..0x10_0000, 2048), Ok(before));
}

#[test]
fn erasing_spares_marked_blocks_and_scrubbing_stays_in_its_range() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = TestChip::new(geometry);
        for (block, page) in [(7, 0), (9, 1), (20, 0)] {
            let page = Page(geometry.first_page(Block(block)).0 + page);
            chip.image.page_mut(page)[geometry.page_size() + geometry.marker_offset()] = 0;
        }
        let marks = chip.outside(0..0);
        let erased = nand::erase(&mut chip, 0..geometry.size(), &mut |_| true).unwrap();
        assert_eq!((erased.skipped, erased.blocks, chip.outside(0..0)), (3, geometry.blocks() - 3, marks));
        nand::scrub(&mut chip, 8 * geometry.block_size()..20 * geometry.block_size(), &mut |_| true).unwrap();
        assert_eq!(chip.bad_blocks(), [7, 20]);
    }
}

#[test]
fn a_plain_write_over_unerased_pages_fails_before_it_changes_anything() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = TestChip::new(geometry);
        let used = START + geometry.block_size() + 5 * geometry.page_size() as u32;
        chip.image.page_mut(geometry.page_at(used))[9] = 0;
        let outcome = write(&mut chip, 4, &noise(1, geometry.block_size() as usize + 1), PLAIN);
        assert_eq!((outcome.err(), chip.operations), (Some(WriteError::NotErased(used)), 0));
    }
}

#[test]
fn ranges_off_the_chip_or_off_a_boundary_are_refused() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    let keep_going = &mut |_| true;
    assert_eq!(nand::erase(&mut chip, 0x800..0x2_0000, keep_going), Err(WriteError::Unaligned(0x2_0000)));
    assert_eq!(nand::erase(&mut chip, 0..u32::MAX, keep_going), Err(WriteError::PastEnd));
    assert_eq!(Writer::new(&mut chip, 1..0x800, 1, PLAIN).err(), Some(WriteError::Unaligned(0x800)));
    assert_eq!(nand::mark_bad(&mut chip, Block(0)), Err(WriteError::BootBlock));
    assert_eq!(nand::mark_bad(&mut chip, Block(1024)), Err(WriteError::PastEnd));
    assert_eq!(chip.operations, 0);
}

#[test]
fn the_watcher_sees_every_block_and_can_cancel() {
    let mut chip = TestChip::new(Geometry::K9F1208);
    let mut writer = Writer::new(&mut chip, START..0x10_0000, 0x1_0000, ERASING).unwrap();
    let mut seen = Vec::new();
    let outcome = writer.write(&mut chip, &noise(1, 0x1_0000), &mut |progress| {
        seen.push(progress.done);
        seen.len() < 2
    });
    assert_eq!(
        (outcome, seen, chip.programmed.len()),
        (Err(WriteError::Cancelled), vec![0x4000, 0x8000], 64)
    );
}
