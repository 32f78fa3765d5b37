//! Downloads by serial line, Ethernet and SD card, in board time.

use crate::Linux;
use crate::loaders::{Conditions, Habit, Loader, U_BOOT_PROMPT, stop_u_boot};
use crate::table::{Report, ms, percent, times};
use anyhow::{Result, ensure};
use std::fs::{self, File};
use std::path::Path;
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

pub fn network_and_card(report: &mut Report, loaders: &[Loader], linux: &Linux) -> Result<()> {
    let note = "The reference zImage, with default settings. TFTP is timed from the request, so without the wait \
                for the link; `fatload` (FAT32) from Enter, on a card that `mmc init` has started.";
    report.table("Ethernet and SD card", note, &["Loader", "`tftp`, ms", "`fatload`, ms", "Stepstone is"]);
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("f"), &linux.zimage)?;
    make_card(folder.path())?;
    let mut ours = None;
    for loader in loaders.iter().filter(|loader| matches!(loader.habit, Habit::Ours | Habit::UBoot)) {
        let mut board = loader.setup(Conditions::USUAL).start();
        let server = board.plug_network(Stopwatch { server: Server::new(folder.path())?, asked: None });
        board.set_card(Some(SdCard::open(&folder.path().join("card"))?));
        let prompt = if loader.habit == Habit::Ours { PROMPT } else { U_BOOT_PROMPT };
        if loader.habit == Habit::Ours {
            drop(board.stop_at_prompt())
        } else {
            stop_u_boot(&mut board)?
        }
        let mut enter = |line: &str, address: Option<u32>| -> Result<_> {
            let times = command(&mut board, line, prompt);
            let arrived =
                address.is_none_or(|address| board.memory(address, linux.zimage.len()) == linux.zimage);
            ensure!(arrived, "{}: `{line}` failed:\n{}", loader.name, board.transcript());
            Ok(times)
        };
        enter("setenv ipaddr 10.0.2.15; setenv serverip 10.0.2.2; mmc init", None)?;
        let (_, end) = enter("tftp 31000000 f", Some(0x3100_0000))?;
        let tftp = end - server.lock().expect("only we hold it").asked.unwrap_or_default();
        let (start, end) = enter("fatload mmc 1 32000000 f", Some(0x3200_0000))?;
        let (our_tftp, our_card) = *ours.get_or_insert((tftp, end - start));
        let ratios = format!("{}, {}", times(tftp, our_tftp), times(end - start, our_card));
        let ratios = if loader.habit == Habit::Ours { String::new() } else { ratios };
        report.row(&[loader.name.clone(), ms(tftp), ms(end - start), ratios]);
    }
    Ok(())
}

/// When the command started and when it ended.
fn command(board: &mut Board, line: &str, prompt: &str) -> (Duration, Duration) {
    board.type_line(line);
    let start = board.now();
    board.wait_for(prompt);
    (start, board.now())
}

fn make_card(folder: &Path) -> Result<()> {
    File::create(folder.join("card"))?.set_len(1 << 30)?;
    fs::write(folder.join("table"), "2048,,c\n")?;
    run(program("sfdisk").current_dir(folder).arg("card").stdin(File::open(folder.join("table"))?));
    run(program("mkfs.vfat").current_dir(folder).args(["-F", "32", "--offset", "2048", "card"]));
    run(program("mcopy").current_dir(folder).args(["-i", "card@@1M", "f", "::f"]));
    Ok(())
}

/// Notes when the board last asked for a file.
struct Stopwatch {
    server: Server,
    asked: Option<Duration>,
}

impl Network for Stopwatch {
    fn send(&mut self, now: Duration, frame: &[u8]) {
        let before = self.server.tftp.requests.len();
        self.server.send(now, frame);
        if self.server.tftp.requests.len() > before {
            self.asked = Some(now);
        }
    }

    fn receive(&mut self, now: Duration) -> Option<Frame> {
        self.server.receive(now)
    }
}
