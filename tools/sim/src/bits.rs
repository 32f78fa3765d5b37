//! Taking registers apart and putting them together.

/// Bits `high` to `low` of a register, numbered as in the manual.
pub(crate) const fn field(value: u32, high: u32, low: u32) -> u32 {
    (value >> low) & (u32::MAX >> (31 - (high - low)))
}

/// `mask` if `condition` holds, for assembling a status register.
pub(crate) const fn flag(condition: bool, mask: u32) -> u32 {
    if condition { mask } else { 0 }
}
