//! The rules that a program must keep, and what is reported when it breaks one.

use crate::Error;
use std::{fmt, str::FromStr, time::Duration};

macro_rules! rules {
    ($($variant:ident $name:literal $advisory:literal $summary:literal)*) => {
        /// Something that the hardware demands of a program. Breaking a rule stops the run unless it is relaxed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            /// A rule of the processor.
            Cpu(arm920t::Rule),
            $(#[doc = $summary] $variant,)*
        }

        impl Rule {
            /// The rules that vboot, supervivi and U-Boot break, and that real boards forgive them.
            pub const LEGACY: [Rule; 8] = [
                Rule::PllLock,
                Rule::SdramTiming,
                Rule::SdramRefresh,
                Rule::InterruptClearOrder,
                Rule::SteppingStone,
                Rule::SdClock,
                Rule::EthernetPoll,
                Rule::Cpu(arm920t::Rule::DcacheWithoutMmu),
            ];

            /// Every rule.
            pub fn all() -> impl Iterator<Item = Rule> {
                arm920t::Rule::ALL.into_iter().map(Rule::Cpu).chain([$(Rule::$variant),*])
            }

            /// The name by which users relax or enforce the rule.
            pub const fn name(self) -> &'static str {
                match self {
                    Rule::Cpu(rule) => rule.name(),
                    $(Rule::$variant => $name,)*
                }
            }

            /// What the rule demands, in one sentence.
            pub const fn summary(self) -> &'static str {
                match self {
                    Rule::Cpu(rule) => rule.summary(),
                    $(Rule::$variant => $summary,)*
                }
            }

            /// Whether sound programs sometimes break the rule, so that it is checked only when enforced by name.
            pub const fn is_advisory(self) -> bool {
                match self {
                    Rule::Cpu(_) => false,
                    $(Rule::$variant => $advisory,)*
                }
            }
        }
    };
}

// Variant, name, advisory, summary.
rules! {
    Watchdog "watchdog" false "The watchdog runs from reset: stop it or feed it."
    SteppingStone "stepping-stone" false "The stepping stone is 4096 bytes, at 0 after a NAND boot and at 0x40000000 after a NOR boot."
    NoCode "no-code" false "Run only memory that holds code, not erased flash or RAM that nothing has written."
    UninitialisedRead "uninitialised-read" true "RAM holds noise, not zeros, until it is written."
    EmptyBank "empty-bank" false "Use only addresses with something behind them: silicon returns floating data and carries on."
    UnknownRegister "unknown-register" false "Use only the registers in the manual."
    RegisterWidth "register-width" false "The memory controller takes word accesses only."
    CachedRegisters "cached-registers" false "Map registers uncached and unbuffered."
    NotModelled "not-modelled" false "The simulator cannot vouch for a feature that it does not model."
    ClockLimit "clock-limit" false "Keep FCLK, HCLK and PCLK within their limits: write CLKDIVN before MPLLCON."
    PllLock "pll-lock" false "Give a PLL 300 us to lock, and leave seven cycles between UPLLCON and MPLLCON."
    FastBus "fast-bus" false "With HCLK divided, select the asynchronous bus mode, or the core runs on HCLK."
    ClockGated "clock-gated" false "A block does nothing while its CLKCON bit is clear."
    SdramNotReady "sdram-not-ready" false "Set up the memory controller, MRSRB6 last, before using SDRAM."
    SdramGeometry "sdram-geometry" false "Bank 6 is 32 bits wide with 9 column bits, or 10 for 128 MiB; other values alias."
    SdramTiming "sdram-timing" false "Trcd, Trp, Trc and the CAS latency must suit the chips at the present HCLK."
    SdramRefresh "sdram-refresh" false "Refresh SDRAM every 7.8 us, and put it in self-refresh before sleeping."
    WakeUp "wake-up" false "Look at GSTATUS2 before writing to SDRAM: it may hold a sleeping system."
    NandDisabled "nand-disabled" false "Enable the NAND controller and select the chip before using it."
    NandTiming "nand-timing" false "NFCONF's strobes must suit the chip at the present HCLK."
    NandDelay "nand-delay" false "Leave tWHR before the first read, tADL before the first write and tRHW before a command."
    NandBusy "nand-busy" false "Wait for the chip: clear NFSTAT bit 2, send the command, then poll that bit."
    NandReadAhead "nand-read-ahead" false "Deselect a small-page chip after the last byte of a page, or it goes busy loading the next."
    NandSequence "nand-sequence" false "Send commands, address cycles and data in the data sheet's order and number."
    NandDataBurst "nand-data-burst" false "A burst at NFDATA walks into the next registers: read at most four words at once, and write one."
    NandLocked "nand-locked" false "The soft lock is set at reset: write the whole of NFCONT."
    NandEccFrozen "nand-ecc-frozen" false "The ECC engine is frozen at reset: write the whole of NFCONT."
    NandNotErased "nand-not-erased" false "Programming only clears bits: erase the block first, and to the end."
    NandPageOrder "nand-page-order" false "Program the pages of a large-page block in rising order."
    NandPartialPrograms "nand-partial-programs" false "A page takes a limited number of programs between erases."
    NandBadBlock "nand-bad-block" false "Leave marked blocks alone: an erase destroys the marker."
    NandBadData "nand-bad-data" true "Skip marked blocks when reading: they do not hold what was written."
    NorTiming "nor-timing" false "BANKCON0's access time must suit the chip at the present HCLK."
    NorBusy "nor-busy" false "While NOR is busy or in ID mode it cannot supply code, constants or cache lines."
    NorNotErased "nor-not-erased" false "Programming NOR only clears bits: erase the sector first."
    NorStore "nor-store" true "An ordinary store to NOR does nothing: move variables to RAM."
    UartPins "uart-pins" false "The UART is silent until GPHCON gives it its pins."
    UartBaud "uart-baud" false "Use the other end's frame format and its rate within 1.87 %, with UBRDIV at least 1."
    UartLineRate "uart-line-rate" false "Stay within the rate that the line's driver passes."
    UartDrain "uart-drain" false "Wait for UTRSTAT bit 2 before changing the UART's clock or rate."
    UartClockSwitch "uart-clock-switch" false "After selecting or leaving FCLK/n, make GPH8 an input for 100 us, then UEXTCLK."
    UartOverflow "uart-overflow" false "Test UFSTAT's full flag before sending: a full FIFO counts 0."
    UartOverrun "uart-overrun" true "Empty the receive FIFO before 64 more bytes arrive."
    InterruptClearOrder "interrupt-clear-order" false "Clear an interrupt from the outside in: sub-source, SRCPND, INTPND."
    InterruptLost "interrupt-lost" false "Write only the bit being served to SRCPND: a read-modify-write clears the others."
    InterruptOffset "interrupt-offset" true "Take an IRQ's source from INTPND: for requests that come together, INTOFFSET can be wrong."
    TimerManualLoad "timer-manual-load" false "Clear a timer's manual-load bit when starting it, or it does not count."
    TimerWrap "timer-wrap" true "Read a free-running timer at least once a period."
    GpioBusPins "gpio-bus-pins" false "Leave GPACON alone: port A carries address lines, chip selects and NAND strobes."
    GpioStraps "gpio-straps" false "GPG13-15 are the NAND straps and must not be outputs."
    Buzzer "buzzer" true "GPB0 driven high sounds the buzzer."
    DmaCache "dma-cache" false "DMA does not see the D-cache: clean buffers to memory first."
    EthernetBank "ethernet-bank" false "The DM9000 needs bank 4 set to 16 bits, with a strobe of 22 ns or more."
    EthernetSetUp "ethernet-set-up" false "Wait 20 us after the DM9000's reset, then power its PHY and set its address and IMR bit 7."
    EthernetMemory "ethernet-memory" false "Read only frames that have arrived, and send only frames that were written."
    EthernetPoll "ethernet-poll" false "Read MRCMDX only after ISR bit 0 has announced a frame, and until it shows none."
    EthernetLink "ethernet-link" true "The link takes seconds to come up, and frames sent before that are lost."
    SdSetUp "sd-set-up" false "The SD controller needs its clock, its pins, and the card's bus width and block size."
    SdClock "sd-clock" false "Give a card 74 clocks first, at most 400 kHz until it has an address, then at most 25 MHz."
    SdSequence "sd-sequence" false "Send one SD command at a time, start SDIDCON before a read, and take only what the FIFO holds."
    UsbSetUp "usb-set-up" false "Before raising GPC5, run UPLL at 48 MHz and clear MISCCR bits 3 and 13."
    UsbFifo "usb-fifo" false "Read only what OUT_FIFO_CNT counts, and write only what MAXP allows."
    I2cSetUp "i2c-set-up" false "I2C needs its pins, at most 400 kHz, and IICCON bit 5 even when it is polled."
    LcdSetUp "lcd-set-up" false "Use a TFT mode, keep the frame buffer within one aligned 4 MiB of SDRAM, and put its end in LCDSADDR2."
    AdcSetUp "adc-set-up" false "The ADC converts only out of standby, and with a clock of at most 2.5 MHz."
    SpiSetUp "spi-set-up" false "SPI needs its pins, MSTR and ENSCK, and a clock of at most 25 MHz."
    SpiCollision "spi-collision" false "Wait for SPSTA's REDY before using SPTDAT or SPRDAT."
    RtcLocked "rtc-locked" false "Set RTCCON bit 0 before writing the time."
    LinuxEntry "linux-entry" false "Enter a zImage with r0 = 0, in SVC mode, with IRQ and FIQ masked and the MMU off."
    LinuxMachine "linux-machine" true "Give Linux a machine number that it knows: the Mini2440's is 1999."
    ImageFile "image-file" false "The NAND image file must stay readable and keep its size while the board runs."
}

impl Rule {
    /// Whether real boards run on, however far the rule is missed. For some other rules the model that checks them
    /// judges each miss by its size.
    pub(crate) fn is_always_survived(self) -> bool {
        matches!(
            self,
            Rule::Cpu(arm920t::Rule::DcacheWithoutMmu)
                | Rule::Watchdog
                | Rule::FastBus
                | Rule::UartDrain
                | Rule::InterruptClearOrder
                | Rule::InterruptLost
                | Rule::GpioStraps
                | Rule::SdClock
                | Rule::EthernetPoll
                | Rule::LcdSetUp
                | Rule::AdcSetUp
        )
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Rule::all().find(|rule| rule.name() == name.trim()).ok_or_else(|| Error::UnknownRule {
            name: name.into(),
            choices: Rule::all().map(Rule::name).collect::<Vec<_>>().join(", "),
        })
    }
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// The virtual address of the instruction that broke it, or that was running when it came to light.
    pub pc: u32,
    /// The address being used, if any. Physical, except for the processor's rules.
    pub address: Option<u32>,
    /// What happened, as a phrase.
    pub detail: String,
    /// The board time.
    pub time: Duration,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "rule {} broken at pc {:#010x}", self.rule, self.pc)?;
        if let Some(address) = self.address {
            write!(f, ", address {address:#010x}")?;
        }
        write!(f, ": {}. {}", self.detail, self.rule.summary())
    }
}

/// Which rules are in force, and which have been broken.
#[derive(Clone)]
pub(crate) struct Referee {
    relaxed: Vec<Rule>,
    enforced: Vec<Rule>,
    /// Rules not worth describing: advisory ones, and relaxed ones that are already in `tolerated`.
    ignored: Vec<Rule>,
    forgiving: bool,
    /// The first breach of each relaxed rule.
    pub tolerated: Vec<Violation>,
    /// The first miss of each rule that was let pass because boards survive it.
    pub forgiven: Vec<Violation>,
    /// The breach that ends the run.
    pub fatal: Option<Violation>,
}

impl Referee {
    pub fn new(forgiving: bool) -> Self {
        Self {
            relaxed: Vec::new(),
            enforced: Vec::new(),
            ignored: Rule::all().filter(|rule| rule.is_advisory()).collect(),
            forgiving,
            tolerated: Vec::new(),
            forgiven: Vec::new(),
            fatal: None,
        }
    }

    pub fn relax(&mut self, rule: Rule) {
        self.relaxed.push(rule);
    }

    pub fn enforce(&mut self, rule: Rule) {
        self.relaxed.retain(|&other| other != rule);
        self.ignored.retain(|&other| other != rule);
        self.enforced.push(rule);
    }

    fn forgives(&self, rule: Rule, survived: bool) -> bool {
        survived && self.forgiving && !self.enforced.contains(&rule) && !self.relaxed.contains(&rule)
    }

    pub fn watches(&self, rule: Rule) -> bool {
        !self.ignored.contains(&rule)
    }

    /// Whether a breach needs judging. `survived` says that real boards run on after it.
    pub fn is_news(&self, rule: Rule, survived: bool) -> bool {
        let warned = || self.forgiven.iter().any(|earlier| earlier.rule == rule);
        self.watches(rule) && !(self.forgives(rule, survived) && warned())
    }

    /// Notes a breach, and says whether it stops the run.
    pub fn judge(&mut self, violation: Violation, survived: bool) -> bool {
        if self.relaxed.contains(&violation.rule) {
            self.ignored.push(violation.rule);
            self.tolerated.push(violation);
        } else if self.forgives(violation.rule, survived) {
            self.forgiven.push(violation);
        } else {
            self.fatal.get_or_insert(violation);
            return true;
        }
        false
    }
}
