//! Installing files into partitions.

use crate::common::*;
use stepstone_fast::unpack;
use stepstone_formats::image::{self, Kind, uimage};
use stepstone_image::{Builder, pack_kernel, pack_kernel_with};
use stepstone_nand::wear;
use stepstone_nand::{Chip, Geometry, WriteError};
use stepstone_storage::install::{self, Error, Install, PIECE_SIZE};
use stepstone_storage::partitions::{Area, Table};

/// A chip whose kernel and root have four blocks each, with something after them.
fn small_layout(geometry: Geometry) -> TestChip {
    let size = 4 * geometry.block_size();
    let mut builder = Builder::new(geometry);
    builder.set("mtdparts", &format!("nand:{size}@0x60000(kernel),{size}(root),{size}(data)")).unwrap();
    TestChip::from(builder.write("data", &noise(0, 5000)).unwrap().finish().unwrap())
}

fn area(chip: &mut TestChip, name: &str) -> Area {
    Table::of(&chip.settings(), chip.geometry()).unwrap().find(name).unwrap()
}

fn blocks_opening_with(head: &[u8], block_size: usize, count: usize) -> Vec<u8> {
    let mut block = [head, &noise(1, 100)].concat();
    block.resize(block_size, 0xFF);
    block.repeat(count)
}

fn ubi(page_size: u32, block_size: usize) -> Vec<u8> {
    let head = [&b"UBI#"[..], &[0; 16], &(2 * page_size).to_be_bytes()].concat();
    blocks_opening_with(&head, block_size, (256 << 10) / block_size)
}

#[test]
fn with_one_bad_block_the_others_are_used_to_the_byte_and_no_further() {
    for geometry in BOTH_PAGE_SIZES {
        let mut chip = small_layout(geometry);
        let (root, room) = (area(&mut chip, "root"), 3 * geometry.block_size() as usize);
        chip.mark(root.start + geometry.block_size());
        let others = (variables(&chip.settings()), chip.outside(0..root.end));
        for length in [room, room - 1001, 1] {
            let file = noise(length as u64, length);
            chip.install("rootfs", &file).unwrap();
            let mut padded = file.clone();
            padded.resize(room, 0xFF);
            assert!(chip.read(root.range(), room) == Ok(padded), "nothing older is left behind");
        }
        let operations = chip.operations;
        assert_eq!(chip.install("root", &noise(1, room + 1)), Err(Error::Write(WriteError::NoRoom(1))));
        assert_eq!(chip.operations, operations);
        assert_eq!((variables(&chip.settings()), chip.outside(0..root.end)), others);
    }
}

#[test]
fn the_wrong_file_is_refused_before_any_erase() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    let kernel = zimage(1, 9000);
    let cases: [(&str, &[u8], Error); _] = [
        ("kernel", &[], Error::Empty),
        ("kernel", &kernel[..8999], Error::Kernel(image::Error::CutShort)),
        ("kernel", &ubi(2048, 128 << 10), Error::Kernel(image::Error::NotAKernel(Kind::Unknown))),
        ("loader", &kernel, Error::IsLoader),
        ("env", &kernel, Error::IsSettings),
    ];
    for (index, (name, file, error)) in cases.into_iter().enumerate() {
        assert_eq!((chip.install(name, file), chip.operations), (Err(error), 0), "case {index}");
    }
}

#[test]
fn a_bare_zimage_is_stored_with_a_checksum_and_without_its_padding() {
    let (mut chip, kernel) = (TestChip::new(Geometry::K9F1208), zimage(1, 40_001));
    assert_eq!(chip.install("kernel", &[&kernel[..], &[0x1A; 63]].concat()).unwrap().length, 40_001);
    let stored = chip.read(0x6_0000..0x56_0000, 41_000).unwrap();
    assert_eq!(uimage::check(&stored).unwrap().1, kernel);
}

#[test]
fn an_interrupted_install_is_never_taken_for_a_whole_kernel() {
    for geometry in BOTH_PAGE_SIZES {
        let mut before = small_layout(geometry);
        let (kernel, length) = (area(&mut before, "kernel"), geometry.block_size() as usize + 900);
        let (old, new) = (zimage(1, length), zimage(2, length));
        before.install("kernel", &old).unwrap();
        let mut refused = 0;
        before.for_each_cut(
            |chip| _ = chip.install("kernel", &new),
            |mut chip| match stepstone_storage::stored_kernel::check(&mut chip, kernel.range()) {
                Ok((_, length)) => {
                    assert!(chip.read(kernel.range(), length as usize).unwrap().ends_with(&new))
                }
                Err(_) => refused += 1,
            },
        );
        assert!(refused > 100);
    }
}

#[test]
fn an_interrupted_install_is_never_taken_for_a_whole_root() {
    let geometry = Geometry::K9F1208;
    // The old root or the new one fills the partition, or neither comes near its end.
    for (blocks, lengths) in [(2, [0x8000, 9000]), (2, [9000, 0x8000]), (12, [9000, 9000])] {
        let mut builder = Builder::new(geometry);
        builder.set("mtdparts", &format!("nand:16k@384k(kernel),{}k(root)", 16 * blocks)).unwrap();
        let mut before = TestChip::from(builder.finish().unwrap());
        let (root, [old, new]) =
            (area(&mut before, "root"), [1, 2].map(|seed| noise(seed, lengths[seed as usize - 1])));
        let is_unfinished = |chip: &mut TestChip| {
            let settings = chip.settings();
            install::root_is_unfinished(chip, &settings, root).unwrap()
        };
        before.install("root", &old).unwrap();
        before.for_each_cut(
            |chip| _ = chip.install("root", &new),
            |mut chip| {
                let mut holds = |file: &Vec<u8>| chip.read(root.range(), file.len()).as_ref() == Ok(file);
                assert!(holds(&old) || holds(&new) || is_unfinished(&mut chip));
                chip.install("root", &new).unwrap();
                assert!(!is_unfinished(&mut chip));
            },
        );
    }
}

#[test]
fn a_root_written_in_pieces_equals_one_written_whole() {
    let mut yaffs2 = noise(1, PIECE_SIZE + 3 * 2112);
    yaffs2[..10].copy_from_slice(&[3, 0, 0, 0, 1, 0, 0, 0, 0xFF, 0xFF]);
    for file in [noise(1, PIECE_SIZE + 77), yaffs2] {
        let (mut whole, mut chip) = (TestChip::new(Geometry::K9F1G08), TestChip::new(Geometry::K9F1G08));
        whole.install("root", &file).unwrap();
        let (mut settings, (first, last)) = (chip.settings(), file.split_at(PIECE_SIZE));
        let mut install = Install::check(&mut chip, &settings, "root", first, file.len() as u32).unwrap();
        let mut write = |piece| install.write(&mut chip, &mut settings, piece, &mut |_| true);
        assert!(matches!(write(&first[..1000]), Err(Error::PieceSize(_))));
        assert_eq!(write(first), Ok(None));
        assert!(write(last).unwrap().is_some());
        assert!(chip.image.pages().eq(whole.image.pages()));
    }
}

#[test]
fn no_file_makes_the_checks_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let yaffs2 = [3, 0, 0, 0, 1, 0, 0, 0, 0xFF, 0xFF].repeat(300);
    let samples = [
        zimage(1, 300),
        pack_kernel_with(&zimage(1, 300), Some(b"initrd")).unwrap(),
        ubi(512, 16 << 10),
        yaffs2,
    ];
    let mut chip = TestChip::new(Geometry::K9F1G08);
    let settings = chip.settings();
    let accepted = (0..5000).filter(|_| {
        let sample = random.choice(&samples).unwrap();
        let mut file = sample[..sample.len().min(random.usize(..4000))].to_vec();
        for _ in 0..random.usize(..3).min(file.len()) {
            let at = random.usize(..file.len().min(80));
            file[at] = random.choice([0, 0x7F, 0xFF]).unwrap();
        }
        let total = random.choice([file.len() as u32, file.len() as u32, 0, 5, u32::MAX]).unwrap();
        let name = random.choice(["loader", "kernel", "root"]).unwrap();
        Install::check(&mut chip, &settings, name, &file, total).is_ok()
    });
    assert!(accepted.count() > 100);
}

#[test]
fn a_raw_image_is_packed_so_that_the_loader_unpacks_it_again() {
    let raw = [&0xEE10_9F10_u32.to_le_bytes()[..], &noise(1, 1000).repeat(5000)].concat();
    let packed = pack_kernel_with(&raw, Some(b"an initrd")).unwrap();
    let (header, payload) = uimage::check(&packed).unwrap();
    let parts = uimage::Parts::parse(payload, header.size).unwrap();
    let mut unpacked = vec![0; raw.len()];
    let mut kernel = &payload[parts.table_size() as usize..][..parts.lengths()[0] as usize];
    assert_eq!(unpack::lz4(&mut kernel, &mut unpacked), Ok(raw.len()));
    assert!(unpacked == raw && packed.len() < raw.len() / 100 && packed.ends_with(b"an initrd"));
    assert_eq!(pack_kernel(&packed).unwrap(), packed);
}

#[test]
fn health_counts_bad_blocks_repairs_and_losses() {
    let mut chip = TestChip::new(Geometry::K9F1G08);
    chip.mark(0x8_0000);
    chip.install("kernel", &zimage(1, 300_000)).unwrap();
    for (offset, bit) in [(0x6_0100, 0), (0xA_0000, 1), (0xA_1000, 2), (0xA_1001, 2)] {
        chip.image.flip_bit(offset, bit);
    }
    let health = wear::scan(&mut chip, 0x6_0000..0x56_0000, &mut |_| true).unwrap();
    assert_eq!((health.used_blocks, health.bad_blocks, health.repaired_bits), (3, 1, 2));
    assert_eq!((health.first_unreadable, health.ecc_name()), (Some(0xA_1000), Some("soft")));
}
