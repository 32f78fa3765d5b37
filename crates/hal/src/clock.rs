//! The PLLs and dividers (manual, chapter 7).

use crate::register::{Register, block};

/// The address of the clock registers.
pub const BASE: usize = 0x4C00_0000;

/// The crystal on every board that we know.
pub const CRYSTAL_HZ: u32 = 12_000_000;

#[repr(C)]
struct Registers {
    locktime: Register,
    mpllcon: Register,
    upllcon: Register,
    clkcon: Register,
    clkslow: Register,
    clkdivn: Register,
}

fn registers() -> &'static Registers {
    // SAFETY: the layout is the manual's.
    unsafe { block(BASE) }
}

/// A PLL's dividers, as its control register holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Pll(u32);

impl Pll {
    /// From MDIV, PDIV and SDIV, within the ranges on page 7-20 of the manual.
    pub const fn new(mdiv: u8, pdiv: u8, sdiv: u8) -> Self {
        assert!(
            matches!((mdiv, pdiv, sdiv), (1..=248, 1..=62, 0..=3)),
            "MDIV is 1 to 248, PDIV 1 to 62 and SDIV 0 to 3"
        );
        Self((mdiv as u32) << 12 | (pdiv as u32) << 4 | sdiv as u32)
    }

    /// The USB PLL's output. The main PLL gives twice as much.
    const fn hz(self) -> u32 {
        let (mdiv, pdiv, sdiv) = (self.0 >> 12 & 0xFF, self.0 >> 4 & 0x3F, self.0 & 3);
        (CRYSTAL_HZ * (mdiv + 8) / (pdiv + 2)) >> sdiv
    }
}

/// FCLK : HCLK : PCLK, as values of CLKDIVN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Ratio {
    /// 1 : 2 : 4.
    OneTwoFour = 3,
    /// 1 : 4 : 8.
    OneFourEight = 5,
    /// 1 : 3 : 6.
    OneThreeSix = 7,
}

/// What the stage writes to the clock registers, in this order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Setup {
    locktime: u32,
    ratio: Ratio,
    upll: Pll,
    mpll: Pll,
}

impl Setup {
    /// 400, 100 and 50 MHz. The popular 405 MHz would just miss the SDRAM's 20 ns with two clocks.
    pub const MHZ_400: Self = Self::new(Pll::new(92, 1, 1), Ratio::OneFourEight);

    /// The given core clock and dividers, with 48 MHz for USB. A PLL outside its range fails the build.
    pub const fn new(mpll: Pll, ratio: Ratio) -> Self {
        let (fclk, sdiv) = (2 * mpll.hz() as u64, mpll.0 & 3);
        assert!(
            matches!(fclk << sdiv, 600_000_000..=1_200_000_000) && matches!(fclk, 200_000_000..=600_000_000),
            "the main PLL must make 600 to 1200 MHz before SDIV divides it, and 200 to 600 MHz after"
        );
        // The PLLs need 300 us. The value at reset would stop the chip for 5.5 ms.
        let lock = CRYSTAL_HZ / 1_000_000 * 320;
        Self { locktime: lock << 16 | lock, ratio, upll: Pll::new(56, 2, 2), mpll }
    }

    /// The frequencies that this gives.
    pub const fn clocks(&self) -> Clocks {
        Clocks::decode(self.mpll, self.ratio as u32)
    }
}

/// The three system clocks, in hertz.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clocks {
    /// The core.
    pub fclk: u32,
    /// Memory, NAND and DMA.
    pub hclk: u32,
    /// UARTs, timers and other slow blocks.
    pub pclk: u32,
}

impl Clocks {
    /// The clocks as the registers have them now.
    pub fn read() -> Self {
        Self::decode(Pll(registers().mpllcon.read()), registers().clkdivn.read())
    }

    const fn decode(mpll: Pll, clkdivn: u32) -> Self {
        let fclk = 2 * mpll.hz();
        let hclk = fclk / [1, 2, 4, 3][(clkdivn >> 1 & 3) as usize];
        Self { fclk, hclk, pclk: hclk >> (clkdivn & 1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dividers_give_their_frequencies() {
        assert_eq!(Setup::MHZ_400.mpll, Pll(0x5C011));
        assert_eq!(
            Setup::MHZ_400.clocks(),
            Clocks { fclk: 400_000_000, hclk: 100_000_000, pclk: 50_000_000 }
        );
        assert_eq!(Setup::MHZ_400.upll.hz(), 48_000_000);
        assert_eq!(Setup::new(Pll(0x7F021), Ratio::OneThreeSix).clocks().hclk, 135_000_000);
    }

    #[test]
    #[should_panic(expected = "600 to 1200 MHz")]
    fn a_main_pll_whose_oscillator_would_be_too_slow_is_refused() {
        Setup::new(Pll::new(92, 4, 0), Ratio::OneFourEight);
    }

    #[test]
    #[should_panic(expected = "PDIV 1 to 62")]
    fn a_pdiv_of_0_is_refused() {
        Pll::new(92, 0, 1);
    }
}
