//! The read path on flash as other tools leave it, and as it wears.

use std::collections::HashMap;
use stepstone_io::source::{self, Source};
use stepstone_nand::ecc::{self, Order};
use stepstone_nand::{Block, Chip, Error, Geometry, Page, PageBuffer, Protection, Reader};

const GEOMETRIES: [Geometry; 2] = [Geometry::K9F1208, Geometry::K9F1G08];
const PROTECTIONS: [Protection; 3] =
    [Protection::Ecc(Order::Soft), Protection::Ecc(Order::Hard), Protection::Blank];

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

fn each(mut check: impl FnMut(Geometry, Protection)) {
    GEOMETRIES
        .iter()
        .for_each(|&geometry| PROTECTIONS.iter().for_each(|&protection| check(geometry, protection)));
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
fn f9_a_flip_in_every_step_of_the_first_page_is_repaired_from_what_later_pages_show() {
    let mut random = fastrand::Rng::with_seed(3);
    for geometry in GEOMETRIES {
        for order in [Order::Soft, Order::Hard] {
            let step = if order == Order::Hard && !geometry.has_large_pages() { 4096 } else { 2048 };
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
fn f9_two_flips_in_a_step_fail_with_the_offset() {
    for geometry in GEOMETRIES {
        for order in [Order::Soft, Order::Hard] {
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
fn f8_ecc_kept_elsewhere_in_the_spare_bytes_is_an_error() {
    let geometry = Geometry::K9F1G08;
    let mut chip = Burned::new(geometry, Protection::Ecc(Order::Soft), &noise(5, 8192), &[]);
    chip.pages.values_mut().for_each(|page| page.spare_mut(geometry).rotate_left(32));
    assert_eq!(chip.read(1), Err(Error::Uncorrectable(0).into()));
}
