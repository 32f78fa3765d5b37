//! `make soak`: the power-cut sweep at full size.

use clap::{Parser, ValueEnum};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use stepstone_sim::NandPart;
use stepstone_soak::{Failure, Flash, Mix, Ordeal, Round, Tally, age, update_loader};

/// The sweep cuts every flash operation at four moments.
const SWEEP_PERCENT: u32 = 400;
/// A worn chip lives its whole life, but only this percentage of its flash operations is cut.
const WORN_PERCENT: u32 = 5;

/// Cuts the power inside the flash operations of updates, on sound, bad and worn chips
#[derive(Parser)]
struct Options {
    /// The first round's seed; each further round takes the next [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// Sweep until there have been this many cuts
    #[arg(long, default_value_t = 100_000)]
    cuts: u64,
    /// How many random worn chips to try
    #[arg(long, default_value_t = 1000)]
    chips: u64,
    /// How many boards with real kernels and roots to try
    #[arg(long, default_value_t = Mix::COUNT)]
    mixes: u64,
    /// What to put those boards through [default: all]
    #[arg(long)]
    ordeal: Vec<Ordeal>,
    /// How many operations to cut at each end of their jobs, and in between
    #[arg(long, default_value_t = 12)]
    sample: usize,
    /// Give those boards this loader binary, such as an older release's
    #[arg(long)]
    loader: Option<PathBuf>,
    /// How many times to boot a board whose bits keep flipping
    #[arg(long, default_value_t = 10_000)]
    boots: u64,
    /// How many boards to cut while their loader is updated
    #[arg(long, default_value_t = 8)]
    updates: u64,
}

/// What the rounds of one kind have added up to.
#[derive(Default)]
struct Totals {
    rounds: u64,
    tally: Tally,
    failed: bool,
}

impl Totals {
    fn cuts(&self) -> u64 {
        self.tally.values().flatten().sum()
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let (seed, start) = (u64::from(options.seed.unwrap_or_else(|| fastrand::u32(..))), Instant::now());
    println!("Seed {seed}");
    let sweep = |index, totals: &Totals| {
        let seed = seed + index;
        let flash = Flash::SWEPT[seed as usize % Flash::SWEPT.len()];
        let is_due = totals.cuts() < options.cuts && (index == 0 || options.cuts > 1);
        is_due.then_some(Round { flash, seed, percent: SWEEP_PERCENT })
    };
    let worn = |index, _: &Totals| {
        (index < options.chips).then_some(Round {
            flash: Flash::Worn,
            seed: seed + index,
            percent: WORN_PERCENT,
        })
    };
    let parts = [
        run_part("Sweep", || run_rounds("CUTS", sweep)),
        run_part("Worn chips", || run_rounds("CHIPS", worn)),
        run_part("Real files", || run_mixes(&options, seed)),
        run_part("Ageing", || run_ageing(options.boots, seed)),
        run_part("Loader updates", || run_loader_updates(options.updates, seed)),
    ];
    let Some(cuts) = parts.into_iter().sum::<Option<u64>>() else { return ExitCode::FAILURE };
    println!("\nNo failure in {cuts} cuts; seed {seed}, {} s", start.elapsed().as_secs());
    ExitCode::SUCCESS
}

/// Runs one part, which gives its cuts unless it fails.
fn run_part(title: &str, part: impl FnOnce() -> Option<u64>) -> Option<u64> {
    println!("\n{title}");
    let start = Instant::now();
    part().inspect(|cuts| println!("  Passed: {cuts} cuts, {} s", start.elapsed().as_secs()))
}

/// Runs one job. If that fails, it says so, and how to replay it with the make variable `size` set to `count`.
fn attempt<T>(
    name: &str,
    (seed, size, count): (u64, &str, u64),
    job: impl FnOnce() -> Result<T, Failure>,
) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(job)).unwrap_or(Err("it panicked, as shown above".into()));
    let sizes = ["CUTS", "CHIPS", "MIXES", "BOOTS", "UPDATES"]
        .map(|other| format!("{other}={}", if other == size { count } else { 0 }))
        .join(" ");
    outcome.inspect_err(|why| println!("FAILED on {name}: {why}\nReplay: make soak SEED={seed} {sizes}")).ok()
}

/// Runs the rounds that `next` gives, until it gives none or one fails.
fn run_rounds(size: &str, next: impl Fn(u64, &Totals) -> Option<Round> + Sync) -> Option<u64> {
    let (index, totals) = (AtomicU64::new(0), Mutex::new(Totals::default()));
    let lock = || totals.lock().expect("no thread panics while it holds the totals");
    let take = || {
        Some(lock())
            .filter(|totals| !totals.failed)
            .and_then(|totals| next(index.fetch_add(1, Relaxed), &totals))
    };
    on_every_core(|| {
        while let Some(round) = take() {
            let tally = attempt(&format!("{:?}", round.flash), (round.seed, size, 1), || round.run());
            let mut totals = lock();
            totals.rounds += 1;
            totals.failed |= tally.is_none();
            for (step, [first, second]) in tally.into_iter().flatten() {
                let sum = totals.tally.entry(step).or_default();
                *sum = [sum[0] + first, sum[1] + second];
            }
            if totals.rounds.is_multiple_of(50) {
                println!("  {} boards, {} cuts so far", totals.rounds, totals.cuts());
            }
        }
    });
    let totals = lock();
    println!("  {} boards\n  {:<10}{:>10}{:>14}", totals.rounds, "Step", "Cuts", "In recovery");
    for (step, [first, second]) in &totals.tally {
        println!("  {:<10}{first:>10}{second:>14}", format!("{step:?}"));
    }
    (!totals.failed).then(|| totals.cuts())
}

/// Puts each board with real files through each ordeal.
fn run_mixes(options: &Options, seed: u64) -> Option<u64> {
    let loader = options.loader.as_ref().map(std::fs::read).transpose();
    let loader = loader.inspect_err(|error| println!("FAILED to read the loader: {error}")).ok()?;
    let ordeals = if options.ordeal.is_empty() { Ordeal::value_variants() } else { &options.ordeal };
    let jobs =
        (seed..seed + options.mixes).flat_map(|seed| ordeals.iter().map(move |&ordeal| (seed, ordeal)));
    share_out(jobs, |(seed, ordeal)| {
        let (mix, start) = (Mix::of(seed), Instant::now());
        let name = format!("{mix:?}, {ordeal:?}");
        attempt(&name, (seed, "MIXES", 1), || mix.endure(ordeal, options.sample, loader.as_deref()))
            .inspect(|cuts| println!("  {name}: {cuts} cuts, {} s", start.elapsed().as_secs()))
    })
}

/// Ages a board with each page size, for half of the boots each. It cuts no power.
fn run_ageing(boots: u64, seed: u64) -> Option<u64> {
    share_out([NandPart::K9F1208, NandPart::K9F1G08].into_iter().filter(|_| boots > 0), |part| {
        let aged = attempt(&part.to_string(), (seed, "BOOTS", boots), || age(part, boots / 2, seed))?;
        println!("  {part}: {} boots, {aged:?}", boots / 2);
        Some(0)
    })
}

/// Updates the loader of some boards.
fn run_loader_updates(boards: u64, seed: u64) -> Option<u64> {
    share_out(seed..seed + boards, |seed| {
        // Small pages make four times as many operations.
        let (part, percent) = [(NandPart::K9F1208, 25), (NandPart::K9F1G08, 100)][seed as usize % 2];
        attempt(&part.to_string(), (seed, "UPDATES", 1), || update_loader(part, seed, percent))
            .inspect(|cuts| println!("  {part}: {cuts} cuts"))
    })
}

/// Runs every job, and adds up their cuts unless one fails.
fn share_out<T>(jobs: impl Iterator<Item = T> + Send, run: impl Fn(T) -> Option<u64> + Sync) -> Option<u64> {
    const UNPOISONED: &str = "no job runs under a lock";
    let (jobs, outcomes) = (Mutex::new(jobs), Mutex::new(Vec::new()));
    let take = || jobs.lock().expect(UNPOISONED).next();
    on_every_core(|| {
        while let Some(outcome) = take().map(&run) {
            outcomes.lock().expect(UNPOISONED).push(outcome);
        }
    });
    outcomes.into_inner().expect(UNPOISONED).into_iter().sum()
}

fn on_every_core(work: impl Fn() + Sync) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(&work)));
}
