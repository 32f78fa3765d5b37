//! The sweep with files of real size and content, on flash that wears.
//!
//! Such a job has thousands of flash operations, and a boot takes long to simulate. So the power is cut in the
//! first and the last of them, where the windows are, and in a random sample of the others.

mod cuts;
mod judge;
mod payload;
mod rounds;
mod yaffs2;

pub use payload::{FileSystem, KernelForm, Payload, Systems};
pub use rounds::Mix;

use crate::Failure;
use crate::moment::explain;
use cuts::{Cuts, PATIENCE, WatchedCable};
use judge::{Outcome, boot, entry_address, firmly_marked};
use stepstone_board_tests::{Board, Setup, geometry};
use stepstone_remote::{Link, Options};
use stepstone_shell::{ERROR_PREFIX, PROMPT, QUESTION};
use stepstone_sim::{Fault, NandPart, Stop, Until};

const KERNEL_START: u32 = 0x6_0000;
const KERNEL_SIZE: u32 = 5 << 20;
/// The free blocks of a root partition that is not full.
const FREE_BLOCKS: u32 = 24;
/// One boot in this many after a cut refresh is cut again.
const SECOND_CUT: u32 = 8;

/// What a board is put through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Ordeal {
    /// A boot with a flipped bit in every 512 bytes.
    WornBoot,
    /// An install onto such flash, which must cost no block.
    WornInstall,
    /// A boot with a flipped bit in the marker of one of the kernel's blocks.
    Marker,
    /// A flip in the kernel, a boot with cuts, and a second flip beside the first.
    Refresh,
    /// Installing a root and a kernel, with cuts.
    Install,
    /// Restoring a backup through the serial port, with cuts.
    Restore,
}

/// One board with a system, and another system to put on it.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Its chip.
    pub part: NandPart,
    /// The system that it has, and the next.
    pub systems: &'a Systems,
    /// Whether it has two slots.
    pub two_slots: bool,
    /// Whether the roots fill their partitions, where the ordeal allows it.
    pub is_full: bool,
    /// Another loader to judge in the place of this build's.
    pub loader: Option<&'a [u8]>,
    /// How many of a job's first flash operations are cut, and as many of its last and of the others.
    pub cuts: usize,
    /// Decides all that is random.
    pub seed: u64,
}

impl Field<'_> {
    /// Puts a fresh board through the ordeal, and returns how many times its power was cut.
    pub fn endure(&self, ordeal: Ordeal) -> Result<u64, Failure> {
        Trial { field: *self, entry: entry_address(self.setup(0, false).start())? }.run(ordeal)
    }

    fn root_size(&self, is_full: bool) -> u32 {
        let blocks = self.systems.iter().map(|system| system.root_blocks(self.part)).max().unwrap_or(0);
        (blocks + if is_full { 0 } else { FREE_BLOCKS }) * geometry(self.part).block_size()
    }

    fn cuts(&self, is_full: bool, random: &mut fastrand::Rng) -> Cuts {
        let slot = KERNEL_SIZE + self.root_size(is_full);
        // Nothing is promised of a cut in the loader's own area, and nothing is kept behind the partitions.
        let start = stepstone_storage::partitions::loader_area(geometry(self.part)).end;
        Cuts::new(self.cuts, start..KERNEL_START + (slot << u32::from(self.two_slots)), random.u64(..))
    }

    fn setup(&self, version: usize, is_full: bool) -> Setup {
        let (root, system) = (self.root_size(is_full), &self.systems[version]);
        let (mut setup, suffix) = if self.two_slots {
            (Setup::new(self.part).two_slots(), "_a")
        } else {
            (Setup::new(self.part), "")
        };
        let mut layout = format!("nand:{KERNEL_SIZE}@{KERNEL_START}(kernel{suffix}),{root}(root{suffix})");
        if self.two_slots {
            layout += &format!(",{KERNEL_SIZE}(kernel_b),{root}(root_b)");
        }
        if let Some(loader) = self.loader {
            setup = setup.program(loader);
        }
        setup
            .config(|config| config.seed = self.seed)
            .set("mtdparts", &layout)
            .set("nand_ecc", "hard")
            .set("bootargs", "root=/dev/mtdblock1 console=ttySAC0")
            .install(&format!("kernel{suffix}"), &system.kernel)
            .install(&format!("root{suffix}"), &system.root)
    }
}

/// A [`Field`] whose kernels' address is known.
struct Trial<'a> {
    field: Field<'a>,
    entry: u32,
}

impl Trial<'_> {
    fn run(&self, ordeal: Ordeal) -> Result<u64, Failure> {
        let random = &mut fastrand::Rng::with_seed(self.field.seed);
        let is_worn = matches!(ordeal, Ordeal::WornBoot | Ordeal::WornInstall);
        // Wear makes some blocks doubtful, and a full partition has none to lose.
        let is_full = self.field.is_full && !is_worn;
        let mut board = self.field.setup(0, is_full).fault(Fault::Unstable).start();
        let mut inject = |fault| board.inject(fault).map_err(|error| error.to_string());
        let kernel_pages = (self.field.systems[0].kernel.len() / self.field.part.page_size()) as u32;
        let page = KERNEL_START / self.field.part.page_size() as u32 + random.u32(..kernel_pages);
        match ordeal {
            Ordeal::WornBoot => {
                inject(Fault::Wear(100))?;
                self.expect(&mut board, &[Outcome::System(0)]).map(|()| 0)
            }
            Ordeal::WornInstall => {
                board.stop_at_prompt();
                board.inject(Fault::Wear(100)).map_err(|error| error.to_string())?;
                let installed = self.install(&mut board, &mut Cuts::new(0, 0..0, self.field.seed));
                match firmly_marked(&board) {
                    0 => installed.and_then(|()| self.expect(&mut board, &[Outcome::System(1)])).map(|()| 0),
                    marked => Err(format!("{marked} good blocks were marked bad")),
                }
            }
            Ordeal::Marker => {
                let page = page - page % self.field.part.pages_per_block() + random.u32(..2);
                let shape = geometry(self.field.part);
                let byte = (shape.page_size() + shape.marker_offset()) as u32;
                inject(Fault::BitFlip { page, byte, bit: random.u32(..8) })?;
                self.expect(&mut board, &[Outcome::System(0)]).map(|()| 0)
            }
            Ordeal::Refresh => {
                inject(Fault::BitFlip { page, byte: 100, bit: random.u32(..8) })?;
                self.refresh(board, page, random, true)
            }
            Ordeal::Install | Ordeal::Restore => {
                let mut cuts = self.field.cuts(is_full, random);
                board.stop_at_prompt();
                match ordeal {
                    Ordeal::Install => self.install(&mut board, &mut cuts)?,
                    _ => self.restore(&mut board, &mut cuts, is_full)?,
                }
                self.expect(&mut board, &[Outcome::System(1)])?;
                // Only with two slots is there always a system to boot. A restore replaces both.
                let allowed = [Outcome::System(0), Outcome::System(1), Outcome::NewRoot, Outcome::Prompt];
                let is_atomic = self.field.two_slots && ordeal == Ordeal::Install;
                cuts.try_each(|mut board| self.expect(&mut board, &allowed[..if is_atomic { 2 } else { 4 }]))
            }
        }
    }

    /// Switches the board off and on, and checks what it comes to.
    fn expect(&self, board: &mut Board, allowed: &[Outcome]) -> Result<(), Failure> {
        self.expect_with(board, allowed, &mut Cuts::new(0, 0..0, 0))
    }

    fn expect_with(&self, board: &mut Board, allowed: &[Outcome], cuts: &mut Cuts) -> Result<(), Failure> {
        match boot(board, self.field.systems, self.entry, cuts)? {
            outcome if allowed.contains(&outcome) => Ok(()),
            outcome => Err(explain(board, &format!("the boot ends in {outcome:?}"))),
        }
    }

    /// Boots a board whose `page` has a flipped bit. Wherever that is cut, one more boot makes a second harmless.
    fn refresh(
        &self,
        mut board: Board,
        page: u32,
        random: &mut fastrand::Rng,
        cut: bool,
    ) -> Result<u64, Failure> {
        let old = [Outcome::System(0)];
        let mut cuts = if cut { self.field.cuts(false, random) } else { Cuts::new(0, 0..0, 0) };
        self.expect_with(&mut board, &old, &mut cuts)?;
        board.inject(Fault::BitFlip { page, byte: 101, bit: 0 }).map_err(|error| error.to_string())?;
        self.expect(&mut board, &old).map_err(|why| format!("after a second flip, {why}"))?;

        let (fewer, mut later) = (Trial { field: Field { cuts: 1, ..self.field }, entry: self.entry }, 0);
        let count = cuts.try_each(|board| {
            let again = self.field.cuts > 1 && random.u32(..SECOND_CUT) == 0;
            fewer.refresh(board, page, random, again).map(|count| later += count)
        })?;
        Ok(count + later)
    }

    fn install(&self, board: &mut Board, cuts: &mut Cuts) -> Result<(), Failure> {
        let system = &self.field.systems[1];
        for (partition, file) in [("root", &system.root), ("kernel", &system.kernel)] {
            board.download(file);
            let start = board.output().len();
            board.send(format!("install {partition}\r"));
            while cuts.run_to(board, Until::after(PATIENCE).text(PROMPT).text(QUESTION))? == Stop::Text(1) {
                board.send("y\r");
            }
            if String::from_utf8_lossy(&board.output()[start..]).contains(ERROR_PREFIX) {
                return Err(explain(board, &format!("`install {partition}` failed")));
            }
        }
        Ok(())
    }

    fn restore(&self, board: &mut Board, cuts: &mut Cuts, is_full: bool) -> Result<(), Failure> {
        let backup = self.field.setup(1, is_full).image();
        let outcome = Link::connect(&mut WatchedCable::new(board, cuts), Options::default(), &mut |_| ())
            .and_then(|mut link| link.restore(&backup));
        outcome.map_err(|error| explain(board, &format!("the restore failed: {error}")))
    }
}
