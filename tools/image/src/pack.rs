//! Packs kernels and checks files as the full loader does, with the host's memory and files.

use crate::{BOOT_RAM, Error, Input, with_workspace};
use stepstone_checks::Delivery;
use stepstone_checks::pack::{KernelFiles, Repacking};
use stepstone_formats::image::FileSystem;
use stepstone_nand::Chip;
use stepstone_storage::install::PIECE_SIZE;
use stepstone_storage::settings::Settings;

/// Packs a kernel as an LZ4 uImage if it is a raw Image. Other kinds stay as they are.
pub fn pack_kernel(kernel: &[u8]) -> Result<Vec<u8>, Error> {
    pack_kernel_with(kernel, None)
}

/// Like [`pack_kernel`], but an initrd, bare or in its own uImage, makes it a multi-file uImage.
pub fn pack_kernel_with(kernel: &[u8], initrd: Option<&[u8]>) -> Result<Vec<u8>, Error> {
    with_workspace(|workspace| {
        let length = KernelFiles { kernel, initrd, tree: None }.pack(workspace.room)?;
        Ok(length.map_or(kernel, |length| &workspace.room[..length]).to_vec())
    })
}

/// The file that boots fastest within `room` bytes, and what became of a zImage.
pub fn repack_kernel(files: KernelFiles, room: u32) -> Result<(Vec<u8>, Option<Repacking>), Error> {
    with_workspace(|workspace| {
        let packed = files.repack(room, workspace)?;
        Ok((
            packed.length.map_or(files.kernel, |length| &workspace.room[..length]).to_vec(),
            packed.repacking,
        ))
    })
}

/// Adds `file` to a delivery for the partition `name`, and leaves it without any padding that a transfer added.
/// A file system is read piece by piece.
pub fn check_file(
    delivery: &mut Delivery,
    chip: &mut dyn Chip,
    settings: &Settings,
    name: &str,
    file: &mut Input,
) -> Result<(), Error> {
    let mut pieces = file.pieces(PIECE_SIZE);
    let mut first = pieces.next().transpose()?.unwrap_or_default();
    // Anything but a file system may be a kernel, which is checked whole.
    if FileSystem::of(&first) == FileSystem::Other && file.length() <= BOOT_RAM.len() {
        pieces.try_for_each(|piece| piece.map(|piece| first.extend(piece)))?;
    }
    let mut length =
        with_workspace(|workspace| delivery.add(chip, settings, name, (&first, file.length()), workspace))?;
    for piece in pieces {
        length = delivery.more(&piece?)?.unwrap_or(length);
    }
    file.shorten(length);
    Ok(())
}
