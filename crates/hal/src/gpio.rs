//! General-purpose pins (manual, chapter 9).
//!
//! Port A is left alone: it carries the address lines, chip selects and NAND strobes.

use crate::register::{Register, block};
use core::convert::Infallible;
use embedded_hal::digital::{ErrorType, InputPin, OutputPin, StatefulOutputPin};

pub use embedded_hal::digital::PinState as Level;

/// The address of the port registers.
pub const BASE: usize = 0x5600_0000;

/// A port, as the offset of its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[expect(missing_docs, reason = "the manual's letters")]
pub enum Port {
    B = 0x10,
    C = 0x20,
    D = 0x30,
    E = 0x40,
    F = 0x50,
    G = 0x60,
    H = 0x70,
    J = 0xD0,
}

/// What a pin is connected to inside the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// An input.
    Input = 0,
    /// An output.
    Output = 1,
    /// Its usual peripheral: UART, SD, I2C, timer output or external interrupt.
    Peripheral = 2,
    /// Its other peripheral.
    Alternate = 3,
}

#[repr(C)]
struct Registers {
    con: Register,
    dat: Register,
    /// A set bit turns the pull-up off.
    up: Register,
}

/// The name of a pin, such as GPB5, without the right to use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct PinId(u8);

impl PinId {
    /// Pin `number` of `port`.
    #[inline(always)]
    pub const fn new(port: Port, number: u8) -> Self {
        Self(port as u8 | number & 0xF)
    }

    /// Its number within its port.
    #[inline(always)]
    pub const fn number(self) -> u32 {
        self.0 as u32 & 0xF
    }

    /// Whether it is on `port`.
    pub const fn is_on(self, port: Port) -> bool {
        self.0 & 0xF0 == port as u8
    }

    #[inline(always)]
    fn registers(self) -> &'static Registers {
        // SAFETY: the high nibble is a `Port`, and all of those have this layout.
        unsafe { block(BASE + usize::from(self.0 & 0xF0)) }
    }

    /// Connects the pin. A port's pins share registers, so interrupts must be masked.
    #[inline(always)]
    pub(crate) fn connect(self, function: Function) {
        self.registers().con.update(3 << (2 * self.number()), (function as u32) << (2 * self.number()));
    }

    /// Sets the level. A port's pins share registers, so interrupts must be masked.
    #[inline(always)]
    fn drive(self, high: bool) {
        self.registers().dat.update(1 << self.number(), u32::from(high) << self.number());
    }

    /// Makes the pin an output at the given level, for the stage and crash reports.
    ///
    /// # Safety
    /// Interrupts must be masked, and the pin's owner must not mind.
    #[inline(always)]
    pub unsafe fn force(self, high: bool) {
        self.drive(high);
        self.connect(Function::Output);
    }
}

/// Connects each pin of `port` whose bit is set in `pins`.
///
/// # Safety
/// Nothing else may use those pins.
pub unsafe fn connect_pins(port: Port, pins: u16, function: Function) {
    for number in (0..16).filter(|number| pins >> number & 1 != 0) {
        Pin(PinId::new(port, number)).set_function(function);
    }
}

/// A pin that has not been given a job.
pub struct Pin(PinId);

impl Pin {
    /// Takes a pin without asking, as a driver does for the pins that come with its token.
    ///
    /// # Safety
    /// Nothing else may use the pin.
    pub const unsafe fn steal(id: PinId) -> Self {
        Self(id)
    }

    /// Its name.
    pub const fn id(&self) -> PinId {
        self.0
    }

    /// Connects the pin to a function.
    pub fn set_function(&mut self, function: Function) {
        critical_section::with(|_| self.0.connect(function));
    }

    /// Turns the internal pull-up on or off. At reset it is on, except for GPD12 to GPD15 and GPG10 to GPG15.
    pub fn set_pull_up(&mut self, on: bool) {
        let number = self.0.number();
        critical_section::with(|_| self.0.registers().up.update(1 << number, u32::from(!on) << number));
    }

    /// Makes it an input.
    pub fn into_input(mut self) -> Input {
        self.set_function(Function::Input);
        Input(self)
    }

    /// Makes it an output, which starts at `level` without a glitch.
    pub fn into_output(self, level: Level) -> Output {
        let mut output = Output(self);
        output.reclaim(level);
        output
    }

    pub(crate) fn level(&self) -> Level {
        self.0.registers().dat.any(1 << self.0.number()).into()
    }
}

/// An input pin.
pub struct Input(Pin);

impl Input {
    /// The level on the pin.
    pub fn level(&self) -> Level {
        self.0.level()
    }
}

/// An output pin.
pub struct Output(pub(crate) Pin);

impl Output {
    /// Drives the pin.
    pub fn set(&mut self, level: Level) {
        critical_section::with(|_| self.0.0.drive(level.into()));
    }

    /// Drives the pin, whatever its function was.
    ///
    /// Until it is an output, its bit of the port's data does not read back. A handler that drove another pin of
    /// the port between the two steps would therefore overwrite the level.
    pub(crate) fn reclaim(&mut self, level: Level) {
        critical_section::with(|_| {
            self.0.0.drive(level.into());
            self.0.set_function(Function::Output);
        });
    }

    /// Drives the pin to the other level.
    pub fn toggle(&mut self) {
        self.set(!self.0.level());
    }
}

impl ErrorType for Input {
    type Error = Infallible;
}

impl InputPin for Input {
    fn is_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.level() == Level::High)
    }

    fn is_low(&mut self) -> Result<bool, Infallible> {
        Ok(self.level() == Level::Low)
    }
}

impl ErrorType for Output {
    type Error = Infallible;
}

impl OutputPin for Output {
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.set(Level::Low);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        self.set(Level::High);
        Ok(())
    }
}

impl StatefulOutputPin for Output {
    fn is_set_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.0.level() == Level::High)
    }

    fn is_set_low(&mut self) -> Result<bool, Infallible> {
        Ok(self.0.level() == Level::Low)
    }
}

macro_rules! pins {
    ($($port:ident: $($name:ident $number:literal),*;)*) => {
        /// Every pin but the console's GPH2 and GPH3, and the NAND straps GPG13 to GPG15.
        #[expect(missing_docs, reason = "the manual's names")]
        pub struct Pins {
            $($(pub $name: Pin,)*)*
        }

        impl Pins {
            #[inline(always)]
            pub(crate) const unsafe fn steal() -> Self {
                Self { $($($name: Pin(PinId::new(Port::$port, $number)),)*)* }
            }
        }
    };
}

pins! {
    B: gpb0 0, gpb1 1, gpb2 2, gpb3 3, gpb4 4, gpb5 5, gpb6 6, gpb7 7, gpb8 8, gpb9 9, gpb10 10;
    C: gpc0 0, gpc1 1, gpc2 2, gpc3 3, gpc4 4, gpc5 5, gpc6 6, gpc7 7, gpc8 8, gpc9 9, gpc10 10, gpc11 11,
       gpc12 12, gpc13 13, gpc14 14, gpc15 15;
    D: gpd0 0, gpd1 1, gpd2 2, gpd3 3, gpd4 4, gpd5 5, gpd6 6, gpd7 7, gpd8 8, gpd9 9, gpd10 10, gpd11 11,
       gpd12 12, gpd13 13, gpd14 14, gpd15 15;
    E: gpe0 0, gpe1 1, gpe2 2, gpe3 3, gpe4 4, gpe5 5, gpe6 6, gpe7 7, gpe8 8, gpe9 9, gpe10 10, gpe11 11,
       gpe12 12, gpe13 13, gpe14 14, gpe15 15;
    F: gpf0 0, gpf1 1, gpf2 2, gpf3 3, gpf4 4, gpf5 5, gpf6 6, gpf7 7;
    G: gpg0 0, gpg1 1, gpg2 2, gpg3 3, gpg4 4, gpg5 5, gpg6 6, gpg7 7, gpg8 8, gpg9 9, gpg10 10, gpg11 11,
       gpg12 12;
    H: gph0 0, gph1 1, gph4 4, gph5 5, gph6 6, gph7 7, gph8 8, gph9 9, gph10 10;
    J: gpj0 0, gpj1 1, gpj2 2, gpj3 3, gpj4 4, gpj5 5, gpj6 6, gpj7 7, gpj8 8, gpj9 9, gpj10 10, gpj11 11,
       gpj12 12;
}
