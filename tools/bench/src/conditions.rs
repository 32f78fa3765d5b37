//! The boards that the loaders are measured on.

use stepstone_board_tests::Setup;
use stepstone_sim::{Fault, NandPart};

/// Where every loader looks for the kernel.
pub const KERNEL_OFFSET: u32 = 0x6_0000;

/// The board that a loader is measured on.
#[derive(Clone, Copy)]
pub struct Conditions {
    pub part: NandPart,
    pub from_nor: bool,
    /// Two bad blocks in the kernel's way, and a flipped bit in one sector of a hundred.
    pub worn: bool,
    pub bus_cost_percent: u16,
    /// The kernel's command line, if it is not the loader's default.
    pub bootargs: Option<&'static str>,
}

impl Conditions {
    pub const USUAL: Self =
        Self { part: NandPart::K9F1G08, from_nor: false, worn: false, bus_cost_percent: 100, bootargs: None };

    pub fn block_size(self) -> u32 {
        self.part.page_size() as u32 * self.part.pages_per_block()
    }

    pub fn bad_blocks(self) -> Vec<u32> {
        let first = KERNEL_OFFSET / self.block_size();
        if self.worn { vec![first + 2, first + 5] } else { Vec::new() }
    }

    pub fn setup(self) -> Setup {
        let mut setup =
            Setup::new(self.part).config(|config| config.bus_cost_percent = self.bus_cost_percent);
        if self.worn {
            setup = self
                .bad_blocks()
                .into_iter()
                .map(Fault::BadBlock)
                .fold(setup, Setup::fault)
                .fault(Fault::Wear(1));
        }
        if self.from_nor { setup.in_nor() } else { setup }
    }
}
