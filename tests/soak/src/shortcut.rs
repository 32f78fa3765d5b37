//! Skips the part of each boot that no cut can change, which is most of the time that simulating one takes.

use std::sync::LazyLock;
use std::time::Duration;
use stepstone_board_tests::{Board, loaders};
use stepstone_sim::{Stop, Symbols, Until};

/// A board whose small loader has copied itself, and is about to read the settings.
///
/// Up to there it has read only its own blocks, and the sweep fails if anything writes to those. So every
/// boot would come to this same state, and only the flash needs replacing.
pub(crate) struct Shortcut(Board);

impl Shortcut {
    /// Boots a copy of a board that has just been switched on.
    pub fn of(board: &Board) -> Self {
        static LOAD: LazyLock<u32> = LazyLock::new(|| {
            let symbols = Symbols::from_elf(&loaders().small.elf).expect("it is an ELF file");
            symbols.address("stepstone_storage::settings::store::load").expect("the loader has this function")
        });
        let mut board = board.clone();
        assert_eq!(board.run(&Until::after(Duration::from_secs(1)).pc(*LOAD)), Ok(Stop::Pc(*LOAD)));
        Self(board)
    }

    /// Cuts a board's power and restores it.
    pub fn power_cycle(&self, board: &mut Board) {
        board.power_cycle();
        let nand = board.nand().clone();
        board.clone_from(&self.0);
        *board.nand_mut() = nand;
    }
}
