//! A board with two slots, on a sound chip or a defective one.

use crate::product;
use crate::system::{self, FILLER, System, blocks_of};
use stepstone_board_tests::{Board, Setup, fit, geometry};
use stepstone_sim::{Fault, NandPart, Rule};
use stepstone_storage::partitions::settings_areas;

/// With one settings block left, a save is added to it without an erase. A program that was cut so early that its
/// page still reads as erased cannot be told from none, so that page is programmed again, and then verified.
const ADDING_RULES: [Rule; 2] = [Rule::NandPartialPrograms, Rule::NandNotErased];

/// Which chip the board has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flash {
    /// One without defects.
    Sound(NandPart),
    /// The first block of the settings and of each partition is bad, and two more fail during the update.
    BadBlocks(NandPart),
    /// One without defects, on a board with a locked console, a trusted key and a splash.
    Product(NandPart),
    /// Any chip, with defects drawn from the seed.
    Worn,
}

impl Flash {
    /// Both page sizes, with and without bad blocks, and a product.
    pub const SWEPT: [Self; 5] = [
        Self::Sound(NandPart::K9F1208),
        Self::Sound(NandPart::K9F1G08),
        Self::BadBlocks(NandPart::K9F1208),
        Self::BadBlocks(NandPart::K9F1G08),
        Self::Product(NandPart::K9F1G08),
    ];
}

/// A board that has just been switched on, with slot A confirmed.
pub struct Bench {
    /// The board.
    pub board: Board,
    /// The kernel of the update, as this board takes it.
    pub update: Vec<u8>,
    pub(crate) is_product: bool,
}

impl Bench {
    /// Builds the board.
    pub fn new(flash: Flash, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (part, faults) = match flash {
            Flash::Sound(part) | Flash::Product(part) => (part, Vec::new()),
            Flash::BadBlocks(part) => (part, bad_blocks(part)),
            Flash::Worn => {
                let part = NandPart::ALL[random.usize(..NandPart::ALL.len())];
                (part, wear(part, &mut random))
            }
        };
        let relaxed =
            if may_keep_one_settings_block(part, &faults) { ADDING_RULES.to_vec() } else { Vec::new() };
        let mut setup = faults
            .into_iter()
            .chain([Fault::Unstable])
            .fold(Setup::new(part), Setup::fault)
            .config(|config| (config.seed, config.relaxed) = (seed, relaxed));
        setup = setup.two_slots().set("mtdparts", &system::mtdparts(geometry(part).block_size()));
        setup = setup
            .set("nand_ecc", if random.bool() { "soft" } else { "hard" })
            .set(FILLER.0, &"x".repeat(FILLER.1));
        for (name, value) in system::settings(1) {
            setup = setup.set(name, &value);
        }
        let is_product = matches!(flash, Flash::Product(_));
        let file = |system: System| {
            if is_product { fit::signed(&[("kernel", &system.kernel())]) } else { system.kernel() }
        };
        if is_product {
            setup = product::set_up(setup);
        }
        for (slot, system) in [("a", System(1)), ("b", System(0))] {
            setup = setup.install(&format!("kernel_{slot}"), &file(system));
            setup = setup.install(&format!("root_{slot}"), system.root(part));
        }
        Self { board: setup.start(), update: file(System(2)), is_product }
    }
}

/// With large pages each copy has one block, which a defect can take, or a marker that wears.
fn may_keep_one_settings_block(part: NandPart, faults: &[Fault]) -> bool {
    let is_settings = |block| block < blocks_of(0, geometry(part).block_size()).start;
    let takes_one = |fault: &Fault| match *fault {
        Fault::BadBlock(block) | Fault::BadBlockSecondPage(block) | Fault::FailErase(block) => {
            is_settings(block)
        }
        Fault::FailProgram(page) => is_settings(page / part.pages_per_block()),
        Fault::Wear(percent) => percent > 0,
        _ => false,
    };
    geometry(part).has_large_pages() && faults.iter().any(takes_one)
}

fn bad_blocks(part: NandPart) -> Vec<Fault> {
    let geometry = geometry(part);
    let first = |index| blocks_of(index, geometry.block_size()).start;
    let settings = geometry.block_at(settings_areas(geometry)[0].start).0;
    let mut faults: Vec<_> = (0..4).map(first).chain([settings]).map(Fault::BadBlock).collect();
    faults.extend([
        Fault::FailErase(first(2) + 1),
        Fault::FailProgram((first(3) + 1) * part.pages_per_block() + 1),
    ]);
    faults
}

/// Far worse than a data sheet allows, but each area keeps enough good blocks for its job.
fn wear(part: NandPart, random: &mut fastrand::Rng) -> Vec<Fault> {
    let geometry = geometry(part);
    let [first, second] =
        settings_areas(geometry).map(|area| geometry.block_at(area.start).0..geometry.block_at(area.end).0);
    let mut areas: Vec<_> = (0..4).map(|index| (blocks_of(index, geometry.block_size()), 2)).collect();
    let percent = random.choice([0, 2, 20, 100]).unwrap_or_default();
    // Each erase may leave a worn marker, and the settings are erased often. So heavy wear is their only defect.
    let in_settings = |most| if percent > 2 { 0 } else { most };
    if geometry.has_large_pages() {
        areas.push((first.start..second.end, in_settings(1)));
    } else {
        areas.extend([(1..first.start, 3), (first, in_settings(3)), (second, in_settings(3))]);
    }
    let mut faults = vec![Fault::Wear(percent)];
    faults.extend([Fault::OneProgramPerPage, Fault::Slowest].into_iter().filter(|_| random.bool()));
    for (blocks, most) in areas {
        let count = random.usize(..=most);
        for block in random.choose_multiple(blocks, count) {
            faults.push(match random.u8(..4) {
                0 => Fault::BadBlock(block),
                1 => Fault::BadBlockSecondPage(block),
                2 => Fault::FailErase(block),
                _ => Fault::FailProgram(block * part.pages_per_block() + random.u32(..2)),
            });
        }
    }
    faults
}
