//! The sizes of SDRAM.

pub(crate) const ROW_BITS: u32 = 13;

/// How much SDRAM a board has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RamSize {
    /// Chips of 512 columns, as all three boards are sold.
    #[default]
    Mb64,
    /// Chips of 1024 columns.
    Mb128,
}

impl RamSize {
    pub(crate) const fn column_bits(self) -> u32 {
        9 + self as u32
    }

    /// The lowest address bit of the row's number.
    pub(crate) const fn row_shift(self) -> u32 {
        2 + self.column_bits()
    }

    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        4 << (self.row_shift() + ROW_BITS)
    }

    pub(crate) const fn description(self) -> &'static str {
        ["SDRAM, 0x30000000 to 0x33ffffff", "SDRAM, 0x30000000 to 0x37ffffff"][self as usize]
    }
}
