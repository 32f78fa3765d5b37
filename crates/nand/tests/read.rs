//! The read path on flash as other tools leave it, and as it wears.

use std::collections::HashMap;
use stepstone_io::source::{self, Source};
use stepstone_nand::ecc::{self, Order};
use stepstone_nand::{Block, Chip, Error, Geometry, Page, PageBuffer, Protection, Reader};

const GEOMETRIES: [Geometry; 2] = [Geometry::K9F1208, Geometry::K9F1G08];

/// A chip that is only read.
struct Burned {
    geometry: Geometry,
    pages: HashMap<u32, PageBuffer>,
    fetching: Option<Page>,
}

impl Burned {
    /// `data` from page 0 on, around the bad blocks, each of which is marked in the page given with it.
    fn new(geometry: Geometry, protection: Protection, data: &[u8], bad: &[(u32, u32)]) -> Self {
        let mut chip = Self { geometry, pages: HashMap::new(), fetching: None };
        let good =
            (0..).filter(|page| bad.iter().all(|&(block, _)| block != page / geometry.pages_per_block()));
        for (number, data) in good.zip(data.chunks(geometry.page_size())) {
            chip.page(number).data_mut(geometry)[..data.len()].copy_from_slice(data);
            if let Protection::Ecc(order) = protection {
                ecc::encode(chip.page(number), geometry, order);
            }
        }
        for &(block, page) in bad {
            chip.page(block * geometry.pages_per_block() + page).spare_mut(geometry)
                [geometry.marker_offset()] = 0;
        }
        chip
    }

    fn page(&mut self, number: u32) -> &mut PageBuffer {
        self.pages.entry(number).or_insert(PageBuffer::erased())
    }

    fn flip(&mut self, bit: usize) {
        let bits = self.geometry.page_size() * 8;
        self.page((bit / bits) as u32).data_words[bit % bits / 32] ^= 1 << (bit % 32);
    }

    fn read(&mut self, length: usize) -> Result<(Vec<u8>, u32), source::Error> {
        let (mut reader, mut data) = (Reader::new(self, 0..0x10_0000), vec![0; length]);
        reader.read(&mut data)?;
        Ok((data, reader.repaired_bits()))
    }
}

impl Chip for Burned {
    fn geometry(&self) -> Geometry {
        self.geometry
    }

    fn start_read(&mut self, page: Page) -> Result<(), Error> {
        self.fetching = Some(page);
        Ok(())
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), Error> {
        let page = self.fetching.take().expect("a read was started");
        *buffer = self.page(page.0).clone();
        Ok(())
    }

    fn read_marker(&mut self, page: Page) -> Result<u8, Error> {
        let geometry = self.geometry;
        self.fetching = None;
        Ok(self.page(page.0).spare(geometry)[geometry.marker_offset()])
    }

    fn program(&mut self, _: Page, _: &PageBuffer) -> Result<(), Error> {
        Err(Error::WriteProtected)
    }

    fn erase(&mut self, _: Block) -> Result<(), Error> {
        Err(Error::WriteProtected)
    }
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut data = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut data);
    data
}

/// Every writer that we know, on both page sizes.
fn each(mut check: impl FnMut(Geometry, Protection)) {
    for geometry in GEOMETRIES {
        Order::all(geometry).iter().for_each(|&order| check(geometry, Protection::Ecc(order)));
        check(geometry, Protection::Blank);
    }
}

/// Varied data whose true code is blank: pairs of equal bytes, each of even parity.
fn with_blank_code(seed: u64, length: usize) -> Vec<u8> {
    noise(seed, length / 2).into_iter().flat_map(|byte| [byte ^ (byte.count_ones() as u8 & 1); 2]).collect()
}

#[test]
fn bad_blocks_are_skipped_whichever_page_marks_them() {
    each(|geometry, protection| {
        let data = noise(1, geometry.block_size() as usize * 2 + 77);
        let mut chip = Burned::new(geometry, protection, &data, &[(1, 0), (2, 1), (4, 1)]);
        assert!(chip.read(data.len()) == Ok((data, 0)));
    });
}

#[test]
fn a_range_may_start_and_end_inside_pages() {
    each(|geometry, protection| {
        let data = noise(2, 9000);
        let mut chip = Burned::new(geometry, protection, &data, &[]);
        let (mut reader, mut part) = (Reader::new(&mut chip, 2501..7003), [0; 4502]);
        reader.read(&mut part).unwrap();
        assert_eq!((&part[..], reader.protection()), (&data[2501..7003], Some(protection)));
        assert_eq!(reader.skip(1), Err(source::Error::Ended));
    });
}

#[test]
fn data_burned_without_ecc_is_never_repaired() {
    for geometry in GEOMETRIES {
        for seed in 0..400 {
            let data = noise(seed, 1 + seed as usize * 3);
            assert_eq!(Burned::new(geometry, Protection::Blank, &data, &[]).read(data.len()), Ok((data, 0)));
        }
    }
}

#[test]
fn a_flip_in_every_step_of_the_first_page_is_repaired_from_what_later_pages_show() {
    let mut random = fastrand::Rng::with_seed(3);
    for geometry in GEOMETRIES {
        for &order in Order::all(geometry) {
            let step = ecc::Step::all(geometry, order).next().unwrap().words().len() * 32;
            for seed in 0..200 {
                let data = noise(seed, 8192);
                let mut chip = Burned::new(geometry, Protection::Ecc(order), &data, &[]);
                let steps = geometry.page_size() * 8 / step;
                (0..steps).for_each(|index| chip.flip(index * step + random.usize(..step)));
                assert!(chip.read(data.len()) == Ok((data, steps as u32)));
            }
        }
    }
}

#[test]
fn two_flips_in_a_step_fail_with_the_offset() {
    for geometry in GEOMETRIES {
        for &order in Order::all(geometry) {
            let mut chip = Burned::new(geometry, Protection::Ecc(order), &noise(4, 8192), &[]);
            chip.flip(0);
            for other in 1..2048 {
                chip.flip(other);
                assert_eq!(chip.read(1), Err(Error::Uncorrectable(0).into()));
                chip.flip(other);
            }
        }
    }
}

#[test]
fn flips_in_erased_and_zero_pages_are_repaired() {
    for geometry in GEOMETRIES {
        for fill in [0x00, 0xFF] {
            let mut chip = Burned::new(geometry, Protection::Ecc(Order::Soft), &[fill; 4096], &[]);
            chip.flip(1234);
            assert_eq!(chip.read(4096), Ok((vec![fill; 4096], 1)));
        }
    }
}

#[test]
fn a_page_without_ecc_among_pages_with_it_is_never_returned_changed() {
    for seed in 0..300 {
        let data = noise(seed, 4096);
        let mut chip = Burned::new(Geometry::K9F1208, Protection::Ecc(Order::Soft), &data, &[]);
        chip.page(7).spare_words.fill(u32::MAX);
        assert_eq!(chip.read(4096), Err(Error::Uncorrectable(7 * 512).into()));
    }
}

#[test]
fn ecc_kept_elsewhere_in_the_spare_bytes_is_an_error() {
    let geometry = Geometry::K9F1G08;
    let mut chip = Burned::new(geometry, Protection::Ecc(Order::Soft), &noise(5, 8192), &[]);
    chip.pages.values_mut().for_each(|page| page.spare_mut(geometry).rotate_left(32));
    assert_eq!(chip.read(1), Err(Error::Uncorrectable(0).into()));
}

#[test]
fn any_one_flip_in_data_or_spare_bytes_is_harmless_whatever_the_data() {
    each(|geometry, protection| {
        let size = geometry.page_size();
        let mut sparse = vec![0; size];
        sparse[size - 100] = 0x10;
        let pages = [noise(6, size), with_blank_code(7, size), sparse, vec![0; size], vec![0xFF; size]];
        // Each kind of page comes first, before anything has shown the order, and later. Block 0 has no marker.
        for (index, page) in pages.iter().enumerate() {
            let block = geometry.block_size() as usize;
            let data = [&page[..], &noise(8, block - size), page, &noise(9, 3 * size)].concat();
            let mut chip = Burned::new(geometry, protection, &data, &[]);
            let data_bits = (0..size * 8).step_by(97).filter(|_| protection != Protection::Blank);
            for bit in data_bits.chain(size * 8..(size + geometry.spare_size()) * 8) {
                let flip = |chip: &mut Burned| {
                    for page in [0, geometry.pages_per_block()] {
                        let page = chip.page(page);
                        match bit.checked_sub(size * 8) {
                            None => page.data_words[bit / 32] ^= 1 << (bit % 32),
                            Some(bit) => page.spare_words[bit / 32] ^= 1 << (bit % 32),
                        }
                    }
                };
                flip(&mut chip);
                let found = chip.read(data.len()).map(|(found, _)| found == data);
                assert_eq!(found, Ok(true), "{geometry:?} {protection:?}, page {index}, bit {bit}");
                flip(&mut chip);
            }
        }
    });
}

#[test]
fn a_flip_is_repaired_even_if_every_code_is_blank() {
    for geometry in GEOMETRIES {
        let data = with_blank_code(10, 8192);
        let mut chip = Burned::new(geometry, Protection::Ecc(Order::Soft), &data, &[]);
        chip.flip(1234);
        assert!(chip.read(data.len()) == Ok((data, 1)));
    }
}

#[test]
fn a_doubtful_block_that_is_blank_or_holds_nonsense_is_stepped_over() {
    each(|geometry, protection| {
        let data = noise(11, geometry.block_size() as usize + 77);
        let mut chip = Burned::new(geometry, protection, &data, &[(1, 0), (2, 0)]);
        for page in [2 * geometry.pages_per_block(), 2 * geometry.pages_per_block() + 1] {
            chip.page(page).data_mut(geometry).copy_from_slice(&noise(page.into(), geometry.page_size()));
            chip.page(page).spare_mut(geometry).copy_from_slice(&noise(12, geometry.spare_size()));
            chip.page(page).spare_mut(geometry)[geometry.marker_offset()] = 0xFF;
        }
        for block in [1, 2] {
            chip.page(block * geometry.pages_per_block()).spare_mut(geometry)[geometry.marker_offset()] =
                0xFE;
        }
        assert!(chip.read(data.len()) == Ok((data, 0)));
    });
}
