//! Two systems, A and B, each a kernel with its root. One runs while the other is updated and then tried.
//!
//! All state is in the settings, so each step is one save, which a power cut leaves done or not done.
//! The trial uses the variables of U-Boot's boot counter.
//!
//! | Step | `boot_slot` | `upgrade_available` | `bootcount` | Slot B's notes |
//! |---|---|---|---|---|
//! | A is confirmed | a | 0 | | |
//! | installing the root | a | 0 | | `slot_b_root=partial`, then `new` |
//! | installing the kernel | a | 0 | | `slot_b_kernel=partial` |
//! | both are verified | b | 1 | 0 | |
//! | a trial boot | b | 1 | one more | |
//! | Linux confirms | b | 0 | | |
//! | or the tries run out | a | 0 | 0 | `slot_b_dropped=unconfirmed` |

mod boot;
mod state;
mod update;

pub use crate::partitions::Slot;
pub use boot::{Attempt, Reason, choose, fall_back, give_back_try, upcoming};
pub use state::{Fault, Status};
pub use update::{Half, confirm, has_new_root, lay_out, set_layout, settle, try_idle};
pub(crate) use update::{begin, finish};

use crate::settings;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why a step of an update was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The state could not be saved, so it is as it was.
    Settings(settings::Error),
    /// This slot is partly written.
    Partial(Slot),
    /// The slot on trial has not been booted yet, so nothing shows that it works.
    NeverTried(Slot),
}

impl From<settings::Error> for Error {
    fn from(error: settings::Error) -> Self {
        Self::Settings(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let (slot, fault) = match *self {
            Self::Settings(error) => return error.fmt(f),
            Self::Partial(slot) => (slot, "is partly written; install it again"),
            Self::NeverTried(slot) => (slot, "has not been tried yet; boot it first"),
        };
        uwrite!(f, "slot {} {}", slot.letter(), fault)
    }
}
