//! A chip that is strict, wears out and loses power, and files to put on it.

use std::collections::BTreeSet;
use std::ops::Range;
use stepstone_image::NandImage;
use stepstone_io::source::{self, Source};
use stepstone_nand::ecc::Order;
use stepstone_nand::{self as nand, Block, Chip, Error, Geometry, Method, Page, PageBuffer, Reader};
use stepstone_storage::install::{self, Install, Installed};
use stepstone_storage::settings::{self, Settings};

pub const BOTH_PAGE_SIZES: [Geometry; 2] = [Geometry::K9F1208, Geometry::K9F1G08];
pub const ERASING: Method = Method { order: Order::Soft, erase: true, yaffs2: false };
pub const PLAIN: Method = Method { erase: false, ..ERASING };

/// Panics if a good block's pages are programmed twice or out of order, as on the newest chips they must not be.
#[derive(Clone)]
pub struct TestChip {
    pub image: NandImage,
    pub programmed: BTreeSet<Page>,
    pub failing_erases: BTreeSet<Block>,
    pub failing_programs: BTreeSet<Page>,
    /// Data bits that read as 1 whatever is programmed: a byte's offset and a mask.
    pub stuck: Vec<(u32, u8)>,
    /// Data bits that read at random until their block is erased, in the same form.
    pub unsettled: Vec<(u32, u8)>,
    fetching: Page,
    /// Erases and programs so far.
    pub operations: usize,
    /// The operation that the power fails in, and how many in 256 of its bits have changed by then.
    cut: Option<(usize, u32)>,
    random: fastrand::Rng,
}

impl TestChip {
    pub fn new(geometry: Geometry) -> Self {
        Self::from(NandImage::new(geometry))
    }

    pub fn from(image: NandImage) -> Self {
        Self {
            programmed: image.pages().map(|(page, _)| page).collect(),
            image,
            failing_erases: BTreeSet::new(),
            failing_programs: BTreeSet::new(),
            stuck: Vec::new(),
            unsettled: Vec::new(),
            fetching: Page(0),
            operations: 0,
            cut: None,
            random: fastrand::Rng::with_seed(1),
        }
    }

    /// Runs `job` once for each way of cutting the power inside it, and hands over the chip as it is then.
    pub fn for_each_cut(&self, job: impl Fn(&mut Self), mut check: impl FnMut(Self)) {
        let mut whole = self.clone();
        job(&mut whole);
        for operation in self.operations..whole.operations {
            for share in [1, 128, 255, 256] {
                let mut chip = self.clone();
                chip.cut = Some((operation, share));
                job(&mut chip);
                chip.cut = None;
                check(chip);
            }
        }
    }

    pub fn read(&mut self, range: Range<u32>, length: usize) -> Result<Vec<u8>, source::Error> {
        let mut bytes = vec![0; length];
        Reader::new(self, range).read(&mut bytes).map(|()| bytes)
    }

    pub fn bad_blocks(&mut self) -> Vec<u32> {
        (0..self.geometry().blocks()).filter(|&block| self.is_bad(Block(block)).unwrap()).collect()
    }

    pub fn mark(&mut self, offset: u32) {
        let block = self.geometry().block_at(offset);
        nand::mark_bad(self, block).unwrap();
    }

    /// The pages in use outside `range`.
    pub fn outside(&self, range: Range<u32>) -> Vec<(Page, Vec<u8>)> {
        let pages =
            self.image.pages().filter(|(page, _)| !range.contains(&self.geometry().page_offset(*page)));
        pages.map(|(page, bytes)| (page, bytes.to_vec())).collect()
    }

    pub fn settings(&mut self) -> Settings {
        let mut loaded = Settings::new();
        settings::load(self, &mut loaded);
        loaded
    }

    pub fn install(&mut self, name: &str, file: &[u8]) -> Result<Installed, install::Error> {
        let mut settings = self.settings();
        let mut install = Install::check(self, &settings, name, file, file.len() as u32)?;
        Ok(install.write(self, &mut settings, file, &mut |_| true)?.expect("the file was whole"))
    }

    /// How many in 256 bits the next operation changes, or an error once the power is gone.
    fn start(&mut self) -> Result<u32, Error> {
        self.powered()?;
        self.operations += 1;
        Ok(self.cut.filter(|&(at, _)| at + 1 == self.operations).map_or(256, |(_, share)| share))
    }

    fn powered(&self) -> Result<(), Error> {
        if self.cut.is_some_and(|(at, _)| self.operations > at) { Err(Error::NeverReady) } else { Ok(()) }
    }

    fn some_bits(&mut self, share: u32) -> u8 {
        (0..8).map(|bit| u8::from(self.random.u32(..256) < share) << bit).sum()
    }

    fn pages_of(&self, block: Block) -> Range<Page> {
        self.geometry().first_page(block)..self.geometry().first_page(Block(block.0 + 1))
    }
}

impl Chip for TestChip {
    fn geometry(&self) -> Geometry {
        self.image.geometry()
    }

    fn start_read(&mut self, page: Page) -> Result<(), Error> {
        self.powered()?;
        self.fetching = page;
        self.image.start_read(page)
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), Error> {
        self.image.finish_read(buffer)?;
        let geometry = self.geometry();
        for &(at, mask) in self.unsettled.iter().filter(|(at, _)| geometry.page_at(*at) == self.fetching) {
            buffer.data_mut(geometry)[at as usize % geometry.page_size()] ^= mask & self.random.u8(..);
        }
        Ok(())
    }

    fn read_marker(&mut self, page: Page) -> Result<u8, Error> {
        self.powered()?;
        self.image.read_marker(page)
    }

    fn program(&mut self, page: Page, buffer: &PageBuffer) -> Result<(), Error> {
        let (geometry, share) = (self.geometry(), self.start()?);
        let offset = geometry.page_offset(page);
        let is_mark = buffer.spare(geometry)[geometry.marker_offset()] != 0xFF;
        let later = page..self.pages_of(geometry.block_at(offset)).end;
        assert!(
            is_mark || self.programmed.range(later).next().is_none(),
            "{page:?} programmed twice or too late"
        );
        self.programmed.insert(page);
        if self.failing_programs.contains(&page) {
            return Err(Error::ProgramFailed(offset));
        }
        let mut buffer = buffer.clone();
        if share < 256 {
            buffer.data_mut(geometry).iter_mut().for_each(|byte| *byte |= !self.some_bits(share));
            buffer.spare_mut(geometry).iter_mut().for_each(|byte| *byte |= !self.some_bits(share));
        }
        for &(at, mask) in self.stuck.iter().filter(|(at, _)| geometry.page_at(*at) == page) {
            buffer.data_mut(geometry)[(at - offset) as usize] |= mask;
        }
        self.image.program(page, &buffer)?;
        self.powered()
    }

    fn erase(&mut self, block: Block) -> Result<(), Error> {
        let share = self.start()?;
        if self.failing_erases.contains(&block) {
            return Err(Error::EraseFailed(self.geometry().block_offset(block)));
        }
        let pages: Vec<Page> = self.programmed.range(self.pages_of(block)).copied().collect();
        if share == 256 {
            pages.iter().for_each(|page| _ = self.programmed.remove(page));
            self.image.erase(block)?;
            let geometry = self.geometry();
            self.unsettled.retain(|&(at, _)| geometry.block_at(at) != block);
        } else {
            for page in pages {
                let risen: Vec<u8> =
                    (0..self.image.page(page).len()).map(|_| self.some_bits(share)).collect();
                self.image.page_mut(page).iter_mut().zip(risen).for_each(|(cell, risen)| *cell |= risen);
            }
        }
        self.powered()
    }
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn zimage(seed: u64, length: usize) -> Vec<u8> {
    let mut file = noise(seed, length);
    let header = [0x016F_2818, 0, length as u32].map(u32::to_le_bytes);
    // Like a real one, it has no letter where the first name of the settings would start.
    file[5] = 0;
    file[0x24..0x30].copy_from_slice(header.as_flattened());
    // And it ends in small numbers.
    file[length - 8..].copy_from_slice([0x4C_u32, 0].map(u32::to_le_bytes).as_flattened());
    file
}

pub fn variables(settings: &Settings) -> Vec<(String, String)> {
    settings.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
