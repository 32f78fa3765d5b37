//! How peripherals ask for DMA.

use crate::bits::flag;

/// The peripherals' request lines: for each channel, a bit for each source that DCON can choose.
#[derive(Clone, Default)]
pub(crate) struct DmaRequests {
    pub raised: [u32; 4],
    pub modelled: [u32; 4],
}

impl DmaRequests {
    pub fn set(&mut self, channel: usize, source: u32, raised: bool) {
        self.raised[channel] = self.raised[channel] & !(1 << source) | flag(raised, 1 << source);
        self.modelled[channel] |= 1 << source;
    }
}
