//! A quick sample of the sweep, and proof that the sweep can fail.

use stepstone_sim::NandPart;
use stepstone_soak::{Allowed, Bench, Cutter, Flash, Round, Step, System};

const PART: NandPart = NandPart::K9F1208;

#[test]
fn after_any_cut_and_another_in_recovery_a_whole_system_boots_with_whole_settings() {
    // A product goes through the full loader at every boot, which is slow to simulate.
    let percent = |flash| if matches!(flash, Flash::Product(_)) { 8 } else { 40 };
    let rounds =
        Flash::SWEPT.into_iter().zip(1..).map(|(flash, seed)| Round { flash, seed, percent: percent(flash) });
    let cuts: Vec<_> =
        rounds.flat_map(|round| round.run().unwrap_or_else(|why| panic!("{round:?}: {why}"))).collect();
    for step in
        [Step::Save, Step::Repair, Step::Splash, Step::Install, Step::Trial, Step::Confirm, Step::Rollback]
    {
        assert!(cuts.iter().any(|(cut, _)| *cut == step), "no cut in {step:?}");
    }
    assert!(cuts.iter().map(|(_, [_, in_recovery])| in_recovery).sum::<u64>() > 20);
}

#[test]
fn worn_chips_live_through_an_update() {
    // The last has a worn marker in the idle slot.
    for seed in [0, 1, 2, 512] {
        let tally = Round { flash: Flash::Worn, seed, percent: 10 }
            .run()
            .unwrap_or_else(|why| panic!("seed {seed}: {why}"));
        assert!(!tally.is_empty());
    }
}

#[test]
fn a_cut_refresh_never_uncovers_the_old_kernel_in_a_doubtful_block() {
    // This chip's slot B starts with a doubtful block that holds all of the old kernel, and the next block is worn.
    let round = Round { flash: Flash::Worn, seed: 20_270_588, percent: 5 };
    round.run().unwrap_or_else(|why| panic!("{why}"));
}

/// Sweeps a command that ends well if the power stays on, and returns what the sweep has against it.
fn objection(line: &str, step: Step, systems: std::ops::RangeInclusive<usize>) -> String {
    let sweep = |percent| {
        let mut bench = Bench::new(Flash::Sound(PART), 1);
        let (mut cutter, board) = (Cutter::new(&bench, 1, percent), &mut bench.board);
        let allowed = Allowed { systems: systems.clone(), settings: 1..=1 };
        board.stop_at_prompt();
        board.put(0x3100_0000, &stepstone_board_tests::kernels::uimage(&System(2).kernel()));
        board.put(0x3200_0000, System(2).root(PART));
        cutter.command(board, line, step, &allowed).and_then(|()| cutter.boot(board, step, &allowed))
    };
    sweep(0).unwrap_or_else(|why| panic!("{why}"));
    sweep(100).expect_err("the sweep catches the wrong order")
}

#[test]
fn erasing_both_settings_copies_before_writing_either_is_caught() {
    // Erasing both with one command would ask first.
    let why = objection("nand erase 40000 10000; nand erase 50000 10000; saveenv", Step::Save, 1..=1);
    assert!(why.contains("neither all old nor all new"), "{why}");
}

#[test]
fn activating_a_slot_before_its_root_is_written_is_caught() {
    let (kernel, root) = (System(2).kernel().len() + 64, System(2).root(PART).len());
    let line = format!(
        "nand erase kernel_b; nand write 31000000 kernel_b {kernel:x}; slot try; nand erase root_b; nand write 32000000 root_b {root:x}"
    );
    let why = objection(&line, Step::Install, 1..=2);
    assert!(why.contains("the root is not whole"), "{why}");
}

#[test]
fn a_product_that_loses_its_lock_or_its_splash_is_caught() {
    for (name, objection) in [("bootstopkeysha256", "does not boot"), ("panel", "the splash is None")] {
        let mut bench = Bench::new(Flash::Product(NandPart::K9F1G08), 1);
        let (mut cutter, board) = (Cutter::new(&bench, 1, 0), &mut bench.board);
        cutter.open_prompt(board);
        board.command(&format!("setenv {name}; saveenv"));
        let why = cutter.boot(board, Step::Save, &Allowed { systems: 1..=1, settings: 1..=1 }).unwrap_err();
        assert!(why.contains(objection), "{why}");
    }
}
