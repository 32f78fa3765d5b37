//! What passes between devices, and so belongs to none of them. The context holds it for all to reach.

pub(crate) mod bank;
pub(crate) mod block;
pub(crate) mod clocks;
pub(crate) mod dma_requests;
pub(crate) mod interrupts;
pub(crate) mod lcd_fetches;
pub(crate) mod pins;
