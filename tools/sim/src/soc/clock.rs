//! Clocks and power management (manual chapter 7).
//!
//! Not modelled: the PLLs' own frequency ranges, and the camera clock.

use crate::Rule;
use crate::context::{Context, Request};
use crate::device::{Device, Width, field, registers};
use crate::time::{MS, SECOND, Time, US, megahertz};
use crate::timing::clock::*;
use crate::wires::clocks::Clocks;

registers! {
    LOCKTIME = 0x00, MPLLCON = 0x04, UPLLCON = 0x08, CLKCON = 0x0C, CLKSLOW = 0x10, CLKDIVN = 0x14, CAMDIVN = 0x18,
}

const CLKCON_IDLE: u32 = 1 << 2;
const CLKCON_SLEEP: u32 = 1 << 3;
const CLKSLOW_SLOW: u32 = 1 << 4;
const CLKSLOW_UCLK_OFF: u32 = 1 << 7;
const CLKDIVN_HALF_PCLK: u32 = 1 << 0;
const CLKDIVN_HALF_UCLK: u32 = 1 << 3;
const CAMDIVN_HCLK_SIXTH: u32 = 1 << 8;
const CAMDIVN_HCLK_EIGHTH: u32 = 1 << 9;
const CAMDIVN_CORE_ON_HCLK: u32 = 1 << 12;

/// How long a program may take to leave FastBus mode after starting the PLL.
const BUS_MODE_GRACE: Time = MS;

#[derive(Clone, Default)]
pub(crate) struct ClockControl {
    locktime: u32,
    mpllcon: u32,
    upllcon: u32,
    clkcon: u32,
    clkslow: u32,
    clkdivn: u32,
    camdivn: u32,
    /// A PLL is bypassed until its register is written.
    mpll_running: bool,
    upll_started: Option<Time>,
}

/// A frequency as a multiple of the crystal's. It stays a fraction through the dividers, so that a third of
/// 300 MHz has a period of exactly 10 ns.
#[derive(Clone, Copy)]
struct Ratio {
    multiplier: u64,
    divider: u64,
}

impl Ratio {
    const CRYSTAL: Ratio = Ratio { multiplier: 1, divider: 1 };

    /// A PLL's output. The MPLL multiplies by 2 more than the UPLL.
    fn pll(control: u32, factor: u64) -> Self {
        Self {
            multiplier: factor * u64::from(field(control, 19, 12) + 8),
            divider: u64::from(field(control, 9, 4) + 2) << field(control, 1, 0),
        }
    }

    fn divided(self, by: u64) -> Self {
        Self { divider: self.divider * by, ..self }
    }

    fn period(self) -> Time {
        let hertz_times_divider = CRYSTAL_HZ * self.multiplier;
        (SECOND * self.divider + hertz_times_divider / 2) / hertz_times_divider
    }
}

impl ClockControl {
    fn distribute(&self, cx: &mut Context) {
        let fclk = if self.clkslow & CLKSLOW_SLOW != 0 {
            Ratio::CRYSTAL.divided(u64::from(2 * field(self.clkslow, 2, 0)).max(1))
        } else if self.mpll_running {
            Ratio::pll(self.mpllcon, 2)
        } else {
            Ratio::CRYSTAL
        };
        let halved = |register: u32, bit: u32| if register & bit != 0 { 2 } else { 1 };
        let hclk = fclk.divided(match field(self.clkdivn, 2, 1) {
            0 => 1,
            1 => 2,
            2 => 4 * halved(self.camdivn, CAMDIVN_HCLK_EIGHTH),
            _ => 3 * halved(self.camdivn, CAMDIVN_HCLK_SIXTH),
        });
        let pclk = hclk.divided(halved(self.clkdivn, CLKDIVN_HALF_PCLK));
        let upll = self.upll_started.map_or(Ratio::CRYSTAL, |_| Ratio::pll(self.upllcon, 1));
        let uclk = upll.divided(halved(self.clkdivn, CLKDIVN_HALF_UCLK));

        let clocks = &mut cx.clocks;
        [clocks.fclk, clocks.hclk, clocks.pclk] = [fclk, hclk, pclk].map(Ratio::period);
        clocks.core = if self.camdivn & CAMDIVN_CORE_ON_HCLK != 0 { clocks.hclk } else { clocks.fclk };
        clocks.uclk = (self.clkslow & CLKSLOW_UCLK_OFF == 0).then(|| uclk.period());
        clocks.estimated = clocks.hclk * u64::from(clocks.bus_cost_percent) / 100;
        clocks.gates = self.clkcon;
        cx.rewire = true;

        let Clocks { fclk, hclk, pclk, .. } = cx.clocks;
        for (name, period, limit) in
            [("FCLK", fclk, FCLK_MAX_HZ), ("HCLK", hclk, HCLK_MAX_HZ), ("PCLK", pclk, PCLK_MAX_HZ)]
        {
            if period < SECOND / limit {
                let limit = megahertz(SECOND / limit);
                cx.broke(Rule::ClockLimit, || format!("{name} is {}, above {limit}", megahertz(period)));
            }
        }
    }

    /// The time that LOCKTIME's field gives a PLL. Boards survive any time of at least `survived`.
    fn lock_time(cycles: u32, survived: Time, cx: &mut Context) -> Time {
        let time = u64::from(cycles) * SECOND / CRYSTAL_HZ;
        if time < PLL_LOCK {
            cx.missed(Rule::PllLock, time >= survived, || format!("LOCKTIME gives the PLL {} us", time / US));
        }
        time
    }

    fn start_mpll(&mut self, cx: &mut Context) {
        if self.upll_started.is_some_and(|started| cx.now - started < PLL_GAP_CYCLES * cx.clocks.core) {
            cx.missed(Rule::PllLock, true, || "MPLLCON was written straight after UPLLCON".into());
        }
        self.mpll_running = true;
        cx.now += Self::lock_time(field(self.locktime, 15, 0), PLL_LOCK / 2, cx);
        cx.wake_at(cx.now + BUS_MODE_GRACE);
    }
}

impl Device for ClockControl {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset)
    }

    fn read(&mut self, offset: u32, _: Width, _: &mut Context) -> u32 {
        match offset {
            LOCKTIME => self.locktime,
            MPLLCON => self.mpllcon,
            UPLLCON => self.upllcon,
            CLKCON => self.clkcon,
            CLKSLOW => self.clkslow,
            CLKDIVN => self.clkdivn,
            _ => self.camdivn,
        }
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        match offset {
            LOCKTIME => self.locktime = value,
            MPLLCON => {
                self.mpllcon = value;
                self.start_mpll(cx);
            }
            UPLLCON => {
                self.upllcon = value;
                self.upll_started = Some(cx.now);
                // The core does not run from this PLL, and USB is used only much later.
                Self::lock_time(field(self.locktime, 31, 16), 0, cx);
            }
            CLKCON => {
                let raised = value & !std::mem::replace(&mut self.clkcon, value);
                if raised & CLKCON_SLEEP != 0 {
                    cx.request(Request::Sleep);
                } else if raised & CLKCON_IDLE != 0 {
                    cx.request(Request::Idle);
                }
            }
            CLKSLOW => self.clkslow = value,
            CLKDIVN => self.clkdivn = value,
            _ => self.camdivn = value,
        }
        self.distribute(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        *self = Self {
            locktime: u32::MAX,
            mpllcon: 0x96030,
            upllcon: 0x4D030,
            clkcon: 0xFF_FFF0,
            clkslow: 4,
            ..Self::default()
        };
        self.distribute(cx);
    }

    fn alarm(&mut self, cx: &mut Context) {
        cx.request(Request::CheckBusMode);
    }
}
