//! `if`, loops and local variables, as U-Boot's hush has them.

use crate::script::{Host, ListEnd, Script, Stop};
use crate::{Error, Status, Words};

impl<H: Host> Script<'_, H> {
    /// Reads the rest of the construct that `keyword` has begun.
    pub fn compound(&mut self, keyword: &'static str, live: bool) -> Result<(), Stop> {
        let start = self.command;
        let outcome = self.nested(&mut |script| match keyword {
            "if" => script.conditional(live),
            "for" => script.for_loop(live),
            "while" | "until" => script.while_loop(keyword == "while", live),
            _ => Err(Error::Misplaced(keyword).into()),
        });
        if let Err(Stop::Error(Error::Unfinished("then" | "fi" | "do" | "done"))) = outcome
            && self.command.rest.is_empty()
        {
            self.command = start;
        }
        outcome?;
        self.reader.skip_blanks();
        let mut ahead = self.reader;
        if ahead.at_command_end() || ahead.take_keyword().is_some() {
            Ok(())
        } else {
            Err(Error::Missing("a ; after fi or done").into())
        }
    }

    fn conditional(&mut self, mut live: bool) -> Result<(), Stop> {
        loop {
            let taken = self.condition("then", live)?;
            let end = self.list(taken)?;
            live &= !taken;
            match end.keyword {
                Some("elif") => {}
                Some("else") => return self.list(live).and_then(|end| expect(&end, "fi")),
                _ => return expect(&end, "fi"),
            }
        }
    }

    fn while_loop(&mut self, goes_on_if: bool, live: bool) -> Result<(), Stop> {
        let start = self.reader;
        loop {
            let again = self.condition("do", live)? == goes_on_if && live;
            self.body(again)?;
            if !again {
                return Ok(());
            }
            self.reader = start;
        }
    }

    // Kept a call, so that only a `for` takes room on the stack for its words.
    #[inline(never)]
    fn for_loop(&mut self, live: bool) -> Result<(), Stop> {
        self.reader.skip_blanks();
        let name = self.reader.take_name();
        self.reader.skip_lines();
        if name.is_empty() || !self.reader.take_word("in") {
            return Err(Error::Missing("NAME in, after for,").into());
        }
        let mut words = Words::default();
        self.expand(live, &mut |reader, variables| reader.read_words(variables, &mut words))?;
        self.reader.skip_separators();
        if !self.reader.take_word("do") {
            self.command = self.reader;
            return Err(if self.reader.rest.is_empty() {
                Error::Unfinished("do")
            } else {
                Error::Missing("do")
            }
            .into());
        }
        let start = self.reader;
        if live {
            self.finish(Status::Success)?;
            // U-Boot splits even a quoted word here, and scripts such as RAUC's rely on that.
            for value in words.iter().flat_map(str::split_ascii_whitespace) {
                let status = self.host.set_local(name, value);
                if status != Status::Success {
                    self.host.state().exit();
                    return self.finish(status);
                }
                self.body(true)?;
                self.reader = start;
            }
        }
        self.body(false)
    }

    fn body(&mut self, live: bool) -> Result<(), Stop> {
        self.list(live).and_then(|end| expect(&end, "done"))
    }

    /// Reads commands up to `closer`, and says whether they ran and the last one succeeded.
    fn condition(&mut self, closer: &'static str, live: bool) -> Result<bool, Stop> {
        let end = self.list(live)?;
        expect(&end, closer)?;
        let tripped_before = end.tripped_before.ok_or(Error::Missing("a condition"))?;
        let holds = live && self.judge(tripped_before);
        if live && !holds {
            // If no branch runs, U-Boot leaves `$?` at 1. But nothing has gone wrong.
            self.finish(Status::No)?;
        }
        Ok(holds)
    }

    /// Reads each `NAME=VALUE` that a command begins with, and says whether the command was no more than that.
    #[inline(never)]
    pub fn assignments(&mut self, live: bool) -> Result<bool, Stop> {
        loop {
            let mut ahead = self.reader;
            let name = ahead.take_name();
            if name.is_empty() || !ahead.take("=") {
                return Ok(self.reader.at_command_end());
            }
            self.reader = ahead;
            let mut value = Words::default();
            self.expand(live, &mut |reader, variables| reader.read_word(variables, false, &mut value))?;
            if live {
                let status = self.host.set_local(name, value.get(0).unwrap_or_default());
                self.finish(status)?;
            }
            self.reader.skip_blanks();
        }
    }
}

fn expect(end: &ListEnd, keyword: &'static str) -> Result<(), Stop> {
    match end.keyword {
        Some(found) if found == keyword => Ok(()),
        Some(_) => Err(Error::Missing(keyword).into()),
        None => Err(Error::Unfinished(keyword).into()),
    }
}
