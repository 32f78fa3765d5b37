//! Skips the part of each boot that no cut can change, which is most of the time that simulating one takes.

use std::sync::OnceLock;
use std::time::Duration;
use stepstone_board_tests::Board;
use stepstone_sim::{Stop, Symbols, Until};

const PREFETCH_ABORT: u32 = 0xFFFF_000C;

/// A board whose loader has copied and unpacked itself, and is about to read the settings.
///
/// Up to there it has read only its own blocks, and the sweep fails if anything writes to those. So every
/// boot would come to this same state, and only the flash needs replacing.
pub(crate) struct Shortcut(Board);

impl Shortcut {
    /// Boots a copy of a board that has just been switched on.
    pub fn of(board: &Board) -> Self {
        static ADDRESSES: OnceLock<Option<(u32, u32)>> = OnceLock::new();
        let addresses = ADDRESSES.get_or_init(|| {
            let loader = stepstone_build::loader().expect("the loader builds");
            let load =
                Symbols::from_elf(&loader.elf).ok()?.address("stepstone_storage::settings::store::load");
            load.zip(loader.symbol("__packed_start"))
        });
        let (load, packed) = addresses.expect("the loader has these symbols");
        let mut board = board.clone();
        run_to(&mut board, load);
        // The first step into the packed code unpacks it, as the first write to flash would.
        board.cpu_mut().set_register(15, packed);
        run_to(&mut board, PREFETCH_ABORT);
        run_to(&mut board, packed);
        board.cpu_mut().set_register(15, load);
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

fn run_to(board: &mut Board, address: u32) {
    assert_eq!(board.run(&Until::after(Duration::from_secs(1)).pc(address)), Ok(Stop::Pc(address)));
}
