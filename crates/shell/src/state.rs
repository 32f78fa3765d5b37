//! What scripts that run inside one another share.

use crate::Guard;

/// How a command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// It worked, or it is a test that said yes.
    #[default]
    Success,
    /// It is a test that said no. Nothing went wrong, so the [`Guard`] takes no notice.
    No,
    /// It failed, with this value for `$?`.
    Failed(u8),
}

impl Status {
    /// An ordinary failure.
    pub const FAILED: Self = Self::Failed(1);

    /// The value of `$?`.
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::No => 1,
            Self::Failed(code) => code,
        }
    }
}

/// How much is to be skipped once the running command has ended.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    #[default]
    Nothing,
    Script,
    Everything,
}

/// The state of the line that is running, and of all the scripts that it has started.
#[derive(Default)]
pub struct State {
    /// What may still be done after the failures so far.
    pub guard: Guard,
    pub(crate) status: Status,
    pub(crate) depth: u8,
    pub(crate) ending: Ending,
}

impl State {
    /// Forgets what went wrong in the last line. Only `$?` is kept.
    pub fn begin_line(&mut self) {
        (self.guard, self.ending) = (Guard::default(), Ending::Nothing);
    }

    /// Starts a line that was pasted along with the last, so that nobody has seen whether that failed.
    pub fn begin_pasted_line(&mut self) {
        self.ending = Ending::Nothing;
    }

    /// Ends the innermost script after the running command, as `exit` does.
    pub fn exit(&mut self) {
        self.ending = Ending::Script;
    }

    /// Ends every script after the running command, as Ctrl-C does.
    pub fn abort(&mut self) {
        self.ending = Ending::Everything;
    }

    /// Whether [`State::abort`] has ended this line.
    pub fn is_aborted(&self) -> bool {
        self.ending == Ending::Everything
    }
}
