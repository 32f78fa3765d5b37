//! FIT images, which are judged as the uImage that would hold the same files.

use super::join::{NO_INITRD, write_uimage};
use super::{Error, Kernel, Workspace, examine};
use alloc::vec::Vec;
use stepstone_fit::{self as fit, Request, Role};
use stepstone_formats::image::raw;
use stepstone_formats::image::uimage::Contents;
use stepstone_formats::load;
use stepstone_storage::settings::Settings;

/// Refuses a kernel file that the key in `settings`, if there is one, has not signed.
pub fn check_signature(file: &[u8], settings: &Settings) -> Result<(), Error> {
    let Some(key) = settings.get(fit::TRUSTED_KEY) else { return Ok(()) };
    fit::check(file, Request { configuration: None, key: Some(key) }).map_err(load::Error::from)?;
    Ok(())
}

/// [`examine`] for the default configuration.
pub(super) fn examine_fit(
    file: &[u8],
    command_line: &str,
    workspace: &mut Workspace,
) -> Result<Kernel, Error> {
    let checked = fit::check(file, Request::default()).map_err(load::Error::from)?;
    // Without a hash, nothing would show that an install was cut short.
    if let Some(role) = checked.unhashed {
        return Err(load::Error::from(fit::Error::NoHash(role)).into());
    }
    let mut header = checked.header().map_err(load::Error::from)?;
    let [code, initrd, tree] = [Role::Kernel, Role::Ramdisk, Role::DeviceTree]
        .map(|role| checked.part(role).ok().map(|part| &file[part]));
    let code = code.unwrap_or_default();
    if let Some(address) = raw::linked_address(code).filter(|_| header.contents == Contents::KERNEL_ANYWHERE)
    {
        (header.load, header.entry) = (address, address);
    }
    let companions: Vec<_> = [initrd.or(tree.and(Some(NO_INITRD))), tree].into_iter().flatten().collect();
    let length = write_uimage(header, code, false, &companions, workspace.room)?;
    let (uimage, mut rest) = workspace.split(length);
    Ok(Kernel { length: checked.length, ..examine(uimage, command_line, &mut rest)? })
}
