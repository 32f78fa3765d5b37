//! Keeps other runs away from an image file.

use std::fs::{File, TryLockError};

/// Locks `file` until it is closed: against everybody if we are to be `alone`, otherwise against those who are.
/// False if somebody else is in the way.
pub(super) fn hold(file: &File, alone: bool) -> bool {
    // Some network file systems have no locks, which is no reason to refuse the file.
    !matches!(if alone { file.try_lock() } else { file.try_lock_shared() }, Err(TryLockError::WouldBlock))
}
