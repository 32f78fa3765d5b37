//! What a peripheral's model looks like to the bus.
//!
//! To add one, implement [`Device`] on a `Clone` type and give it an address in `wires/block.rs` and a row in
//! `soc/mod.rs`. The bus checks the register's existence, the clock gate and the mapping, charges the access and
//! traces it. Nothing is ticked: a model works out its state from `cx.now` when it is touched, and asks for an alarm
//! when something must happen unasked, such as an interrupt.

use crate::context::Context;

pub(crate) use crate::bits::{field, flag};
pub(crate) use arm920t::Width;

/// A block of registers. Offsets count from its base address.
pub(crate) trait Device {
    /// The manual's name for the register, or `None` if there is none. Reads and writes come only for those with a name.
    fn register_name(&self, offset: u32) -> Option<&'static str>;

    /// The bus drops the bits beyond `width`. A slow device adds its wait states to `cx.now`.
    fn read(&mut self, offset: u32, width: Width, cx: &mut Context) -> u32;

    fn write(&mut self, offset: u32, width: Width, value: u32, cx: &mut Context);

    /// Returns the registers to their reset values. The alarm is already cancelled, and `cx.reset_cause` says why.
    fn reset(&mut self, cx: &mut Context);

    /// The time given to [`Context::wake_at`] has come.
    fn alarm(&mut self, _cx: &mut Context) {}

    /// A clock, a clock gate, a bank's timing, or a pin's function or output level may have changed.
    fn rewired(&mut self, _cx: &mut Context) {}
}

/// Declares a constant for each register's offset, and `fn register_name(offset)` for [`Device::register_name`].
macro_rules! registers {
    ($($name:ident = $offset:literal),* $(,)?) => {
        $(const $name: u32 = $offset;)*

        fn register_name(offset: u32) -> Option<&'static str> {
            match offset {
                $($name => Some(stringify!($name)),)*
                _ => None,
            }
        }
    };
}
pub(crate) use registers;
