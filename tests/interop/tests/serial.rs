//! Serial transfers against lrzsz and two Kermits, and the host's jobs that are too long for `make test`.

use std::fs::{self, File};
use std::time::Duration;
use stepstone_board_tests::{Cable, PtyBoard, Setup, kernels};
use stepstone_fast::crc::crc32;
use stepstone_interop::{linux, program, run, stepstone};
use stepstone_nand::Page;
use stepstone_remote::{Link, Options, Port, Serial};
use stepstone_shell::PROMPT;
use stepstone_sim::{Config, Fault, Machine, NandImage, NandPart};
use stepstone_transfer::modem::READY;
use tempfile::TempDir;

/// A board on a pseudo-terminal, and a folder whose file `sent` holds `file`.
struct Desk {
    board: PtyBoard,
    folder: TempDir,
}

impl Desk {
    fn new(file: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let image = folder.path().join("nand.img");
        Setup::new(NandPart::K9F1208).image().save(&image).unwrap();
        fs::write(folder.path().join("sent"), file).unwrap();
        let desk = Self { board: PtyBoard::start(stepstone(), &image), folder };
        desk.converse("", PROMPT);
        desk
    }

    /// Types `keys`, and returns what the board says up to `end`.
    fn converse(&self, keys: &str, end: &str) -> String {
        let (mut port, mut heard) = (Port::open(&self.board.port, 115_200).unwrap(), String::new());
        port.write(keys.as_bytes()).unwrap();
        while !heard.ends_with(end) {
            heard.push(port.read(Duration::from_secs(60)).unwrap().expect(&heard).into());
        }
        heard
    }

    /// Types `command`, and runs the program in `peer` on the line. Returns its remarks.
    fn transfer(&self, command: &str, peer: &[&str]) -> String {
        self.converse(&format!("{command}\r"), READY);
        let port = || File::options().read(true).write(true).open(&self.board.port).unwrap();
        let mut command = program(peer[0]);
        let done =
            command.args(&peer[1..]).current_dir(&self.folder).stdin(port()).stdout(port()).output().unwrap();
        let remarks = String::from_utf8_lossy(&done.stderr).into_owned();
        assert!(done.status.success(), "{peer:?}: {remarks}");
        remarks
    }

    /// Has `peer` send `file`, which arrives as `length` bytes.
    fn sends(&self, command: &str, peer: &[&str], file: &[u8], length: usize) {
        self.transfer(&format!("mw 32000000 0 1000; {command}"), peer);
        let line = format!("crc32 32000000 {:x}; echo size $filesize.\r", file.len());
        let answer = self.converse(&line, ".\r\nstepstone> ");
        assert!(
            answer.contains(&format!("==> {:08x}\r\nsize {length:x}.", crc32(file))),
            "{peer:?}: {answer}"
        );
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }
}

#[test]
fn lrzsz_sends_and_receives_in_every_block_size() {
    let file = kernels::noise(9000);
    let desk = Desk::new(&file);
    desk.sends("loady", &["sb", "sent"], &file, 9000);
    desk.sends("loady", &["sb", "--1k", "sent"], &file, 9000);
    desk.sends("loadx", &["sx", "sent"], &file, 9088);
    desk.sends("loadx", &["sx", "--1k", "sent"], &file, 9088);
    desk.transfer("lz4 32000000 31000000 2328; sendy 31000000 $filesize", &["rb"]);
    run(program("lz4").args(["-d", "file", "back"]).current_dir(&desk.folder));
    assert!(desk.read("back") == file);
}

/// `rb` empties its input after it has asked for a block. A busy host puts that off now and then; strace does so
/// every time.
#[test]
fn rb_gets_the_file_though_it_is_started_late_and_throws_away_the_start_of_each_block() {
    let desk = Desk::new(b"");
    let late = "sleep 7; strace --output=/dev/null --inject=ioctl:delay_enter=20ms rb";
    let remarks = desk.transfer("mw 32000000 6e656b6f 200; sendy 32000000 800", &["sh", "-c", late]);
    assert!(remarks.contains("Retry"), "{remarks}");
    assert_eq!(desk.read("file"), b"oken".repeat(0x200));
}

#[test]
fn both_kermits_send_a_file_with_their_defaults_and_with_the_settings_from_u_boots_manual() {
    let file = [kernels::noise(9000), vec![0; 2000], (0..=255).collect()].concat();
    let desk = Desk::new(&file);
    desk.sends("loadb", &["gkermit", "-X", "-s", "sent"], &file, file.len());
    desk.sends("loadb", &["gkermit", "-X", "-S", "-e", "90", "-s", "sent"], &file, file.len());
    for settings in [
        "",
        "set handshake none, set flow-control none, robust, set file type bin, set rec pack 1000, set send pack 1000, set window 5,",
        "set block-check 2, set prefixing all, set parity space,",
    ] {
        let script = format!(
            "set line {}, set carrier-watch off, set speed 115200, {settings} send sent, exit",
            desk.board.port
        );
        let kermit = ["sh", "-c", "kermit -Y -B -C \"$0\" </dev/null >&2", &script];
        desk.sends("loadb", &kermit, &file, file.len());
    }
}

fn drive<T>(board: &mut Machine, work: impl FnOnce(&mut Link) -> Result<T, stepstone_remote::Error>) -> T {
    work(&mut Link::connect(&mut Cable::new(board), Options::default(), &mut |_| {}).unwrap()).unwrap()
}

#[test]
fn flashing_the_reference_kernel_takes_an_eighth_of_its_time_on_the_line() {
    let (mut board, image) = (Setup::default().start(), fs::read(linux::image()).unwrap());
    drive(&mut board, |link| link.flash(&[("kernel", &image)]));
    let (took, plain) = (board.now().as_secs_f64(), image.len() as f64 / 11_520.0);
    println!("{took:.1} s against {plain:.1} s");
    assert!(took * 8.0 < plain);
    board.type_line("boot");
    board.wait_for("Linux version");
}

#[test]
fn a_root_larger_than_ram_streams_through() {
    const ROOT: u32 = 0x56_0000;
    let mut root = vec![0xFF; 70 << 20];
    for (number, block) in (0_u32..).zip(root.chunks_mut(128 << 10)) {
        block[..8].copy_from_slice(&[*b"\0any", number.to_le_bytes()].concat());
    }
    let mut board = Setup::default().start();
    drive(&mut board, |link| link.flash(&[("root", &root)]));
    assert!(board.nand().data(ROOT, root.len()) == root);
}

#[test]
fn a_backup_equals_the_chip_and_boots() {
    let (part, kernel) = (NandPart::K9F1208, kernels::zimage(40_000));
    let flip = Fault::BitFlip { page: 100_000, byte: 520, bit: 3 };
    let mut board =
        Setup::new(part).fault(Fault::BadBlock(25)).fault(flip).install("kernel", &kernel).start();
    let backup = drive(&mut board, |link| link.backup());
    assert!(board.flash_log().is_empty());
    assert_eq!((0..4096 * 32).find(|&page| board.nand().page(page) != backup.page(Page(page))), None);

    let mut file = Vec::new();
    backup.write_to(&mut file).unwrap();
    let copy = Machine::new(Config { nand: NandImage::Bytes(part, file), ..Config::default() }).unwrap();
    assert!(stepstone_board_tests::Board::new(copy).entry().runs(&kernel));
}
