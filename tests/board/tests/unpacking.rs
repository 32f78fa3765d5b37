//! Packed kernels, which are unpacked from flash while DMA brings the next page.

use stepstone_board_tests::{Setup, kernels};
use stepstone_sim::{Fault, NandPart, RegisterAccess};

const KERNEL_OFFSET: u32 = 0x6_0000;
const DMASKTRIG0: u32 = 0x4B00_0020;
const ON: u32 = 1 << 1;
const PARTS: [NandPart; 2] = [NandPart::K9F1G08, NandPart::K9F1208];

/// A raw Image with noise, runs of zeros, and repeats from near and far.
fn image() -> Vec<u8> {
    let (mut image, mut random) = (kernels::raw_image(70_000), fastrand::Rng::with_seed(1));
    while image.len() < 900_000 {
        let (longest, reach) = (if random.u8(..) == 0 { 12_000 } else { 20 }, random.u8(1..=16));
        let (length, distance) = (random.usize(1..longest), random.usize(1..1 << reach));
        match random.u8(..8) {
            0 => image.resize(image.len() + length, 0),
            1..4 => image.extend((0..length).map(|_| random.u8(..))),
            _ => (0..length).for_each(|_| image.push(image[image.len() - distance])),
        }
    }
    image
}

#[test]
fn each_form_boots_from_worn_flash_and_leaves_no_dma_running() {
    let image = image();
    for (part, (form, file)) in
        PARTS.into_iter().flat_map(|part| kernels::packed_forms(&image).map(|f| (part, f)))
    {
        let first = KERNEL_OFFSET / (part.page_size() as u32 * part.pages_per_block());
        let worn =
            Setup::new(part).fault(Fault::BadBlock(first + 1)).fault(Fault::BadBlockSecondPage(first + 3));
        let mut board = worn.fault(Fault::Wear(5)).install("kernel", &file).start();
        board.trace_registers(true);
        let entry = board.entry();
        assert!(entry.runs(&image), "{form} on the {part:?}");
        assert!(board.transcript().contains("Repaired"));
        let channel: Vec<_> =
            board.take_trace().into_iter().filter(|access| access.address == DMASKTRIG0).collect();
        let transfers = channel.iter().filter(|access| access.written).count();
        assert!(transfers >= file.len() / part.page_size() - 1, "{transfers} pages came by DMA");
        assert!(channel.last().is_some_and(|last| !last.written && last.value & ON == 0));
    }
}

#[test]
fn the_larger_chips_and_a_loader_in_nor_unpack_too() {
    let image = image();
    let packed = stepstone_image::pack_kernel(&image).unwrap();
    for setup in [Setup::new(NandPart::K9F2G08), Setup::new(NandPart::K9K8G08), Setup::default().in_nor()] {
        assert!(setup.install("kernel", &packed).start().entry().runs(&image));
    }
}

#[test]
fn a_lost_page_is_named_and_the_flash_still_works() {
    let image = image();
    for (part, (form, file)) in
        PARTS.into_iter().flat_map(|part| kernels::packed_forms(&image).map(|f| (part, f)))
    {
        let lost = KERNEL_OFFSET + 0x1_1000;
        let mut setup = Setup::new(part).install("kernel", &file);
        for bit in [0, 1] {
            setup = setup.fault(Fault::BitFlip { page: lost / part.page_size() as u32, byte: 5, bit });
        }
        let mut board = setup.start();
        let log = board.wait_for_prompt();
        assert!(log.contains(&format!("uncorrectable ECC error at {lost:#x}")), "{form}:\n{log}");
        let kernel = kernels::zimage(50_000);
        board.install("kernel", &kernel);
        assert!(board.boot("boot").runs(&kernel));
    }
}

#[test]
fn damage_that_stops_the_unpacker_early_is_blamed_on_the_checksum() {
    for (form, mut file) in kernels::packed_forms(&image()) {
        file[100_000..101_000].fill(0);
        let log = Setup::default().write("kernel", &file).start().wait_for_prompt();
        assert!(log.contains("CRC is"), "{form}:\n{log}");
    }
}

/// Boots each packed form on each kind of page with faulty DMA. Returns the most transfers that a boot started.
fn most_transfers_with(fault: Fault) -> usize {
    let image = &image()[..200_000];
    let boot = |(part, (form, file)): (NandPart, (&str, Vec<u8>))| {
        let mut board = Setup::new(part).fault(fault).install("kernel", &file).start();
        board.trace_registers(true);
        assert!(board.entry().runs(image), "{form} on the {part:?}");
        let starts = |access: &&RegisterAccess| {
            access.address == DMASKTRIG0 && access.written && access.value & ON != 0
        };
        let transfers = board.take_trace().iter().filter(starts).count();
        assert!(transfers <= file.len() / part.page_size() + 2, "{form}: DMA brought some pages twice");
        transfers
    };
    PARTS
        .into_iter()
        .flat_map(|part| kernels::packed_forms(image).map(|f| (part, f)))
        .map(boot)
        .max()
        .unwrap()
}

#[test]
fn a_dma_that_stalls_is_left_off_and_the_core_reads_that_page_again() {
    assert_eq!(most_transfers_with(Fault::DmaStall(0)), 1);
    // A small page is 32 bursts.
    assert_eq!(most_transfers_with(Fault::DmaStall(5 * 32 + 7)), 6);
}

#[test]
fn a_kernel_that_dma_has_garbled_is_read_again_without_it() {
    // With every burst wrong, and with so few that ECC takes some for flipped bits and mends them wrongly.
    for bursts in [1, 1000] {
        assert!(most_transfers_with(Fault::DmaGarble(bursts)) > 0);
    }
}
