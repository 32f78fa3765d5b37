//! What is on the board, and how it is switched on.

use crate::{BoardModel, Fault, NandPart, NorPart, RamSize, Rule};
use std::path::PathBuf;

/// Switch S2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BootSwitch {
    /// The first 4096 bytes of NAND are copied to the stepping stone, at address 0. NOR is out of reach.
    #[default]
    Nand,
    /// NOR is at address 0, and the stepping stone at 0x40000000.
    Nor,
}

/// The NAND chip and its contents. An image holds each page followed by its spare bytes.
#[derive(Clone, Debug)]
pub enum NandImage {
    /// An erased chip.
    Blank(NandPart),
    /// An image of the chip's first pages, or all of them. The rest is erased.
    Bytes(NandPart, Vec<u8>),
    /// An image of a whole chip, whose size picks the part. Only pages in use are read, and
    /// only [`Machine::save_flash`](crate::Machine::save_flash) writes.
    File(PathBuf),
}

/// The NOR chip's contents from its first byte on. The rest is erased.
#[derive(Clone, Debug)]
pub enum NorImage {
    /// These bytes.
    Bytes(Vec<u8>),
    /// This file, which only [`Machine::save_flash`](crate::Machine::save_flash) writes.
    File(PathBuf),
}

/// A program that is placed in RAM and started at its first byte.
///
/// For an address in SDRAM, the board is first set up as another loader would leave it: watchdog off, clocks at
/// 400/100/50 MHz, SDRAM working and UART0 at 115200 baud. For one in the stepping stone it is just out of reset.
#[derive(Clone, Debug)]
pub struct RamImage {
    /// The physical address.
    pub address: u32,
    /// The program.
    pub bytes: Vec<u8>,
}

/// Everything that decides a run. The same configuration and inputs always give the same run.
#[derive(Clone, Debug)]
pub struct Config {
    /// The wiring of keys, LEDs and the like. [`Config::for_board`] picks the chips to match.
    pub board: BoardModel,
    /// By default 64 MiB.
    pub ram_size: RamSize,
    /// By default a blank K9F1G08.
    pub nand: NandImage,
    /// By default blank.
    pub nor: NorImage,
    /// By default the SST39VF1601.
    pub nor_part: NorPart,
    /// Where the board boots from.
    pub boot: BootSwitch,
    /// A program to start instead, the first time only.
    pub ram: Option<RamImage>,
    /// Seeds the noise in RAM and registers, and the damage done by faults and power cuts.
    pub seed: u64,
    /// Faults that are there from the start.
    pub faults: Vec<Fault>,
    /// Rules that do not stop the run.
    pub relaxed: Vec<Rule>,
    /// Rules that stop it even if they are advisory, or if the miss would be forgiven.
    pub enforced: Vec<Rule>,
    /// A miss that real boards are known to survive is only noted. By default it stops the run.
    pub forgiving: bool,
    /// Console input waits until the receiver can take it (the default). Otherwise it is lost, as on a real line.
    pub flow_control: bool,
    /// The rate at the console's far end, by default 115200. `None` follows the board to any standard rate.
    pub baud: Option<u32>,
    /// The highest rate that the console's line passes; by default any.
    pub max_baud: Option<u32>,
    /// Scales the bus costs that are estimates; by default 100.
    pub bus_cost_percent: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self::for_board(BoardModel::default())
    }
}

impl Config {
    /// A board with the chips that it usually carries, all blank.
    pub fn for_board(board: BoardModel) -> Self {
        Self {
            board,
            ram_size: RamSize::default(),
            nand: NandImage::Blank(board.wiring().nand),
            nor: NorImage::Bytes(Vec::new()),
            nor_part: board.wiring().nor,
            boot: BootSwitch::Nand,
            ram: None,
            seed: 0,
            faults: Vec::new(),
            relaxed: Vec::new(),
            enforced: Vec::new(),
            forgiving: false,
            flow_control: true,
            baud: Some(115_200),
            max_baud: None,
            bus_cost_percent: 100,
        }
    }
}
