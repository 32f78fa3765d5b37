//! Feeding the watchdog from wherever the loader waits or makes progress.

use stepstone_hal::peripherals::WatchdogUnit;
use stepstone_hal::watchdog::Watchdog;

/// Gives the watchdog its whole timeout again. If it is stopped, it stays so.
pub fn feed() {
    // SAFETY: this only reloads the count, which cannot upset the `Board` that starts and stops it.
    Watchdog::new(unsafe { WatchdogUnit::steal() }).feed();
}
