//! The kernels and roots that are installed.

use super::yaffs2;
use crate::Failure;
use std::fs;
use std::path::Path;
use std::process::Command;
use stepstone_board_tests::{geometry, kernels};
use stepstone_nand::YAFFS2_CHUNK;
use stepstone_sim::NandPart;

/// The system that a board has, and the one that it gets.
pub type Systems = [Payload; 2];

/// How a kernel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelForm {
    /// It unpacks itself.
    ZImage,
    /// It is not packed.
    Image,
    /// The loader unpacks it.
    Lz4,
}

/// The kind of a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSystem {
    /// From `mkfs.jffs2`.
    Jffs2,
    /// From `mkfs.ubifs` and `ubinize`.
    Ubi,
    /// For large pages only.
    Yaffs2,
}

/// A kernel and its root.
pub struct Payload {
    pub(super) kernel: Vec<u8>,
    /// What is in RAM when the kernel starts.
    pub(super) code: Vec<u8>,
    /// The Image within a zImage, which `install` stores in its place.
    pub(super) unpacked: Option<Vec<u8>>,
    pub(super) root: Vec<u8>,
    is_yaffs2: bool,
}

impl Payload {
    /// Two versions of the reference kernel in `linux`, with roots of several MiB that hold its files.
    pub fn real(
        linux: &Path,
        form: KernelForm,
        kind: FileSystem,
        part: NandPart,
    ) -> Result<Systems, Failure> {
        let read = |name: &str| {
            fs::read(linux.join(name)).map_err(|error| format!("{name} in {}: {error}", linux.display()))
        };
        let (zimage, image) = (read("zImage")?, read("Image")?);
        let version = |version: u8| -> Result<Self, Failure> {
            let mut code = if form == KernelForm::ZImage { zimage.clone() } else { image.clone() };
            // No check looks at a zImage's second instruction, which does nothing, or at an Image's last byte.
            let changed = if form == KernelForm::ZImage { code.get_mut(4) } else { code.last_mut() };
            *changed.ok_or("the kernel is empty")? ^= version;
            // Only the new system goes through `install`.
            let unpacked = (form == KernelForm::ZImage && version == 1).then(|| image.clone());
            let kernel = match form {
                KernelForm::Lz4 => stepstone_image::pack_kernel(&code).map_err(|error| error.to_string())?,
                _ => code.clone(),
            };
            let mut contents = [&zimage[..], &image];
            contents.rotate_left(version.into());
            let files: Vec<_> = ["linuxrc", "data"].into_iter().zip(contents).collect();
            let root = match kind {
                FileSystem::Yaffs2 => yaffs2::image(&files),
                _ => with_mtd_utils(&files, kind, part).map_err(|error| format!("making a root: {error}"))?,
            };
            Ok(Self { kernel, code, unpacked, root, is_yaffs2: kind == FileSystem::Yaffs2 })
        };
        Ok([version(0)?, version(1)?])
    }

    /// Two small systems that need no outside program. Like real files, they have pages whose ECC is blank.
    pub fn small(part: NandPart) -> Systems {
        [0, 1].map(|version: u8| {
            let mut kernel = kernels::zimage(40_000);
            kernel[39_999] ^= version;
            // It repeats, so that it is quick to send.
            let unit = kernels::noise(1001 + usize::from(version));
            let mut contents = unit.repeat(3 * geometry(part).block_size() as usize / unit.len());
            for file in [&mut kernel, &mut contents] {
                let (pairs, _) = file[4096..12_288].as_chunks_mut::<4>();
                pairs.iter_mut().for_each(|word| *word = [word[0] ^ (word[0].count_ones() as u8 & 1); 4]);
            }
            Self { code: kernel.clone(), unpacked: None, kernel, root: contents, is_yaffs2: false }
        })
    }

    /// The data of each page of the root.
    pub(super) fn root_pages(&self, part: NandPart) -> impl Iterator<Item = &[u8]> {
        let stride = if self.is_yaffs2 { YAFFS2_CHUNK } else { part.page_size() };
        self.root.chunks(stride).map(move |page| &page[..page.len().min(part.page_size())])
    }

    pub(super) fn root_blocks(&self, part: NandPart) -> u32 {
        (self.root_pages(part).count() as u32).div_ceil(part.pages_per_block())
    }
}

fn with_mtd_utils(files: &[(&str, &[u8])], kind: FileSystem, part: NandPart) -> std::io::Result<Vec<u8>> {
    const VOLUME: &str = "[root]\nmode=ubi\nimage=ubifs\nvol_id=0\nvol_name=root\nvol_flags=autoresize\n";
    let (page, block) = (part.page_size() as u32, geometry(part).block_size());
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("tree"))?;
    fs::write(folder.path().join("volumes"), VOLUME)?;
    files.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join("tree").join(name), bytes))?;
    let script = match kind {
        FileSystem::Jffs2 => format!("mkfs.jffs2 -r tree -l -n -p -s 4096 -e {block} -o root"),
        _ => format!(
            "mkfs.ubifs -r tree -m {page} -e {} -c 1024 -j 1MiB -o ubifs && ubinize -m {page} -p {block} -o root volumes",
            block - 2 * page
        ),
    };
    let output = Command::new("sh")
        .args(["-c", &format!("PATH=$PATH:/usr/sbin; {script}")])
        .current_dir(&folder)
        .output()?;
    if !output.status.success() {
        return Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    fs::read(folder.path().join("root"))
}
