//! What is in the flash when a test switches the board on.

use crate::Board;
use std::sync::{LazyLock, Mutex};
use stepstone_build::{Firmware, Loaders};
use stepstone_image::{Builder, NandImage};
use stepstone_nand::Geometry;
use stepstone_sim::{self as sim, BootSwitch, Config, Fault, Machine, NandPart, NorImage, RamImage};

/// What the SoC copies from NAND by itself, with spare bytes: 4096 data bytes in pages of either size.
const STEPPING_STONE_RAW_SIZE: usize = 4096 + 128;

/// The shipped loaders, built if need be.
pub fn loaders() -> &'static Loaders {
    stepstone_build::loaders().unwrap_or_else(|error| panic!("{error}"))
}

/// `stepstone-full.bin`, which holds both loaders.
pub fn loader() -> &'static [u8] {
    &loaders().file
}

/// `stepstone.bin`, the small loader alone.
pub fn small_loader() -> &'static [u8] {
    &loaders().small.flat
}

/// A program of examples/, built if need be.
pub fn example(name: &str) -> Firmware {
    stepstone_build::example(name).unwrap_or_else(|error| panic!("{error}"))
}

/// A program of tests/firmware, built if need be.
pub fn test_program(name: &str) -> Firmware {
    stepstone_build::build("stepstone-test-firmware", name).unwrap_or_else(|error| panic!("{error}"))
}

/// The firmware's idea of a simulated chip.
pub fn geometry(part: NandPart) -> Geometry {
    stepstone_image::geometry_of_file(part.image_size()).expect("the loader knows every simulated chip")
}

/// A board that has not been switched on. By default it has a K9F1G08 with only the two loaders in it.
///
/// Give bad blocks and settings before files, since they decide where and how files are written.
#[derive(Clone)]
pub struct Setup {
    part: NandPart,
    flash: Builder,
    program: Option<Vec<u8>>,
    nor: bool,
    ram: Option<u32>,
    faults: Vec<Fault>,
    config: Config,
}

impl Default for Setup {
    fn default() -> Self {
        Self::new(NandPart::K9F1G08)
    }
}

impl Setup {
    /// A board with this NAND chip.
    pub fn new(part: NandPart) -> Self {
        let (flash, config) = (Builder::new(geometry(part)), Config::default());
        Self { part, flash, program: None, nor: false, ram: None, faults: Vec::new(), config }
    }

    /// Puts the loader in NOR instead of NAND, and sets the switch so.
    pub fn in_nor(self) -> Self {
        Self { nor: true, ..self }
    }

    /// Starts the loader from this address in SDRAM the first time, and puts it in no flash.
    pub fn in_ram(self, address: u32) -> Self {
        Self { ram: Some(address), ..self }
    }

    /// Another flat image in the loader's place.
    pub fn program(self, flat: &[u8]) -> Self {
        Self { program: Some(flat.to_vec()), ..self }
    }

    /// A saved setting.
    #[track_caller]
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.flash.set(name, value).expect("the setting is accepted");
        self
    }

    /// Two slots, with A confirmed.
    pub fn two_slots(mut self) -> Self {
        self.flash.two_slots().expect("the chip has room for two slots");
        self
    }

    /// A file in a partition, as `install` stores it.
    #[track_caller]
    pub fn install(mut self, partition: &str, file: &[u8]) -> Self {
        self.flash.install(partition, file).expect("the file suits the partition");
        self
    }

    /// A BMP file as the splash. Set `panel` first.
    #[track_caller]
    pub fn splash(mut self, file: &[u8]) -> Self {
        self.flash.splash(file).expect("the picture suits the panel");
        self
    }

    /// Bytes in a partition as they are, unchecked, as `nand write` and the factory store them.
    #[track_caller]
    pub fn write(mut self, partition: &str, bytes: &[u8]) -> Self {
        self.flash.write(partition, bytes).expect("the bytes fit the partition");
        self
    }

    /// A defect of the flash. Files are written around factory bad blocks.
    pub fn fault(mut self, fault: Fault) -> Self {
        if let Fault::BadBlock(block) | Fault::BadBlockSecondPage(block) = fault {
            self.flash.bad_block(block).expect("the chip has that block");
        }
        self.faults.push(fault);
        self
    }

    /// Changes anything else about the simulator, such as its seed or NOR chip.
    pub fn config(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// What the NAND chip holds, for another emulator.
    pub fn image(mut self) -> NandImage {
        if !self.nor && self.ram.is_none() {
            self.flash.loader(self.program.as_deref().unwrap_or_else(|| loader())).expect("the loader fits");
        }
        self.flash.finish().expect("the settings can be saved")
    }

    /// Switches the board on. No instruction has run yet.
    pub fn start(self) -> Board {
        let Self { part, nor, ram, faults, mut config, program, .. } = self.clone();
        let program = program.unwrap_or_else(|| loader().to_vec());
        let image = self.image();
        let first = (0..).map(stepstone_nand::Page).flat_map(|page| image.page(page)).copied();
        config.nand = sim::NandImage::Bytes(part, first.take(STEPPING_STONE_RAW_SIZE).collect());
        if nor {
            config.boot = BootSwitch::Nor;
        }
        match ram {
            Some(address) => config.ram = Some(RamImage { address, bytes: program }),
            None if nor => config.nor = NorImage::Bytes(program),
            None => {}
        }
        let mut machine = Machine::new(config).expect("the simulator takes the configuration");
        for (page, raw) in image.pages() {
            let block = page.0 / part.pages_per_block();
            if !faults.contains(&Fault::BadBlock(block))
                && !faults.contains(&Fault::BadBlockSecondPage(block))
            {
                machine.nand_mut().set_page(page.0, raw);
            }
        }
        faults.into_iter().for_each(|fault| machine.inject(fault).expect("the fault is on the chip"));
        Board::new(machine)
    }

    /// Switches the board on and stops it at the prompt.
    #[track_caller]
    pub fn prompt(self) -> Board {
        let mut board = self.start();
        board.stop_at_prompt();
        board
    }
}

impl Board {
    /// A default board at its prompt. The tests of one file share its boot.
    pub fn ready() -> Self {
        static SNAPSHOT: LazyLock<Mutex<Board>> = LazyLock::new(|| Mutex::new(Setup::default().prompt()));
        SNAPSHOT.lock().expect("cloning does not panic").clone()
    }
}
