//! Measures Stepstone and its peers side by side. docs/speed.md gives the method.

mod barebox;
mod boots;
mod cables;
mod chart;
mod commands;
mod conditions;
mod console;
mod factory;
mod host;
mod limits;
mod loaders;
mod phases;
mod runtime;
mod splash;
mod table;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use conditions::Conditions;
use loaders::{Habit, Loader};
use std::fs;
use std::path::{Path, PathBuf};
use stepstone_build::{Firmware, write_output};
use stepstone_checks::pack::{KernelFiles, Repacking};
use stepstone_formats::image::uimage;
use table::Report;

/// In the page that `--update` rewrites, everything after this line is replaced.
const MARKER: &str = "<!-- `make bench` writes the rest of this page. -->\n";

/// Measures Stepstone, and any peers that are given, in the simulator.
#[derive(Parser)]
struct Options {
    /// vboot.bin; measured as shipped, and with its fixed length cut to the kernel's
    #[arg(long, value_name = "FILE")]
    vboot: Option<PathBuf>,
    /// FriendlyARM's U-Boot, which boots a zImage from 0x60000; measured as shipped, and reading only the kernel's length
    #[arg(long, value_name = "FILE")]
    u_boot: Option<PathBuf>,
    /// A U-Boot for the Mini2440 that has `ext2load`, such as 1.3.2; only that command is measured on it
    #[arg(long, value_name = "FILE")]
    u_boot_ext2: Option<PathBuf>,
    /// barebox for the Mini2440, at most 256 KiB; it is set up from its shell, and named after the file
    #[arg(long, value_name = "FILE")]
    barebox: Vec<PathBuf>,
    /// Any other loader that boots a bare zImage from 0x60000 unasked, skipping 128 KiB for a bad block as vboot does
    #[arg(long, value_name = "FILE")]
    peer: Vec<PathBuf>,
    /// A zImage of your own, such as the vendor's, to time beside the reference kernel's
    #[arg(long, value_name = "FILE")]
    zimage: Vec<PathBuf>,
    /// Measure only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Show where Stepstone's time goes in boots and commands, by function, and nothing else
    #[arg(long)]
    profile: bool,
    /// Write the figures into this page, and the chart beside it
    #[arg(long, value_name = "PAGE", conflicts_with_all = ["only", "profile"])]
    update: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Reference,
    Repacked,
    Forms,
    Features,
    System,
    Zimage,
    Sensitivity,
    StartUp,
    Splash,
    Commands,
    Serial,
    Cables,
    Runtime,
    Host,
}

/// A kernel in its three forms.
struct Linux {
    image: Vec<u8>,
    zimage: Vec<u8>,
    packed: Vec<u8>,
}

impl Linux {
    /// The kernel as `stepstone image` takes it out of a zImage. A peer's boot shows that it is the same.
    fn from_zimage(zimage: Vec<u8>) -> Result<Self> {
        let files = KernelFiles { kernel: &zimage, ..KernelFiles::default() };
        let (packed, repacking) = stepstone_image::repack_kernel(files, u32::MAX)?;
        ensure!(repacking == Some(Repacking::Done), "this zImage cannot be repacked: {repacking:?}");
        let mut image = vec![0; stepstone_image::BOOT_RAM.len() as usize];
        let length = stepstone_fast::unpack::lz4(&mut &packed[uimage::HEADER_SIZE..], &mut image);
        image.truncate(length.ok().context("the repacked kernel does not unpack")?);
        Ok(Self { image, zimage, packed })
    }
}

fn firmware() -> &'static Firmware {
    &stepstone_board_tests::loaders().small
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (image, zimage) =
        (fs::read(stepstone_interop::linux::image())?, fs::read(stepstone_interop::linux::zimage())?);
    let linux = &Linux { packed: stepstone_image::pack_kernel(&image)?, image, zimage };
    let loaders = &loaders(&options)?;
    if options.profile {
        let packed = boots::unpacked(&loaders[0], Conditions::USUAL, linux)?;
        for boot in [packed, boots::zimage(&loaders[0], Conditions::USUAL, linux.zimage.len())?] {
            println!("{} ms\n{:.20}", table::ms(boot.total()), boot.profile.expect("ours is profiled"));
        }
        return commands::measure(&mut Report::default(), linux, true);
    }

    let with_ext2 =
        options.u_boot_ext2.as_ref().map(|path| Loader::read("U-Boot for `ext2load`", Habit::UBoot, path));
    let with_ext2 = with_ext2.transpose()?;
    let mut zimages = vec![("Reference".to_owned(), linux.zimage.clone())];
    for path in &options.zimage {
        let file = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        zimages.push((format!("`{}`", path.file_name().unwrap_or_default().display()), file));
    }
    let report = &mut Report::default();
    let mut chart = String::new();
    for part in
        Part::value_variants().iter().filter(|part| options.only.is_empty() || options.only.contains(part))
    {
        match part {
            Part::Reference => chart = chart::svg(&boots::reference(report, loaders, linux)?),
            Part::Forms => boots::forms(report, &loaders[0], linux)?,
            Part::Repacked => boots::from_zimages(report, loaders, &zimages)?,
            Part::Features => boots::features::measure(report, linux)?,
            Part::System => boots::system::measure(report, loaders)?,
            Part::Zimage => boots::same_zimage(report, loaders),
            Part::Sensitivity => boots::sensitivity(report, loaders, linux),
            Part::StartUp => {
                boots::start_up(report, loaders).and_then(|()| boots::ceiling(report, &loaders[0]))?
            }
            Part::Splash => splash::measure(report)?,
            Part::Commands => commands::measure(report, linux, false)?,
            Part::Serial => cables::serial(report, linux)?,
            Part::Cables => cables::network_and_card(report, loaders, with_ext2.as_ref(), linux)?,
            Part::Runtime => runtime::measure(report)?,
            Part::Host => host::measure(report)?,
        }
    }
    report.table("The images measured", "As they were given.", &["Loader", "Bytes", "SHA-256"]);
    for loader in loaders
        .iter()
        .chain(&with_ext2)
        .filter(|loader| !matches!(loader.habit, Habit::CutVboot | Habit::CutUBoot))
    {
        report.row(&[loader.name.clone(), loader.image.len().to_string(), loader.sha256()]);
    }
    options.update.map_or(Ok(()), |page| update(&page, report, &chart))
}

/// Ours, then the peers.
fn loaders(options: &Options) -> Result<Vec<Loader>> {
    let mut loaders = vec![Loader::ours()];
    for (path, name, habit) in [
        (&options.vboot, "vboot, cut", Habit::CutVboot),
        (&options.vboot, "vboot", Habit::Bare),
        (&options.u_boot, "U-Boot, cut", Habit::CutUBoot),
        (&options.u_boot, "U-Boot", Habit::UBoot),
    ] {
        loaders.extend(path.as_ref().map(|path| Loader::read(name, habit, path)).transpose()?);
    }
    for (paths, habit) in
        [(&options.barebox, Habit::Barebox(barebox::Form::ZImageByBootm)), (&options.peer, Habit::Bare)]
    {
        for path in paths {
            loaders.push(Loader::read(&path.file_stem().unwrap_or_default().to_string_lossy(), habit, path)?);
        }
    }
    Ok(loaders)
}

fn update(page: &Path, report: &Report, chart: &str) -> Result<()> {
    let old = fs::read_to_string(page).with_context(|| format!("cannot read {}", page.display()))?;
    let (method, _) =
        old.split_once(MARKER).with_context(|| format!("{} lacks the line {MARKER}", page.display()))?;
    write_output(&page.with_file_name("boot-phases.svg"), chart.as_bytes())?;
    Ok(write_output(page, [method, MARKER, &report.0].concat().as_bytes())?)
}
