//! `stepstone image`: builds a NAND image file.

use crate::files::{about, open, read, replace};
use crate::question::agrees;
use crate::{arguments, elf};
use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use stepstone_checks::pack::KernelFiles;
use stepstone_checks::{Delivery, Remark};
use stepstone_formats::image::Kind;
use stepstone_formats::program::{self, loader::LoaderFile};
use stepstone_image::{BOOT_RAM, Builder, CHIPS, ImageFile, Input, geometry_of_file, repack_kernel};
use stepstone_io::text::Shown;
use stepstone_nand::Geometry;

/// See [`stamp`].
const STAMP_NANOS: u32 = 2_440_100;

const NEEDS_FULL_LOADER: &str = "FIT images and keys need the full loader";

const EXAMPLES: &str = "\
Examples:
  stepstone image -o nand.img
  stepstone image --kernel Image --initrd initramfs.cpio.gz --set bootargs=console=ttySAC0 -o nand.img
  stepstone image --chip k9f2g08 --ab --kernel zImage --root root.ubi -o nand.img
  stepstone image --loader build/examples/relocate.elf --bad-blocks 4,17 -o nand.img";

/// Build a NAND image: each page followed by its spare bytes, as the simulator, MAME, QEMU and OpenOCD take it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Image {
    /// The chip: 64 MiB, 128 MiB, 256 MiB, 512 MiB or 1 GiB
    #[arg(long, default_value = "k9f1g08", ignore_case = true, value_parser = chip_parser())]
    chip: Geometry,
    /// What the board starts: an ELF file, a flat image or another loader's binary [default: Stepstone]
    #[arg(long, value_name = "FILE")]
    loader: Option<PathBuf>,
    /// A zImage, uImage, FIT image or raw Image; the kernel is stored in the form that boots fastest
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    /// A flat program to start in place of a kernel; the address is hexadecimal [default: 30000000]
    #[arg(long, value_name = "FILE[@ADDRESS]", conflicts_with = "kernel")]
    program: Option<PathBuf>,
    /// An initrd or initramfs, which joins the kernel in a multi-file uImage
    #[arg(long, value_name = "FILE", requires = "kernel")]
    initrd: Option<PathBuf>,
    /// A device tree, which joins the kernel in a multi-file uImage
    #[arg(long, value_name = "FILE", requires = "kernel")]
    dtb: Option<PathBuf>,
    /// Store the kernel unchecked and as it is, as the factory does; so it always is for another loader
    #[arg(long, requires = "kernel", conflicts_with_all = ["initrd", "dtb"])]
    bare: bool,
    /// A JFFS2, UBI, YAFFS2, cramfs or SquashFS image
    #[arg(long, value_name = "FILE")]
    root: Option<PathBuf>,
    /// A BMP file to show on the LCD while the board boots; it needs --set panel=NAME
    #[arg(long, value_name = "FILE")]
    splash: Option<PathBuf>,
    /// Lay out two slots for updates, each with the kernel and the root
    #[arg(long)]
    ab: bool,
    /// Save a setting; an empty value removes it. Otherwise nand_ecc, machid and bootargs follow from the files
    #[arg(long, value_name = "NAME=VALUE", value_parser = arguments::setting)]
    set: Vec<(String, String)>,
    /// Have the board start only FIT images that are signed with this certificate's key
    #[arg(long, value_name = "CERTIFICATE", conflicts_with = "bare")]
    trust: Option<PathBuf>,
    /// Mark these blocks bad, by number
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_block)]
    bad_blocks: Vec<u32>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Ask nothing: replace that file whatever it holds, and take files that may not boot
    #[arg(short, long)]
    force: bool,
}

impl Image {
    pub fn run(self) -> Result<()> {
        if !self.force {
            check_replaceable(&self.output)?;
        }
        replace(&self.output, |file| {
            let mut builder = Builder::on(ImageFile::create(self.chip, file));
            let built = self.build(&mut builder);
            // If the file failed, that is also why anything else did.
            builder.chip().failure()?;
            built?;
            Ok(builder.chip().finish()?)
        })?;
        stamp(&self.output).with_context(|| format!("cannot write {}", self.output.display()))
    }

    /// Gives the chip its bad blocks and settings, which decide where the files go. Returns whether it has a key.
    fn lay_out(&self, builder: &mut Builder<ImageFile>) -> Result<bool> {
        for &block in &self.bad_blocks {
            builder.bad_block(block).context("--bad-blocks")?;
        }
        let mut set = self.set.clone();
        let key = arguments::take_key(&mut set, self.trust.as_deref())?;
        if self.ab {
            // The layout has a partition for the splash only if there is a panel.
            for (name, value) in set.iter().filter(|(name, _)| name == "panel") {
                builder.set(name, value).context("--set panel")?;
            }
            builder.two_slots()?;
        }
        for (name, value) in &set {
            builder.set(name, value).with_context(|| format!("--set {name}"))?;
        }
        if let Some(key) = &key {
            ensure!(!self.bare, "a board with a key starts only what is signed, so leave out --bare");
            builder.trust(key).context("cannot trust the key")?;
        }
        Ok(key.is_some())
    }

    fn build(&self, builder: &mut Builder<ImageFile>) -> Result<()> {
        let has_key = self.lay_out(builder)?;
        let slots: &[&str] = if builder.partitions()?.has_slots() { &["_a", "_b"] } else { &[""] };
        ensure!(!self.ab || slots.len() == 2, "with --ab, mtdparts must have kernel_a and kernel_b");

        let loader = match &self.loader {
            Some(path) => {
                program(read("--loader", path, self.chip.size())?).with_context(|| about("--loader", path))?
            }
            None => crate::LOADER.to_vec(),
        };
        let is_ours = program::verify(&loader).is_ok();
        let has_full_loader = LoaderFile::parse(&loader).is_ok_and(|file| file.full.is_some());
        let is_bare = self.bare || (!is_ours && self.initrd.is_none() && self.dtb.is_none());

        let mut delivery = Delivery::default();
        let kernel =
            self.kernel.as_deref().map(|path| self.checked_kernel(path, is_bare, builder, &mut delivery));
        let kernel = kernel.transpose()?;
        let needs_full_loader = has_key || (!is_bare && kernel.as_deref().is_some_and(stepstone_fit::is_fit));
        ensure!(has_full_loader || !needs_full_loader, "{NEEDS_FULL_LOADER}, which is in stepstone-full.bin");
        let flat = self.program.as_deref().map(crate::program::as_kernel).transpose()?;
        if let Some(flat) = &flat {
            builder.check(&mut delivery, "kernel", &mut Input::of(flat)?).context("--program")?;
        }
        let root =
            self.root.as_deref().map(|path| self.checked_root(path, builder, &mut delivery)).transpose()?;
        let review = builder.review(&delivery)?;
        // Another loader has settings of its own, and of ours only the ECC's order concerns it.
        let concerns = |remark: &&Remark| {
            is_ours || !matches!(remark, Remark::Chosen { name: "bootargs" | "machid", .. })
        };
        review
            .remarks
            .iter()
            .filter(concerns)
            .for_each(|remark| eprintln!("{}{}", remark.prefix(), Shown(remark)));
        ensure!(
            self.force || review.doubts().next().is_none() || agrees("Build the image all the same?"),
            "it may not boot; --force builds it all the same"
        );
        builder.follow(&review, is_ours)?;

        builder.loader(&loader).context("--loader")?;
        for slot in slots {
            if let Some(flat) = &flat {
                builder.install(&format!("kernel{slot}"), flat).context("--program")?;
            }
            if let Some((kernel, path)) = kernel.as_ref().zip(self.kernel.as_deref()) {
                let put = if is_bare { Builder::write } else { Builder::install };
                put(builder, &format!("kernel{slot}"), kernel).with_context(|| about("--kernel", path))?;
            }
            if let Some((root, path)) = root.as_ref().zip(self.root.as_deref()) {
                builder.install_file(&format!("root{slot}"), root).with_context(|| about("--root", path))?;
            }
        }
        if let Some(path) = &self.splash {
            ensure!(is_ours, "--splash needs Stepstone as the loader");
            builder
                .splash(&read("--splash", path, BOOT_RAM.len())?)
                .with_context(|| about("--splash", path))?;
        }
        if let Some(no_room) = builder.place_full_loader()? {
            ensure!(!needs_full_loader, "{NEEDS_FULL_LOADER}: {}", Shown(no_room));
            eprintln!("warning: {}", Shown(no_room));
        }
        Ok(builder.save_settings()?)
    }

    /// The kernel as it is to be stored.
    fn checked_kernel(
        &self,
        path: &Path,
        is_bare: bool,
        builder: &mut Builder<ImageFile>,
        delivery: &mut Delivery,
    ) -> Result<Vec<u8>> {
        let companion =
            |option, path: &Option<PathBuf>| path.as_deref().map(|path| read(option, path, BOOT_RAM.len()));
        let (initrd, tree) =
            (companion("--initrd", &self.initrd).transpose()?, companion("--dtb", &self.dtb).transpose()?);
        let kernel = read("--kernel", path, BOOT_RAM.len())?;
        if is_bare {
            // It is stored whatever it is, but one that can be understood still tells its settings.
            _ = builder.check(delivery, "kernel", &mut Input::of(&kernel)?);
            return Ok(kernel);
        }
        let files = KernelFiles { kernel: &kernel, initrd: initrd.as_deref(), tree: tree.as_deref() };
        let (kernel, repacking) =
            repack_kernel(files, builder.kernel_room()?).with_context(|| about("--kernel", path))?;
        builder
            .check(delivery, "kernel", &mut Input::of(&kernel)?)
            .with_context(|| about("--kernel", path))?;
        repacking.into_iter().for_each(|repacking| eprintln!("{}", Shown(repacking)));
        Ok(kernel)
    }

    fn checked_root(
        &self,
        path: &Path,
        builder: &mut Builder<ImageFile>,
        delivery: &mut Delivery,
    ) -> Result<Input> {
        let mut root = open("--root", path, stepstone_image::file_size(self.chip) as u32)?;
        builder.check(delivery, "root", &mut root).with_context(|| about("--root", path))?;
        Ok(root)
    }
}

/// The bytes that go to the start of the chip.
fn program(file: Vec<u8>) -> Result<Vec<u8>> {
    match (Kind::of(&file), LoaderFile::parse(&file)) {
        (Kind::Elf, _) => elf::flatten(&file),
        (_, Ok(LoaderFile { full: Some(_), .. })) => Ok(file),
        (_, Ok(LoaderFile { first, .. })) => Ok(first.to_vec()),
        // Another loader may read the processor's ID as early as a raw Image does.
        (Kind::Unknown | Kind::RawImage, Err(program::Error::NotAnImage)) => Ok(file),
        (kind, Err(program::Error::NotAnImage)) => {
            bail!("it is {}, which the board cannot start from", kind.name())
        }
        (_, Err(error)) => bail!(Shown(error)),
    }
}

/// Marks an image as fresh from this command, in the fraction of its time of change, which any write resets.
fn stamp(path: &Path) -> io::Result<()> {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    File::options()
        .write(true)
        .open(path)?
        .set_modified(SystemTime::UNIX_EPOCH + Duration::new(seconds, STAMP_NANOS))
}

fn is_stamped(file: &Metadata) -> bool {
    let changed = file.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    changed.is_some_and(|time| time.subsec_nanos() == STAMP_NANOS)
}

/// A backup, or an image that a board has written to, holds what exists nowhere else. Any other file is a slip.
fn check_replaceable(path: &Path) -> Result<()> {
    let Some(file) = path.metadata().ok().filter(|file| file.len() > 0 && !is_stamped(file)) else {
        return Ok(());
    };
    let path = path.display();
    ensure!(
        geometry_of_file(file.len()).is_ok(),
        "{path} exists and is not a NAND image; --force replaces it"
    );
    ensure!(
        agrees(&format!("Replace {path}, and lose what it holds?")),
        "{path} may hold settings and files that exist nowhere else; --force replaces it"
    );
    Ok(())
}

fn chip_parser() -> impl TypedValueParser<Value = Geometry> {
    PossibleValuesParser::new(CHIPS.map(|(name, _)| name)).try_map(|name| {
        let chip = CHIPS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
        chip.map(|(_, geometry)| *geometry).context("no such chip")
    })
}

fn parse_block(text: &str) -> Result<u32> {
    text.trim().parse().context("a block is given by its decimal number")
}
