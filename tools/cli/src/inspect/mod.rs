//! `stepstone inspect`: what a file holds, and whether it is sound.

mod elf;
mod kernel;
mod nand;
mod program;
mod root;
mod start;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use stepstone_checks::Packing;
use stepstone_formats::image::{FileSystem, Kind};
use stepstone_formats::program::Header;
use stepstone_image::{ImageFile, Input, LARGEST_FILE, geometry_of_file};
use stepstone_storage::install::PIECE_SIZE;

const EXAMPLES: &str = "\
The exit status is 0 if the file is sound, and 1 if not.

Examples:
  stepstone inspect build/stepstone.elf
  stepstone inspect uImage
  stepstone inspect --json nand.img";

/// Show what an ELF file, flat image, kernel, root or NAND image holds, and whether it is sound
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Inspect {
    /// The file
    file: PathBuf,
    /// Write JSON, for programs
    #[arg(long)]
    json: bool,
}

/// What is wrong with a file, a sentence each.
type Problems = Vec<String>;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    contents: Contents,
    sound: bool,
    problems: Problems,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Contents {
    Elf(elf::Elf),
    FlatImage(program::Program),
    Kernel(kernel::Kernel),
    FileSystem(root::Root),
    NandImage(nand::Nand),
    BareProgram { size: usize },
    Unknown { size: usize },
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let mut problems = Problems::new();
        let contents = examine(&self.file, &mut problems)
            .with_context(|| format!("cannot read {}", self.file.display()))?;
        let report = Report { contents, sound: problems.is_empty(), problems };
        let text = if self.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
        writeln!(std::io::stdout(), "{text}")?;
        ensure!(report.sound, "{} is not sound", self.file.display());
        Ok(())
    }
}

fn examine(path: &Path, problems: &mut Problems) -> Result<Contents> {
    let metadata = path.metadata()?;
    if geometry_of_file(metadata.len()).is_ok() {
        let file = File::open(path)?;
        let mut chip = ImageFile::open(&file)?;
        let nand = nand::Nand::examine(&mut chip, problems);
        chip.failure()?;
        return Ok(Contents::NandImage(nand?));
    }
    ensure!(metadata.is_file(), "it is not a regular file");
    let input = Input::open(path, LARGEST_FILE)?;
    let mut file = input.pieces(PIECE_SIZE).next().transpose()?.unwrap_or_default();
    match (Kind::of(&file), FileSystem::of(&file)) {
        (Kind::Elf | Kind::ZImage | Kind::UImage | Kind::RawImage | Kind::DeviceTree, _) => {
            file = input.read()?
        }
        (_, FileSystem::Other) if Header::read(&file).is_ok() => file = input.read()?,
        (_, FileSystem::Other) => {}
        _ => return Ok(Contents::FileSystem(root::Root::examine(&input, problems)?)),
    }
    Ok(match (program::Program::examine(&file, problems), Kind::of(&file)) {
        (Some(program), _) => Contents::FlatImage(program),
        (_, Kind::Elf) => Contents::Elf(elf::Elf::examine(&file, problems)?),
        (_, Kind::ZImage | Kind::UImage | Kind::RawImage | Kind::DeviceTree) => {
            Contents::Kernel(kernel::Kernel::examine(&file, "", problems).0)
        }
        (_, Kind::Unknown) if start::looks_like_arm_code(&file) => {
            Contents::BareProgram { size: input.length() as usize }
        }
        (_, kind) => {
            problems.push(match Packing::of(&file) {
                Some(packing) => format!("it is packed with {}; unpack it first", packing.name()),
                None => {
                    format!("it is {}, and not the size of a NAND chip with its spare bytes", kind.name())
                }
            });
            Contents::Unknown { size: input.length() as usize }
        }
    })
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.contents {
            Contents::Elf(elf) => write!(f, "{elf}"),
            Contents::FlatImage(program) => writeln!(f, "{program}"),
            Contents::Kernel(kernel) => writeln!(f, "{kernel}"),
            Contents::FileSystem(root) => writeln!(f, "{root}"),
            Contents::NandImage(nand) => write!(f, "{nand}"),
            Contents::BareProgram { size } => writeln!(
                f,
                "bare ARM code, {size} bytes; it has no header or checksum, so only its start was looked at\n\
                 Inspect its ELF file to see where each part is stored and where it runs."
            ),
            Contents::Unknown { size } => writeln!(f, "{size} bytes"),
        }?;
        if self.sound {
            return write!(f, "\nSound.");
        }
        self.problems.iter().try_for_each(|problem| write!(f, "\nProblem: {problem}"))
    }
}

/// The items with commas between them, or `none`.
fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
