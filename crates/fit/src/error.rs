//! Why a FIT image, or a file that should have been one, is refused.

use crate::Role;
use stepstone_formats::load;
use stepstone_io::source;
use ufmt::{Formatter, uDisplay, uWrite};

/// Why a file is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is no device tree, or one without images and configurations.
    NotAFit,
    /// It is cut short, or is no well-formed tree.
    Damaged,
    /// Two nodes that matter have one name.
    Ambiguous,
    /// The configuration that was asked for, or the default one, is not there.
    NoConfiguration,
    /// The configuration has no image for this role, or names one that is not there.
    NoImage(Role),
    /// An image has a missing or unusable property of this name.
    Property(&'static str),
    /// It needs this, which we do not do.
    Unsupported(&'static str),
    /// An image does not match its hash.
    Hash(Role),
    /// An image has no hash that is known or, on a board with a key, none that is strong enough.
    NoHash(Role),
    /// The board has a key, and the file is no FIT image with a signed configuration.
    Unsigned,
    /// The signature is not SHA-256 with RSA-2048 and the default padding.
    Algorithm,
    /// The signature does not fit the key and the configuration.
    Signature,
    /// The setting holds no key.
    BadKey,
    /// An initrd or a device tree was given besides the image, which no signature covers.
    Companion,
    /// It could not be read or placed.
    Load(load::Error),
}

impl From<load::Error> for Error {
    fn from(error: load::Error) -> Self {
        Self::Load(error)
    }
}

impl From<source::Error> for Error {
    fn from(error: source::Error) -> Self {
        Self::Load(error.into())
    }
}

impl From<Error> for load::Error {
    fn from(error: Error) -> Self {
        let (start, end) = match error {
            Error::NotAFit => ("it is not a FIT image with images and configurations", ""),
            Error::Damaged => ("the FIT image is damaged or cut short", ""),
            Error::Ambiguous => ("two nodes of the FIT image have the same name", ""),
            Error::NoConfiguration => ("the FIT image lacks that configuration; iminfo lists them", ""),
            Error::NoImage(role) => (role.image(), " is missing"),
            Error::Property(name) => ("a file in the FIT image has a missing or unusable ", name),
            Error::Unsupported(what) => ("Stepstone does not take FIT images with ", what),
            Error::Hash(role) => (role.image(), " does not match its hash"),
            Error::NoHash(role) => (role.image(), " needs a sha256 hash"),
            Error::Unsigned => {
                ("this board takes only FIT images whose configuration is signed; use mkimage -k", "")
            }
            Error::Algorithm => ("sign it with algo = \"sha256,rsa2048\" and the default padding", ""),
            Error::Signature => {
                ("its signature is wrong: another key, a change, or a file not in sign-images", "")
            }
            Error::BadKey => ("trusted_key is not an RSA-2048 modulus of 512 hexadecimal digits", ""),
            Error::Companion => ("this board takes an initrd or device tree only from the signed image", ""),
            Error::Load(error) => return error,
        };
        Self::Refused(start, end)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        load::Error::from(*self).fmt(f)
    }
}
