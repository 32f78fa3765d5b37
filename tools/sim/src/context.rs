//! What every device shares: time, clocks, pins, interrupt lines and the rules.

use crate::rules::Referee;
use crate::time::{NEVER, Time, to_duration};
use crate::wires::{
    bank::Bank, block::Block, clocks::Clocks, dma_requests::DmaRequests, interrupts::Interrupts,
    lcd_fetches::Fetches, pins::Pins,
};
use crate::{
    BoardModel, BootSwitch, Config, FlashAction, FlashOperation, RamSize, ResetCause, Rule, Violation,
};
use std::ops::Range;

/// Something that only the machine can do, because it involves the processor.
#[derive(Clone, Debug)]
pub(crate) enum Request {
    WatchdogReset,
    /// Stop the core's clock until an interrupt.
    Idle,
    Sleep,
    CheckBusMode,
    /// The processor is running the first instruction of a zImage.
    CheckLinuxEntry,
    /// DMA is about to read the first range and write the second.
    CheckDma(Range<u32>, Range<u32>),
}

#[derive(Clone)]
pub(crate) struct Context {
    /// The time of the present access or alarm.
    pub now: Time,
    pub clocks: Clocks,
    pub pins: Pins,
    pub interrupts: Interrupts,
    pub dma_requests: DmaRequests,
    pub lcd_fetches: Fetches,
    /// The memory controller's settings for banks 0 to 5.
    pub banks: [Bank; 6],
    pub model: BoardModel,
    pub ram_size: RamSize,
    pub boot: BootSwitch,
    pub reset_cause: ResetCause,
    /// The board has woken from sleep and the program has not yet looked at GSTATUS2.
    pub waking: bool,
    pub rng: fastrand::Rng,
    pub referee: Referee,
    /// The instruction and the address to blame for a broken rule.
    pub pc: u32,
    pub address: Option<u32>,
    /// The device being called, whose alarm `wake_at` sets.
    pub block: Block,
    alarms: [Time; Block::ALL.len()],
    pub next_alarm: Time,
    /// When the processor must hand back to the machine.
    pub deadline: Time,
    pub requests: Vec<Request>,
    /// Devices must hear `rewired` after this access.
    pub rewire: bool,
    /// When data last moved, or will stop moving, on a line or in a flash chip.
    pub last_traffic: Time,
    pub flash_log: Vec<FlashOperation>,
    pub log_reads: bool,
}

impl Context {
    pub fn new(config: &Config) -> Self {
        let Config { board: model, ram_size, boot, seed, forgiving, bus_cost_percent, .. } = *config;
        Self {
            now: 0,
            clocks: Clocks::new(bus_cost_percent),
            pins: Pins::new(),
            interrupts: Interrupts::new(),
            dma_requests: DmaRequests::default(),
            lcd_fetches: Fetches::NONE,
            banks: [Bank::default(); 6],
            model,
            ram_size,
            boot,
            reset_cause: ResetCause::PowerOn,
            waking: false,
            rng: fastrand::Rng::with_seed(seed),
            referee: Referee::new(forgiving),
            pc: 0,
            address: None,
            block: Block::Clock,
            alarms: [NEVER; Block::ALL.len()],
            next_alarm: NEVER,
            deadline: 0,
            requests: Vec::new(),
            rewire: false,
            last_traffic: 0,
            flash_log: Vec::new(),
            log_reads: false,
        }
    }

    /// Sets the calling device's one alarm, replacing the last. [`NEVER`] cancels it.
    pub fn wake_at(&mut self, time: Time) {
        if std::mem::replace(&mut self.alarms[self.block as usize], time) != time {
            self.next_alarm = self.alarms.into_iter().fold(NEVER, Time::min);
            self.deadline = self.deadline.min(time);
        }
    }

    /// Takes the earliest alarm if it is due by `time`, and moves to its device and moment.
    pub fn take_alarm(&mut self, time: Time) -> Option<Block> {
        if self.next_alarm > time {
            return None;
        }
        self.block = Block::ALL.into_iter().find(|&block| self.alarms[block as usize] == self.next_alarm)?;
        self.now = self.now.max(self.next_alarm);
        self.wake_at(NEVER);
        Some(self.block)
    }

    /// Reports a broken rule. The rule may be relaxed, so the caller goes on to do what silicon would.
    #[cold]
    pub fn broke(&mut self, rule: Rule, detail: impl FnOnce() -> String) {
        self.missed(rule, rule.is_always_survived(), detail);
    }

    /// Reports a rule that can be missed by a little or by a lot, and whether real boards have `survived` this much.
    #[cold]
    pub fn missed(&mut self, rule: Rule, survived: bool, detail: impl FnOnce() -> String) {
        if self.referee.is_news(rule, survived) {
            let (pc, address, time) = (self.pc, self.address, to_duration(self.now));
            if self.referee.judge(Violation { rule, pc, address, detail: detail(), time }, survived) {
                self.hand_back();
            }
        }
    }

    /// Makes the processor return to the machine after the present instruction.
    pub fn hand_back(&mut self) {
        self.deadline = 0;
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push(request);
        self.hand_back();
    }

    /// Notes that data moved, so that the board does not count as quiet.
    pub fn stir(&mut self) {
        self.last_traffic = self.last_traffic.max(self.now);
    }

    pub fn log_flash(&mut self, action: FlashAction, busy: &Range<Time>) {
        self.last_traffic = self.last_traffic.max(busy.end);
        let writes = !matches!(action, FlashAction::Read(_));
        if writes {
            self.hand_back();
        }
        if writes || self.log_reads {
            let (start, end) = (to_duration(busy.start), to_duration(busy.end));
            self.flash_log.push(FlashOperation { action, start, end });
        }
    }
}
