//! The options that `run` and `exec` share, and the board that they describe.

use super::controls::Script;
use super::line::Serial;
use super::values::{PowerCut, power_cut, ram_size, rules, seconds};
use anyhow::{Context, Result, ensure};
use clap::{Args, builder::NonEmptyStringValueParser};
use std::path::{Path, PathBuf};
use std::time::Duration;
use stepstone_sim::{BoardModel, Config, Fault, Machine, RamSize, Rule, SdCard, net::Server};

const FAULT_HELP: &str = "\
Give the simulated hardware a defect, to see how software copes, as in bad:9,wear:5
Flash writes are then not saved to the image files, unless --save-faults is given
  bad:BLOCK                  a NAND block is bad from the factory
  bad-second:BLOCK           the same, but marked only in its second page
  flip:PAGE:BYTE:BIT         one NAND bit is wrong until its block is erased
  stuck:PAGE:BYTE:BIT:VALUE  one NAND bit always reads as VALUE, 0 or 1
  fail-program:PAGE          every write of this NAND page fails
  fail-erase:BLOCK           every erase of this NAND block fails
  wear:PERCENT               this share of all 512-byte sectors has one wrong bit
  disturb:READS              a block gains a wrong bit after each READS page reads
  unstable                   a cut or failed write leaves bits that read at random
  one-program                a page may be written only once between erases
  slowest                    NAND and NOR take the longest times allowed
  dma-stall:TRANSFERS        DMA hangs after this many transfers
  dma-garble:TRANSFERS       one DMA transfer in this many has a wrong byte
  ethernet-id:READS          the Ethernet chip gives a wrong ID this many times";

// What surrounds the board, whatever it runs. A doc comment here would replace the command's own in the help.
#[derive(Args)]
pub struct Bench {
    /// The board, with its wiring and its usual chips: mini2440, jz2440 or tq2440
    #[arg(long, default_value = "mini2440")]
    board: BoardModel,
    /// The board's SDRAM: 64 or 128
    #[arg(long, value_name = "MIB", value_parser = ram_size, default_value = "64")]
    ram_size: RamSize,
    /// End with status 0 when this text appears [default: when input has ended and the board is quiet]
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new(), allow_hyphen_values = true)]
    pub until: Option<String>,
    /// Run for this much board time, and end with status 0
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds, conflicts_with_all = ["until", "limit"])]
    pub length: Option<Duration>,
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
    /// Put this image of a whole SD card in the slot; the file is only read, unless --save-sd is given
    #[arg(long, value_name = "IMAGE")]
    pub sd: Option<PathBuf>,
    /// When the run ends, put what the board wrote to the card into its file
    #[arg(long, requires = "sd")]
    pub save_sd: bool,
    /// Plug the board into a simulated network whose DHCP and TFTP server, 10.0.2.2, offers this folder
    #[arg(long, value_name = "DIR")]
    tftp: Option<PathBuf>,
    /// Offer this folder as / on that server by NFS, and without --tftp by TFTP too; the board may change it
    #[arg(long, value_name = "DIR")]
    nfs: Option<PathBuf>,
    /// Leave the flash image files as they are
    #[arg(long)]
    no_save: bool,

    /// Show the board as a page for a browser on this computer, and run at the board's own pace until told to stop
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    #[arg(help_heading = "Controls")]
    pub view: Option<u16>,
    /// When the run ends, write what the LCD shows
    #[arg(long, value_name = "FILE.png", help_heading = "Controls")]
    pub screenshot: Option<PathBuf>,
    #[command(flatten)]
    pub script: Script,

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
    /// Stop also for the small misses that real boards survive
    #[arg(long, help_heading = "Rules and faults")]
    strict: bool,
    /// Stop for any miss of these rules, even if they are advisory
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rules, help_heading = "Rules and faults")]
    enforce: Vec<Vec<Rule>>,
    #[arg(long, value_delimiter = ',', help_heading = "Rules and faults")]
    #[arg(help = FAULT_HELP)]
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

impl Bench {
    /// The board that was asked for, with blank chips.
    pub fn config(&self) -> Config {
        Config { ram_size: self.ram_size, ..Config::for_board(self.board) }
    }

    /// Builds the board of `config` on this bench.
    pub fn machine(&self, config: Config) -> Result<Machine> {
        let mut machine = Machine::new(Config {
            seed: self.seed,
            faults: self.fault.clone(),
            relaxed: self.relax.concat(),
            enforced: self.enforce.concat(),
            forgiving: !self.strict,
            flow_control: !self.no_flow_control,
            baud: self.baud,
            max_baud: self.max_baud,
            ..config
        })?;
        machine.lock_files(self.saves())?;
        if let Some(path) = &self.sd {
            let card = if self.save_sd { SdCard::open_to_save(path) } else { SdCard::open(path) };
            machine.set_card(Some(
                card.with_context(|| format!("cannot use {} as an SD card", path.display()))?,
            ));
        }
        if let Some(path) = self.tftp.as_ref().or(self.nfs.as_ref()) {
            let cannot_serve = |path: &Path| format!("cannot serve {}", path.display());
            let server = Server::new(path).with_context(|| cannot_serve(path))?;
            machine.plug_network(match &self.nfs {
                Some(path) => server.with_nfs(path).with_context(|| cannot_serve(path))?,
                None => server,
            });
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
        for output in [&self.report, &self.trace, &self.profile, &self.screenshot].into_iter().flatten() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_explains_every_form_of_fault() {
        let listed = FAULT_HELP.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        assert_eq!(listed.collect::<Vec<_>>().join(", "), Fault::FORMS);
    }
}
