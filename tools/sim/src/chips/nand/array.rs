//! A NAND chip's cells and their defects.

use super::ageing::{Ageing, SECTOR, StuckCell};
use super::image::Image;
use crate::memory::mix;
use crate::{Error, Fault, NandImage, NandPart};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(super) struct Page {
    /// `None` while erased.
    pub bytes: Option<Arc<[u8]>>,
    /// Programs since the last erase: of the data (on large pages, of anything), and of the spare area.
    pub programs: [u8; 2],
    /// Bits that have flipped by themselves, as byte and mask. They are included in `bytes`.
    pub flips: Vec<(usize, u8)>,
    /// Under [`Fault::Unstable`], a set bit for each cell that a write left between its two states.
    pub unsettled: Option<Arc<[u8]>>,
}

#[derive(Clone, Default)]
pub(super) struct Block {
    pub pages: Vec<Page>,
    pub erases: u32,
    /// The last erase did not finish, whatever the cells look like.
    pub half_erased: bool,
}

/// What a NAND chip holds, for a test to look at or change behind the guest's back.
///
/// Pages are numbered from the start of the chip. A raw page is its data followed by its spare bytes.
/// Methods panic when given a page or a block that the chip does not have.
#[derive(Clone)]
pub struct NandArray {
    image: Arc<Image>,
    /// The blocks that have been changed. The others are in `image`.
    blocks: BTreeMap<u32, Arc<Block>>,
    /// The blocks changed since the last save, the most recent last.
    unsaved: Vec<u32>,
    /// Counts this array's saves, to tell whether another snapshot has saved since.
    last_save: Arc<std::sync::atomic::AtomicU64>,
    saves: u64,
    pub(super) ageing: Ageing,
    /// Under [`Fault::ReadDisturb`], the page reads in each block since its last erase.
    pub(super) reads: BTreeMap<u32, u32>,
    pub(super) factory_bad: BTreeSet<u32>,
    pub(super) failing_pages: BTreeSet<u32>,
    pub(super) failing_blocks: BTreeSet<u32>,
    pub(super) one_program: bool,
    pub(super) slowest: bool,
}

impl NandArray {
    pub(crate) fn open(image: NandImage, seed: u64) -> Result<Self, Error> {
        Ok(Self {
            image: Arc::new(Image::open(image)?),
            blocks: BTreeMap::new(),
            unsaved: Vec::new(),
            last_save: Arc::default(),
            saves: 0,
            ageing: Ageing { seed, ..Ageing::default() },
            reads: BTreeMap::new(),
            factory_bad: BTreeSet::new(),
            failing_pages: BTreeSet::new(),
            failing_blocks: BTreeSet::new(),
            one_program: false,
            slowest: false,
        })
    }

    /// The chip's type.
    pub fn part(&self) -> NandPart {
        self.image.part
    }

    /// A raw page as it is stored, without the wrong bits of [`Fault::Wear`] and [`Fault::Unstable`].
    pub fn page(&self, page: u32) -> Vec<u8> {
        let mut bytes = vec![0; self.part().raw_page_size()];
        self.copy_page(page, &mut bytes);
        bytes
    }

    /// Replaces a page. Bytes beyond those given are erased.
    pub fn set_page(&mut self, page: u32, raw: &[u8]) {
        let mut bytes = vec![0xFF; self.part().raw_page_size()];
        bytes[..raw.len()].copy_from_slice(raw);
        *self.page_mut(page) = self.found_page(&bytes);
    }

    /// Data bytes from an offset that does not count spare bytes. Bad blocks are not skipped.
    pub fn data(&self, offset: u32, length: usize) -> Vec<u8> {
        let size = self.part().page_size();
        let (first, skipped) = (offset / size as u32, offset as usize % size);
        (first..).flat_map(|page| self.page(page).into_iter().take(size)).skip(skipped).take(length).collect()
    }

    /// Burns data from the start of a page on, with blank spare bytes, as a JTAG adapter does.
    pub fn set_data(&mut self, offset: u32, data: &[u8]) {
        let size = self.part().page_size();
        assert!((offset as usize).is_multiple_of(size), "offset {offset:#x} is not the start of a page");
        for (chunk, page) in data.chunks(size).zip(offset / size as u32..) {
            self.set_page(page, chunk);
        }
    }

    /// Whether the marker in the block's first or second page is not 0xFF.
    pub fn is_marked_bad(&self, block: u32) -> bool {
        let first = block * self.part().pages_per_block();
        (first..first + 2).any(|page| self.page(page)[self.part().marker()] != 0xFF)
    }

    /// The blocks whose contents differ from those of a chip of the same type, such as a snapshot's.
    pub fn blocks_differing_from(&self, other: &NandArray) -> Vec<u32> {
        let candidates: BTreeSet<u32> = match Arc::ptr_eq(&self.image, &other.image) {
            true => self.blocks.keys().chain(other.blocks.keys()).copied().collect(),
            false => (0..self.part().blocks()).collect(),
        };
        candidates.into_iter().filter(|&block| self.raw_block(block) != other.raw_block(block)).collect()
    }

    fn raw_block(&self, block: u32) -> Vec<u8> {
        let pages = self.part().pages_per_block();
        (block * pages..(block + 1) * pages).map(|page| self.page(page)).collect::<Vec<_>>().concat()
    }

    /// A page's block, and its place there.
    pub(super) fn locate(&self, page: u32) -> (u32, usize) {
        assert!(page < self.part().pages(), "the {} has no page {page}", self.part());
        (page / self.part().pages_per_block(), (page % self.part().pages_per_block()) as usize)
    }

    pub(super) fn copy_page(&self, page: u32, bytes: &mut [u8]) {
        let (block, index) = self.locate(page);
        match self.blocks.get(&block).map(|block| &block.pages[index].bytes) {
            Some(Some(stored)) => bytes.copy_from_slice(stored),
            Some(None) => bytes.fill(0xFF),
            None => self.image.read(page, bytes),
        }
        self.ageing.hold_stuck_cells(page, bytes);
    }

    /// A block, unless it still holds what the image does.
    pub(super) fn changed_block(&self, block: u32) -> Option<&Block> {
        self.blocks.get(&block).map(Arc::as_ref)
    }

    /// A page that somebody else wrote. An area with no more than one wrong bit a sector counts as never programmed.
    fn found_page(&self, raw: &[u8]) -> Page {
        if raw.iter().all(|&byte| byte == 0xFF) {
            return Page::default();
        }
        let zeros = |bytes: &[u8]| bytes.iter().map(|byte| byte.count_zeros()).sum::<u32>();
        let (data, spare) = raw.split_at(self.part().page_size());
        let (in_data, in_spare) = (data.chunks(SECTOR).any(|sector| zeros(sector) > 1), zeros(spare) > 1);
        let programs =
            if self.part().has_small_pages() { [in_data, in_spare] } else { [in_data || in_spare, false] };
        let stray = raw.iter().enumerate().filter(|&(_, &byte)| byte != 0xFF).map(|(at, byte)| (at, !byte));
        let flips = if in_data || in_spare { Vec::new() } else { stray.collect() };
        Page { bytes: Some(raw.into()), programs: programs.map(u8::from), flips, unsettled: None }
    }

    /// A block that is about to be changed.
    pub(super) fn block_entry(&mut self, block: u32) -> &mut Arc<Block> {
        if self.image.has_file() {
            self.unsaved.retain(|&other| other != block);
            self.unsaved.push(block);
        }
        let loaded = self.blocks.remove(&block).unwrap_or_else(|| {
            let (size, pages) = (self.part().raw_page_size(), self.part().pages_per_block());
            let mut raw = vec![0; size * pages as usize];
            self.image.read(block * pages, &mut raw);
            Arc::new(Block {
                pages: raw.chunks(size).map(|raw| self.found_page(raw)).collect(),
                ..Block::default()
            })
        });
        self.blocks.entry(block).or_insert(loaded)
    }

    pub(super) fn page_mut(&mut self, page: u32) -> &mut Page {
        let (block, index) = self.locate(page);
        &mut Arc::make_mut(self.block_entry(block)).pages[index]
    }

    pub(crate) fn inject(&mut self, fault: Fault) -> Result<(), Error> {
        let part = self.part();
        let within = |what, value, count: u32| match value < count {
            true => Ok(value),
            false => Err(Error::FaultRange { what, value, last: count - 1 }),
        };
        let cell = |page, byte, bit| -> Result<_, Error> {
            let byte = within("byte", byte, part.raw_page_size() as u32)? as usize;
            Ok((within("page", page, part.pages())?, byte, 1 << within("bit", bit, 8)?))
        };
        match fault {
            Fault::BadBlock(block) => self.spoil(within("block", block, part.blocks())?, 0),
            Fault::BadBlockSecondPage(block) => self.spoil(within("block", block, part.blocks())?, 1),
            Fault::BitFlip { page, byte, bit } => {
                let (page, byte, mask) = cell(page, byte, bit)?;
                self.flip(page, byte, mask);
            }
            Fault::StuckBit { page, byte, bit, value } => {
                let ((page, byte, mask), high) = (cell(page, byte, bit)?, within("value", value, 2)? == 1);
                self.ageing.stuck.entry(page).or_default().push(StuckCell { byte, mask, high });
            }
            Fault::FailProgram(page) => _ = self.failing_pages.insert(within("page", page, part.pages())?),
            Fault::FailErase(block) => _ = self.failing_blocks.insert(within("block", block, part.blocks())?),
            Fault::Wear(percent) => self.ageing.wear_percent = within("percentage", percent, 101)?,
            Fault::ReadDisturb(reads) => self.ageing.reads_per_flip = reads,
            Fault::Unstable => self.ageing.unstable = true,
            Fault::OneProgramPerPage => self.one_program = true,
            Fault::Slowest => self.slowest = true,
            Fault::DmaStall(_) | Fault::DmaGarble(_) | Fault::EthernetId(_) => {}
        }
        Ok(())
    }

    pub(super) fn flip(&mut self, page: u32, byte: usize, mask: u8) {
        let mut bytes = self.page(page);
        bytes[byte] ^= mask;
        let page = self.page_mut(page);
        page.bytes = Some(bytes.into());
        page.flips.push((byte, mask));
    }

    fn spoil(&mut self, block: u32, marked_page: u32) {
        let part = self.part();
        let mut rng = fastrand::Rng::with_seed(mix(self.ageing.seed, block.into()));
        let mut raw = vec![0; part.raw_page_size()];
        for index in 0..part.pages_per_block() {
            rng.fill(&mut raw);
            raw[part.marker()] = if index == marked_page { 0 } else { 0xFF };
            self.set_page(block * part.pages_per_block() + index, &raw);
        }
        self.factory_bad.insert(block);
    }

    pub(crate) fn was_unreadable(&self) -> bool {
        self.image.was_unreadable()
    }

    pub(crate) fn lock_file(&self, writing: bool) -> Result<(), Error> {
        self.image.lock(writing)
    }

    /// Brings the image file up to date. Blocks go in the order in which they were last changed, so a save that is
    /// interrupted leaves what a power cut might.
    pub(crate) fn save(&mut self) -> Result<(), Error> {
        use std::sync::atomic::Ordering::Relaxed;
        let mut blocks = Vec::new();
        if self.last_save.load(Relaxed) != self.saves {
            blocks = self.image.saved_blocks();
            blocks.extend(self.blocks.keys());
        }
        blocks.extend(&self.unsaved);
        if !blocks.is_empty() {
            let saves = self.last_save.fetch_add(1, Relaxed) + 1;
            blocks.into_iter().try_for_each(|block| self.image.save(block, &self.raw_block(block)))?;
            (self.saves, self.unsaved) = (saves, Vec::new());
        }
        Ok(())
    }
}
