//! Downloads by serial line, Ethernet and SD card, in board time.

use crate::Linux;
use crate::conditions::Conditions;
use crate::loaders::{Habit, Loader, stop_u_boot};
use crate::table::{Report, ms, percent, times};
use anyhow::{Result, ensure};
use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use stepstone_board_tests::{Board, Cable, LOAD_ADDRESS, Setup};
use stepstone_interop::{program, run};
use stepstone_io::text::Shown;
use stepstone_remote::{Link, Options};
use stepstone_shell::PROMPT;
use stepstone_sim::SdCard;
use stepstone_sim::net::{Frame, Network, Server};
use stepstone_transfer::modem::{READY, Sender};

const BITS_PER_BYTE: f64 = 10.0;

pub fn serial(report: &mut Report, linux: &Linux) -> Result<()> {
    let note = "The reference Image. `stepstone flash` also catches the prompt, installs and verifies.";
    report.table(
        "Serial line",
        note,
        &["Route", "Time, ms", "Share of the line rate", "Against `loady` at 115200"],
    );
    let mut slowest = None;
    for rate in [115_200, 921_600] {
        let time = loady(&linux.image, rate)?;
        let line = Duration::from_secs_f64(linux.image.len() as f64 * BITS_PER_BYTE / f64::from(rate));
        let ratio = times(*slowest.get_or_insert(time), time);
        report.row(&[format!("`loady` at {rate}"), ms(time), percent(line, time), ratio]);
    }
    for max_baud in [921_600, 230_400] {
        let mut board = Setup::default().config(|config| config.max_baud = Some(max_baud)).start();
        // Trying a rate that the line cannot pass is how the host finds that out.
        board.relax(stepstone_sim::Rule::UartLineRate);
        board.relax(stepstone_sim::Rule::UartBaud);
        let files = [("kernel", &linux.image[..])];
        Link::connect(&mut Cable::new(&mut board), Options::default(), &mut |_| {})?.flash(&files)?;
        let ratio = times(slowest.unwrap_or_default(), board.now());
        report.row(&[
            format!("`stepstone flash`, line good for {max_baud}"),
            ms(board.now()),
            String::new(),
            ratio,
        ]);
    }
    Ok(())
}

fn loady(file: &[u8], rate: u32) -> Result<Duration> {
    let mut board = Setup::default().prompt();
    board.type_line(&format!("loady {LOAD_ADDRESS:x} {rate}"));
    board.wait_for(&format!("{READY}\r\n"));
    board.set_baud(Some(rate));
    let start = board.now();
    let cable = &mut Cable::new(&mut board);
    let mut sender = Sender::ymodem(cable, file.len() as u32).map_err(Shown)?;
    sender.write(file).and_then(|()| sender.finish()).map_err(Shown)?;
    ensure!(board.memory(LOAD_ADDRESS, file.len()) == file, "loady damaged the file");
    Ok(board.now() - start)
}

/// Each command, with where the file goes. The card has FAT32 in partition 1 and ext2 in partition 2.
const DOWNLOADS: [(&str, &str); 4] = [
    ("tftp", "tftp 31000000 "),
    ("nfs", "nfs 31000000 10.0.2.2:/boot/"),
    ("fatload", "fatload mmc 1 31000000 "),
    ("ext2load", "ext2load mmc 0:2 31000000 /"),
];
const SMALL_FILE: usize = 16 << 10;

/// FriendlyARM's U-Boot has no `ext2load`, so that is measured on `with_ext2`, another build.
pub fn network_and_card(
    report: &mut Report,
    loaders: &[Loader],
    with_ext2: Option<&Loader>,
    linux: &Linux,
) -> Result<()> {
    let note = "The reference zImage and its first 16 KiB, with default settings. The network is timed from the first IP \
                packet, so without the wait for the link; the card from Enter, after `mmcinit`. U-Boot is FriendlyARM's, \
                but 1.3.2 for `ext2load`.";
    report.table(
        "Ethernet and SD card",
        note,
        &["Command", "File, KiB", "Stepstone, ms", "U-Boot, ms", "Stepstone is"],
    );
    let (folder, files) =
        (tempfile::tempdir()?, [("small", &linux.zimage[..SMALL_FILE]), ("large", &linux.zimage)]);
    make_files(folder.path(), &files)?;
    let u_boot = loaders.iter().find(|loader| loader.habit == Habit::UBoot);
    let start =
        |loader: Option<&Loader>| loader.map(|loader| Downloader::new(loader, folder.path())).transpose();
    let (mut ours, mut u_boot, mut with_ext2) =
        (Downloader::new(&loaders[0], folder.path())?, start(u_boot)?, start(with_ext2)?);
    for (command, line) in DOWNLOADS {
        for (name, file) in files {
            let (line, peer) =
                (format!("{line}{name}"), if command == "ext2load" { &mut with_ext2 } else { &mut u_boot });
            let (time, theirs) =
                (ours.time(&line, file)?, peer.as_mut().map(|peer| peer.time(&line, file)).transpose()?);
            let [theirs, ratio] = theirs.map(|theirs| [ms(theirs), times(theirs, time)]).unwrap_or_default();
            report.row(&[format!("`{command}`"), (file.len() >> 10).to_string(), ms(time), theirs, ratio]);
        }
    }
    Ok(())
}

/// A loader at its prompt, with a network and a card.
struct Downloader {
    board: Board,
    prompt: &'static str,
    server: Arc<Mutex<Stopwatch>>,
}

impl Downloader {
    fn new(loader: &Loader, folder: &Path) -> Result<Self> {
        let mut board = loader.setup(Conditions::USUAL).start();
        let server = Server::new(&folder.join("boot"))?.with_nfs(folder)?;
        let server = board.plug_network(Stopwatch { server, started: None });
        board.set_card(Some(SdCard::open(&folder.join("card"))?));
        let prompt = if loader.is_ours() {
            board.stop_at_prompt();
            PROMPT
        } else {
            stop_u_boot(&mut board)?
        };
        // U-Boot 1.3.2 loses the first key.
        for line in ["  setenv ipaddr 10.0.2.15; setenv serverip 10.0.2.2", "mmcinit", "mmc init"] {
            board.send(format!("{line}\r"));
            board.wait_for(prompt);
        }
        Ok(Self { board, prompt, server })
    }

    fn time(&mut self, line: &str, file: &[u8]) -> Result<Duration> {
        const ADDRESS: u32 = 0x3100_0000;
        self.board.put(ADDRESS, &vec![0; file.len()]);
        self.board.type_line(line);
        let entered = self.board.now();
        self.board.wait_for(self.prompt);
        ensure!(
            self.board.memory(ADDRESS, file.len()) == file,
            "`{line}` failed:\n{}",
            self.board.transcript()
        );
        Ok(self.board.now() - self.server.lock().expect("only we hold it").started.take().unwrap_or(entered))
    }
}

fn make_files(folder: &Path, files: &[(&str, &[u8])]) -> Result<()> {
    fs::create_dir(folder.join("boot"))?;
    files.iter().try_for_each(|(name, bytes)| fs::write(folder.join("boot").join(name), bytes))?;
    File::create(folder.join("card"))?.set_len(1 << 30)?;
    fs::write(folder.join("table"), "1M,511M,c\n512M,,83\n")?;
    run(program("sfdisk").current_dir(folder).arg("card").stdin(File::open(folder.join("table"))?));
    // U-Boot 1.3.2 knows only inodes of 128 bytes.
    for line in [
        "mkfs.vfat -F 32 --offset 2048 card 523264",
        "mcopy -i card@@1M boot/small boot/large ::",
        "mke2fs -t ext2 -I 128 -d boot -E offset=536870912 -F card 512M",
    ] {
        let words: Vec<_> = line.split(' ').collect();
        run(program(words[0]).current_dir(folder).args(&words[1..]));
    }
    Ok(())
}

/// Notes when the board first sends an IP packet.
struct Stopwatch {
    server: Server,
    started: Option<Duration>,
}

impl Network for Stopwatch {
    fn send(&mut self, now: Duration, frame: &[u8]) {
        const IP: [u8; 2] = [8, 0];
        self.started = self.started.or((frame[12..14] == IP).then_some(now));
        self.server.send(now, frame);
    }

    fn receive(&mut self, now: Duration) -> Option<Frame> {
        self.server.receive(now)
    }
}
