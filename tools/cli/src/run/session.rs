//! One run: slices of board time, with the console served between them.

use super::activity::Activity;
use super::line::Line;
use super::options::{Bench, PowerCut, read};
use super::records::Records;
use anyhow::{Context, Result};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use stepstone_debug::{CrashWatcher, decode_report};
use stepstone_shell::PROMPT;
use stepstone_sim::{Machine, Rule, Stop, Symbols, Until, Violation};

const SLICE: Duration = Duration::from_millis(4);
/// How long a pipe gets to deliver its input before the board starts, so that a script's run is repeatable.
const PIPE_PATIENCE: Duration = Duration::from_millis(200);
/// How much input may wait on the line.
const BACKLOG: usize = 1 << 20;
/// A program that has polled a silent console for this long is taken to be at its prompt.
const SETTLED: Duration = Duration::from_millis(100);
/// It then runs for only this much of each slice.
const DOZING_SHARE: Duration = Duration::from_micros(50);
/// Without a limit, a wait for `--until` or for a computation's end is given up after this many times `--quiet`.
const HOPELESS: u32 = 10;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Why a run is over.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Text,
    Quiet,
    /// The user or the debugger quit, or whoever read the output did.
    Quit,
    Limit,
    /// The board went quiet for good without printing the text.
    NoText,
    /// The board computed in silence for too long.
    StillBusy,
    Broke(Violation),
    PowerCut,
    /// The program reported its own crash.
    Crashed,
    Interrupted,
}

impl End {
    pub fn status(&self) -> u8 {
        match self {
            End::Text | End::Quiet | End::Quit => 0,
            End::Limit | End::NoText | End::StillBusy => 3,
            End::Broke(_) => 4,
            End::PowerCut => 5,
            End::Crashed => 6,
            End::Interrupted => 130,
        }
    }
}

/// What a slice came to.
pub enum Event {
    Nothing,
    Breakpoint,
    Watchpoint(u32),
    End(End),
}

pub struct Session<'a> {
    pub machine: Machine,
    pub symbols: Symbols,
    /// A debugger is attached, so a quiet board is no reason to stop.
    pub is_debugged: bool,
    bench: &'a Bench,
    line: Line,
    records: Records<'a>,
    activity: Activity,
    /// The wall-clock time before which the board may not go on.
    due: Instant,
    writes: usize,
    unsaved: bool,
    cut_at: Option<Duration>,
    tolerated: usize,
    crashes: CrashWatcher,
    /// The file that names the functions in a crash report.
    elf: Option<Vec<u8>>,
    /// The run is of one program, and ends if that crashes.
    one_program: bool,
}

impl<'a> Session<'a> {
    pub fn new(mut machine: Machine, bench: &'a Bench, program: Option<&Path>) -> Result<Self> {
        let records = Records::start(bench, &mut machine)?;
        let line = Line::open(bench.serial)?;
        let cut_at = if let Some(PowerCut::At(time)) = bench.power_cut { Some(time) } else { None };
        let due = Instant::now();
        let mut session = Session {
            machine,
            symbols: Symbols::default(),
            is_debugged: false,
            bench,
            line,
            records,
            activity: Activity::default(),
            due,
            writes: 0,
            unsaved: false,
            cut_at,
            tolerated: 0,
            crashes: CrashWatcher::default(),
            elf: None,
            one_program: program.is_some(),
        };
        for path in program.into_iter().chain(bench.elf.iter().map(PathBuf::as_path)) {
            session
                .add_symbols(read(path)?)
                .with_context(|| format!("cannot take symbols from {}", path.display()))?;
        }
        Ok(session)
    }

    /// Takes names from an ELF file. The first such file also decodes crash reports.
    pub fn add_symbols(&mut self, elf: Vec<u8>) -> Result<()> {
        self.symbols.add_elf(&elf)?;
        self.elf.get_or_insert(elf);
        Ok(())
    }

    /// Runs to the end, saves the flash and writes the records.
    pub fn run(mut self) -> Result<ExitCode> {
        let end = self.run_to_end();
        // What the guest wrote is kept however the run went.
        let saved = self.save();
        let end = end?;
        self.explain(&end);
        if self.writes > 0 && self.bench.faults_forbid_saving() {
            self.remark("with --fault, flash writes are not saved to any file; --save-faults saves them");
        }
        self.records.finish(&mut self.machine, &self.symbols, &end, self.writes)?;
        saved.map(|()| end.status().into())
    }

    fn run_to_end(&mut self) -> Result<End> {
        ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed)).context("cannot catch signals")?;
        while self.line.is_scripted() && self.machine.unsent() < BACKLOG && self.listen(PIPE_PATIENCE) {}
        if let Some(port) = self.bench.gdb
            && let Some(end) = super::gdb::serve(self, port)?
        {
            return Ok(end);
        }
        loop {
            if let Event::End(end) = self.slice()? {
                return Ok(end);
            }
        }
    }

    /// Whether the user wants the run over.
    pub fn called_off(&self) -> Option<End> {
        if INTERRUPTED.load(Ordering::Relaxed) {
            Some(End::Interrupted)
        } else {
            self.line.quit().then_some(End::Quit)
        }
    }

    /// Runs the board for a few milliseconds.
    pub fn slice(&mut self) -> Result<Event> {
        let (start, unsent) = (self.machine.now(), self.machine.unsent());
        let end = [self.bench.limit, self.cut_at].into_iter().flatten().fold(start + SLICE, Duration::min);
        let mut length = end.saturating_sub(start);
        if self.may_doze() && length > DOZING_SHARE {
            // Polling would keep a host core busy, so the board's core is held for most of the slice.
            let cpu = self.machine.cpu_mut();
            cpu.advance_to(cpu.now() + 1000 * (length - DOZING_SHARE).as_nanos() as u64);
            length = DOZING_SHARE;
        }
        let mut until = self.bench.until.iter().fold(Until::after(length), Until::text);
        if let Some(PowerCut::InWrite(_)) = self.bench.power_cut {
            until = until.flash_write();
        }
        let outcome = self.machine.run(&until);
        let taking_input = self.machine.unsent() < unsent;
        let event = self.digest(outcome)?;
        if let Event::Nothing = event {
            self.pace(if taking_input { Duration::ZERO } else { self.machine.now() - start });
        }
        Ok(event)
    }

    /// Runs one instruction.
    pub fn step(&mut self) -> Result<Event> {
        let outcome = self.machine.step();
        self.digest(outcome)
    }

    /// Whether the program is only polling its console. A scripted run towards a text may be a measurement, so
    /// that is never touched.
    fn may_doze(&self) -> bool {
        let measured = self.bench.until.is_some() && self.line.has_ended();
        !measured
            && self.machine.is_waiting()
            && !self.machine.cpu().is_waiting()
            && self.machine.quiet_for() >= SETTLED
    }

    /// Passes on what the board has done, and decides whether the run is over.
    fn digest(&mut self, outcome: Result<Stop, Violation>) -> Result<Event> {
        for write in self.machine.take_flash_log() {
            (self.writes, self.unsaved) = (self.writes + 1, true);
            if matches!(self.bench.power_cut, Some(PowerCut::InWrite(count)) if count == self.writes) {
                self.cut_at = Some(write.start + (write.end - write.start) / 2);
            }
        }
        self.records.trace(&mut self.machine, &self.symbols).context("cannot write the trace")?;
        let ended = self.relay_output()?;
        while let Some(violation) = self.machine.tolerated().get(self.tolerated).cloned() {
            self.tolerated += 1;
            let place = self.symbols.describe(violation.pc);
            self.remark(&format!("relaxed rule {} broken at {place}: {}", violation.rule, violation.detail));
        }
        Ok(match outcome {
            Err(violation) => Event::End(End::Broke(violation)),
            Ok(Stop::Text(_)) => Event::End(End::Text),
            Ok(Stop::Breakpoint) => Event::Breakpoint,
            Ok(Stop::Watchpoint(address)) => Event::Watchpoint(address),
            Ok(_) => {
                ended.or(self.called_off()).or_else(|| self.time_is_up()).map_or(Event::Nothing, Event::End)
            }
        })
    }

    /// Sends the board's output on. The run ends if nobody is left to read it, or if it reports a crash.
    fn relay_output(&mut self) -> Result<Option<End>> {
        let output = self.machine.take_output();
        if output.is_empty() {
            return Ok(None);
        }
        // Whoever sees the board report a write may end us abruptly, or look at the file.
        self.save()?;
        match self.line.send(&output) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(Some(End::Quit)),
            sent => sent.context("cannot write the console's output")?,
        }
        let Some(report) = self.crashes.feed(&output) else { return Ok(None) };
        let backtrace = self.elf.as_ref().map(|elf| decode_report(&report, elf)).unwrap_or_default();
        backtrace.lines().for_each(|line| self.remark(line));
        Ok(self.one_program.then_some(End::Crashed))
    }

    fn time_is_up(&mut self) -> Option<End> {
        let (now, quiet) = (self.machine.now(), self.machine.quiet_for());
        if self.cut_at.is_some_and(|time| now >= time) {
            self.machine.power_cycle();
            self.unsaved = self.writes > 0;
            return Some(End::PowerCut);
        }
        if self.bench.limit.is_some_and(|time| now >= time) {
            return Some(End::Limit);
        }
        let no_more_input = self.line.has_ended() || self.machine.unsent() >= BACKLOG;
        let is_hopeless = self.bench.limit.is_none() && quiet >= HOPELESS * self.bench.quiet;
        let rested = self.activity.rested_for(&self.machine) >= SETTLED.min(self.bench.quiet);
        match self.bench.until {
            _ if !no_more_input || self.is_debugged => None,
            None if rested => (quiet >= self.bench.quiet).then_some(End::Quiet),
            None => is_hopeless.then_some(End::StillBusy),
            Some(_) => is_hopeless.then_some(End::NoText),
        }
    }

    /// While someone may still type, keeps board time from outrunning the wall clock: their time-outs and the
    /// board's then agree, and waiting costs the host nothing.
    fn pace(&mut self, elapsed: Duration) {
        // Time lost to a slow host is not made up later.
        let now = Instant::now();
        self.due = (self.due + elapsed).max(now.checked_sub(SLICE).unwrap_or(now));
        let patience = self.due.saturating_duration_since(now);
        if self.line.has_ended() {
            if self.is_debugged && self.machine.quiet_for() >= SETTLED {
                std::thread::sleep(patience);
            } else {
                self.due = now;
            }
        } else if self.machine.unsent() >= BACKLOG || self.listen(patience) {
            self.due = now;
        }
    }

    /// Puts input on the line, waiting up to `patience` for some. False if none came.
    fn listen(&mut self, patience: Duration) -> bool {
        let input = self.line.receive(patience);
        if !input.is_empty() {
            self.machine.send(&input);
        }
        !input.is_empty()
    }

    fn save(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unsaved) && self.bench.saves() {
            self.machine.save_flash()?;
        }
        Ok(())
    }

    /// Says something of our own, on a line of its own.
    pub fn remark(&mut self, text: &str) {
        self.line.remark(text);
    }

    /// Explains a broken rule.
    pub fn diagnose(&mut self, violation: &Violation) {
        let Violation { rule, pc, address, detail, time } = violation;
        let cpu = self.machine.cpu();
        let mut lines = vec![
            format!("rule {rule} broken after {}: {detail}", milliseconds(*time)),
            format!("  pc       {}", self.symbols.describe(*pc)),
            format!("  lr       {}", self.symbols.describe(cpu.register(14))),
        ];
        lines.extend(address.map(|address| format!("  address  {}", self.symbols.describe(address))));
        lines.push(format!("  {}", rule.summary()));
        lines.push(format!("  To carry on as silicon would, add --relax {rule}"));
        if Rule::LEGACY.contains(rule) {
            lines.push("  --relax legacy covers all that vboot, supervivi and U-Boot break".into());
        }
        lines.iter().for_each(|line| self.remark(line));
    }

    /// Whether the loader's prompt has something typed after it.
    fn has_line_pending(&self) -> bool {
        let last_line = self.machine.output().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        last_line.strip_prefix(PROMPT.as_bytes()).is_some_and(|typed| !typed.trim_ascii().is_empty())
    }

    fn explain(&mut self, end: &End) {
        let time = milliseconds(self.machine.now());
        let place = self.symbols.describe(self.machine.cpu().pc());
        let missing =
            self.bench.until.as_ref().map(|text| format!(" without printing {text:?}")).unwrap_or_default();
        let text = match end {
            End::Quiet if self.has_line_pending() => {
                "the input's last line has no line end, so it was not run".into()
            }
            End::Text | End::Quiet | End::Quit => return,
            End::Limit => format!("the board reached the limit of {time}{missing}; it is at {place}"),
            End::NoText => format!("the board went quiet{missing}; after {time} it is at {place}"),
            End::StillBusy => {
                format!("after {time} the board is still computing at {place}; --limit allows it longer")
            }
            End::Broke(violation) => return self.diagnose(violation),
            End::PowerCut => format!("the power was cut after {time} and {} flash writes", self.writes),
            End::Crashed => "the program crashed".into(),
            End::Interrupted => format!("interrupted after {time} at {place}"),
        };
        self.remark(&text);
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}
