//! `stepstone image`: builds a NAND image file.

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use stepstone_formats::image::Kind;
use stepstone_formats::program;
use stepstone_image::{Builder, CHIPS, geometry_of_file, pack_kernel_with};
use stepstone_io::text::Shown;
use stepstone_nand::Geometry;

/// See [`stamp`].
const STAMP_NANOS: u32 = 2_440_100;

const EXAMPLES: &str = "\
Examples:
  stepstone image -o nand.img
  stepstone image --kernel Image --initrd initramfs.cpio.gz --set bootargs=console=ttySAC0 -o nand.img
  stepstone image --chip k9f2g08 --ab --kernel zImage --root root.ubi --set nand_ecc=hard -o nand.img
  stepstone image --loader build/examples/relocate.elf --bad-blocks 4,17 -o nand.img";

/// Build a NAND image: each page followed by its spare bytes, as the simulator, MAME, QEMU and OpenOCD take it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Image {
    /// The chip: 64 MiB, 128 MiB, 256 MiB or 1 GiB
    #[arg(long, default_value = "k9f1g08", ignore_case = true, value_parser = chip_parser())]
    chip: Geometry,
    /// What the board starts: an ELF file, a flat image or another loader's binary [default: Stepstone]
    #[arg(long, value_name = "FILE")]
    loader: Option<PathBuf>,
    /// A zImage, a uImage, or a raw Image, which is packed with LZ4
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    /// An initrd or initramfs, which joins the kernel in a multi-file uImage
    #[arg(long, value_name = "FILE", requires = "kernel")]
    initrd: Option<PathBuf>,
    /// Store the kernel unchecked and as it is, as the factory does; so it always is for another loader
    #[arg(long, requires = "kernel", conflicts_with = "initrd")]
    bare: bool,
    /// A JFFS2, UBI or YAFFS2 image
    #[arg(long, value_name = "FILE")]
    root: Option<PathBuf>,
    /// Lay out two slots for updates, each with the kernel and the root
    #[arg(long)]
    ab: bool,
    /// Save a setting; an empty value removes it
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting)]
    set: Vec<(String, String)>,
    /// Mark these blocks bad, by number
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_block)]
    bad_blocks: Vec<u32>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace that file whatever it holds; otherwise only an unchanged image from this command is replaced
    #[arg(short, long)]
    force: bool,
}

impl Image {
    pub fn run(self) -> Result<()> {
        let image = self.build()?.finish()?;
        if !self.force {
            check_replaceable(&self.output)?;
        }
        let saved = image.save(&self.output).and_then(|()| stamp(&self.output));
        saved.with_context(|| format!("cannot write {}", self.output.display()))
    }

    fn build(&self) -> Result<Builder> {
        let mut builder = Builder::new(self.chip);
        for &block in &self.bad_blocks {
            builder.bad_block(block).context("--bad-blocks")?;
        }
        if self.ab {
            builder.two_slots()?;
        }
        for (name, value) in &self.set {
            builder.set(name, value).with_context(|| format!("--set {name}"))?;
        }
        let slots: &[&str] = if builder.partitions()?.has_slots() { &["_a", "_b"] } else { &[""] };
        ensure!(!self.ab || slots.len() == 2, "with --ab, mtdparts must have kernel_a and kernel_b");

        let loader = match &self.loader {
            Some(path) => program(read(path)?).with_context(|| about("--loader", path))?,
            None => crate::LOADER.to_vec(),
        };
        builder.loader(&loader).context("--loader")?;

        if let Some(path) = &self.kernel {
            let (kernel, initrd) = (read(path)?, self.initrd.as_deref().map(read).transpose()?);
            let is_bare = self.bare || (program::verify(&loader).is_err() && initrd.is_none());
            let kernel = if is_bare { Ok(kernel) } else { pack_kernel_with(&kernel, initrd.as_deref()) };
            let kernel = kernel.with_context(|| about("--kernel", path))?;
            let put = if is_bare { Builder::write } else { Builder::install };
            for slot in slots {
                put(&mut builder, &format!("kernel{slot}"), &kernel)
                    .with_context(|| about("--kernel", path))?;
            }
        }
        if let Some(path) = &self.root {
            let root = read(path)?;
            for slot in slots {
                builder.install(&format!("root{slot}"), &root).with_context(|| about("--root", path))?;
            }
        }
        Ok(builder)
    }
}

/// The bytes that go to the start of the chip.
fn program(file: Vec<u8>) -> Result<Vec<u8>> {
    match (Kind::of(&file), program::verify(&file)) {
        (Kind::Elf, _) => Ok(stepstone_build::flatten(&file)?),
        (_, Ok(image)) => Ok(image.to_vec()),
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
        stdin().is_terminal() && stderr().is_terminal(),
        "{path} may hold settings and files that exist nowhere else; --force replaces it"
    );
    eprint!("Replace {path}, and lose what it holds? [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim(), "y" | "Y" | "yes"), "{path} is left as it was");
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn about(option: &str, path: &Path) -> String {
    format!("{option} {}", path.display())
}

fn chip_parser() -> impl TypedValueParser<Value = Geometry> {
    PossibleValuesParser::new(CHIPS.map(|(name, _)| name)).try_map(|name| {
        let chip = CHIPS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
        chip.map(|(_, geometry)| *geometry).context("no such chip")
    })
}

fn parse_setting(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn parse_block(text: &str) -> Result<u32> {
    text.trim().parse().context("a block is given by its decimal number")
}
