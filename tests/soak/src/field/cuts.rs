//! Keeping copies of a board at the flash operations of a job, to cut their power afterwards.

use crate::Failure;
use crate::moment::{explain, run_into_operation};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::time::Duration;
use stepstone_board_tests::{Board, geometry};
use stepstone_remote::Serial;
use stepstone_sim::{FlashAction, Stop, Until};

/// The longest that a job may go without a flash operation.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

/// Copies of a board, each taken as an operation began.
pub(super) struct Cuts {
    count: usize,
    /// Operations elsewhere are not cut.
    watched: Range<u32>,
    random: fastrand::Rng,
    first: Vec<Board>,
    last: VecDeque<Board>,
    /// A fair sample of the `between` that are neither.
    sample: Vec<Board>,
    between: usize,
}

impl Cuts {
    /// Keeps `count` of each kind.
    pub fn new(count: usize, watched: Range<u32>, seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self {
            count,
            watched,
            random,
            first: Vec::new(),
            last: VecDeque::new(),
            sample: Vec::new(),
            between: 0,
        }
    }

    /// Runs until a condition is met. The time limit is a failure.
    pub fn run_to(&mut self, board: &mut Board, until: Until) -> Result<Stop, Failure> {
        match self.run(board, &until)? {
            Stop::Limit => Err(explain(board, "the board hangs")),
            stop => Ok(stop),
        }
    }

    fn run(&mut self, board: &mut Board, until: &Until) -> Result<Stop, Failure> {
        let until = if self.count == 0 { until.clone() } else { until.clone().flash_write() };
        loop {
            match board.run(&until) {
                Ok(Stop::FlashWrite) => self.keep(board),
                Ok(stop) => return Ok(stop),
                Err(violation) => return Err(explain(board, &violation.to_string())),
            }
        }
    }

    fn keep(&mut self, board: &mut Board) {
        let shape = geometry(board.nand().part());
        let offset = match board.flash_log().last().map(|operation| &operation.action) {
            Some(FlashAction::Program(page)) => page * shape.page_size() as u32,
            Some(FlashAction::Erase(block)) => block * shape.block_size(),
            _ => return,
        };
        if self.watched.contains(&offset) {
            if self.first.len() < self.count {
                self.first.push(board.clone())
            } else {
                self.last.push_back(board.clone())
            }
        }
        // Each copy would otherwise carry the whole log.
        board.take_flash_log();
        if self.last.len() > self.count
            && let Some(board) = self.last.pop_front()
        {
            self.between += 1;
            let place = self.random.usize(..self.between);
            if self.sample.len() < self.count {
                self.sample.push(board);
            } else if place < self.count {
                self.sample[place] = board;
            }
        }
    }

    /// Lets each copy get part of the way through its operation, hands it to `check`, and counts them.
    pub fn try_each(mut self, mut check: impl FnMut(Board) -> Result<(), Failure>) -> Result<u64, Failure> {
        let mut count = 0;
        for mut board in self.first.into_iter().chain(self.sample).chain(self.last) {
            let cut = run_into_operation(&mut board, &mut self.random)?;
            check(board).map_err(|why| format!("{cut}; then {why}"))?;
            count += 1;
        }
        Ok(count)
    }
}

/// The host program's serial line to a board whose flash operations are kept.
pub(super) struct WatchedCable<'a> {
    board: &'a mut Board,
    cuts: &'a mut Cuts,
    heard: VecDeque<u8>,
}

impl<'a> WatchedCable<'a> {
    pub fn new(board: &'a mut Board, cuts: &'a mut Cuts) -> Self {
        board.set_flow_control(false);
        board.take_output();
        Self { board, cuts, heard: VecDeque::new() }
    }
}

impl Serial for WatchedCable<'_> {
    fn read(&mut self, timeout: Duration) -> io::Result<Option<u8>> {
        if self.heard.is_empty() {
            self.cuts.run(self.board, &Until::after(timeout).output(1)).map_err(io::Error::other)?;
            self.heard.extend(self.board.take_output());
        }
        Ok(self.heard.pop_front())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.board.send(bytes);
        Ok(())
    }

    fn set_baud(&mut self, baud: u32) -> io::Result<()> {
        self.board.set_baud(Some(baud));
        Ok(())
    }

    fn now(&self) -> Duration {
        self.board.now()
    }
}
