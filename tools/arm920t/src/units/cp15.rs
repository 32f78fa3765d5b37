//! The system control coprocessor's registers.

/// The bits of c13 that relocate the lowest 32 MiB.
pub const PROCESS_ID: u32 = 0xFE00_0000;

bitflags::bitflags! {
    /// Register c1.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Control: u32 {
        const MMU = 1 << 0;
        const ALIGNMENT = 1 << 1;
        const DCACHE = 1 << 2;
        const ALWAYS_SET = 0xF << 3;
        const BIG_ENDIAN = 1 << 7;
        const SYSTEM = 1 << 8;
        const ROM = 1 << 9;
        const ICACHE = 1 << 12;
        const HIGH_VECTORS = 1 << 13;
        const ROUND_ROBIN = 1 << 14;
        const NOT_FASTBUS = 1 << 30;
        const ASYNCHRONOUS = 1 << 31;
    }
}

/// How the core is clocked: bits 31:30 of the control register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusMode {
    /// From HCLK, as after reset.
    FastBus,
    /// From FCLK, which is a multiple of HCLK.
    Synchronous,
    /// From FCLK, which is unrelated to HCLK.
    Asynchronous,
}

#[derive(Clone)]
pub struct Cp15 {
    pub control: Control,
    pub table_base: u32,
    pub domains: u32,
    pub data_fault_status: u32,
    pub prefetch_fault_status: u32,
    pub fault_address: u32,
    pub process_id: u32,
}

impl Default for Cp15 {
    fn default() -> Self {
        Cp15 {
            control: Control::ALWAYS_SET,
            table_base: 0,
            domains: 0,
            data_fault_status: 0,
            prefetch_fault_status: 0,
            fault_address: 0,
            process_id: 0,
        }
    }
}

impl Cp15 {
    #[inline]
    pub fn bus_mode(&self) -> BusMode {
        match (self.control.contains(Control::NOT_FASTBUS), self.control.contains(Control::ASYNCHRONOUS)) {
            (false, _) => BusMode::FastBus,
            (true, false) => BusMode::Synchronous,
            (true, true) => BusMode::Asynchronous,
        }
    }

    /// The modified virtual address, which is what the caches and the MMU see.
    #[inline]
    pub fn modified(&self, address: u32) -> u32 {
        if address & PROCESS_ID == 0 { address | self.process_id } else { address }
    }
}
