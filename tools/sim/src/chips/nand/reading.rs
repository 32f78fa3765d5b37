//! What a read of the cells gives, and what it does to them.

use super::NandArray;

impl NandArray {
    /// Reads a raw page as the chip does: with its wear, with chance deciding its half-switched cells, and at the
    /// risk of disturbing its block.
    pub fn sense(&mut self, page: u32, raw: &mut [u8], rng: &mut fastrand::Rng) {
        let (number, index) = self.locate(page);
        self.disturb(number, rng);
        self.copy_page(page, raw);
        let block = self.changed_block(number);
        if let Some(unsettled) = block.and_then(|block| block.pages[index].unsettled.as_deref()) {
            raw.iter_mut().zip(unsettled).for_each(|(byte, cells)| *byte ^= cells & rng.u8(..));
        }
        self.ageing.wear(self.part(), page, block.map_or(0, |block| block.erases), raw);
    }

    /// Counts a read. Block 0 is spared, since no software can refresh it safely.
    fn disturb(&mut self, block: u32, rng: &mut fastrand::Rng) {
        if self.ageing.reads_per_flip == 0 || block == 0 {
            return;
        }
        let reads = self.reads.entry(block).or_default();
        *reads += 1;
        if reads.is_multiple_of(self.ageing.reads_per_flip) {
            let part = self.part();
            let page = block * part.pages_per_block() + rng.u32(..part.pages_per_block());
            self.flip(page, rng.usize(..part.raw_page_size()), 1 << rng.u8(..8));
        }
    }
}
