//! Runs a board, and at each flash operation cuts the power of a copy of it.

use crate::moment::{self, explain};
use crate::product::{self, LOCKED, Splash};
use crate::shortcut::Shortcut;
use crate::system::{self, Allowed, blocks_of};
use crate::{Bench, Failure};
use std::collections::BTreeMap;
use std::time::Duration;
use stepstone_board_tests::{Board, Entry};
use stepstone_shell::PROMPT;
use stepstone_sim::{FlashAction, Key, Stop, Until};

/// The loader's last words before a kernel starts.
const STARTING: &str = "Starting Linux";
const PATIENCE: Duration = Duration::from_secs(5);
/// One boot in this many after a cut is followed by further checks.
const FOLLOW_UP: u32 = 64;
/// The boots after cuts hold far more flash operations than the steps do, so only this share of them is cut.
const RECOVERY_PERCENT: u32 = 25;

/// What the board was doing when the power failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Saving settings.
    Save,
    /// Rewriting a damaged settings copy.
    Repair,
    /// Replacing the splash.
    Splash,
    /// Installing a root and a kernel, and activating their slot.
    Install,
    /// Counting a trial boot.
    Trial,
    /// Confirming a trial.
    Confirm,
    /// Giving up a slot that was not confirmed, or whose kernel is damaged.
    Rollback,
}

/// For each step, the cuts made in it and the cuts made in the boots after those.
pub type Tally = BTreeMap<Step, [u64; 2]>;

/// Makes the cuts of one round.
pub struct Cutter {
    shortcut: Shortcut,
    random: fastrand::Rng,
    percent: u32,
    is_product: bool,
    /// What the panel of a product may show.
    pub splashes: &'static [Splash],
    /// The cuts so far.
    pub tally: Tally,
}

impl Cutter {
    /// A cutter that makes `percent` cuts for every hundred flash operations of this bench's board.
    pub fn new(bench: &Bench, seed: u64, percent: u32) -> Self {
        Self {
            shortcut: Shortcut::of(&bench.board),
            random: fastrand::Rng::with_seed(seed),
            percent,
            is_product: bench.is_product,
            splashes: &[Splash::Old],
            tally: Tally::new(),
        }
    }

    /// Switches a board off and on.
    fn power_cycle(&mut self, board: &mut Board) {
        self.shortcut.power_cycle(board);
        board.reseed(self.random.u64(..));
    }

    /// Switches a board off and on, and stops it at the prompt as its owner would.
    pub fn open_prompt(&mut self, board: &mut Board) {
        self.power_cycle(board);
        if self.is_product { product::unlock(board) } else { _ = board.stop_at_prompt() }
    }

    /// Types a command, and checks every cut in it against `allowed`.
    pub fn command(
        &mut self,
        board: &mut Board,
        line: &str,
        step: Step,
        allowed: &Allowed,
    ) -> Result<(), Failure> {
        let start = board.output().len();
        board.send(format!("{line}\r"));
        let started = self.run(board, step, allowed, 0)?;
        if started || board.output()[start..].windows(6).any(|word| word == b"error:") {
            return Err(explain(board, &format!("`{line}` failed")));
        }
        Ok(())
    }

    /// Switches the board off and on, and checks that boot and every cut in it against `allowed`.
    pub fn boot(&mut self, board: &mut Board, step: Step, allowed: &Allowed) -> Result<(), Failure> {
        self.boot_after(board, step, allowed, 0).map(drop)
    }

    /// Boots a board that has had `cuts` cuts in a row, and returns the generation of its settings.
    fn boot_after(
        &mut self,
        board: &mut Board,
        step: Step,
        allowed: &Allowed,
        cuts: usize,
    ) -> Result<u32, Failure> {
        self.power_cycle(board);
        if self.is_product {
            // This would stop a board that had lost its lock.
            board.press(Key::K1);
        }
        if !self.run(board, step, allowed, cuts)? {
            return Err(explain(board, "the board does not boot"));
        }
        let entry = entry(board)?;
        if self.is_product {
            board.release(Key::K1);
            let shown = Splash::of(board).ok_or_else(|| explain(board, "the splash is garbled"))?;
            if !self.splashes.contains(&shown) {
                return Err(explain(board, &format!("the splash is {shown:?}, and not {:?}", self.splashes)));
            }
        }
        allowed
            .judge(&entry, board.nand())
            .map(|(_, generation)| generation)
            .map_err(|why| explain(board, &why))
    }

    /// Runs to the prompt or until a kernel starts, and says whether one did. After two cuts the power stays on.
    fn run(
        &mut self,
        board: &mut Board,
        step: Step,
        allowed: &Allowed,
        cuts: usize,
    ) -> Result<bool, Failure> {
        loop {
            match board.run(&Until::after(PATIENCE).text(STARTING).text(PROMPT).text(LOCKED).flash_write()) {
                Ok(Stop::Text(index)) => return Ok(index == 0),
                Ok(Stop::FlashWrite) => {
                    // Only a product has a splash, and it takes few operations, so none is left out.
                    let first = if step == Step::Splash { self.percent.max(100) } else { self.percent };
                    let percent = [first, self.percent.min(RECOVERY_PERCENT), 0][cuts];
                    for _ in 0..(percent + self.random.u32(..100)) / 100 {
                        self.cut(board.clone(), step, allowed, cuts)?;
                    }
                }
                Ok(stop) => return Err(explain(board, &format!("the board hangs ({stop:?})"))),
                Err(violation) => return Err(explain(board, &violation.to_string())),
            }
        }
    }

    /// Cuts the power inside the operation that has just begun, or just after it.
    fn cut(&mut self, mut board: Board, step: Step, allowed: &Allowed, cuts: usize) -> Result<(), Failure> {
        let operation = moment::operation(&board)?;
        let block = match operation.action {
            FlashAction::Program(page) => Some(page / board.nand().part().pages_per_block()),
            FlashAction::Erase(block) => Some(block),
            _ => None,
        };
        let geometry = stepstone_board_tests::geometry(board.nand().part());
        if block.is_none_or(|block| {
            block * geometry.block_size() < stepstone_storage::partitions::loader_area(geometry).end
        }) {
            return Err(explain(&board, &format!("{:?} touches the loader", operation.action)));
        }
        let cut = moment::run_into_operation(&mut board, &mut self.random)?;
        self.tally.entry(step).or_default()[cuts] += 1;

        let outcome = self.boot_after(&mut board, step, allowed, cuts + 1).and_then(|generation| {
            if self.random.u32(..FOLLOW_UP) == 0 {
                self.follow_up(board, step, allowed, generation)
            } else {
                Ok(())
            }
        });
        outcome.map_err(|why| format!("{step:?}: {cut}; then {why}"))
    }

    /// The next save works, and a slot that is partly written is not booted even if the other is lost.
    fn follow_up(
        &mut self,
        mut board: Board,
        step: Step,
        allowed: &Allowed,
        generation: u32,
    ) -> Result<(), Failure> {
        if step == Step::Install {
            let mut board = board.clone();
            let geometry = stepstone_board_tests::geometry(board.nand().part());
            for page in blocks_of(0, geometry.block_size()).map(|block| block * geometry.pages_per_block()) {
                let mut raw = board.nand().page(page);
                raw[..64].fill(0);
                board.nand_mut().set_page(page, &raw);
            }
            self.power_cycle(&mut board);
            if self.run(&mut board, step, allowed, 2)? {
                let entry = entry(&mut board)?;
                let whole_kernel =
                    [0, 2].into_iter().any(|version| entry.runs(&system::System(version).kernel()));
                if !whole_kernel || system::root(&entry, board.nand()).is_none() {
                    return Err(explain(&board, "a partly written slot was booted"));
                }
            }
        }
        self.open_prompt(&mut board);
        board.command(&system::save(generation + 1));
        // These extra boots may have used up a trial.
        let next = Allowed { systems: 1..=*allowed.systems.end(), settings: generation + 1..=generation + 1 };
        self.boot_after(&mut board, step, &next, 2).map(drop)
    }
}

/// What the kernel that is being started is given.
pub(crate) fn entry(board: &mut Board) -> Result<Entry, Failure> {
    board.run_for(Duration::from_millis(10)).map_err(|violation| violation.to_string())?;
    Ok(Entry::new((**board).clone(), String::new()))
}
