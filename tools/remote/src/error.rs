//! What can go wrong, and what to do about it.

use std::io;
use stepstone_io::text::Shown;
use stepstone_transfer::modem;

/// Why work on a board failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The port could not be opened.
    #[error("cannot open {name}: {reason}; {advice}")]
    Port {
        /// The port.
        name: String,
        /// What the system said.
        reason: String,
        /// What to do.
        advice: &'static str,
    },
    /// The port failed while it was open.
    #[error("the serial port went away ({0}); plug the adapter back in and run the command again")]
    Unplugged(io::Error),
    /// Not one byte came.
    #[error(
        "the board is silent; check its power, that the cable is on its first serial port (UART0), and that this \
         is the right port, then press its reset button while this command waits"
    )]
    Silent,
    /// Something answers, but no loader that we know.
    #[error(
        "the board shows no prompt of Stepstone, supervivi or U-Boot; its last words were {0:?}. Press reset \
         while this command waits. On a factory board set switch S2 to NOR first; if the words are garbled, check --baud"
    )]
    Foreign(String),
    /// Superboot started, and did not start Stepstone.
    #[error(
        "the board runs Superboot, which takes its orders from an SD card. Fill one with `stepstone card FOLDER`, put \
         it in the board, set switch S2 to NOR, and run this command again"
    )]
    Superboot,
    /// U-Boot was built without `loady`. This is where the loader would have gone.
    #[error(
        "this U-Boot has no loady command. Load stepstone.bin at {0:#x} with its tftp or USB command, type `go {0:x}`, \
         and run this command again"
    )]
    NoLoady(u32),
    /// The board answered before, and no longer does.
    #[error("the board stopped answering; check the cable and the power, then run the command again")]
    Lost,
    /// A transfer failed even at the console's own rate.
    #[error("{}", Shown(*.0))]
    Transfer(modem::Error),
    /// The board's shell refused a command.
    #[error("the board refused `{command}`: {reason}")]
    Refused {
        /// What was typed.
        command: String,
        /// What the board said.
        reason: String,
    },
    /// The board's answer makes no sense to this program.
    #[error(
        "unexpected answer {0:?}; check the cable, and install this program's loader with `stepstone flash loader`"
    )]
    Unexpected(String),
    /// A file arrived whole, and was different when it was read again.
    #[error("the file changed in the board's RAM; type mtest at its prompt to test that")]
    Memory,
    /// A file, a name or a chip is not fit for the job, as found before anything was changed.
    #[error("{0}")]
    Unsuitable(String),
    /// The board would not boot with the key that it was to trust.
    #[error(
        "the key was not saved, because it has not signed the kernel that boots next; give a signed kernel with it, \
         and on a board with two slots a root too"
    )]
    Unsigned,
    /// Blocks went on failing.
    #[error("block after block fails, so the NAND chip is worn out; see `nand bad` at the prompt")]
    WornOut,
}
