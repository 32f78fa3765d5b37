//! Loading a kernel of any format, on a board that may have a key.

use crate::configuration::check_with;
use crate::hash::Digests;
use crate::read::{fetch, fetch_hashing};
use crate::{Error, Request, Role, is_fit};
use stepstone_formats::load::{self, Companions, Kernel, Memory, Origin, Span};

/// Where a FIT image from flash is put: above the largest kernel, and leaving the top of RAM for its parts.
const PLACE: u32 = 0x3100_0000;

/// Loads a FIT image or, if the board has no key, whatever else [`load::kernel`] takes.
pub fn load(
    memory: &mut Memory,
    mut origin: Origin,
    companions: Companions,
    request: Request,
) -> Result<Kernel, Error> {
    let head = match &mut origin {
        Origin::Flash(source) => source.peek()?,
        Origin::Ram { address, length } => load::file_at(memory, *address, *length)?,
    };
    match (is_fit(head), request.key) {
        (false, None) => return Ok(load::kernel(memory, origin, companions)?),
        (false, Some(_)) => return Err(Error::Unsigned),
        (true, Some(_)) if !companions.initrd.is_empty() || !companions.device_tree.is_empty() => {
            return Err(Error::Companion);
        }
        (true, _) => {}
    }

    let mut digests = Digests::default();
    let (address, length) = match origin {
        Origin::Ram { address, length } => (address, length),
        Origin::Flash(source) => {
            let room = load::file_at(memory, PLACE, None)?;
            // Only with a key is it known beforehand that the hashes will be SHA-256.
            let length = match request.key {
                Some(_) => fetch_hashing(source, room, &mut digests)?,
                None => fetch(source, room)? as usize,
            };
            (PLACE, Some(length as u32))
        }
    };
    let checked = check_with(load::file_at(memory, address, length)?, request, &digests)?;

    let span =
        |role| checked.part(role).map(|part| Span::new(address + part.start as u32, part.len() as u32));
    // As in U-Boot, what the user names takes the place of the image's own.
    let or_own = |given: Span, role| if given.is_empty() { span(role).unwrap_or_default() } else { given };
    let companions = Companions {
        initrd: or_own(companions.initrd, Role::Ramdisk),
        device_tree: or_own(companions.device_tree, Role::DeviceTree),
    };
    Ok(load::described(memory, checked.header()?, span(Role::Kernel)?.start, companions)?)
}
