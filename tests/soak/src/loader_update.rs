//! Power cuts while the full loader is being replaced.

use crate::{Failure, moment};
use std::time::Duration;
use stepstone_board_tests::builds::other_build;
use stepstone_board_tests::{Board, Setup, geometry, kernels};
use stepstone_shell::{ERROR_PREFIX, PROMPT};
use stepstone_sim::{Fault, NandPart, Stop, Until};

/// After one cut in this many, the update is made again and must work.
const FOLLOW_UP: u32 = 4;

/// Updates a board's loader twice, so that both slots are written, and cuts the power of a copy in `percent` of the
/// flash operations. After each cut the old full loader or the new one must boot the kernel. Returns how many cuts.
pub fn update_loader(part: NandPart, seed: u64, percent: u32) -> Result<u64, Failure> {
    let mut random = fastrand::Rng::with_seed(seed);
    let kernel = kernels::zimage(20_000);
    let mut setup = Setup::new(part).config(|config| config.seed = seed);
    if random.bool() {
        // These slots have a partition, and the first block of each is bad.
        let first = geometry(part).size() - (1536 << 10);
        let blocks =
            [first, first + (768 << 10)].map(|offset| Fault::BadBlock(geometry(part).block_at(offset).0));
        setup = blocks.into_iter().fold(setup, Setup::fault).two_slots();
    }
    // A bootcmd of one's own makes every boot depend on the full loader.
    let mut board = setup.set("bootcmd", "nboot kernel; bootm").install("kernel", &kernel).prompt();
    let mut cuts = 0;
    for [old, new] in [[b'S', b'X'], [b'X', b'Y']] {
        let file = other_build(new).file;
        board.download(&file);
        board.send("install loader\r");
        while board.run(&Until::after(Duration::from_secs(5)).text(PROMPT).flash_write())
            == Ok(Stop::FlashWrite)
        {
            let operation = moment::operation(&board)?;
            // Erases are few, and the first page holds the label, so those are cut far more often.
            let is_rare = operation.end - operation.start > Duration::from_millis(1);
            if random.u32(..100) >= if is_rare { 4 * percent } else { percent } {
                continue;
            }
            let mut copy = board.clone();
            let cut = moment::run_into_operation(&mut copy, &mut random)?;
            let explain = |why: String| format!("{cut}; then {why}");
            boots_through(&mut copy, &kernel, &[old, new]).map_err(explain)?;
            if random.u32(..FOLLOW_UP) == 0 {
                copy.restart();
                copy.download(&file);
                let output = copy.try_command("install loader");
                if output.contains(ERROR_PREFIX) {
                    return Err(explain(output));
                }
                boots_through(&mut copy, &kernel, &[new]).map_err(explain)?;
            }
            cuts += 1;
        }
        boots_through(&mut board, &kernel, &[new])?;
        board.restart();
    }
    Ok(cuts)
}

/// Switches the board off and on. The full loader of one of `builds` must start the kernel.
fn boots_through(board: &mut Board, kernel: &[u8], builds: &[u8]) -> Result<(), Failure> {
    board.power_cycle();
    let (ending, log) = board.wait_for_any(&[kernels::RUNNING, PROMPT]);
    let build =
        log.lines().find(|line| line.contains("full, from loader slot")).and_then(|line| line.bytes().next());
    let entry = stepstone_board_tests::Entry::new((**board).clone(), log);
    if ending == 0 && entry.runs(kernel) && build.is_some_and(|build| builds.contains(&build)) {
        Ok(())
    } else {
        Err(format!("the board does not boot through a full loader\n{}", entry.log))
    }
}
