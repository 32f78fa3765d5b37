//! Loading a kernel whose header is not in front of it, as in a FIT image.

use super::kernel::{layout_with, make_room, settle};
use super::plan::Plan;
use super::{Companions, Error, Kernel, Memory, Role, Span};
use crate::image::uimage::Header;

/// Loads the kernel at `address`, of which `header` says all but the checksum. The caller has checked its bytes.
pub fn described(
    memory: &mut Memory,
    header: Header,
    address: u32,
    companions: Companions,
) -> Result<Kernel, Error> {
    let mut layout = layout_with(memory, companions)?;
    let stored = layout.check(Role::File, Span::new(address, header.size))?;
    layout.set(Role::File, stored);
    layout.apart(Role::File, Role::Initrd)?;
    layout.apart(Role::File, Role::DeviceTree)?;
    let plan = Plan::described(header, memory.get(stored).ok_or(Error::NoRoom(Role::File, 0))?, &layout)?;

    make_room(&mut |from, to| memory.copy(from, to), &mut layout, &plan)?;
    let (mut file, mut rest) = memory.lend(layout.get(Role::File)).ok_or(Error::NoRoom(Role::File, 0))?;
    let place = layout.get(Role::Code);
    let length = plan.read_code(&mut file, rest.get(place).ok_or(Error::NoRoom(Role::Code, place.len()))?)?;
    layout.set(Role::File, Span::default());

    // A zImage takes a device tree that follows it. What lies there is left over, and nobody has checked it.
    let code = Span::new(place.start, length);
    let after = Span::new(code.end, 4);
    if let Some(word) = memory
        .get(after)
        .filter(|_| ![Role::Initrd, Role::DeviceTree].iter().any(|&role| layout.get(role).overlaps(after)))
    {
        word.fill(0);
    }
    settle(&plan, layout, memory.get(code).ok_or(Error::NoRoom(Role::Code, length))?)
}
