//! Kernels, device trees, and whatever else a uImage or a FIT image holds.

use super::{Problems, list};
use serde::Serialize;
use std::fmt::{self, Display};
use stepstone_checks::Remark;
use stepstone_checks::kernel::{self, Inside};
use stepstone_fit::{self as fit, Request, Role};
use stepstone_formats::fdt::Tree;
use stepstone_formats::image::Kind;
use stepstone_formats::image::uimage::{self, Contents, Header, Parts};
use stepstone_formats::linux::MINI2440_MACHINE;
use stepstone_formats::program::loader::LoaderFile;
use stepstone_image::with_workspace;
use stepstone_io::text::Shown;

const FIT_IMAGE: &str = "FIT image";

#[derive(Serialize)]
pub struct Kernel {
    format: &'static str,
    length: usize,
    has_checksum: bool,
    /// What the kernel takes once unpacked, where that can be told.
    unpacked_size: Option<usize>,
    uimage: Option<UImage>,
    linux: Option<Linux>,
}

#[derive(Serialize)]
struct Linux {
    version: String,
    machines: Vec<u32>,
    nand_ecc: Option<&'static str>,
    obeys_mtdparts: bool,
    file_systems: Vec<&'static str>,
}

#[derive(Serialize)]
struct UImage {
    name: String,
    contents: &'static str,
    compression: &'static str,
    load_address: u32,
    entry_point: u32,
    /// The lengths of a multi-file image's kernel, initrd and device tree.
    parts: Vec<u32>,
}

impl Kernel {
    /// Whether only the full loader can boot it.
    pub fn is_fit(&self) -> bool {
        self.format == FIT_IMAGE
    }

    /// Describes `file`. Also gives what booting it with `command_line` would start, if it would.
    pub fn examine(
        file: &[u8],
        command_line: &str,
        problems: &mut Problems,
    ) -> (Self, Option<kernel::Kernel>) {
        let (kind, header) = (Kind::of(file), Header::parse(file).ok());
        let is_plain_tree = Tree::new(file).is_ok_and(|tree| tree.root().child("images").is_none());
        let format = match kind {
            Kind::DeviceTree if is_plain_tree => "device tree",
            Kind::DeviceTree => FIT_IMAGE,
            _ => kind.name().trim_start_matches("a "),
        };
        let checked = match header.map(|header| header.contents) {
            Some(Contents::RAMDISK | Contents::DEVICE_TREE | Contents::SCRIPT) => {
                uimage::check(file).map(|_| None).map_err(Into::into)
            }
            _ if is_plain_tree || is_fit_for_another_use(file) => Ok(None),
            _ => with_workspace(|workspace| kernel::examine(file, command_line, workspace)).map(Some),
        };
        let checked =
            checked.inspect_err(|&error| problems.push(format!("{format}: {}", Shown(error)))).ok().flatten();
        let inside = checked.as_ref().map(|kernel| &kernel.inside);
        if inside == Some(&Inside::Unknown) {
            problems.push(Shown(Remark::NotLinux).to_string());
        }
        let stated = header.map_or(file.len(), |header| uimage::HEADER_SIZE + header.size as usize);
        let described = Self {
            format,
            length: checked.as_ref().map_or(stated, |kernel| kernel.length),
            has_checksum: kind == Kind::UImage
                || fit::check(file, Request::default()).is_ok_and(|fit| fit.unhashed.is_none()),
            unpacked_size: checked.as_ref().and_then(|kernel| kernel.unpacked_length),
            uimage: header.map(|header| UImage::new(&header, &file[uimage::HEADER_SIZE..])),
            linux: if let Some(Inside::Linux(linux)) = inside { Some(Linux::new(linux)) } else { None },
        };
        (described, checked)
    }
}

/// Whether `file` is a sound FIT image with a script or a loader, and no kernel.
fn is_fit_for_another_use(file: &[u8]) -> bool {
    fit::check(file, Request::default()).is_ok_and(|fit| {
        let has_loader = fit.part(Role::Firmware).is_ok_and(|part| LoaderFile::parse(&file[part]).is_ok());
        fit.part(Role::Kernel).is_err() && (has_loader || fit.part(Role::Script).is_ok())
    })
}

impl UImage {
    fn new(header: &Header, payload: &[u8]) -> Self {
        let parts = Parts::parse(payload, header.size).ok().filter(|_| header.contents == Contents::MULTI);
        Self {
            name: header.name().to_owned(),
            contents: header.contents.name(),
            compression: header.compression.name(),
            load_address: header.load,
            entry_point: header.entry,
            parts: parts.map(|parts| parts.lengths().to_vec()).unwrap_or_default(),
        }
    }
}

impl Linux {
    fn new(linux: &kernel::Linux) -> Self {
        Self {
            version: linux.version.clone(),
            machines: linux.machines.clone(),
            nand_ecc: linux.ecc_order(MINI2440_MACHINE).map(|order| order.name()),
            obeys_mtdparts: linux.obeys_mtdparts,
            file_systems: linux.file_systems.iter().map(|system| system.linux_name()).collect(),
        }
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {} bytes", self.format, self.length)?;
        if let Some(size) = self.unpacked_size {
            write!(f, ", unpacks to {size}")?;
        }
        if !self.has_checksum {
            write!(f, ", no checksum")?;
        }
        if let Some(Linux { version, machines, nand_ecc, obeys_mtdparts, file_systems }) = &self.linux {
            let machines = list(machines.iter().map(|number| format!("{number:#x}")));
            let (ecc, mtdparts) =
                (nand_ecc.unwrap_or("unknown"), if *obeys_mtdparts { "obeys" } else { "ignores" });
            write!(f, "\n  Linux {version}: machid {machines}; nand_ecc {ecc}; {mtdparts} mtdparts")?;
            write!(f, "; mounts {}", list(file_systems))?;
        }
        let Some(UImage { name, contents, compression, load_address, entry_point, parts }) = &self.uimage
        else {
            return Ok(());
        };
        write!(
            f,
            "\n  \"{name}\": {contents}, compression {compression}, load {load_address:#x}, entry {entry_point:#x}"
        )?;
        let names = ["kernel", "initrd", "device tree"];
        names.iter().zip(parts).try_for_each(|(name, length)| write!(f, "\n  {name}: {length} bytes"))
    }
}
