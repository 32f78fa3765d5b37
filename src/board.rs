//! The loader's state, which every command is handed.

use crate::flash::Flash;
use crate::ram::Ram;
use crate::shell::Failed;
use crate::{console, fail};
use stepstone_formats::load::Span;
use stepstone_hal::gpio::{Input, Level, Output, Pin};
use stepstone_hal::peripherals::{
    DmaUnit, EthernetUnit, NandUnit, NorUnit, SdUnit, UsbDeviceUnit, WatchdogUnit,
};
use stepstone_hal::watchdog::Watchdog;
use stepstone_storage::install::Install;
use stepstone_storage::partitions::{Area, Table};
use stepstone_storage::settings::{self, Loaded, Settings};
use stepstone_storage::slots::Slot;
use ufmt::uwrite;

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
    /// The NAND chip.
    pub flash: Flash,
    /// The NOR chip, which is left alone until a command asks for it.
    pub nor: NorUnit,
    /// What the download commands use. All of it is left alone until then.
    pub cables: Cables,
    /// Stopped, except during a trial boot.
    pub watchdog: Watchdog,
    /// Buttons K1 and K2, which are low while pressed.
    buttons: [Input; 2],
    /// Whether `bootcmd` is running by itself, so that a key may still stop it.
    pub unattended: bool,
    /// Where a file was last loaded, which is what `bootm` means when given no address.
    pub last_loaded: Option<u32>,
    /// An install that waits for its next piece.
    pub install: Option<Install>,
}

/// The controllers and pins behind the Ethernet, SD and USB commands.
pub struct Cables {
    pub ethernet: EthernetUnit,
    pub sd: SdUnit,
    pub usb: UsbDeviceUnit,
    /// High shows the board to a USB host.
    pub usb_pull_up: Output,
    /// High sounds it.
    pub beeper: Output,
    /// Low while a card is in the slot.
    pub card_switch: Input,
}

impl Board {
    /// Identifies the flash. The settings are empty until [`Board::load_settings`].
    pub fn new(
        nand: NandUnit,
        dma0: DmaUnit,
        nor: NorUnit,
        watchdog: WatchdogUnit,
        buttons: [Pin; 2],
        cables: Cables,
    ) -> Self {
        Self {
            // SAFETY: the tokens exist once, so there is only one `Board`.
            ram: unsafe { Ram::take() },
            settings: Settings::new(),
            flash: Flash::probe(nand, dma0),
            nor,
            cables,
            watchdog: Watchdog::new(watchdog),
            buttons: buttons.map(Pin::into_input),
            unattended: false,
            last_loaded: None,
            install: None,
        }
    }

    /// Reads the saved settings or takes the defaults, and sets the console's rate from them.
    pub fn load_settings(&mut self) -> Option<Loaded> {
        let loaded = self.flash.chip().ok().map(|chip| settings::load(chip, &mut self.settings));
        if loaded.is_none() {
            self.settings.reset(self.flash.geometry());
        }
        // A saved `filesize` describes RAM as it was before the reset.
        self.forget_download();
        if let Some(rate) = self.settings.decimal("baudrate").filter(|&rate| rate != console::rate()) {
            let _ = console::set_rate(rate).map_err(Failed::from);
        }
        loaded
    }

    /// Whether K1 is pressed. If K2 reads low as well, nothing pulls the pins up, as in the QEMU fork.
    pub fn k1_is_pressed(&self) -> bool {
        self.buttons[0].level() == Level::Low && self.buttons[1].level() == Level::High
    }

    /// The partitions that `mtdparts` gives.
    pub fn partitions(&self) -> Result<Table<'_>, Failed> {
        Ok(Table::of(&self.settings, self.flash.geometry())?)
    }

    /// Whether `mtdparts` has room for two systems.
    #[inline(never)]
    pub fn has_slots(&self) -> Result<bool, Failed> {
        Ok(self.partitions()?.has_slots())
    }

    /// Where the partition that a user calls `name` is.
    pub fn partition(&self, name: &str) -> Result<Area, Failed> {
        Ok(self.partitions()?.find(name)?)
    }

    /// Where a slot's kernel is.
    pub fn slot_kernel(&self, slot: Slot) -> Result<Area, Failed> {
        self.partition(if slot == Slot::A { "kernel_a" } else { "kernel_b" })
    }

    /// Where a file goes when the command names no address.
    pub fn load_address(&self) -> u32 {
        self.settings.hex("loadaddr").unwrap_or(LOAD_ADDRESS)
    }

    /// Where a download is to go. The last one is forgotten first, since a failure could leave it half overwritten.
    pub fn start_download(&mut self, address: Option<u32>) -> u32 {
        self.forget_download();
        address.unwrap_or(self.load_address())
    }

    /// Notes a file that has arrived, for `install`, `bootm` and `${filesize}`.
    pub fn downloaded(&mut self, address: u32, length: u32) -> Result<(), Failed> {
        self.ram.note_download(Span::new(address, length));
        self.last_loaded = Some(address);
        for (name, value) in FILE.into_iter().zip([address, length]) {
            let mut digits = heapless::String::<8>::new();
            // Eight digits hold any `u32`.
            let _ = uwrite!(digits, "{:x}", value);
            self.settings.set(name, &digits)?;
        }
        Ok(())
    }

    /// The last download, by `fileaddr` and `filesize`: a file that came by JTAG can be named by setting them.
    pub fn download(&self) -> Result<Span, Failed> {
        self.named_file().ok_or_else(|| fail!("download a file first, for example with loady or tftp"))
    }

    /// What `fileaddr` and `filesize` say, if they are set.
    pub fn named_file(&self) -> Option<Span> {
        let [address, length] = FILE.map(|name| self.settings.hex(name));
        Some(Span::new(address.unwrap_or(self.load_address()), length?))
    }

    /// Stops `install` from finding the last download.
    pub fn forget_download(&mut self) {
        self.ram.note_download(Span::default());
        FILE.into_iter().for_each(|name| self.settings.remove(name));
    }
}
