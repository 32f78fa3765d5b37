//! `make soak`: the power-cut sweep at full size.

use clap::{Parser, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use stepstone_sim::NandPart;
use stepstone_soak::{Flash, Mix, Ordeal, Round, Tally, age, update_loader};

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
    let swept = run_rounds("CUTS=1 CHIPS=0 MIXES=0 BOOTS=0 UPDATES=0", |index, totals| {
        let seed = seed + index;
        let flash = Flash::SWEPT[seed as usize % Flash::SWEPT.len()];
        (totals.cuts() < options.cuts && (index == 0 || options.cuts > 1)).then_some(Round {
            flash,
            seed,
            percent: SWEEP_PERCENT,
        })
    });
    show("Sweep", &swept);
    let worn = run_rounds("CUTS=0 CHIPS=1 MIXES=0 BOOTS=0 UPDATES=0", |index, _| {
        (index < options.chips).then_some(Round {
            flash: Flash::Worn,
            seed: seed + index,
            percent: WORN_PERCENT,
        })
    });
    show("Worn chips", &worn);
    let (mixed, aged) = (run_mixes(&options, seed), run_ageing(options.boots, seed));
    let updated = run_loader_updates(options.updates, seed);
    let (false, Some(mixed), true, Some(updated)) = (swept.failed || worn.failed, mixed, aged, updated)
    else {
        return ExitCode::FAILURE;
    };
    println!(
        "\nNo failure in {} cuts; seed {seed}, {} s",
        swept.cuts() + worn.cuts() + mixed + updated,
        start.elapsed().as_secs()
    );
    ExitCode::SUCCESS
}

/// Runs the boards with real files, and returns their cuts unless one fails.
fn run_mixes(options: &Options, seed: u64) -> Option<u64> {
    let loader = options.loader.as_ref().map(std::fs::read).transpose();
    let loader = loader.inspect_err(|error| println!("FAILED to read the loader: {error}")).ok()?;
    let ordeals = if options.ordeal.is_empty() { Ordeal::value_variants() } else { &options.ordeal };
    let (next, cuts, failures) = (AtomicU64::new(seed), AtomicU64::new(0), AtomicU64::new(0));
    println!("\nReal files: {} boards", options.mixes);
    on_every_core(|| {
        while let Some(seed) = Some(next.fetch_add(1, Relaxed)).filter(|&own| own < seed + options.mixes) {
            let mix = Mix::of(seed);
            let outcomes = mix.endure(ordeals, options.sample, loader.as_deref());
            let mut report = format!("  {mix:?}");
            for (ordeal, outcome) in ordeals.iter().zip(outcomes.unwrap_or_else(|why| vec![Err(why)])) {
                report += &match outcome {
                    Ok(count) => {
                        cuts.fetch_add(count, Relaxed);
                        format!("\n    {ordeal:?}: passed, {count} cuts")
                    }
                    Err(why) => {
                        failures.fetch_add(1, Relaxed);
                        format!(
                            "\nFAILED in {ordeal:?}: {why}\nReplay: make soak SEED={seed} CUTS=0 CHIPS=0 MIXES=1 BOOTS=0 UPDATES=0"
                        )
                    }
                };
            }
            println!("{report}");
        }
    });
    (failures.into_inner() == 0).then(|| cuts.into_inner())
}

/// Ages a board with each page size, for half of the boots each, and says whether all went well.
fn run_ageing(boots: u64, seed: u64) -> bool {
    println!("\nAgeing: {boots} boots");
    [NandPart::K9F1208, NandPart::K9F1G08].into_iter().filter(|_| boots > 0).all(|part| {
        let outcome = age(part, boots / 2, seed);
        match &outcome {
            Ok(aged) => println!("  {part}: {aged:?}"),
            Err(why) => {
                println!(
                    "FAILED on {part}: {why}\nReplay: make soak SEED={seed} CUTS=0 CHIPS=0 MIXES=0 UPDATES=0"
                )
            }
        }
        outcome.is_ok()
    })
}

/// Updates the loader of some boards, and returns their cuts unless one fails.
fn run_loader_updates(boards: u64, seed: u64) -> Option<u64> {
    println!("\nLoader updates: {boards} boards");
    let run = |seed: u64| {
        // Small pages make four times as many operations.
        let (part, percent) = [(NandPart::K9F1208, 25), (NandPart::K9F1G08, 100)][seed as usize % 2];
        let outcome = update_loader(part, seed, percent);
        match &outcome {
            Ok(cuts) => println!("  {part}: passed, {cuts} cuts"),
            Err(why) => println!(
                "FAILED on {part}: {why}\nReplay: make soak SEED={seed} CUTS=0 CHIPS=0 MIXES=0 BOOTS=0 UPDATES=1"
            ),
        }
        outcome.ok()
    };
    (seed..seed + boards).map(run).sum()
}

fn on_every_core(work: impl Fn() + Sync) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(&work)));
}

/// Runs the rounds that `next` gives on every core, until it gives none or one fails.
fn run_rounds(replay: &str, next: impl Fn(u64, &Totals) -> Option<Round> + Sync) -> Totals {
    let (index, totals) = (AtomicU64::new(0), Mutex::new(Totals::default()));
    let lock = || totals.lock().expect("no thread panics while it holds the totals");
    let take = || {
        Some(lock())
            .filter(|totals| !totals.failed)
            .and_then(|totals| next(index.fetch_add(1, Relaxed), &totals))
    };
    let work = || {
        while let Some(round) = take() {
            let outcome =
                std::panic::catch_unwind(|| round.run()).unwrap_or(Err("it panicked, as shown above".into()));
            let mut totals = lock();
            totals.rounds += 1;
            match outcome {
                Ok(tally) => tally.into_iter().for_each(|(step, [first, second])| {
                    let sum = totals.tally.entry(step).or_default();
                    *sum = [sum[0] + first, sum[1] + second];
                }),
                Err(why) => {
                    totals.failed = true;
                    println!(
                        "FAILED on {:?}: {why}\nReplay: make soak SEED={} {replay}",
                        round.flash, round.seed
                    );
                }
            }
            if totals.rounds.is_multiple_of(50) {
                println!("  {} boards, {} cuts", totals.rounds, totals.cuts());
            }
        }
    };
    on_every_core(work);
    std::mem::take(&mut lock())
}

fn show(title: &str, totals: &Totals) {
    println!(
        "\n{title}: {} boards, {} cuts\n  {:<10}{:>10}{:>14}",
        totals.rounds,
        totals.cuts(),
        "Step",
        "Cuts",
        "In recovery"
    );
    for (step, [first, second]) in &totals.tally {
        println!("  {:<10}{first:>10}{second:>14}", format!("{step:?}"));
    }
}
