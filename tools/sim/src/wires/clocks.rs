//! The clocks that the clock controller hands out.

use super::block::Block;
use crate::time::{SECOND, Time};
use crate::timing::clock::CRYSTAL_HZ;

const CRYSTAL: Time = SECOND / CRYSTAL_HZ;

/// The clocks as the other blocks receive them. Each is a period.
#[derive(Clone, Copy)]
pub(crate) struct Clocks {
    pub fclk: Time,
    /// FCLK, unless CAMDIVN puts the core on HCLK.
    pub core: Time,
    pub hclk: Time,
    pub pclk: Time,
    /// The USB clock, if it is on.
    pub uclk: Option<Time>,
    /// One HCLK cycle of a cost that is an estimate.
    pub estimated: Time,
    /// Bits 15:12 of each UCON, which together set the one FCLK/n divider.
    pub uart_dividers: [u32; 3],
    /// CLKCON.
    pub gates: u32,
    pub bus_cost_percent: u16,
}

impl Clocks {
    pub fn new(bus_cost_percent: u16) -> Self {
        Self {
            fclk: CRYSTAL,
            core: CRYSTAL,
            hclk: CRYSTAL,
            pclk: CRYSTAL,
            uclk: None,
            estimated: CRYSTAL,
            uart_dividers: [0; 3],
            gates: u32::MAX,
            bus_cost_percent,
        }
    }

    /// Whether CLKCON lets a block's clock through.
    pub fn reach(&self, block: Block) -> bool {
        block.wiring().2.is_none_or(|bit| self.gates >> bit & 1 != 0)
    }
}
