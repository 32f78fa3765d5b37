//! One run: slices of board time, with the console served between them.

use super::activity::Activity;
use super::bench::Bench;
use super::controls::{Action, Controls};
use super::ending::{End, diagnosis, milliseconds};
use super::indicators::Indicators;
use super::line::Line;
use super::news::News;
use super::records::{Records, screenshot};
use super::status::StatusLine;
use super::values::PowerCut;
use super::view::View;
use crate::files::read;
use anyhow::{Context, Result};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use stepstone_debug::{CrashWatcher, decode_report};
use stepstone_image::LARGEST_FILE;
use stepstone_shell::PROMPT;
use stepstone_sim::{FlashAction, Machine, Stop, Symbols, Until, Violation};

const SLICE: Duration = Duration::from_millis(4);
/// How long a pipe gets to deliver its input before the board starts, so that a script's run is repeatable.
const PIPE_PATIENCE: Duration = Duration::from_millis(200);
/// How much input may wait on the line.
const BACKLOG: usize = 1 << 20;
/// A program that has polled a silent console for this long is taken to be at its prompt. In the middle of a
/// transfer, U-Boot counts its polls for about a second.
const SETTLED: Duration = Duration::from_secs(2);
/// It then runs for only this much of each slice.
const DOZING_SHARE: Duration = Duration::from_micros(50);
/// Without a limit, a wait for `--until` or for a computation's end is given up after this many times `--quiet`.
const HOPELESS: u32 = 10;
/// A program that ignores its watchdog is taken to start over for ever once that has reset it this often.
const RESET_LOOP: usize = 2;
/// Why writes to NAND, and to NOR, can miss their file.
const UNSAVED: [&str; 2] = [
    "writes to NAND are not saved, because a program was laid over the image",
    "writes to NOR are not saved, because --nor is not a flat file",
];

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// What a slice came to.
pub enum Event {
    Nothing,
    Breakpoint,
    Watchpoint(u32),
    End(End),
}

/// Drives a session from this port. Returns how the run ended, or nothing if it is to go on by itself.
pub type Debugger = fn(&mut Session, u16) -> Result<Option<End>>;

pub struct Session<'a> {
    pub machine: Machine,
    pub symbols: Symbols,
    /// A debugger is attached, so a quiet board is no reason to stop.
    pub is_debugged: bool,
    /// Whether writes to NAND, and to NOR, will miss the file that the user gave for that chip.
    pub unsaved_chips: [bool; 2],
    bench: &'a Bench,
    status: Option<StatusLine>,
    line: Line,
    view: Option<View>,
    controls: Controls,
    indicators: Indicators,
    records: Records<'a>,
    activity: Activity,
    /// The wall-clock time before which the board may not go on.
    due: Instant,
    writes: usize,
    unsaved: bool,
    cut_at: Option<Duration>,
    news: News,
    crashes: CrashWatcher,
    /// The file that names the functions in a crash report.
    elf: Option<Vec<u8>>,
    /// The run is of one program, and ends if that crashes.
    one_program: bool,
}

impl<'a> Session<'a> {
    pub fn new(mut machine: Machine, bench: &'a Bench, program: Option<&Path>) -> Result<Self> {
        let records = Records::start(bench, &mut machine)?;
        let (controls, indicators) =
            (Controls::new(&bench.script, &mut machine)?, Indicators::new(&mut machine));
        let view = bench.view.map(View::open).transpose()?;
        let mut line = Line::open(bench.serial)?;
        view.iter().for_each(|view| line.remark(&format!("see the board at {}", view.address)));
        let status = line.is_interactive().then(|| StatusLine::open(machine.model())).flatten();
        let cut_at = if let Some(PowerCut::At(time)) = bench.power_cut { Some(time) } else { None };
        let due = Instant::now();
        let mut session = Session {
            machine,
            symbols: Symbols::default(),
            is_debugged: false,
            unsaved_chips: [false; 2],
            bench,
            status,
            line,
            view,
            controls,
            indicators,
            records,
            activity: Activity::default(),
            due,
            writes: 0,
            unsaved: false,
            cut_at,
            news: News::default(),
            crashes: CrashWatcher::default(),
            elf: None,
            one_program: program.is_some(),
        };
        for path in program.into_iter().chain(bench.elf.iter().map(PathBuf::as_path)) {
            session
                .add_symbols(read("--elf", path, LARGEST_FILE)?)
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
    pub fn run(mut self, debugger: Debugger) -> Result<ExitCode> {
        let end = self.run_to_end(debugger);
        // What the guest wrote is kept however the run went.
        let saved = self.save().and(self.save_card());
        self.status = None;
        let end = end?;
        self.show_signals(true);
        self.explain(&end);
        if self.writes > 0 && self.bench.faults_forbid_saving() {
            self.remark("with --fault, flash writes are not saved to any file; --save-faults saves them");
        }
        self.records.finish(&mut self.machine, &self.symbols, &end, self.writes)?;
        if let Some(path) = &self.bench.screenshot {
            screenshot(&self.machine, path)?.iter().for_each(|remark| self.remark(remark));
        }
        saved.map(|()| end.status().into())
    }

    fn run_to_end(&mut self, debugger: Debugger) -> Result<End> {
        ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed)).context("cannot catch signals")?;
        while self.line.is_scripted() && self.machine.unsent() < BACKLOG && self.listen(PIPE_PATIENCE) {}
        if let Some(port) = self.bench.gdb
            && let Some(end) = debugger(self, port)?
        {
            return Ok(end);
        }
        loop {
            match self.slice()? {
                Event::End(End::Broke(violation)) if self.waits_for_reset(&violation) => {}
                Event::End(end) => return Ok(end),
                _ => {}
            }
        }
    }

    /// Leaves a board that broke a rule on view, unless the run has an end of its own. True once the user has reset it.
    fn waits_for_reset(&mut self, violation: &Violation) -> bool {
        let Bench { view, until, limit, length, .. } = self.bench;
        if view.is_none() || until.is_some() || limit.or(*length).is_some() {
            return false;
        }
        self.diagnose(violation);
        let resets = self.machine.resets().len();
        self.view.iter_mut().for_each(|view| view.is_halted = true);
        while self.stand_by().is_none() && self.machine.resets().len() == resets {
            std::thread::sleep(SLICE);
        }
        self.view.iter_mut().for_each(|view| view.is_halted = false);
        self.machine.resets().len() > resets
    }

    /// Serves the page and the status line, and says whether the user wants the run over.
    pub fn stand_by(&mut self) -> Option<End> {
        let look = self.indicators.look;
        self.view.iter_mut().for_each(|view| view.serve(&mut self.machine, &mut self.controls, look));
        self.status.iter_mut().for_each(|status| status.show(look));
        self.called_off()
    }

    /// Does something to the board at once.
    pub fn perform(&mut self, action: Action) {
        self.controls.perform(action, &mut self.machine);
    }

    /// The LEDs and the buzzer at this very moment.
    pub fn describe_signals(&mut self) -> String {
        self.show_signals(true);
        self.indicators.describe()
    }

    fn called_off(&self) -> Option<End> {
        if INTERRUPTED.load(Ordering::Relaxed) {
            Some(End::Interrupted)
        } else {
            self.line.quit().then_some(End::Quit)
        }
    }

    /// Runs the board for a few milliseconds.
    pub fn slice(&mut self) -> Result<Event> {
        let (start, unsent) = (self.machine.now(), self.machine.unsent());
        let end = [self.bench.limit, self.bench.length, self.cut_at, self.controls.next()];
        let end = end.into_iter().flatten().fold(start + SLICE, Duration::min);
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
            let chip =
                usize::from(matches!(write.action, FlashAction::NorProgram(_) | FlashAction::NorErase(_)));
            if std::mem::take(&mut self.unsaved_chips[chip]) {
                self.remark(UNSAVED[chip]);
            }
            if matches!(self.bench.power_cut, Some(PowerCut::InWrite(count)) if count == self.writes) {
                self.cut_at = Some(write.start + (write.end - write.start) / 2);
            }
        }
        self.records.trace(&mut self.machine, &self.symbols).context("cannot write the trace")?;
        let ended = self.relay_output()?;
        self.news.gather(&self.machine, &self.symbols).iter().for_each(|line| self.remark(line));
        self.show_signals(false);
        self.controls.act(&mut self.machine);
        Ok(match outcome {
            Err(violation) => Event::End(End::Broke(violation)),
            Ok(Stop::Text(_)) => Event::End(End::Text),
            Ok(Stop::Breakpoint) => Event::Breakpoint,
            Ok(Stop::Watchpoint(address)) => Event::Watchpoint(address),
            Ok(_) => {
                ended.or(self.stand_by()).or_else(|| self.time_is_up()).map_or(Event::Nothing, Event::End)
            }
        })
    }

    /// Tells of changes to the LEDs and the buzzer, unless a status line or a page shows them. They carry their times,
    /// so they can wait for the console to finish its line.
    fn show_signals(&mut self, end: bool) {
        let is_told = self.status.is_none() && self.view.is_none();
        if is_told && !end && self.line.is_mid_line() && self.machine.quiet_for() < SLICE {
            return;
        }
        for (time, change) in self.indicators.update(&mut self.machine, end) {
            if is_told {
                self.remark(&format!("{}: {change}", milliseconds(time)));
            }
        }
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
        if self.bench.length.is_some_and(|time| now >= time) {
            return Some(End::Done);
        }
        let no_more_input = self.line.has_ended() || self.machine.unsent() >= BACKLOG;
        let is_attended = self.is_debugged || self.view.is_some() || self.controls.next().is_some();
        let quiet = quiet.min(now - self.controls.last_action);
        let is_unbounded = self.bench.limit.is_none();
        let is_hopeless = is_unbounded && quiet >= HOPELESS * self.bench.quiet;
        let is_looping = is_unbounded && self.news.neglected_resets >= RESET_LOOP;
        let is_blinking = self.indicators.changed_at + quiet / 2 > now;
        let rested = self.activity.rested_for(&self.machine) >= SETTLED.min(self.bench.quiet);
        match self.bench.until {
            _ if !no_more_input || is_attended || self.bench.length.is_some() => None,
            Some(_) => (is_hopeless || is_looping).then_some(End::NoText),
            None if is_looping => Some(End::Repeating),
            None if rested => (quiet >= self.bench.quiet).then_some(End::Quiet),
            None => is_hopeless.then_some(if is_blinking { End::Repeating } else { End::StillBusy }),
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
            if self.view.is_some() || self.is_debugged && self.machine.quiet_for() >= SETTLED {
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
        let mut input = self.line.receive(patience);
        for key in self.status.as_ref().map(|status| status.take_keys(&mut input)).unwrap_or_default() {
            self.perform(Action::Tap(key));
        }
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

    fn save_card(&mut self) -> Result<()> {
        let Some((card, path)) = self.machine.card().zip(self.bench.sd.as_ref()) else { return Ok(()) };
        match card.written_sectors() {
            0 => {}
            _ if self.bench.save_sd => {
                card.save().with_context(|| format!("cannot write {}", path.display()))?
            }
            count => self.remark(&format!(
                "the card's file lacks the {count} sectors that were written; --save-sd keeps them"
            )),
        }
        Ok(())
    }

    /// Says something of our own, on a line of its own.
    pub fn remark(&mut self, text: &str) {
        self.line.remark(text);
        self.view.iter_mut().for_each(|view| view.remarks.push(text.into()));
    }

    /// Explains a broken rule.
    pub fn diagnose(&mut self, violation: &Violation) {
        diagnosis(violation, &self.machine, &self.symbols).iter().for_each(|line| self.remark(line));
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
            End::Text | End::Quiet | End::Done | End::Quit => return,
            End::Repeating => {
                format!("after {time} the program only repeats itself; --for sets how long it runs")
            }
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
