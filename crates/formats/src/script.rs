//! Scripts as `mkimage -T script` wraps them: a multi-file uImage whose first file is the text.

use crate::image::uimage::{self, Contents, Parts};
use crate::image::{self, Kind};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Why a file is not run as a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is plain text, a kernel or anything else.
    NotAScript,
    /// It fails a check.
    Image(image::Error),
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::NotAScript => {
                f.write_str("that is no script; make one with mkimage -A arm -T script -d TEXT")
            }
            Self::Image(error) => uwrite!(f, "the script is not run: {}", *error),
        }
    }
}

/// Checks the uImage that `file` starts with, and returns its script.
///
/// Like U-Boot, this ignores the compression, which `mkimage` gives as gzip unless it is told otherwise.
pub fn text(file: &[u8]) -> Result<&[u8], Error> {
    if Kind::of(file) != Kind::UImage {
        return Err(Error::NotAScript);
    }
    let (header, payload) = uimage::check(file).map_err(Error::Image)?;
    if header.contents != Contents::SCRIPT {
        return Err(Error::NotAScript);
    }
    let parts = Parts::parse(payload, header.size).map_err(Error::Image)?;
    let text = payload.get(parts.table_size() as usize..).zip(parts.lengths().first());
    text.and_then(|(text, &length)| text.get(..length as usize)).ok_or(Error::Image(image::Error::CutShort))
}
