//! Why a machine could not be made, changed or saved.

use std::{io, path::PathBuf};

/// A fault in what the simulator was given. What the guest does wrong is a [`Violation`](crate::Violation).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        /// "read" or "write".
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A NAND image file is not the size of any chip.
    #[error(
        "{} is {size} bytes, which fits no chip; a NAND image holds every page with its spare bytes: {sizes}",
        path.display()
    )]
    NandSize {
        /// The file.
        path: PathBuf,
        /// Its size.
        size: u64,
        /// The size for each chip.
        sizes: String,
    },
    /// Another run holds an image file.
    #[error("{} is in use by another run; end that one, or use a copy of the file", .0.display())]
    InUse(PathBuf),
    /// Something does not fit where it was to go.
    #[error("{size} bytes at {address:#x} do not fit in {place}")]
    DoesNotFit {
        /// Where it was to go.
        place: &'static str,
        /// The address or offset of its first byte.
        address: u32,
        /// Its size.
        size: u64,
    },
    /// A program in RAM was to start between two words.
    #[error("a program cannot start at {0:#x}: the address must be a multiple of 4")]
    Unaligned(u32),
    /// No rule has this name.
    #[error("there is no rule {name:?}; the rules are {choices}")]
    UnknownRule {
        /// The name given.
        name: String,
        /// The names there are.
        choices: String,
    },
    /// No board has this name.
    #[error("there is no board {0:?}; choose from mini2440, jz2440 and tq2440")]
    UnknownBoard(String),
    /// No chip has this name.
    #[error("there is no chip {name:?}; choose from {choices}")]
    UnknownPart {
        /// The name given.
        name: String,
        /// The names there are.
        choices: String,
    },
    /// A fault's description cannot be read.
    #[error("cannot read the fault {text:?}; write one of {forms}")]
    FaultSyntax {
        /// The description given.
        text: String,
        /// The forms there are.
        forms: &'static str,
    },
    /// A fault lies outside the chip.
    #[error("the fault names {what} {value}, but the last is {last}")]
    FaultRange {
        /// The kind of number.
        what: &'static str,
        /// The number given.
        value: u32,
        /// The largest possible.
        last: u32,
    },
}

impl Error {
    /// For `map_err` on an operation on a file.
    pub(crate) fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Error::File { action, path: path.into(), cause }
    }

    /// Checks that `size` bytes at `address` end within the `capacity` of `place`.
    pub(crate) fn check_fit(place: &'static str, address: u32, size: u64, capacity: u64) -> Result<(), Self> {
        if u64::from(address) + size <= capacity {
            Ok(())
        } else {
            Err(Error::DoesNotFit { place, address, size })
        }
    }

    /// Finds the one of `parts` that is displayed as `name`.
    pub(crate) fn find_part<P: Copy + ToString>(parts: &[P], name: &str) -> Result<P, Self> {
        let found = parts.iter().find(|part| part.to_string().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| Error::UnknownPart {
            name: name.into(),
            choices: parts.iter().map(P::to_string).collect::<Vec<_>>().join(", "),
        })
    }
}
