//! The interrupt controller (manual, chapter 14).
//!
//! Some of its 32 sources gather several sub-sources or external pins. An [`Interrupt`] is always a
//! leaf of that tree, and the functions here look after its parent.

use crate::register::{Register, block};

#[repr(C)]
struct Registers {
    srcpnd: Register,
    intmod: Register,
    intmsk: Register,
    priority: Register,
    intpnd: Register,
    _intoffset: u32,
    subsrcpnd: Register,
    intsubmsk: Register,
}

/// EINTMASK and EINTPEND, which lie among the port registers.
#[repr(C)]
struct External {
    eintmask: Register,
    eintpend: Register,
}

#[inline(always)]
fn registers() -> &'static Registers {
    // SAFETY: the layout is the manual's.
    unsafe { block(0x4A00_0000) }
}

#[inline(always)]
fn external() -> &'static External {
    // SAFETY: the layout is the manual's.
    unsafe { block(crate::gpio::BASE + 0xA4) }
}

const SUB_SOURCE: u8 = 32;
const EXTERNAL: u8 = 48;

/// One more than the largest [`Interrupt`] number.
pub const NUMBERS: usize = 72;

/// Calls `$callback!` with every interrupt's name and number, so that the list exists once.
///
/// The number is the bit in SRCPND, or 32 plus the bit in SUBSRCPND, or 48 plus the bit in EINTPEND.
#[macro_export]
#[doc(hidden)]
macro_rules! for_all_interrupts {
    ($callback:ident) => {
        $callback! {
            EINT0 0, EINT1 1, EINT2 2, EINT3 3, BATTERY_FAULT 7, RTC_TICK 8,
            TIMER0 10, TIMER1 11, TIMER2 12, TIMER3 13, TIMER4 14, LCD 16,
            DMA0 17, DMA1 18, DMA2 19, DMA3 20, SD 21, SPI0 22, NAND 24,
            USB_DEVICE 25, USB_HOST 26, I2C 27, SPI1 29, RTC_ALARM 30,
            UART0_RX 32, UART0_TX 33, UART0_ERROR 34, UART1_RX 35, UART1_TX 36, UART1_ERROR 37,
            UART2_RX 38, UART2_TX 39, UART2_ERROR 40, TOUCH 41, ADC 42,
            CAMERA_CODEC 43, CAMERA_PREVIEW 44, WATCHDOG 45, AC97 46,
            EINT4 52, EINT5 53, EINT6 54, EINT7 55, EINT8 56, EINT9 57, EINT10 58, EINT11 59,
            EINT12 60, EINT13 61, EINT14 62, EINT15 63, EINT16 64, EINT17 65, EINT18 66, EINT19 67,
            EINT20 68, EINT21 69, EINT22 70, EINT23 71
        }
    };
}

macro_rules! interrupts {
    ($($name:ident $number:literal),*) => {
        /// A source of interrupts. Its handler is the function of the same name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        #[expect(missing_docs, reason = "the manual's names")]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "the handlers' names")]
        pub enum Interrupt {
            $($name = $number,)*
        }

        impl Interrupt {
            /// All of them, by rising number.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// One string rather than a table of them, which would be twice the size.
            const NAMES: &str = concat!($(stringify!($name), " "),*);

            /// The interrupt with this number, if there is one.
            #[inline(always)]
            pub const fn from_number(number: u8) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

for_all_interrupts!(interrupts);

/// For each bit of SRCPND, its bits in SUBSRCPND or, for bits 4 and 5, in EINTPEND.
#[inline(always)]
const fn children(source: u32) -> u32 {
    match source {
        4 => 0xF << 4,
        5 => 0xFFFF << 8,
        6 => 3 << 11,
        9 => 3 << 13,
        15 => 7 << 6,
        23 => 7 << 3,
        28 => 7,
        31 => 3 << 9,
        _ => 0,
    }
}

/// The mask register, pending register and first number of a source's children.
#[inline(always)]
fn family(source: u32) -> (&'static Register, &'static Register, u8) {
    if source <= 5 {
        (&external().eintmask, &external().eintpend, EXTERNAL)
    } else {
        (&registers().intsubmsk, &registers().subsrcpnd, SUB_SOURCE)
    }
}

impl Interrupt {
    /// EINT0 to EINT23.
    pub(crate) fn external(line: u32) -> Option<Self> {
        Self::from_number(if line < 4 { line as u8 } else { EXTERNAL + line as u8 })
    }

    /// Its name, which is also its handler's.
    pub fn name(self) -> &'static str {
        let index = Self::ALL.iter().take_while(|&&other| other != self).count();
        let name = Self::NAMES.as_bytes().split(|&byte| byte == b' ').nth(index).unwrap_or_default();
        // SAFETY: identifiers are ASCII.
        unsafe { str::from_utf8_unchecked(name) }
    }

    /// Its bit number in SRCPND, and its bit in its family's registers if it has one.
    fn place(self) -> (u32, Option<u32>) {
        const PARENTS: [u8; 16] = [28, 28, 28, 23, 23, 23, 15, 15, 15, 31, 31, 6, 6, 9, 9, 0];
        match self as u8 {
            number @ ..SUB_SOURCE => (number.into(), None),
            number @ ..EXTERNAL => {
                (PARENTS[usize::from(number % 16)].into(), Some(1 << (number - SUB_SOURCE)))
            }
            number => (if number < EXTERNAL + 8 { 4 } else { 5 }, Some(1 << (number - EXTERNAL))),
        }
    }
}

/// Masks and clears every source, as at reset.
pub fn reset() {
    let (controller, external) = (registers(), external());
    controller.intmsk.write(!0);
    controller.intsubmsk.write(0x7FFF);
    external.eintmask.write(children(4) | children(5));
    controller.intmod.write(0);
    for pending in [&external.eintpend, &controller.subsrcpnd, &controller.srcpnd, &controller.intpnd] {
        pending.write(pending.read());
    }
}

/// Lets an interrupt through to its handler.
pub fn enable(interrupt: Interrupt) {
    let (source, child) = interrupt.place();
    critical_section::with(|_| {
        if let Some(bit) = child {
            family(source).0.update(bit, 0);
        }
        registers().intmsk.update(1 << source, 0);
    });
}

/// Masks an interrupt.
pub fn disable(interrupt: Interrupt) {
    let (mask, _, bit) = leaf(interrupt);
    critical_section::with(|_| {
        mask.update(bit, bit);
        // A request that has already won would still be delivered. `dispatch` filters out masked children.
        if (interrupt as u8) < SUB_SOURCE {
            registers().intpnd.write(bit);
        }
    });
}

/// Whether an interrupt is unmasked.
pub fn is_enabled(interrupt: Interrupt) -> bool {
    let (mask, _, bit) = leaf(interrupt);
    !mask.any(bit)
}

/// Whether an interrupt has been requested, masked or not.
pub fn is_pending(interrupt: Interrupt) -> bool {
    let (_, pending, bit) = leaf(interrupt);
    pending.any(bit)
}

/// An interrupt's own mask register, pending register and bit.
fn leaf(interrupt: Interrupt) -> (&'static Register, &'static Register, u32) {
    match interrupt.place() {
        (source, Some(bit)) => (family(source).0, family(source).1, bit),
        (source, None) => (&registers().intmsk, &registers().srcpnd, 1 << source),
    }
}

/// Clears a request from the outside in; in any other order it would come straight back.
pub fn acknowledge(interrupt: Interrupt) {
    let (source, child) = interrupt.place();
    if let Some(bit) = child {
        family(source).1.write(bit);
    }
    acknowledge_source(source);
}

#[inline(always)]
fn acknowledge_source(source: u32) {
    registers().srcpnd.write(1 << source);
    registers().intpnd.write(1 << source);
}

/// Sends one interrupt, and any that share its parent, to the `FIQ` handler, which must acknowledge it.
pub fn route_to_fiq(interrupt: Option<Interrupt>) {
    registers().intmod.write(interrupt.map_or(0, |interrupt| 1 << interrupt.place().0));
}

/// Calls `handle` for the IRQ that won, or for each of its unmasked children that is pending.
///
/// A request is cleared before its handler runs, so that an edge during the handler is not lost.
/// A device that holds its line until it is served sets the request again at once, so those of the
/// UARTs and the ADC are cleared afterwards; a pin that triggers on a level gets one more call.
///
/// Timer 4's request is a wrap of the clock, so `read_clock` must count it and clear it, as `Instant::now` does.
#[inline(always)]
pub fn dispatch<T>(read_clock: impl FnOnce() -> T, mut handle: impl FnMut(u8)) {
    // INTOFFSET should give the number, but for requests that come together it can give the OR of theirs.
    let winner = registers().intpnd.read();
    if winner == 0 {
        return;
    }
    let source = winner.trailing_zeros();
    if children(source) == 0 {
        if source == Interrupt::TIMER4 as u32 {
            read_clock();
        } else {
            acknowledge_source(source);
        }
        return handle(source as u8);
    }
    let (mask, pending, first) = family(source);
    let mut waiting = pending.read() & !mask.read() & children(source);
    let (mut number, mut bit) = (first, 1);
    while waiting != 0 {
        if waiting & bit != 0 {
            waiting &= !bit;
            pending.write(bit);
            handle(number);
            if first == SUB_SOURCE {
                pending.write(bit);
            }
        }
        (number, bit) = (number + 1, bit << 1);
    }
    acknowledge_source(source);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_child_is_listed_under_its_parent() {
        let mut found = [0; 32];
        for interrupt in Interrupt::ALL {
            let (source, child) = interrupt.place();
            found[source as usize] |= child.unwrap_or(0);
        }
        assert_eq!(found, core::array::from_fn(|source| children(source as u32)));
    }

    #[test]
    fn names_follow_the_variants() {
        assert_eq!(Interrupt::EINT0.name(), "EINT0");
        assert_eq!(Interrupt::UART1_TX.name(), "UART1_TX");
        assert_eq!(Interrupt::EINT23.name(), "EINT23");
    }
}
