//! Turns a kernel into the form that boots fastest.

use crate::{Error, quick_lz4};
use std::borrow::Cow;
use stepstone_formats::image::uimage::{self, Compression, Contents, Header, Parts};
use stepstone_formats::image::{self, Kind};
use stepstone_storage::install;

/// Checks a kernel, and packs it as an LZ4 uImage if it is a raw Image. Other kinds stay as they are.
pub fn pack_kernel(kernel: &[u8]) -> Result<Vec<u8>, Error> {
    pack_kernel_with(kernel, None)
}

/// Like [`pack_kernel`], but an initrd, bare or in its own uImage, makes it a multi-file uImage.
pub fn pack_kernel_with(kernel: &[u8], initrd: Option<&[u8]>) -> Result<Vec<u8>, Error> {
    let (kind, length) = image::check_kernel(kernel).map_err(install::Error::Kernel)?;
    let kernel = &kernel[..length];
    if kind != Kind::RawImage && initrd.is_none() {
        return Ok(kernel.to_vec());
    }
    let plain = Header::for_kernel("Linux", &[]);
    let (mut header, mut payload) = match kind {
        Kind::UImage => {
            let (header, payload) = uimage::check(kernel).map_err(install::Error::Kernel)?;
            (header, Cow::from(payload))
        }
        Kind::RawImage => (plain, Cow::from(quick_lz4::frame(kernel))),
        _ => (plain, Cow::from(kernel)),
    };
    if kind == Kind::RawImage {
        header.compression = Compression::LZ4;
    }
    if let Some(initrd) = initrd {
        if header.contents != Contents::KERNEL {
            return Err(Error::AlreadyJoined);
        }
        let mut joined = Vec::new();
        Parts::join(&[&payload, bare_initrd(initrd)?], |piece| joined.extend_from_slice(piece));
        (header.contents, payload) = (Contents::MULTI, Cow::from(joined));
    }
    header.size = payload.len() as u32;
    header.data_crc = stepstone_fast::crc::crc32(&payload);
    Ok([&header.to_bytes()[..], &payload].concat())
}

fn bare_initrd(file: &[u8]) -> Result<&[u8], install::Error> {
    let bare = match Kind::of(file) {
        Kind::UImage => match uimage::check(file).map_err(install::Error::Kernel)? {
            (header, payload) if header.contents == Contents::RAMDISK => payload,
            (header, _) => return Err(install::Error::Kernel(image::Error::WrongContents(header.contents))),
        },
        _ => file,
    };
    if bare.is_empty() { Err(install::Error::Empty) } else { Ok(bare) }
}
