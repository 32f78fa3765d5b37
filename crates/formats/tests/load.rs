//! Placement, ATAGs and ELF loading, on a model of the board's RAM.

use stepstone_formats::image::uimage::{Compression, Contents, Header, Parts};
use stepstone_formats::image::{self, Kind, LINUX_ADDRESS};
use stepstone_formats::load::{self, Companions, Error, Memory, Origin, Role, Span, Start};

const RAM: Span = Span::new(0x3000_0000, 64 << 20);
const FREE: Span = Span::new(RAM.start, 63 << 20);
const UNPACKED: Span = Span::new(LINUX_ADDRESS, 16 << 20);

struct Ram(Vec<u8>);

impl Ram {
    fn new() -> Self {
        Self(vec![0; FREE.len() as usize])
    }

    fn memory(&mut self) -> Memory<'_> {
        Memory::new(FREE.start, &mut self.0)
    }

    fn at(&mut self, address: u32, length: usize) -> &mut [u8] {
        &mut self.0[(address - FREE.start) as usize..][..length]
    }

    fn put(&mut self, address: u32, bytes: &[u8]) -> Span {
        self.at(address, bytes.len()).copy_from_slice(bytes);
        Span::new(address, bytes.len() as u32)
    }

    fn holds(&mut self, address: u32, bytes: &[u8]) -> bool {
        self.at(address, bytes.len()) == bytes
    }

    fn boot(&mut self, origin: Origin, companions: Companions) -> Result<Start, Error> {
        let memory = &mut self.memory();
        load::kernel(memory, origin, companions)?.prepare(memory, RAM, "root=/dev/sda")
    }

    fn boot_flash(&mut self, mut file: &[u8]) -> Result<Start, Error> {
        self.boot(Origin::Flash(&mut file), Companions::default())
    }

    fn boot_at(&mut self, address: u32, companions: Companions) -> Result<Start, Error> {
        self.boot(Origin::Ram { address, length: None }, companions)
    }
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn zimage(length: usize) -> Vec<u8> {
    let mut file = noise(length);
    file[0x24..0x30].copy_from_slice(&words(&[0x016F_2818, 0, length as u32]));
    file
}

fn uimage(payload: &[u8], change: impl FnOnce(&mut Header)) -> Vec<u8> {
    let mut header = Header::for_kernel("test", payload);
    change(&mut header);
    [&header.to_bytes(), payload].concat()
}

fn multi(files: &[&[u8]]) -> Vec<u8> {
    let mut payload = Vec::new();
    Parts::join(files, |piece| payload.extend(piece));
    uimage(&payload, |header| header.contents = Contents::MULTI)
}

/// An LZ4 frame with one stored block.
fn lz4(bytes: &[u8]) -> Vec<u8> {
    let descriptor = [0x04, 0x22, 0x4D, 0x18, 0x60, 0x70, 0x73];
    [&descriptor[..], &words(&[1 << 31 | bytes.len() as u32]), bytes, &[0; 4]].concat()
}

#[test]
fn a_zimage_goes_where_it_need_not_move_itself_bare_or_wrapped() {
    let kernel = zimage(10_000);
    for file in [kernel.clone(), uimage(&kernel, |_| ()), multi(&[&kernel])] {
        let mut ram = Ram::new();
        let start = ram.boot_flash(&file).unwrap();
        assert!(start.entry >= UNPACKED.end && ram.holds(start.entry, &kernel));
    }
}

#[test]
fn a_device_tree_appended_to_a_zimage_comes_along() {
    let file = [zimage(1000), vec![0xD0, 0x0D, 0xFE, 0xED, 0, 0, 0, 108], noise(100)].concat();
    let mut ram = Ram::new();
    let start = ram.boot_flash(&file).unwrap();
    assert!(ram.holds(start.entry, &file));
    assert_eq!(image::check_kernel(&[&file[..], &[0x1A; 50]].concat()), Ok((Kind::ZImage, file.len())));
}

#[test]
fn the_atag_list_is_word_for_word_what_linux_documents() {
    let mut ram = Ram::new();
    let start = ram.boot_flash(&multi(&[&noise(101), &noise(33)])).unwrap();
    let expected = [
        words(&[5, 0x5441_0001, 0, 0, 0]),
        words(&[4, 0x5441_0002, 0x0400_0000, 0x3000_0000]),
        words(&[4, 0x5442_0005, start.initrd.start, 33]),
        words(&[6, 0x5441_0009]),
        b"root=/dev/sda\0\0\0".to_vec(),
        words(&[0, 0]),
    ];
    assert_eq!(start.tags, 0x3000_0100);
    assert!(ram.holds(start.tags, &expected.concat()) && ram.holds(start.initrd.start, &noise(33)));
}

#[test]
fn a_uimage_is_entered_at_its_first_instruction_wherever_it_was_downloaded() {
    let payload = noise(0x3000);
    for (stored, compression, shift) in [
        (payload.clone(), Compression::NONE, 0),
        (payload.clone(), Compression::NONE, 64),
        (lz4(&payload), Compression::LZ4, 0),
    ] {
        let file = uimage(&stored, |header| {
            (header.compression, header.entry) = (compression, LINUX_ADDRESS + shift)
        });
        for address in [0x3000_8000, 0x3000_7FC0, 0x3000_7000, 0x3000_9001, 0x3000_0000, 0x3200_0000] {
            let mut ram = Ram::new();
            ram.put(address, &file);
            let start = ram.boot_at(address, Companions::default()).unwrap();
            assert_eq!(start.entry, LINUX_ADDRESS + shift);
            assert!(ram.holds(start.entry, &payload), "from {address:#x}");
        }
    }
}

#[test]
fn an_initrd_is_moved_only_when_linux_would_overwrite_it() {
    let initrd = noise(5001);
    for (address, stays) in
        [(0x3000_0000, false), (0x3080_0000, false), (0x3100_7000, false), (0x3300_0040, true)]
    {
        for kernel in [
            zimage(4000),
            uimage(&noise(4000), |header| (header.load, header.entry) = (0x3080_0000, 0x3080_0000)),
        ] {
            let mut ram = Ram::new();
            ram.put(0x3200_0000, &kernel);
            let companions = Companions { initrd: ram.put(address, &initrd), ..Default::default() };
            let start = ram.boot_at(0x3200_0000, companions).unwrap();
            assert_eq!((start.initrd.start == address, start.initrd.len()), (stays, 5001));
            assert!(!start.initrd.overlaps(UNPACKED) && ram.holds(start.initrd.start, &initrd));
        }
    }
}

#[test]
fn an_initrd_is_moved_out_of_the_bss_of_a_kernel_at_an_unusual_address() {
    let file = uimage(&noise(4000), |header| (header.load, header.entry) = (0x3200_8000, 0x3200_8000));
    let mut ram = Ram::new();
    let companions = Companions { initrd: ram.put(0x3201_0000, &noise(64)), ..Default::default() };
    let start = ram.boot(Origin::Flash(&mut &file[..]), companions).unwrap();
    assert!(start.initrd.start > 0x3240_0000 && ram.holds(start.initrd.start, &noise(64)));
}

#[test]
fn a_zimage_that_states_a_large_unpacked_size_gets_the_room() {
    let mut kernel = zimage(4000);
    kernel[0x34..0x3C].copy_from_slice(&words(&[0x4545_4545, 0x100]));
    kernel[0x100..0x114].copy_from_slice(&words(&[4, 0x5A53_4C4B, 0x110, 2 << 20, 22 << 20]));
    let mut ram = Ram::new();
    let companions = Companions { initrd: ram.put(0x3170_0000, &noise(64)), ..Default::default() };
    let start = ram.boot(Origin::Flash(&mut &kernel[..]), companions).unwrap();
    assert!(start.initrd.start > LINUX_ADDRESS + (24 << 20));
}

#[test]
fn an_initrd_downloaded_over_the_kernel_is_refused_with_both_ranges() {
    let mut ram = Ram::new();
    let file = ram.put(0x3200_0000, &zimage(4000));
    let initrd = ram.put(0x3200_0800, &noise(4000));
    let refused = ram.boot_at(file.start, Companions { initrd, ..Default::default() });
    assert_eq!(refused, Err(Error::Clash(Role::File, file, Role::Initrd, initrd)));
}

#[test]
fn addresses_outside_free_ram_or_over_the_tags_are_refused() {
    let at =
        |load, entry| Ram::new().boot_flash(&uimage(&noise(4096), |h| (h.load, h.entry) = (load, entry)));
    for load in [0, 0x8000_8000, FREE.end - 4092, 0xFFFF_FFF0] {
        assert!(matches!(at(load, load), Err(Error::Outside(Role::Code, ..))));
    }
    for entry in [LINUX_ADDRESS - 4, LINUX_ADDRESS + 2, LINUX_ADDRESS + 4096] {
        assert!(matches!(at(LINUX_ADDRESS, entry), Err(Error::Entry(..))));
    }
    assert!(matches!(at(RAM.start, RAM.start), Err(Error::Clash(Role::Tags, ..))));
}

#[test]
fn no_change_to_any_byte_of_a_uimage_goes_unnoticed() {
    let mut ram = Ram::new();
    let packed = uimage(&lz4(&noise(100)), |header| header.compression = Compression::LZ4);
    for file in [multi(&[&zimage(102), &noise(9)]), packed] {
        assert!(ram.boot_flash(&file).is_ok());
        for at in 0..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 0x10;
            assert!(ram.boot_flash(&damaged).is_err() || Kind::of(&damaged) == Kind::ZImage, "byte {at}");
            assert!(ram.boot_flash(&file[..at]).is_err(), "cut at {at}");
        }
    }
}

/// An ELF file with one segment: `contents`, then 16 bytes of .bss. Its first 24 bytes are the dynamic section.
fn elf(kind: u32, address: u32, entry: u32, contents: &[u32]) -> Vec<u8> {
    let size = 4 * contents.len() as u32;
    let header = [0x464C_457F, 0x0001_0101, 0, 0, 40 << 16 | kind, 1, entry, 52, 0, 0, 32 << 16 | 52, 2, 0];
    let load = [1, 116, address, address, size, size + 16, 7, 4];
    let dynamic = [2, 116, address, address, 24, 24, 6, 4];
    words(&[&header[..], &load, &dynamic, contents].concat())
}

const MOVABLE: [u32; 10] = [17, 0x118, 18, 8, 0, 0, 0x120, 23, 0x124, 0xE12F_FF1E];

#[test]
fn an_elf_segment_whose_virtual_addresses_wrap_starts_at_the_same_offset() {
    let mut file = elf(2, 0x3000_8000, 4, &[7; 8]);
    file[60..64].copy_from_slice(&(u32::MAX - 3).to_le_bytes());
    let mut ram = Ram::new();
    ram.put(0x3200_0000, &file);
    assert_eq!(load::program(&mut ram.memory(), 0x3200_0000, None).unwrap().entry, 0x3000_8008);
}

#[test]
fn an_elf_program_is_loaded_even_over_its_own_file() {
    let contents = [7; 64];
    for address in [0x3000_8000, 0x3000_7F80, 0x3200_0000] {
        let mut ram = Ram::new();
        ram.put(0x3000_8000, &[0xAA; 512]);
        ram.put(address, &elf(2, 0x3000_8000, 0x3000_8010, &contents));
        assert_eq!(load::program(&mut ram.memory(), address, None).unwrap().entry, 0x3000_8010);
        assert!(ram.holds(0x3000_8000, &[words(&contents), vec![0; 16], vec![0xAA]].concat()[..272]));
    }
}

#[test]
fn a_position_independent_program_points_at_itself_wherever_it_goes() {
    for address in [0x3000_0000, 0x3123_4560, FREE.end - 200] {
        let mut ram = Ram::new();
        ram.put(address, &elf(3, 0x100, 0x124, &MOVABLE));
        let program = load::program(&mut ram.memory(), address, None).unwrap();
        assert!(ram.holds(program.entry - 4, &words(&[program.entry, 0xE12F_FF1E])));
    }
}

#[test]
fn no_mangled_file_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut ram = Ram::new();
    let edges = [0, 1, 3, 4, 64, 0x7FFF_FFFF, u32::MAX, u32::MAX - 63, FREE.end, FREE.end - 4, RAM.start];
    let tree =
        [0xD00D_FEED, 92, 56, 88, 40, 17, 16, 0, 4, 32, 0, 0, 0, 0, 1, 0, 3, 4, 0, 1, 2, 9, 0x7265_6700];
    let tree = words(&tree.map(u32::swap_bytes));
    let files = [zimage(256), multi(&[&zimage(64), &noise(5), &tree]), elf(3, 0x100, 0x124, &MOVABLE), tree];
    assert!(ram.boot_flash(&files[1]).is_ok());
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut file = random.choice(&files).unwrap().clone();
        let (at, value) = (4 * random.usize(..file.len() / 4), *random.choice(&edges).unwrap());
        file[at..at + 4].copy_from_slice(&if random.bool() {
            value.to_le_bytes()
        } else {
            value.to_be_bytes()
        });
        if Kind::of(&file) == Kind::UImage {
            // Mend the checksums, so that the damage reaches the code behind them.
            let data_crc = stepstone_fast::crc::crc32(&file[64..]).to_be_bytes();
            file[24..28].copy_from_slice(&data_crc);
            file[4..8].fill(0);
            let header_crc = stepstone_fast::crc::crc32(&file[..64]).to_be_bytes();
            file[4..8].copy_from_slice(&header_crc);
        }
        let span = ram.put(0x3200_0000, &file);
        let origin = Origin::Ram { address: span.start, length: Some(span.len()) };
        let outcomes = [
            load::program(&mut ram.memory(), span.start, Some(span.len())).is_ok(),
            ram.boot(origin, Companions::default()).is_ok(),
            ram.boot_flash(&file).is_ok(),
            ram.boot(
                Origin::Flash(&mut &files[0][..]),
                Companions { device_tree: span, ..Default::default() },
            )
            .is_ok(),
        ];
        accepted += usize::from(outcomes.contains(&true));
    }
    assert!((1000..19_000).contains(&accepted), "{accepted}");
}

#[test]
fn an_initrd_stays_where_linux_can_see_it() {
    let (kernel, initrd) = (zimage(10_000), noise(5000));
    for (line, end) in
        [("mem=32M", 0x3200_0000), ("mem=16m mem=24M@0x31000000", 0x3280_0000), ("-- mem=32M", FREE.end)]
    {
        let mut ram = Ram::new();
        let companions = Companions { initrd: ram.put(0x3080_0000, &initrd), ..Companions::default() };
        let memory = &mut ram.memory();
        let loaded = load::kernel(memory, Origin::Flash(&mut &kernel[..]), companions).unwrap();
        let start = loaded.prepare(memory, RAM, line).unwrap();
        assert!((end - (2 << 20)..=end).contains(&start.initrd.end), "{line}: {start:x?}");
        assert!(ram.holds(start.initrd.start, &initrd));
    }
}

#[test]
fn a_raw_image_goes_to_the_address_that_it_was_linked_for() {
    const READ_PROCESSOR_ID: u32 = 0xEE10_9F10;
    const SUBTRACT_0X108000: u32 = 0xE248_8942;
    for hint in [SUBTRACT_0X108000, 0xC010_8004] {
        let image = [words(&[READ_PROCESSOR_ID, hint]), vec![0; 5000]].concat();
        let mut ram = Ram::new();
        let file = ram.put(0x3200_0000, &image);
        let origin = Origin::Ram { address: file.start, length: Some(file.len()) };
        assert_eq!(ram.boot(origin, Companions::default()).unwrap().entry, 0x3010_8000);
        assert_eq!(ram.boot_flash(&uimage(&image, |_| ())).unwrap().entry, 0x3010_8000);
    }
}

#[test]
fn a_uimage_that_lies_about_its_packing_is_not_entered() {
    let kernel = zimage(1000);
    for (payload, said, truth) in [
        (&kernel, Compression::GZIP, Compression::NONE),
        (&lz4(&kernel), Compression::NONE, Compression::LZ4),
    ] {
        let file = uimage(payload, |header| header.compression = said);
        assert_eq!(Ram::new().boot_flash(&file), Err(Error::Image(image::Error::Mislabelled(truth))));
    }
}

#[test]
fn a_kernel_for_any_address_boots_whatever_its_header_says() {
    let kernel = zimage(1000);
    let file = uimage(&kernel, |it| (it.contents, it.load, it.entry) = (Contents::KERNEL_ANYWHERE, 0, 0));
    let mut ram = Ram::new();
    let start = ram.boot_flash(&file).unwrap();
    assert!(ram.holds(start.entry, &kernel));
}

#[test]
fn a_rehearsal_comes_to_the_same_end_as_a_boot() {
    let kernel = zimage(10_000);
    for initrd in [1 << 20, 60 << 20] {
        let file = multi(&[&kernel, &vec![1; initrd]]);
        let booted = Ram::new().boot_flash(&file).map(|start| start.entry);
        assert_eq!(
            (load::rehearse(&file, Some(&kernel), FREE, ""), booted.is_ok()),
            (booted, initrd == 1 << 20)
        );
    }
}
