//! Installing files in partitions.

use crate::rehearsal::{Growth, Job, MTDPARTS, Progress, Reason, Rehearsal, Target};
use crate::shell::{Ask, quote};
use crate::staging::Staged;
use crate::transfer::{FILE, FILE_LIMIT, Share};
use crate::{Error, Link};
use stepstone_checks::pack::Repacking;
use stepstone_checks::{Delivery, QUESTION};
use stepstone_fit::TRUSTED_KEY;
use stepstone_image::{Input, NandImage, with_workspace};
use stepstone_io::text::Shown;
use stepstone_nand::Chip;
use stepstone_storage::install::PIECE_SIZE;
use stepstone_storage::loader::{NoRoom, Place};
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::Settings;

/// A file that fits the board's RAM is all there before anything is erased; a larger one goes in such pieces.
const PIECE: usize = FILE_LIMIT / PIECE_SIZE * PIECE_SIZE;

/// What is to be put on a board.
#[derive(Debug, Default)]
pub struct Order<'a> {
    /// Each partition's name, and its file.
    pub files: Vec<(&'a str, Input)>,
    /// The settings to save first.
    pub set: Vec<(String, String)>,
    /// The key to trust once the files are installed.
    pub key: Option<String>,
}

/// An order that has passed the checks.
struct Plan<'a> {
    set: Vec<(String, String)>,
    jobs: Vec<Job<'a>>,
    key: Option<String>,
    old_key: Option<String>,
    growth: Option<Growth>,
    wants_full_loader: bool,
    /// It has both a kernel and a root.
    is_whole: bool,
}

impl Link<'_> {
    /// Like [`Link::deliver`], for files in memory. Every question gets a yes.
    pub fn flash(&mut self, files: &[(&str, &[u8])]) -> Result<(), Error> {
        let files = files.iter().map(|&(partition, bytes)| Ok((partition, Input::of(bytes)?)));
        let files =
            files.collect::<std::io::Result<_>>().map_err(|error| unsuitable("a file", error.into()))?;
        self.deliver(Order { files, ..Order::default() }, &mut |_| true)
    }

    /// Saves the settings, and installs and verifies each file in its partition. Before that it checks them all and,
    /// if they fit the board's RAM together, sends them all.
    ///
    /// `ask` gets the reasons to doubt, a line each, and then a question. A board that was found in another loader
    /// also gets Stepstone in NAND, since the old one could not boot what this installs. Likewise a key, a FIT image
    /// and a splash bring the full loader with them.
    pub fn deliver(&mut self, Order { files, mut set, key }: Order, ask: Ask) -> Result<(), Error> {
        let mut rehearsal = self.rehearsal()?;
        let old_key = rehearsal.settings.get(TRUSTED_KEY).map(str::to_owned);
        for (name, value) in &set {
            rehearsal.set(name, value).map_err(|reason| unsuitable(name, reason))?;
        }
        let key = key.filter(|key| rehearsal.settings.get(TRUSTED_KEY) != Some(key));
        let mut growth = None;
        if let Some(key) = &key {
            growth = rehearsal.trust(key).map_err(|reason| unsuitable(TRUSTED_KEY, reason))?;
        }
        let mut prepare =
            |(name, file)| rehearsal.prepare(name, file).map_err(|reason| unsuitable(name, reason));
        let mut jobs = files.into_iter().map(&mut prepare).collect::<Result<Vec<_>, _>>()?;
        if let Some(loader) = self.visiting
            && !jobs.iter().any(|job| job.target.takes_a_loader())
        {
            let file = Input::of(loader).map_err(|error| unsuitable("loader", error.into()))?;
            jobs.insert(0, prepare(("loader", file))?);
        }
        // The kernel tells how the root is to be written, and what room is left for a splash.
        jobs.sort_by_key(|job| (job.target == Target::ROOT, job.target == Target::Splash));
        let has = |target| jobs.iter().any(|job| job.target == target);

        // Given a whole system, we know more than the board does while it has only half.
        let is_whole = has(Target::KERNEL) && has(Target::ROOT);
        let Rehearsal { chip, settings, delivery, repacking, needs_full_loader } = &mut rehearsal;
        // Only the full loader obeys a key, and a board that has started it from NOR may not have it in NAND.
        let wants_full_loader = key.is_some() || (*needs_full_loader && self.lacks_full_loader);
        if wants_full_loader
            && Table::of(settings, chip.geometry()).is_ok_and(|table| Place::of(&table).is_none())
        {
            return Err(unsuitable("loader", Shown(NoRoom::NoPlace).into()));
        }
        let review = with_workspace(|workspace| delivery.review(chip, settings, workspace))
            .map_err(|error| unsuitable("kernel", Shown(error).into()))?;
        let doubts: String =
            review.doubts().map(|doubt| format!("{}{}\n", doubt.prefix(), Shown(doubt))).collect();
        if is_whole && !doubts.is_empty() && !ask(&(doubts + QUESTION)) {
            return Err(Error::Unsuitable("nothing was changed".into()));
        }
        if let Some(repacking) = *repacking {
            self.note(Shown(repacking).to_string());
        }
        if let Some(Repacking::Declined(_)) = repacking {
            // The board may be unable to look inside it.
            let told = review.changes().filter(|(name, _)| !name.contains("bootargs"));
            set.extend(told.map(|(name, value)| (name.into(), value.into())));
        }

        let staged = self.stage_all(&jobs)?;
        let mut plan = Plan { set, jobs, key, old_key, growth, wants_full_loader, is_whole };
        let outcome = self.carry_out(&mut plan, staged, ask);
        if let (Err(Error::Refused { .. } | Error::Unsigned), Some(growth)) = (&outcome, plan.growth) {
            self.undo(growth)?;
        }
        outcome
    }

    fn carry_out(&mut self, plan: &mut Plan, staged: Vec<Staged>, ask: Ask) -> Result<(), Error> {
        let Plan { set, jobs, key, old_key, growth, wants_full_loader, is_whole } = plan;
        let has = |target| jobs.iter().any(|job| job.target == target);
        self.assign(set, ask)?;
        if let (Some(key), Some(growth)) = (&key, &mut *growth) {
            self.assign(&[(MTDPARTS.into(), growth.new.clone())], ask)?;
            growth.progress = Progress::Set;
            if !(has(Target::KERNEL) || growth.has_slots && has(Target::ROOT)) {
                // The kernel that boots next is there already, so the board can judge it before any change.
                self.assign_key(key)?;
                self.command(&format!("setenv {TRUSTED_KEY}"))?;
            }
            self.tell("settings", "saveenv", ask)?;
            growth.progress = Progress::Saved;
        } else if !set.is_empty() {
            self.tell("settings", "saveenv", ask)?;
        }
        if key.is_some() && old_key.is_some() {
            // The new files must not be judged by the old key. It stays in flash until the new one is saved.
            self.command(&format!("setenv {TRUSTED_KEY}"))?;
        }
        if *wants_full_loader && !has(Target::LOADER) {
            self.install_running_loader()?;
        }
        let mut staged = staged.into_iter();
        for job in jobs.iter() {
            let has_arrived = staged.next().map(|file| self.unstage(&file)).transpose()?;
            if has_arrived == Some(false) {
                self.note(format!(
                    "The board needed the RAM where the {} was; sending it again",
                    job.partition
                ));
                staged = Default::default();
            }
            // The board judges a kernel by the old root. What holds for the new root, it says again with that.
            let is_early = *is_whole && job.target == Target::KERNEL;
            let is_loader = job.target.takes_a_loader();
            self.install(job, has_arrived == Some(true), is_early, &mut |said| {
                is_loader || (*is_whole && said.ends_with(QUESTION)) || ask(&worth_showing(said, is_early))
            })?;
            if let (Target::KERNEL, Some(growth)) = (job.target, &mut *growth) {
                growth.progress = Progress::Kernel(job.file.length());
            }
        }
        // This comes last, so that the board is never left with a key and only a kernel that it refuses.
        key.iter()
            .try_for_each(|key| self.assign_key(key).and_then(|()| self.tell("settings", "saveenv", ask)))
    }

    /// This writes nothing if NAND has the running loader already.
    fn install_running_loader(&mut self) -> Result<(), Error> {
        self.tell("loader", "install loader self", &mut |_| true)
    }

    /// Sends all the files, if they fit the board's RAM together.
    fn stage_all(&mut self, jobs: &[Job]) -> Result<Vec<Staged>, Error> {
        let read = |job: &Job| job.file.read().map_err(|error| unsuitable(job.partition, error.into()));
        let mut staged = None;
        if jobs.iter().all(|job| job.file.length() as usize <= PIECE) {
            staged = Staged::plan(jobs.iter().map(read).collect::<Result<_, _>>()?);
        }
        let Some(staged) = staged else {
            self.note(
                "This is more than the board's RAM holds, so writing starts before all of it has arrived",
            );
            return Ok(Vec::new());
        };
        for (job, file) in jobs.iter().zip(&staged) {
            self.stage(file, &job.step())?;
        }
        Ok(staged)
    }

    /// The board asks only if it would not boot with the key, so the answer is always no.
    fn assign_key(&mut self, key: &str) -> Result<(), Error> {
        let mut was_asked = false;
        let assigned = self.assign(&[(TRUSTED_KEY.into(), key.into())], &mut |_| {
            was_asked = true;
            false
        });
        if was_asked { Err(Error::Unsigned) } else { assigned }
    }

    /// Goes back to the layout from before a key that was not taken.
    fn undo(&mut self, Growth { old, old_room, area, progress, .. }: Growth) -> Result<(), Error> {
        match progress {
            Progress::Planned => return Ok(()),
            Progress::Kernel(length) if length > old_room => {
                self.note("loader_slots stays, because the new kernel leaves the full loader no other place");
                return Ok(());
            }
            _ => self.assign(&[(MTDPARTS.into(), old)], &mut |_| true)?,
        }
        if progress != Progress::Set {
            self.command("saveenv")?;
            if progress != Progress::Saved {
                // A signed kernel needs it, and a board that lacked it has it only in the partition that goes.
                self.install_running_loader()?;
            }
            // The last partition must not get its end back with a loader in it.
            self.command(&format!("nand erase {:x} {:x}", area.start, area.len()))?;
        }
        Ok(())
    }

    /// Runs `bootcmd`, and leaves the board to itself.
    pub fn boot(mut self) -> Result<(), Error> {
        self.type_line("boot")
    }

    fn rehearsal(&mut self) -> Result<Rehearsal, Error> {
        let (chip, mut settings) = (NandImage::new(self.geometry()?), Box::<Settings>::default());
        for (name, value) in self.command("printenv")?.lines().filter_map(|line| line.split_once('=')) {
            // What is refused is a further line of some script.
            _ = settings.set(name, value);
        }
        Ok(Rehearsal {
            chip,
            settings,
            delivery: Delivery::default(),
            repacking: None,
            needs_full_loader: false,
        })
    }

    /// Sets variables without saving them.
    fn assign(&mut self, set: &[(String, String)], ask: Ask) -> Result<(), Error> {
        set.iter().try_for_each(|(name, value)| {
            self.tell("settings", &format!("setenv {} {}", quote(name), quote(value)), ask)
        })
    }

    /// Runs a command, and passes on the board's questions and what it says about `subject`.
    fn tell(&mut self, subject: &str, command: &str, ask: Ask) -> Result<(), Error> {
        self.type_line(command)?;
        let answer = self.answer_asking(command, false, ask)?;
        answer.lines().for_each(|line| self.note(format!("{subject}: {line}")));
        Ok(())
    }

    /// Installs a file, and first sends it unless it `has_arrived`.
    fn install(&mut self, job: &Job, has_arrived: bool, is_early: bool, ask: Ask) -> Result<(), Error> {
        let Job { partition, target, file } = job;
        let (step, total) = (&job.step(), file.length() as usize);
        for (before, piece) in (0..).step_by(PIECE).zip(file.pieces(PIECE)) {
            let piece =
                piece.map_err(|error| Error::Unsuitable(format!("cannot read the {partition}: {error}")))?;
            if !has_arrived {
                self.upload(FILE, &piece, Share { step, before, total })?;
            }
            let how = match before {
                0 if target.takes_a_loader() || *target == Target::Splash => String::new(),
                0 => format!(" {total:x}"),
                _ => " more".into(),
            };
            let command = format!("install {}{how}", quote(partition));
            self.type_line(&command)?;
            let answer = worth_showing(&self.answer_asking(&command, true, ask)?, is_early);
            // The board's last line about any other piece asks for the next.
            let shown = answer.lines().count().saturating_sub(usize::from(before + piece.len() < total));
            answer.lines().take(shown).for_each(|line| self.note(format!("{partition}: {line}")));
        }
        Ok(())
    }
}

/// What the board has said, without the checks' warnings if it `is_early` for them.
fn worth_showing(said: &str, is_early: bool) -> String {
    let is_stale = |line: &str| is_early && (line.starts_with("warning: ") || line.contains(QUESTION));
    said.split_inclusive('\n').filter(|line| !is_stale(line)).collect()
}

fn unsuitable(what: &str, reason: Reason) -> Error {
    Error::Unsuitable(format!("nothing was changed: {what}: {reason}"))
}
