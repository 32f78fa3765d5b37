//! A whole chip in memory. Erased blocks take no room, so even 1 GiB is cheap to make and to copy.

use crate::{Error, geometry_of_file};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use stepstone_nand::{self as nand, Block, Chip, Geometry, MAX_PAGE, MAX_SPARE, Page, PageBuffer};

/// The largest block as it is in a file, erased.
static ERASED: [u8; 64 * (MAX_PAGE + MAX_SPARE)] = [0xFF; _];

/// The contents of a NAND chip.
#[derive(Clone, Debug)]
pub struct NandImage {
    geometry: Geometry,
    /// Each block as it is in a file, unless it is erased.
    blocks: Vec<Option<Vec<u8>>>,
    reading: Page,
}

impl NandImage {
    /// An erased chip without bad blocks.
    pub fn new(geometry: Geometry) -> Self {
        Self { geometry, blocks: vec![None; geometry.blocks() as usize], reading: Page(0) }
    }

    /// Reads an image file, whose size tells the chip.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path)?;
        Ok(Self::read_from(geometry_of_file(file.metadata()?.len())?, file)?)
    }

    /// Reads the contents of an image file.
    pub fn read_from(geometry: Geometry, mut file: impl Read) -> io::Result<Self> {
        let mut image = Self::new(geometry);
        let erased = image.erased_block();
        let mut bytes = erased.to_vec();
        for block in &mut image.blocks {
            file.read_exact(&mut bytes)?;
            *block = (bytes != erased).then(|| bytes.clone());
        }
        Ok(image)
    }

    /// Writes an image file, which is replaced whole or not at all.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        crate::replace(path, |file| self.write_to(file))
    }

    /// Writes the contents of an image file.
    pub fn write_to(&self, file: impl Write) -> io::Result<()> {
        let mut file = io::BufWriter::with_capacity(ERASED.len(), file);
        for block in &self.blocks {
            file.write_all(block.as_deref().unwrap_or(self.erased_block()))?;
        }
        file.flush()
    }

    /// Every page that is not erased, with its spare bytes, in order.
    pub fn pages(&self) -> impl Iterator<Item = (Page, &[u8])> {
        let blocks =
            (0..).zip(&self.blocks).filter_map(|(number, bytes)| Some((Block(number), bytes.as_ref()?)));
        let pages = blocks.flat_map(|(block, bytes)| {
            (self.geometry.first_page(block).0..).map(Page).zip(bytes.chunks(self.raw_page_size()))
        });
        pages.filter(|(_, bytes)| !ERASED.starts_with(bytes))
    }

    /// A page followed by its spare bytes.
    pub fn page(&self, page: Page) -> &[u8] {
        let (block, start) = self.place(page);
        &self.blocks[block].as_deref().unwrap_or(&ERASED)[start..][..self.raw_page_size()]
    }

    /// A page followed by its spare bytes, to change without regard to ECC or to what flash can do.
    pub fn page_mut(&mut self, page: Page) -> &mut [u8] {
        let ((block, start), size) = (self.place(page), self.raw_page_size());
        &mut self.block_mut(Block(block as u32))[start..][..size]
    }

    /// A block as it is in a file.
    pub(crate) fn block_mut(&mut self, block: Block) -> &mut [u8] {
        let erased = self.erased_block();
        self.blocks[block.0 as usize].get_or_insert_with(|| erased.to_vec())
    }

    /// Flips a bit of the data byte at `offset`, as wear does.
    pub fn flip_bit(&mut self, offset: u32, bit: u32) {
        let within = offset as usize % self.geometry.page_size();
        self.page_mut(self.geometry.page_at(offset))[within] ^= 1 << bit;
    }

    fn place(&self, page: Page) -> (usize, usize) {
        let pages = self.geometry.pages_per_block();
        ((page.0 / pages) as usize, (page.0 % pages) as usize * self.raw_page_size())
    }

    fn raw_page_size(&self) -> usize {
        self.geometry.page_size() + self.geometry.spare_size()
    }

    pub(crate) fn erased_block(&self) -> &'static [u8] {
        &ERASED[..self.raw_page_size() * self.geometry.pages_per_block() as usize]
    }
}

impl Chip for NandImage {
    fn geometry(&self) -> Geometry {
        self.geometry
    }

    fn start_read(&mut self, page: Page) -> Result<(), nand::Error> {
        self.reading = page;
        Ok(())
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), nand::Error> {
        let (data, spare) = self.page(self.reading).split_at(self.geometry.page_size());
        buffer.data_mut(self.geometry).copy_from_slice(data);
        buffer.spare_mut(self.geometry).copy_from_slice(spare);
        Ok(())
    }

    fn read_marker(&mut self, page: Page) -> Result<u8, nand::Error> {
        Ok(self.page(page)[self.geometry.page_size() + self.geometry.marker_offset()])
    }

    fn program(&mut self, page: Page, buffer: &PageBuffer) -> Result<(), nand::Error> {
        let geometry = self.geometry;
        let (data, spare) = self.page_mut(page).split_at_mut(geometry.page_size());
        for (cells, wanted) in [(data, buffer.data(geometry)), (spare, buffer.spare(geometry))] {
            cells.iter_mut().zip(wanted).for_each(|(cell, wanted)| *cell &= wanted);
        }
        Ok(())
    }

    fn erase(&mut self, block: Block) -> Result<(), nand::Error> {
        self.blocks[block.0 as usize] = None;
        Ok(())
    }
}
