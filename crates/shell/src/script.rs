//! Commands in a row: `;`, `&&` and `||`.
//!
//! Nothing is compiled. The text is read once with every command skipped, so that no part of a malformed script
//! runs, and then again in earnest. A branch that is not taken is skipped in the same way.

use crate::reader::{Reader, Variables};
use crate::state::Ending;
use crate::{Error, Mistake, NESTING_LIMIT, State, Status, Words};
use stepstone_io::number::hex;

/// What a script runs on.
pub trait Host {
    /// Whether scripts may have `if`, loops, local variables and `$?`. Without, their code is not linked.
    const HAS_CONTROL_FLOW: bool;

    /// The state, which must be the same one for a script that a command of this one starts.
    fn state(&mut self) -> &mut State;

    /// The value of a setting or, failing that, of a local variable.
    fn variable(&self, name: &str) -> Option<&str>;

    /// Sets a local variable, or says why not.
    fn set_local(&mut self, name: &str, value: &str) -> Status;

    /// Runs a command of at least one word. If it fails, the host says why.
    fn execute(&mut self, words: &Words) -> Status;

    /// Whether the user wants everything stopped. If so, the host says so.
    fn is_interrupted(&mut self) -> bool;
}

/// Runs a line or a script, and gives the status of its last command.
pub fn run<H: Host>(host: &mut H, text: &[u8]) -> Result<Status, Mistake> {
    let start = Reader { rest: text };
    let mut script = Script { host, reader: start, command: start, has_run: false };
    let outcome = script.nested(&mut |script| {
        script.whole(false)?;
        script.reader = start;
        script.whole(true)
    });
    let state = script.host.state();
    if state.ending == Ending::Script {
        state.ending = Ending::Nothing;
    }
    match outcome {
        Ok(()) if !script.has_run => Ok(Status::Success),
        Ok(()) | Err(Stop::Ended) => Ok(state.status),
        Err(Stop::Error(error)) => {
            if error == Error::TooDeep {
                // Otherwise a script that runs itself twice would fail billions of times.
                state.abort();
            }
            let before = text.get(..text.len() - script.command.rest.len()).unwrap_or_default();
            let count = |end| before.iter().filter(|&&byte| byte == end).count();
            let line = if H::HAS_CONTROL_FLOW { 1 + count(b'\n').max(count(b'\r')) } else { 1 };
            Err(Mistake { error, line })
        }
    }
}

/// Why a script is left before its end.
pub(crate) enum Stop {
    /// By `exit` or Ctrl-C.
    Ended,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// How a list of commands ended.
pub(crate) struct ListEnd {
    /// The keyword that followed it, or `None` at the end of the text.
    pub keyword: Option<&'static str>,
    /// Whether the guard had tripped before its last chain. `None` if it was empty.
    pub tripped_before: Option<bool>,
}

/// A text that is being read. Each method's `live` says whether to run what it reads, or to skip it.
pub(crate) struct Script<'a, H> {
    pub host: &'a mut H,
    pub reader: Reader<'a>,
    /// Where the command begins that an error is to be blamed on.
    pub command: Reader<'a>,
    has_run: bool,
}

impl<H: Host> Script<'_, H> {
    /// Does `work` one level further in.
    pub fn nested(&mut self, work: &mut dyn FnMut(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        if self.host.state().depth == NESTING_LIMIT {
            return Err(Error::TooDeep.into());
        }
        self.host.state().depth += 1;
        let outcome = work(self);
        self.host.state().depth -= 1;
        outcome
    }

    fn whole(&mut self, live: bool) -> Result<(), Stop> {
        self.list(live)?.keyword.map_or(Ok(()), |word| Err(Error::Misplaced(word).into()))
    }

    /// Chains with `;` or line ends between them, up to a keyword that begins no command.
    pub fn list(&mut self, live: bool) -> Result<ListEnd, Stop> {
        let mut tripped_before = None;
        loop {
            self.reader.skip_separators();
            self.command = self.reader;
            let mut ahead = self.reader;
            let keyword =
                ahead.take_keyword().filter(|word| !matches!(*word, "if" | "for" | "while" | "until"));
            if keyword.is_some() || self.reader.rest.is_empty() {
                self.reader = ahead;
                return Ok(ListEnd { keyword, tripped_before });
            }
            let tripped = self.host.state().guard.tripped;
            tripped_before = Some(tripped);
            self.chain(live, tripped)?;
        }
    }

    /// Commands with `&&` or `||` between them.
    fn chain(&mut self, live: bool, tripped_before: bool) -> Result<(), Stop> {
        let mut wanted = live;
        loop {
            self.one(wanted)?;
            if self.reader.take("&&") {
                wanted = live && self.host.state().status == Status::Success;
            } else if self.reader.take("||") {
                wanted = live && !self.judge(tripped_before);
            } else {
                return Ok(());
            }
            self.reader.skip_lines();
            if self.reader.rest.is_empty() {
                return Err(Error::Unfinished("a command after && or ||").into());
            }
        }
    }

    /// Whether the last chain succeeded. A script that asks has handled its failure, so the guard is set back.
    pub fn judge(&mut self, tripped_before: bool) -> bool {
        let state = self.host.state();
        if matches!(state.status, Status::Failed(_)) {
            state.guard.tripped = tripped_before;
        }
        state.status == Status::Success
    }

    fn one(&mut self, live: bool) -> Result<(), Stop> {
        self.command = self.reader;
        if self.reader.at_command_end() {
            return Err(Error::Missing("a command beside && or ||").into());
        }
        if live && core::mem::replace(&mut self.has_run, true) && self.host.is_interrupted() {
            self.host.state().abort();
            return self.finish(Status::FAILED);
        }
        match self.reader.take_keyword() {
            Some(word) if H::HAS_CONTROL_FLOW => self.compound(word, live),
            Some(word) => Err(Error::NoControlFlow(word).into()),
            None => self.simple(live),
        }
    }

    // Kept a call, so that only a running command's words take room on the stack.
    #[inline(never)]
    fn simple(&mut self, live: bool) -> Result<(), Stop> {
        if H::HAS_CONTROL_FLOW && self.assignments(live)? {
            return Ok(());
        }
        let mut words = Words::default();
        self.expand(live, &mut |reader, variables| reader.read_words(variables, &mut words))?;
        if !live {
            return Ok(());
        }
        let status = if words.count() == 0 { Status::Success } else { self.host.execute(&words) };
        if matches!(status, Status::Failed(_)) {
            // It may have been meant to load a file there, and have failed before it came to that.
            words.iter().filter_map(hex).for_each(|address| self.host.state().guard.forget(address));
        }
        self.finish(status)
    }

    /// Calls `read` with the variables as they are now, or with none at all if the text is being skipped.
    pub fn expand(
        &mut self,
        live: bool,
        read: &mut dyn FnMut(&mut Reader, Variables) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut code = heapless::String::<3>::new();
        if H::HAS_CONTROL_FLOW {
            // Three digits hold any `u8`.
            _ = ufmt::uwrite!(code, "{}", self.host.state().status.code());
        }
        let host = &*self.host;
        read(&mut self.reader, &|name| match name {
            _ if !live => None,
            "?" => Some(code.as_str()),
            _ => host.variable(name),
        })
    }

    /// Notes how a command ended.
    pub fn finish(&mut self, status: Status) -> Result<(), Stop> {
        let state = self.host.state();
        state.status = status;
        state.guard.tripped |= matches!(status, Status::Failed(_));
        if state.ending == Ending::Nothing { Ok(()) } else { Err(Stop::Ended) }
    }
}
