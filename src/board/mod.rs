//! The board and the loader's state, which every command is handed.

pub mod console;
pub mod flash;
pub mod heap;
pub mod panel;
pub mod ram;
pub mod trust;
mod watchdog;

use crate::errors;
use alloc::boxed::Box;
use alloc::rc::Rc;
use console::Backlog;
use core::cell::RefCell;
use core::ops::Range;
use flash::Flash;
use ram::Ram;
use stepstone_formats::load::Span;
use stepstone_hal::Peripherals;
use stepstone_hal::gpio::{Input, Level, Output};
use stepstone_hal::peripherals::{EthernetUnit, NorUnit, SdUnit, UsbDeviceUnit};
use stepstone_hal::sd::Card;
use stepstone_hal::time::Instant;
use stepstone_hal::watchdog::{ResetCause, Watchdog};
use stepstone_nand::Chip;
use stepstone_rt::Source;
use stepstone_shell::{Guarded, State};
use stepstone_storage::boards::MINI2440;
use stepstone_storage::partitions::{self, Area, Table};
use stepstone_storage::settings::{self, Loaded, Settings};
use stepstone_storage::slots::{Attempt, Slot};
use stepstone_storage::takeover::Found;

errors! {
    /// A command needs a file, and there is none.
    pub enum Error {
        NoDownload => "download a file first, for example with loady or tftp",
    }
}

/// Where files go if not even `loadaddr` says.
const LOAD_ADDRESS: u32 = 0x3200_0000;

/// The variables that say where the last download is.
const FILE: [&str; 2] = ["fileaddr", "filesize"];

/// The board. Its parts are separate fields so that a command can borrow several at once.
pub struct Board {
    /// The users' RAM.
    pub ram: Ram,
    /// The variables, saved or not.
    pub settings: Settings,
    /// What another loader had left, if there were no settings of ours at the start.
    pub taken_over: Found,
    /// The NAND chip.
    pub flash: Flash,
    /// The NOR chip, which is left alone until a command asks for it.
    pub nor: NorUnit,
    /// What the download commands use. All of it is left alone until then.
    pub cables: Cables,
    /// It runs while the board boots by itself, and goes on into a kernel that is on trial.
    pub watchdog: Watchdog,
    /// Buttons K1 and K2, which are low while pressed.
    buttons: [Input; 2],
    /// Whether `bootcmd` is running by itself, so that a key may still stop it.
    pub unattended: bool,
    /// Whether K1 or a stop key has shown that a person, and not noise, wants the prompt.
    pub owner_is_here: bool,
    /// While `bootcmd` runs on a board with two slots: the one that has been chosen, and counted if on trial.
    pub attempt: Option<Attempt>,
    /// The state of the line that is running.
    pub script: State,
    /// The variables of scripts, which are never saved. Most boots have none.
    pub locals: Option<Box<Settings>>,
    /// Where a file was last loaded, which is what `bootm` means when given no address.
    pub last_loaded: Option<u32>,
    /// The `filesize` that `size` gave, of a file that is not in RAM.
    measured: Option<u32>,
    /// An install that waits for its next piece. Only the full loader knows its type.
    pub install: Option<Box<dyn core::any::Any>>,
    /// What the full loader adds for FIT images and a trusted key.
    pub trust: trust::Trust,
    /// How the board came to start.
    pub started: Started,
    /// In the full loader, what it has from the small one.
    pub from_small: Option<FromSmall>,
}

/// How the board came to start, and what has happened since.
#[derive(Clone, Copy)]
pub struct Started {
    /// Where the small loader was.
    pub source: Source,
    /// Why the chip was reset.
    pub cause: ResetCause,
    /// Milliseconds that the small loader ran before this program's clock started.
    pub earlier_ms: u32,
    /// The [`Board::uptime_ms`] at which a key stopped the boot.
    pub stopped_ms: u32,
}

/// The full loader's view of the small one that started it.
#[derive(Clone, Copy)]
pub struct FromSmall {
    /// The small loader's flat image, which stays in RAM so that both can be installed.
    pub image: &'static [u8],
    /// The checksum of the small loader of the full one's own build.
    pub built_with: u32,
    /// The number and the offset of the loader slot that was started, unless the full loader came from NOR or RAM.
    pub slot: Option<(u32, u32)>,
}

/// All that the small loader passes on.
pub struct HandedOver {
    /// Becomes [`Board::started`].
    pub started: Started,
    /// Becomes [`Board::from_small`].
    pub from_small: FromSmall,
    /// What the console was in the middle of.
    pub backlog: Backlog,
}

/// The controllers and pins behind the Ethernet, SD and USB commands.
pub struct Cables {
    /// The DM9000, unless a command has it.
    pub ethernet: Option<EthernetUnit>,
    /// The SD controller, until the first command that needs it makes `card` of it.
    pub sd: Option<SdUnit>,
    /// The SD driver, which remembers the card from one command to the next.
    pub card: Option<Rc<RefCell<Card<'static>>>>,
    /// The USB device port.
    pub usb: UsbDeviceUnit,
    /// High shows the board to a USB host.
    pub usb_pull_up: Output,
    /// High sounds it.
    pub beeper: Output,
    /// Low while a card is in the slot.
    pub card_switch: Input,
}

impl Board {
    /// Starts the console and identifies the flash. The settings are empty until [`Board::load_settings`].
    pub fn new(chip: Peripherals, handed_over: Option<HandedOver>) -> Self {
        console::init(chip.uart0, chip.timer0, handed_over.as_ref().map(|it| &it.backlog));
        let (source, cause) = (stepstone_rt::boot_source(), stepstone_rt::reset_cause());
        let pins = chip.pins;
        Self {
            // SAFETY: the peripherals exist once, so there is only one `Board`.
            ram: unsafe { Ram::take() },
            settings: Settings::new(),
            taken_over: Found::default(),
            flash: Flash::probe(chip.nand, chip.dma0),
            nor: chip.nor,
            cables: Cables {
                ethernet: Some(chip.ethernet),
                sd: Some(chip.sd),
                card: None,
                usb: chip.usb_device,
                usb_pull_up: pins.gpc5.into_output(Level::Low),
                beeper: pins.gpb0.into_output(Level::Low),
                card_switch: pins.gpg8.into_input(),
            },
            watchdog: Watchdog::new(chip.watchdog),
            buttons: MINI2440.keys.map(panel::key),
            unattended: false,
            owner_is_here: false,
            attempt: None,
            script: State::default(),
            locals: None,
            trust: Default::default(),
            last_loaded: None,
            measured: None,
            install: None,
            started: handed_over
                .as_ref()
                .map_or(Started { source, cause, earlier_ms: 0, stopped_ms: 0 }, |it| it.started),
            from_small: handed_over.map(|it| it.from_small),
        }
    }

    /// Milliseconds since the small loader's `main` started.
    pub fn uptime_ms(&self) -> u32 {
        self.started.earlier_ms.saturating_add(Instant::now().as_ms())
    }

    /// The small loader's MiB above its image, for which the full loader has no other use than a heap.
    pub fn small_loaders_ram(&self) -> Range<usize> {
        let own = ram::small_loaders();
        self.from_small.map_or(own.start, |small| small.image.as_ptr_range().end.addr())..own.end
    }

    /// Reads the saved settings, or lets `take_over` change the defaults to an old loader's. The keys and the
    /// console follow them.
    pub fn load_settings(&mut self, take_over: fn(&mut dyn Chip, &mut Settings) -> Found) -> Option<Loaded> {
        let loaded = self.flash.chip().ok().map(|chip| {
            let loaded = settings::load(chip, &mut self.settings);
            if loaded.current.is_none() {
                self.taken_over = take_over(chip, &mut self.settings);
            }
            loaded
        });
        if loaded.is_none() {
            self.settings.reset(self.flash.geometry());
        }
        self.buttons = self.settings.board().keys.map(panel::key);
        // A saved `filesize` describes RAM as it was before the reset.
        self.forget_download();
        console::set_silent(self.settings.get("silent").is_some());
        // K1 keeps the first rate, which every cable carries. The full loader keeps what the small one chose.
        if let Some(rate) = self.settings.decimal("baudrate").filter(|&rate| rate != console::rate())
            && self.from_small.is_none()
            && !self.k1_is_pressed()
            && let Err(error) = console::set_rate(rate)
        {
            console::report(&error);
        }
        loaded
    }

    /// The value of a setting or, failing that, of a local variable.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.settings.get(name).or_else(|| self.locals.as_ref()?.get(name))
    }

    /// After a failure, refuses a file in RAM that the running line has not loaded.
    pub fn allow_using(&self, address: u32) -> Result<(), Guarded> {
        if ram::is_in_bank_zero(address) { Ok(()) } else { self.script.guard.allow_using(address) }
    }

    /// Whether K1 is pressed, and K2 is not.
    pub fn k1_is_pressed(&self) -> bool {
        self.is_pressed_alone(0)
    }

    /// Whether K2 is pressed, and K1 is not.
    pub fn k2_is_pressed(&self) -> bool {
        self.is_pressed_alone(1)
    }

    /// If both read low, nothing pulls the pins up, as in the QEMU fork.
    fn is_pressed_alone(&self, button: usize) -> bool {
        self.buttons[button].level() == Level::Low && self.buttons[1 - button].level() == Level::High
    }

    /// Whether the board has started from NOR with a card in the slot, which is when a card may install by itself.
    pub fn is_offered_a_card(&self) -> bool {
        self.started.source == Source::Nor && self.cables.card_switch.level() == Level::Low
    }

    /// The partitions that `mtdparts` gives.
    pub fn partitions(&self) -> Result<Table<'_>, partitions::Error> {
        Table::of(&self.settings, self.flash.geometry())
    }

    /// Whether `mtdparts` has room for two systems.
    #[inline(never)]
    pub fn has_slots(&self) -> Result<bool, partitions::Error> {
        Ok(self.partitions()?.has_slots())
    }

    /// Where the partition that a user calls `name` is.
    pub fn partition(&self, name: &str) -> Result<Area, partitions::Error> {
        self.partitions()?.find(name)
    }

    /// Where a slot's kernel is.
    pub fn slot_kernel(&self, slot: Slot) -> Result<Area, partitions::Error> {
        self.partition(if slot == Slot::A { "kernel_a" } else { "kernel_b" })
    }

    /// Where a file goes when the command names no address.
    pub fn load_address(&self) -> u32 {
        self.settings.hex("loadaddr").unwrap_or(LOAD_ADDRESS)
    }

    /// Where a download is to go. The last one is forgotten first, since a failure could leave it half overwritten.
    pub fn start_download(&mut self, address: Option<u32>) -> u32 {
        self.forget_download();
        let address = address.unwrap_or(self.load_address());
        self.script.guard.forget(address);
        address
    }

    /// Notes a file that has arrived, for `install`, `bootm` and `${filesize}`.
    pub fn downloaded(&mut self, address: u32, length: u32) -> Result<(), settings::Error> {
        self.ram.note_download(Span::new(address, length));
        self.script.guard.loaded(address..address + length);
        self.last_loaded = Some(address);
        for (name, value) in FILE.into_iter().zip([address, length]) {
            self.settings.set_hex(name, value)?;
        }
        Ok(())
    }

    /// Sets `filesize` for a script, without letting `install` take it for a download.
    pub fn note_size(&mut self, size: u32) -> Result<(), settings::Error> {
        self.measured = Some(size).filter(|&size| self.named_file().is_none_or(|file| file.len() != size));
        self.settings.set_hex(FILE[1], size)
    }

    /// The last download, by `fileaddr` and `filesize`: a file that came by JTAG can be named by setting them.
    pub fn download(&self) -> Result<Span, Error> {
        self.named_file().ok_or(Error::NoDownload)
    }

    /// What `fileaddr` and `filesize` say, if they are set.
    pub fn named_file(&self) -> Option<Span> {
        let [address, length] = FILE.map(|name| self.settings.hex(name));
        Some(Span::new(address.unwrap_or(self.load_address()), length.filter(|_| length != self.measured)?))
    }

    /// Stops `install` from finding the last download.
    pub fn forget_download(&mut self) {
        self.ram.note_download(Span::default());
        self.measured = None;
        FILE.into_iter().for_each(|name| self.settings.remove(name));
    }
}
