//! Takes the kernel out of a zImage, as its own code would at a boot.

use super::{Error, Workspace};
use crate::Packing;
use stepstone_fast::unpack;
use stepstone_formats::image::{Kind, little_endian, raw, zimage};
use stepstone_formats::load::{self, Role};

/// The packed kernel follows the code that unpacks it, which is shorter than this.
const LONGEST_UNPACKER: usize = 128 << 10;
/// That code holds magic numbers too, but few.
const MOST_TRIES: usize = 16;
/// Before Linux 4.15, the address to unpack to is among the words in this much of it.
const START_UP_CODE: usize = 4096;

/// What a zImage holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    /// A raw Image of this length, which is now at the start of the workspace.
    Image(usize),
    /// Something that is packed in a way that cannot be undone here.
    Sealed(Packing),
    /// Nothing: it has a zImage's header, but not the code of Linux's.
    None,
}

/// Nothing in the header says where the packed kernel starts, so this tries each magic number in turn.
pub fn unpack(file: &[u8], workspace: &mut Workspace) -> Result<Payload, Error> {
    if !zimage::is_linuxs(file) {
        return Ok(Payload::None);
    }
    let found = (0..file.len().min(LONGEST_UNPACKER)).filter_map(|at| Some((Packing::of(&file[at..])?, at)));
    let mut outcome = Err(Error::DamagedWithin);
    for (packing, at) in found.take(MOST_TRIES) {
        match (workspace.unpack)(packing, &file[at..], workspace.room) {
            Some(Ok(length))
                if Kind::of(&workspace.room[..length]) == Kind::RawImage
                    && zimage::image_length(file).is_none_or(|stated| stated as usize == length) =>
            {
                return Ok(Payload::Image(length));
            }
            Some(Err(unpack::Error::NoRoom)) => {
                outcome = Err(load::Error::NoRoom(Role::Linux, workspace.room.len() as u32).into());
            }
            Some(_) => {}
            None => outcome = Ok(Payload::Sealed(packing)),
        }
    }
    outcome
}

/// The address to start `image` at, if that does just what starting the zImage `file` around it would do.
/// Otherwise, the reason why not.
pub fn can_do_without(file: &[u8], image: &[u8]) -> Result<u32, &'static str> {
    if zimage::length(file) != Ok(file.len() as u32) {
        return Err("its own code deals with the device tree that is appended to it");
    }
    agreed_address(file, image).ok_or("it does not show which address it unpacks its kernel to")
}

/// The address that `file` unpacks `image` to, if both of them show that it is the same one.
fn agreed_address(file: &[u8], image: &[u8]) -> Option<u32> {
    let address = raw::linked_address(image)?;
    let words = || (0..START_UP_CODE).step_by(4).filter_map(|at| little_endian(file, at));
    let agrees = match zimage::text_offset(file) {
        Some(offset) => raw::RAM_START.checked_add(offset) == Some(address),
        None => {
            words().any(|word| word == address || raw::added_offset(word) == Some(address - raw::RAM_START))
        }
    };
    agrees.then_some(address)
}
