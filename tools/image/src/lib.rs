//! Builds and examines NAND image files, which hold each page followed by its spare bytes.
//!
//! ```
//! use stepstone_nand::Geometry;
//!
//! let mut builder = stepstone_image::Builder::new(Geometry::K9F1G08);
//! builder.bad_block(45)?.set("bootdelay", "3")?.install("root", b"a file system")?;
//! let image = builder.finish()?;
//! assert!(image.pages().count() < 10, "only what was written takes memory");
//! # Ok::<(), stepstone_image::Error>(())
//! ```

mod builder;
mod chips;
mod image_file;
mod input;
mod nand_image;
mod pack;
mod replace;
mod trust;
mod unpack;

pub use builder::Builder;
pub use chips::{CHIPS, chip_name, file_size, geometry_of_file};
pub use image_file::ImageFile;
pub use input::{Input, LARGEST_FILE};
pub use nand_image::NandImage;
pub use pack::{check_file, pack_kernel, pack_kernel_with, repack_kernel};
pub use replace::{abandon_replacing, replace};
pub use trust::{CertificateError, NoPartition, trusted_key, with_loader_slots};
pub use unpack::{BOOT_RAM, with_workspace};

use stepstone_checks::{kernel, known};
use stepstone_io::text::Shown;
use stepstone_nand as nand;
use stepstone_storage::{install, settings};

/// Why an image could not be built or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The layout does not suit a board with a key.
    #[error(transparent)]
    NoPartition(#[from] NoPartition),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// No chip has this many bytes.
    #[error("{0} bytes is not the size of any known NAND chip, counting each page's spare bytes")]
    UnknownSize(u64),
    /// The chip has no such block.
    #[error("there is no block {block}: the chip has blocks 0 to {last}")]
    NoSuchBlock {
        /// The block asked for.
        block: u32,
        /// The chip's last.
        last: u32,
    },
    /// The program at the start of the chip reaches into an area that is to be written too.
    #[error("the loader takes the flash up to {end:#x}, so nothing can go to the {what} at {start:#x}")]
    UnderLoader {
        /// Where the program ends.
        end: u32,
        /// What was to be written.
        what: String,
        /// Where.
        start: u32,
    },
    /// A file is larger than this, which is all that there is room for.
    #[error("it is too big: there is room for {0} bytes")]
    TooLarge(u32),
    /// What is to be installed would not boot.
    #[error("{}", Shown(*.0))]
    Checks(stepstone_checks::Error),
    /// A setting's value cannot work.
    #[error("{}", Shown(*.0))]
    Value(known::Error),
    /// A file does not suit its partition.
    #[error("{}", Shown(*.0))]
    Install(install::Error),
    /// A picture cannot be the splash.
    #[error("{}", Shown(*.0))]
    Splash(stepstone_splash::Error),
    /// A setting was refused, or the settings could not be saved.
    #[error("{}", Shown(*.0))]
    Settings(settings::Error),
}

impl From<stepstone_checks::Error> for Error {
    fn from(error: stepstone_checks::Error) -> Self {
        Self::Checks(error)
    }
}

impl From<kernel::Error> for Error {
    fn from(error: kernel::Error) -> Self {
        Self::Checks(error.into())
    }
}

impl From<install::Error> for Error {
    fn from(error: install::Error) -> Self {
        Self::Install(error)
    }
}

impl From<nand::WriteError> for Error {
    fn from(error: nand::WriteError) -> Self {
        Self::Install(error.into())
    }
}

impl From<settings::Error> for Error {
    fn from(error: settings::Error) -> Self {
        Self::Settings(error)
    }
}

/// For flash without settings of ours: changes the defaults to the layout and the settings of the loader that wrote it.
pub fn take_over(chip: &mut dyn stepstone_nand::Chip, settings: &mut stepstone_storage::settings::Settings) {
    // No `bootcmd` is run here, so any will do.
    stepstone_storage::takeover::examine(chip, settings, &|_| true, &|_| true);
}
