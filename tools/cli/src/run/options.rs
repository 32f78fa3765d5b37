//! The simulator's command line, and the board that it describes.

use super::session::Session;
use crate::{LOADER, LOADER_ELF};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum, builder::NonEmptyStringValueParser};
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use stepstone_sim::{
    BootSwitch, Config, Fault, Machine, NandImage, NandPart, NorImage, NorPart, RamImage, Rule, SdCard,
    net::Server,
};

/// Board time is counted in picoseconds, which limits it.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// This much of a flat image includes its header.
const HEAD: usize = 64;

/// Run a simulated board, with its console on this terminal
#[derive(Args)]
#[command(after_help = "\
Examples:
  stepstone run                                   the built-in loader; Ctrl-] quits
  stepstone run --nand nand.img --until login: --limit 30
  stepstone run --nand nand.img --gdb 3333        then: gdb-multiarch stepstone.elf -ex 'target remote :3333'
  echo help | stepstone run

Exit status: 0 finished, 1 error, 2 bad command line, 3 out of time, 4 rule broken, 5 power cut, 130 signal.")]
pub struct Run {
    /// NAND image, whose size picks the chip; flash writes go back into it [default: a blank chip]
    #[arg(long, value_name = "IMAGE")]
    nand: Option<PathBuf>,
    /// The blank chip: k9f1208, k9f1g08, k9f2g08 or k9k8g08
    #[arg(long, default_value = "k9f1g08", conflicts_with = "nand")]
    chip: NandPart,
    /// NOR contents; flash writes go back into the file [default: the built-in loader]
    #[arg(long, value_name = "FILE")]
    nor: Option<PathBuf>,
    /// The NOR chip's type [default: sst39vf1601]
    #[arg(long, value_name = "CHIP")]
    nor_chip: Option<NorPart>,
    /// The boot switch [default: nand with --nand, otherwise nor]
    #[arg(long)]
    boot: Option<Switch>,
    /// Place a flat program in RAM and start it, as JTAG or another loader would; the address is hexadecimal
    #[arg(long, value_name = "FILE@ADDRESS", value_parser = placement)]
    ram: Option<(PathBuf, u32)>,
    /// List the hardware rules and exit
    #[arg(long)]
    list_rules: bool,
    #[command(flatten)]
    bench: Bench,
}

// What surrounds the board, whatever it runs. A doc comment here would replace the command's own in the help.
#[derive(Args)]
pub struct Bench {
    /// End with status 0 when this text appears [default: when input has ended and the board is quiet]
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new(), allow_hyphen_values = true)]
    pub until: Option<String>,
    /// Give up after this much board time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub limit: Option<Duration>,
    /// How long console, cables and flash must be still for the board to count as quiet
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "6")]
    pub quiet: Duration,
    /// Where the console goes
    #[arg(long, default_value = "stdio")]
    pub serial: Serial,
    /// Let input overrun the receiver, as on a real line
    #[arg(long)]
    no_flow_control: bool,
    /// The terminal's rate [default: any standard rate that the board picks]
    #[arg(long, value_name = "RATE", value_parser = clap::value_parser!(u32).range(300..))]
    pub baud: Option<u32>,
    /// The highest rate that the serial line passes
    #[arg(long, value_name = "RATE")]
    pub max_baud: Option<u32>,
    /// Put this image of a whole SD card in the slot; it is only read
    #[arg(long, value_name = "IMAGE")]
    sd: Option<PathBuf>,
    /// Plug the board into a simulated network whose DHCP and TFTP server, 10.0.2.2, offers this folder
    #[arg(long, value_name = "DIR")]
    tftp: Option<PathBuf>,
    /// Hold a key of the board down, such as K1
    #[arg(long, value_name = "KEY", ignore_case = true)]
    press: Vec<Key>,
    /// Leave the flash image files as they are
    #[arg(long)]
    no_save: bool,

    /// Wait for gdb on this port of 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "PORT", help_heading = "Debugging")]
    pub gdb: Option<u16>,
    /// Take symbols from an ELF file, for diagnoses, the trace and the profile
    #[arg(long, value_name = "ELF", alias = "symbols", help_heading = "Debugging")]
    pub elf: Vec<PathBuf>,
    /// Write how the run ended, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Debugging")]
    pub report: Option<PathBuf>,
    /// Write every access to a register
    #[arg(long, value_name = "FILE", help_heading = "Debugging")]
    pub trace: Option<PathBuf>,
    /// Trace only registers whose names start like this, as in NF,CLK
    #[arg(
        long,
        value_name = "PREFIX",
        value_delimiter = ',',
        requires = "trace",
        help_heading = "Debugging"
    )]
    pub trace_only: Vec<String>,
    /// Write where board time went, by symbol
    #[arg(long, value_name = "FILE", help_heading = "Debugging")]
    pub profile: Option<PathBuf>,

    /// Carry on as silicon would when these rules are broken; `legacy` names those that older loaders break, `all` every one
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rules, help_heading = "Rules and faults")]
    relax: Vec<Vec<Rule>>,
    /// Stop on these advisory rules too
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rules, help_heading = "Rules and faults")]
    enforce: Vec<Vec<Rule>>,
    #[arg(long, value_delimiter = ',', help_heading = "Rules and faults")]
    #[arg(help = format!("Give the flash a defect, and leave its files as they are: {}", Fault::FORMS))]
    fault: Vec<Fault>,
    /// Write the flash back to its files in spite of --fault, defects and all
    #[arg(long, requires = "fault", conflicts_with = "no_save", help_heading = "Rules and faults")]
    save_faults: bool,
    /// End the run by cutting the power at a board time, or half-way through the Nth program or erase
    #[arg(long, value_name = "SECONDS|write:N", value_parser = power_cut, help_heading = "Rules and faults")]
    pub power_cut: Option<PowerCut>,
    /// Seeds the noise in RAM and the damage that faults do
    #[arg(long, default_value_t = 0, help_heading = "Rules and faults")]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Switch {
    Nand,
    Nor,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Serial {
    /// Standard input and output
    Stdio,
    /// A new pseudo-terminal, whose name is printed
    Pty,
}

#[derive(Clone, Copy, ValueEnum)]
enum Key {
    K1,
    K2,
    K3,
    K4,
    K5,
    K6,
}

#[derive(Clone, Copy)]
pub enum PowerCut {
    At(Duration),
    /// During this flash write, counting from 1.
    InWrite(usize),
}

impl Run {
    pub fn run(&self) -> Result<ExitCode> {
        if self.list_rules {
            let line = |rule: Rule| {
                format!(
                    "{rule:22} {}{}\n",
                    rule.summary(),
                    if rule.is_advisory() { " (advisory)" } else { "" }
                )
            };
            stdout().write_all(Rule::all().map(line).collect::<String>().as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        self.bench.check_outputs(self.inputs())?;
        let config = self.config()?;
        let in_ram = config.ram.as_ref().map(|ram| ram.bytes.starts_with(LOADER));
        let boot = config.boot;
        let machine = self.bench.machine(config)?;
        // The header has the whole image's checksum, so the image's start tells one build from another.
        let head = &LOADER[..HEAD];
        let is_ours = in_ram.unwrap_or_else(|| match boot {
            BootSwitch::Nand => machine.nand().data(0, HEAD) == head,
            BootSwitch::Nor => machine.nor().starts_with(head),
        });
        let mut session = Session::new(machine, &self.bench, None)?;
        if is_ours {
            session.add_symbols(LOADER_ELF.into())?;
        }
        session.run()
    }

    fn config(&self) -> Result<Config> {
        if let Some(nor) = &self.nor {
            flat_program(nor)?;
        }
        let ram = self
            .ram
            .as_ref()
            .map(|(path, address)| flat_program(path).map(|bytes| RamImage { address: *address, bytes }));
        let defaults = Config::default();
        Ok(Config {
            nand: self.nand.clone().map_or(NandImage::Blank(self.chip), NandImage::File),
            nor: self.nor.clone().map_or_else(|| NorImage::Bytes(LOADER.into()), NorImage::File),
            nor_part: self.nor_chip.unwrap_or(defaults.nor_part),
            boot: match (self.boot, &self.nand) {
                (Some(Switch::Nand), _) | (None, Some(_)) => BootSwitch::Nand,
                (Some(Switch::Nor), _) | (None, None) => BootSwitch::Nor,
            },
            ram: ram.transpose()?,
            ..defaults
        })
    }

    /// The files that hold the board's contents.
    fn inputs(&self) -> impl Iterator<Item = &Path> {
        [self.nand.as_deref(), self.nor.as_deref(), self.ram.as_ref().map(|(path, _)| path.as_path())]
            .into_iter()
            .flatten()
    }
}

impl Bench {
    /// Builds the board of `config` on this bench.
    pub fn machine(&self, config: Config) -> Result<Machine> {
        let mut machine = Machine::new(Config {
            seed: self.seed,
            faults: self.fault.clone(),
            relaxed: self.relax.concat(),
            enforced: self.enforce.concat(),
            flow_control: !self.no_flow_control,
            baud: self.baud,
            max_baud: self.max_baud,
            ..config
        })?;
        machine.lock_nand_file(self.saves())?;
        if let Some(path) = &self.sd {
            machine.set_card(Some(
                SdCard::open(path).with_context(|| format!("cannot use {} as an SD card", path.display()))?,
            ));
        }
        if let Some(path) = &self.tftp {
            machine
                .plug_network(Server::new(path).with_context(|| format!("cannot serve {}", path.display()))?);
        }
        for &key in &self.press {
            use stepstone_sim::Key::*;
            machine.press([K1, K2, K3, K4, K5, K6][key as usize]);
        }
        Ok(machine)
    }

    /// Whether flash writes go back into the files. A defect that was only to be tried out must not stay in them.
    pub fn saves(&self) -> bool {
        !self.no_save && !self.faults_forbid_saving()
    }

    pub fn faults_forbid_saving(&self) -> bool {
        !self.fault.is_empty() && !self.save_faults && !self.no_save
    }

    /// Checks, before any time is spent, that each record has a place and would not replace one of the inputs.
    pub fn check_outputs<'a>(&'a self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        let inputs = inputs.chain(self.elf.iter().chain(&self.sd).map(PathBuf::as_path));
        let inputs: Vec<_> = inputs.filter_map(|path| path.canonicalize().ok()).collect();
        for output in [&self.report, &self.trace, &self.profile].into_iter().flatten() {
            let is_input = output.canonicalize().is_ok_and(|path| inputs.contains(&path));
            let folder =
                output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            ensure!(
                folder.is_dir() && !output.is_dir(),
                "cannot write {}: it names no file in a folder that exists",
                output.display()
            );
            ensure!(!is_input, "{} is an input of this run, and would be overwritten", output.display());
        }
        Ok(())
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn flat_program(path: &Path) -> Result<Vec<u8>> {
    let bytes = read(path)?;
    ensure!(!bytes.is_empty(), "{} is empty", path.display());
    ensure!(
        !bytes.starts_with(b"\x7fELF"),
        "{} is an ELF file: give the flat .bin, or use `stepstone exec`",
        path.display()
    );
    Ok(bytes)
}

fn placement(text: &str) -> Result<(PathBuf, u32)> {
    let Some((file, address)) = text.rsplit_once('@') else {
        bail!("write FILE@ADDRESS, as in program.bin@0x30000000")
    };
    Ok((file.into(), self::address(address)?))
}

pub fn address(text: &str) -> Result<u32> {
    stepstone_io::number::hex(text.trim()).ok_or_else(|| anyhow!("{text:?} is not a hexadecimal address"))
}

fn seconds(text: &str) -> Result<Duration> {
    let time = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|&time| time <= LONGEST)
        .ok_or_else(|| anyhow!("write a number of seconds from 0 to {}", LONGEST.as_secs()))
}

fn rules(name: &str) -> Result<Vec<Rule>> {
    Ok(match name.trim() {
        "all" => Rule::all().collect(),
        "legacy" => Rule::LEGACY.into(),
        name => vec![name.parse()?],
    })
}

fn power_cut(text: &str) -> Result<PowerCut> {
    match text.trim().strip_prefix("write:").map(str::parse) {
        Some(Ok(count @ 1..)) => Ok(PowerCut::InWrite(count)),
        Some(_) => bail!("the first write is write:1"),
        None => seconds(text).map(PowerCut::At),
    }
}
