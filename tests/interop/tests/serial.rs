//! Serial transfers against lrzsz, and the host's jobs that are too long for `make test`.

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

/// Types `keys`, and returns what the board says up to `end`.
fn converse(board: &PtyBoard, keys: &str, end: &str) -> String {
    let (mut port, mut heard) = (Port::open(&board.port, 115_200).unwrap(), String::new());
    port.write(keys.as_bytes()).unwrap();
    while !heard.ends_with(end) {
        heard.push(port.read(Duration::from_secs(60)).unwrap().expect(&heard).into());
    }
    heard
}

#[test]
fn f20_lrzsz_sends_and_receives_in_every_block_size() {
    let folder = tempfile::tempdir().unwrap();
    let (image, file) = (folder.path().join("nand.img"), kernels::noise(9000));
    Setup::new(NandPart::K9F1208).image().save(&image).unwrap();
    fs::write(folder.path().join("sent"), &file).unwrap();
    let board = PtyBoard::start(stepstone(), &image);
    converse(&board, "", PROMPT);
    let transfer = |command: &str, name: &str, arguments: &[&str]| {
        converse(&board, &format!("{command}\r"), READY);
        let port = || File::options().read(true).write(true).open(&board.port).unwrap();
        let mut peer = program(name);
        let done = peer.args(arguments).current_dir(&folder).stdin(port()).stdout(port()).output().unwrap();
        assert!(done.status.success(), "{name}: {}", String::from_utf8_lossy(&done.stderr));
    };

    let cases: [(&str, &str, &[&str], usize); 4] = [
        ("loady", "sb", &["sent"], 9000),
        ("loady", "sb", &["--1k", "sent"], 9000),
        ("loadx", "sx", &["sent"], 9088),
        ("loadx", "sx", &["--1k", "sent"], 9088),
    ];
    for (command, name, arguments, length) in cases {
        transfer(&format!("mw 32000000 0 1000; {command}"), name, arguments);
        let answer = converse(&board, "crc32 32000000 2328; echo size $filesize.\r", ".\r\nstepstone> ");
        assert!(
            answer.contains(&format!("==> {:08x}\r\nsize {length:x}.", crc32(&file))),
            "{arguments:?}: {answer}"
        );
    }
    transfer("lz4 32000000 31000000 2328; sendy 31000000 $filesize", "rb", &[]);
    run(program("lz4").args(["-d", "file", "back"]).current_dir(&folder));
    assert!(fs::read(folder.path().join("back")).unwrap() == file);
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
        block[..8].copy_from_slice(&[*b"\x85\x19\x03\x20", number.to_le_bytes()].concat());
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
