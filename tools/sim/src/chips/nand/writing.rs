//! Programming and erasing: the rules, the failures, and what a power cut leaves.

use super::array::{Block, NandArray, Page};
use crate::Rule;
use crate::chips::damage::Progress;
use crate::context::Context;
use std::sync::Arc;

/// Programs allowed between erases: of a small page's data and spare area, and of a large page.
const SMALL_PAGE_PROGRAMS: [u8; 2] = [1, 2];
const LARGE_PAGE_PROGRAMS: [u8; 2] = [4, 0];

/// A program or an erase that is under way. The array already holds its outcome; this is the way back.
#[derive(Clone)]
pub(super) struct Write {
    block: u32,
    before: Arc<Block>,
    pub erasing: bool,
    pub failed: bool,
}

impl NandArray {
    /// `touched` says whether the host sent any bytes for the data and for the spare area.
    pub(super) fn program(&mut self, page: u32, data: &[u8], touched: [bool; 2], cx: &mut Context) -> Write {
        let part = self.part();
        let (block, index) = self.locate(page);
        let write = Write { block, before: self.block_entry(block).clone(), erasing: false, failed: false };
        // Retiring a block breaks every rule, and no harm can come of it. Linux clears two bytes.
        let marker = part.marker()..part.marker() + 2;
        let retiring = data[marker.start] != 0xFF
            && data.iter().enumerate().all(|(at, &byte)| byte == 0xFF || marker.contains(&at));
        let counted = if part.has_small_pages() { touched } else { [true, false] };
        let mut bytes = self.page(page);
        if !retiring {
            self.check_program(page, &write.before, &bytes, data, counted, cx);
        }
        bytes.iter_mut().zip(data).for_each(|(cell, byte)| *cell &= byte);
        let programs = std::array::from_fn(|area| {
            write.before.pages[index].programs[area].saturating_add(counted[area].into())
        });
        let stored = self.page_mut(page);
        (stored.bytes, stored.programs) = (Some(bytes.into()), programs);
        if let Some(unsettled) = &mut stored.unsettled {
            // A cell that is programmed again settles.
            *unsettled = unsettled.iter().zip(data).map(|(cells, byte)| cells & byte).collect();
        }
        let fails = self.failing_pages.contains(&page) || self.factory_bad.contains(&block);
        self.conclude(write, fails && !retiring, cx)
    }

    fn check_program(
        &self,
        page: u32,
        before: &Block,
        cells: &[u8],
        data: &[u8],
        counted: [bool; 2],
        cx: &mut Context,
    ) {
        let (block, index) = self.locate(page);
        let Page { programs, flips, .. } = &before.pages[index];
        if self.is_marked_bad(block) {
            cx.broke(Rule::NandBadBlock, || format!("page {page} was programmed, in marked block {block}"));
        }
        let stuck = self.ageing.stuck_in(page).iter().map(|cell| (cell.byte, cell.mask));
        let wrong: Vec<_> = flips.iter().copied().chain(stuck).collect();
        let flipped = |at| wrong.iter().filter(|flip| flip.0 == at).fold(0, |bits, flip| bits | flip.1);
        // 0xFF is how a partial program leaves a byte alone.
        let clash = (0..data.len()).find(|&at| data[at] != 0xFF && data[at] & !cells[at] & !flipped(at) != 0);
        if before.half_erased {
            cx.broke(Rule::NandNotErased, || {
                format!("page {page} was programmed, but block {block}'s erase never finished")
            });
        } else if let Some(at) = clash {
            let (old, new) = (cells[at], data[at]);
            cx.broke(Rule::NandNotErased, || {
                format!("byte {at} of page {page} holds {old:#04x} and cannot become {new:#04x}")
            });
        }
        let small = self.part().has_small_pages();
        if !small
            && let Some(last) = before.pages.iter().rposition(|page| page.programs[0] > 0)
            && last > index
        {
            cx.broke(Rule::NandPageOrder, || {
                format!("page {index} of block {block} was programmed after page {last}")
            });
        }
        let limits = if small { SMALL_PAGE_PROGRAMS } else { LARGE_PAGE_PROGRAMS };
        let exhausted = (0..2).any(|area| counted[area] && programs[area] >= limits[area]);
        if exhausted || self.one_program && *programs != [0, 0] {
            cx.broke(Rule::NandPartialPrograms, || {
                format!("page {page} was programmed once more than the chip allows")
            });
        }
    }

    pub(super) fn erase(&mut self, block: u32, cx: &mut Context) -> Write {
        if self.is_marked_bad(block) {
            cx.broke(Rule::NandBadBlock, || format!("marked block {block} was erased"));
        }
        self.reads.remove(&block);
        let entry = self.block_entry(block);
        let erased = Block {
            pages: vec![Page::default(); entry.pages.len()],
            erases: entry.erases + 1,
            half_erased: false,
        };
        let write =
            Write { block, before: std::mem::replace(entry, Arc::new(erased)), erasing: true, failed: false };
        let fails = self.failing_blocks.contains(&block);
        let mut write = self.conclude(write, fails, cx);
        // The cells of a factory bad block mostly do erase, and the marker with them.
        write.failed |= self.factory_bad.contains(&block);
        write
    }

    fn conclude(&mut self, write: Write, failed: bool, cx: &mut Context) -> Write {
        if failed {
            self.stop_short(&write, Progress::HALF, cx);
        }
        Write { failed, ..write }
    }

    /// Takes back the part of a write that had not yet happened.
    pub(super) fn stop_short(&mut self, write: &Write, progress: Progress, cx: &mut Context) {
        let erased: Arc<[u8]> = vec![0xFF; self.part().raw_page_size()].into();
        let unstable = self.ageing.unstable;
        let block = Arc::make_mut(self.block_entry(write.block));
        block.half_erased |= write.erasing;
        for (page, before) in block
            .pages
            .iter_mut()
            .zip(&write.before.pages)
            .filter(|(page, before)| page.bytes != before.bytes)
        {
            let [start, goal] = [&before.bytes, &page.bytes].map(|bytes| bytes.as_ref().unwrap_or(&erased));
            let mut cells = start.to_vec();
            progress.apply(&mut cells, goal, &mut cx.rng);
            if unstable {
                let mut unsettled = progress.unsettled(start, goal, &mut cx.rng);
                let earlier = before.unsettled.as_deref().unwrap_or_default();
                unsettled.iter_mut().zip(earlier).for_each(|(cells, earlier)| *cells |= earlier);
                page.unsettled = Some(unsettled.into());
            }
            page.bytes = Some(cells.into());
        }
    }
}
