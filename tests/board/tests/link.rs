//! The host program's serial library against the loader, in board time.

use std::time::Duration;
use stepstone_board_tests::builds::other_build;
use stepstone_board_tests::{Board, Cable, Setup, fit, kernels, loader, pictures, roots, small_loader};
use stepstone_image::Input;
use stepstone_remote::{Error, Event, Link, Options, Order, Serial};
use stepstone_sim::{BootSwitch, Fault, NorImage, Rule};

/// Connects, does `work`, and returns the notes for the user.
fn drive(cable: &mut dyn Serial, work: impl FnOnce(&mut Link) -> Result<(), Error>) -> Result<String, Error> {
    let mut notes = String::new();
    let mut observer = |event| {
        if let Event::Note(note) = event {
            notes += &(note + "\n");
        }
    };
    work(&mut Link::connect(
        cable,
        Options { wait: Duration::from_secs(1), loader: Some(loader()), ..Options::default() },
        &mut observer,
    )?)?;
    Ok(notes)
}

fn flash(board: &mut Board, files: &[(&str, &[u8])]) -> Result<String, Error> {
    drive(&mut Cable::new(board), |link| link.flash(files))
}

#[test]
fn flash_catches_a_booting_board_and_installs_what_then_boots() {
    let mut board = Setup::default().install("kernel", &kernels::zimage(5000)).start();
    let kernel = kernels::raw_image(30_000);
    let notes = flash(&mut board, &[("loader", &other_build(b'X').file), ("kernel", &kernel)]).unwrap();
    assert_eq!(notes.matches("installed and verified").count(), 2, "{notes}");
    assert!(!notes.contains("lower rate"), "{notes}");
    board.power_cycle();
    assert!(board.entry().runs(&kernel));
}

#[test]
fn flash_interrupts_a_command_and_falls_back_to_the_rate_that_the_line_carries() {
    for (limit, refused) in [(250_000, 2), (115_200, 3)] {
        let (mut board, kernel) = (Board::ready(), kernels::zimage(5000));
        board.type_line("sleep 1000");
        board.set_max_baud(Some(limit));
        board.relax(Rule::UartLineRate);
        board.relax(Rule::UartBaud);
        let notes = flash(&mut board, &[("kernel", &kernel)]).unwrap();
        assert_eq!(notes.matches("lower rate").count(), refused, "{notes}");
        assert!(board.boot("boot").runs(&kernel));
    }
}

#[test]
fn a_wrong_file_or_name_is_refused_before_anything_is_sent() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(5000));
    let mistakes: [(&str, &[u8]); 4] =
        [("root", &kernel), ("x; nand erase", &kernel), ("kernel", b"text"), ("nor", &kernel)];
    for mistake in mistakes {
        let error = flash(&mut board, &[("kernel", &kernel), mistake]).unwrap_err();
        assert!(error.to_string().starts_with("nothing was changed"), "{error}");
    }
    assert!(board.flash_log().is_empty() && !board.transcript().contains("loady"));
}

#[test]
fn a_pulled_cable_is_reported_changes_nothing_and_the_next_try_works() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(100_000));
    board.relax(Rule::UartBaud);
    let mut cable = Cable::new(&mut board).pulled_after(Duration::from_millis(800));
    assert!(matches!(drive(&mut cable, |link| link.flash(&[("kernel", &kernel)])), Err(Error::Lost)));
    assert!(board.flash_log().is_empty());
    flash(&mut board, &[("kernel", &kernel)]).unwrap();
}

/// A board with a system, and what a newer one consists of.
fn old_and_new_system() -> (Board, Vec<u8>, Vec<u8>) {
    let old =
        Setup::default().install("kernel", &kernels::zimage(5000)).install("root", &roots::jffs2(1 << 12));
    (old.prompt(), kernels::zimage(5004), roots::jffs2(50 << 12))
}

#[test]
fn a_cable_that_is_pulled_during_the_root_leaves_the_old_kernel_and_settings_too() {
    let (mut board, kernel, root) = old_and_new_system();
    board.relax(Rule::UartBaud);
    let files = [("kernel", &kernel), ("root", &root)].map(|(name, file)| (name, Input::of(file).unwrap()));
    let order = Order { files: files.into(), set: vec![("owner".into(), "me".into())], key: None };
    let mut cable = Cable::new(&mut board).pulled_after(Duration::from_millis(2500));
    assert!(matches!(drive(&mut cable, |link| link.deliver(order, &mut |_| true)), Err(Error::Lost)));
    assert_eq!(board.transcript().matches("> loady").count(), 2, "the kernel had arrived");
    assert!(board.flash_log().is_empty());

    flash(&mut board, &[("root", &root), ("kernel", &kernel)]).unwrap();
    assert!(board.nand().data(0x56_0000, root.len()) == root);
    assert!(board.boot("boot").runs(&kernel));
}

#[test]
fn files_of_many_chunks_are_sent_once_also_after_a_fall_to_a_lower_rate() {
    let (mut board, kernel, _) = old_and_new_system();
    let mut root = vec![0xff; 21 << 20];
    for (piece, noise) in root.chunks_mut(1 << 20).zip(kernels::noise(21 << 8).chunks(1 << 8)) {
        piece[..noise.len()].copy_from_slice(noise);
    }
    board.set_max_baud(Some(500_000));
    board.relax(Rule::UartLineRate);
    board.relax(Rule::UartBaud);
    let notes = flash(&mut board, &[("kernel", &kernel), ("root", &root)]).unwrap();
    assert!(notes.contains("lower rate"), "{notes}");
    assert!(board.transcript().rfind("> loady") < board.transcript().find("> install"), "{notes}");
    assert!(board.nand().data(0x56_0000, root.len()) == root);
}

/// A cable that changes one of the bytes that the host sends.
struct Garbling<'a> {
    cable: Cable<'a>,
    /// The first write that starts so has its last byte changed.
    victim: Option<&'static [u8]>,
}

impl Serial for Garbling<'_> {
    fn read(&mut self, timeout: Duration) -> std::io::Result<Option<u8>> {
        self.cable.read(timeout)
    }

    fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        let mut bytes = bytes.to_vec();
        if self.victim.take_if(|victim| bytes.starts_with(victim)).is_some() {
            *bytes.last_mut().unwrap() ^= 0x41;
        }
        self.cable.write(&bytes)
    }

    fn set_baud(&mut self, baud: u32) -> std::io::Result<()> {
        self.cable.set_baud(baud)
    }

    fn now(&self) -> Duration {
        self.cable.now()
    }
}

#[test]
fn a_command_that_is_garbled_on_its_way_is_typed_again() {
    let mut board = Board::ready();
    let mut cable = Garbling { cable: Cable::new(&mut board), victim: Some(b"echo") };
    drive(&mut cable, |link| link.command("echo word").map(|answer| assert_eq!(answer, "word"))).unwrap();
    assert!(cable.victim.is_none());
}

/// A cable that has the board spoil the top of its RAM when it has installed a kernel, as its checks might.
struct Spoiling<'a>(Cable<'a>);

impl Serial for Spoiling<'_> {
    fn read(&mut self, timeout: Duration) -> std::io::Result<Option<u8>> {
        self.0.read(timeout)
    }

    fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        if bytes.starts_with(b"install 'kernel'") {
            self.0.write(b"mw 33aff000 0 4\r")?;
            while self.0.read(Duration::from_millis(100))?.is_some() {}
        }
        self.0.write(bytes)
    }

    fn set_baud(&mut self, baud: u32) -> std::io::Result<()> {
        self.0.set_baud(baud)
    }

    fn now(&self) -> Duration {
        self.0.now()
    }
}

#[test]
fn a_root_that_is_written_over_while_it_waits_is_sent_again() {
    let (mut board, kernel, root) = old_and_new_system();
    let files = [("kernel", &kernel[..]), ("root", &root)];
    let notes = drive(&mut Spoiling(Cable::new(&mut board)), |link| link.flash(&files)).unwrap();
    assert!(notes.contains("sending it again"), "{notes}");
    assert!(board.nand().data(0x56_0000, root.len()) == root);
}

#[test]
fn settings_are_saved_with_the_files_and_a_bad_one_changes_nothing() {
    let mut board = Board::ready();
    let mut set = |name: &str, value: &str| {
        let order = Order { set: vec![(name.into(), value.into())], ..Order::default() };
        drive(&mut Cable::new(&mut board), |link| link.deliver(order, &mut |_| false))
    };
    assert!(set("machid", "mini2440").unwrap_err().to_string().starts_with("nothing was changed"));
    assert_eq!(set("greeting", "it's $5; yes").unwrap(), "settings: Saved\n");
    board.restart();
    assert_eq!(board.command("printenv greeting"), "greeting=it's $5; yes\n");
}

#[test]
fn what_the_board_says_of_a_setting_is_passed_on() {
    let order = Order { set: vec![("bootstopkey".into(), "sesame".into())], ..Order::default() };
    let notes = drive(&mut Cable::new(&mut Board::ready()), |link| link.deliver(order, &mut |_| false));
    assert!(notes.unwrap().contains("there is no time to type this key"));
}

#[test]
fn a_silent_board_and_a_running_kernel_each_get_their_own_advice() {
    let mut board = Setup::default().install("kernel", &kernels::zimage(5000)).start();
    board.entry();
    board.run_for(Duration::from_millis(10)).unwrap();
    assert!(matches!(flash(&mut board.clone(), &[]), Err(Error::Silent)));
    board.power_cycle();
    board.wait_for("Starting");
    assert!(matches!(flash(&mut board, &[]), Err(Error::Foreign(_))));
}

#[test]
fn a_backup_of_another_chip_size_is_refused() {
    let backup = Setup::new(stepstone_sim::NandPart::K9F1208).image();
    let mut board = Board::ready();
    let error = drive(&mut Cable::new(&mut board), |link| link.restore(&backup)).unwrap_err();
    assert!(error.to_string().contains("64 MiB chip, but the board has 128 MiB"), "{error}");
}

#[test]
fn restore_steps_round_the_bad_blocks_of_the_target_and_those_that_fail_on_the_way() {
    let kernel = kernels::zimage(140_000);
    let source = Setup::default().fault(Fault::BadBlock(4)).set("owner", "me").install("kernel", &kernel);
    let faults =
        [Fault::BadBlock(1), Fault::BadBlock(3), Fault::FailErase(5), Fault::FailProgram(4 * 64 + 2)];
    let mut board = faults.into_iter().fold(Setup::default().in_nor(), Setup::fault).prompt();
    drive(&mut Cable::new(&mut board), |link| link.restore(&source.image())).unwrap();
    assert_eq!((0..10).filter(|&block| board.nand().is_marked_bad(block)).collect::<Vec<_>>(), [1, 3, 4, 5]);
    board.power_cycle_from(stepstone_sim::BootSwitch::Nand);
    board.stop_at_prompt();
    assert_eq!(board.command("echo $owner"), "me\n");
    assert!(board.boot("boot").runs(&kernel));
}

/// Installs `files` and has the board trust the tests' key. Every question gets a yes.
fn trust(board: &mut Board, files: &[(&str, &[u8])]) -> Result<String, Error> {
    let files = files.iter().map(|&(partition, bytes)| (partition, Input::of(bytes).unwrap())).collect();
    let order = Order { files, key: Some(fit::KEY.into()), ..Order::default() };
    drive(&mut Cable::new(board), |link| link.deliver(order, &mut |_| true))
}

fn signed(kernel: &[u8]) -> Vec<u8> {
    fit::signed(&[("kernel", kernel)])
}

#[test]
fn a_board_that_was_given_a_key_keeps_to_it_and_takes_signed_updates() {
    let (mut board, first, second) = (Board::ready(), kernels::zimage(5000), kernels::zimage(5004));
    for files in [&[("kernel", &first[..])][..], &[("loader", small_loader())]] {
        let error = trust(&mut board, files).unwrap_err().to_string();
        assert!(error.starts_with("nothing was changed") && board.flash_log().is_empty(), "{error}");
    }
    trust(&mut board, &[("kernel", &signed(&first))]).unwrap();
    board.restart();
    board.refuses("go 32000000", "is not allowed");
    assert!(board.clone().boot("boot").runs(&first));

    assert!(flash(&mut board, &[("kernel", &second)]).unwrap_err().to_string().contains("signed"));
    // A script may name the same key every time.
    trust(&mut board, &[("kernel", &signed(&second))]).unwrap();
    board.power_cycle();
    assert!(board.entry().runs(&second));
}

#[test]
fn a_key_is_saved_only_if_it_has_signed_the_kernel_that_boots_next() {
    let (old, new, root) = (kernels::zimage(5000), kernels::zimage(5004), roots::jffs2(3 << 12));
    let mut board = Setup::default().two_slots().install("kernel_a", &old).install("root_a", &root).prompt();
    assert!(matches!(trust(&mut board, &[]), Err(Error::Unsigned)));
    board.restart();
    assert!(board.clone().boot("boot").runs(&old));

    trust(&mut board, &[("kernel", &signed(&new)), ("root", &root)]).unwrap();
    board.restart();
    board.refuses("go 32000000", "is not allowed");
    assert!(board.boot("boot").runs(&new));
}

#[test]
fn a_key_that_the_installed_kernel_refuses_changes_nothing() {
    let (mut board, _, root) = old_and_new_system();
    let layout = board.command("mtdparts");
    for files in [&[][..], &[("root", &root[..])]] {
        assert!(matches!(trust(&mut board, files), Err(Error::Unsigned)));
        assert!(board.flash_log().is_empty());
        assert_eq!(board.command("mtdparts"), layout);
    }
}

#[test]
fn a_key_for_the_installed_kernel_brings_its_partition() {
    let kernel = kernels::zimage(5000);
    let mut board = Board::ready();
    flash(&mut board, &[("kernel", &signed(&kernel))]).unwrap();
    trust(&mut board, &[]).unwrap();
    board.restart();
    assert!(board.command("mtdparts").contains("loader_slots"));
    board.refuses("go 32000000", "is not allowed");
    assert!(board.boot("boot").runs(&kernel));
}

#[test]
fn a_refused_install_takes_back_the_partition_that_the_key_needed() {
    let kernel = kernels::zimage(5000);
    let files = [("kernel", &signed(&kernel)[..]), ("nor", loader())];
    for installed_before in [0, 1] {
        let mut board = Board::ready();
        let layout = board.command("mtdparts");
        flash(&mut board, &files[..installed_before]).unwrap();
        // With the switch on NAND, the board cannot reach its NOR.
        let error = trust(&mut board, &files[installed_before..]).unwrap_err().to_string();
        assert!(error.starts_with("the board refused `install 'nor'`"), "{error}");
        board.restart();
        assert_eq!(board.command("mtdparts"), layout);
        assert!(board.nand().data(126 << 20, 2 << 20).iter().all(|&byte| byte == 0xff));
        assert!(board.boot("boot").runs(&kernel));
    }
}

#[test]
fn a_key_is_replaced_together_with_the_kernel_but_only_after_a_start_from_nor() {
    let (old_key, kernel) = (fit::KEY.replacen('b', "c", 1), kernels::zimage(5000));
    let setup = Setup::default().two_slots().set("trusted_key", &old_key);
    let mut board = setup.config(|config| config.nor = NorImage::Bytes(loader().to_vec())).prompt();
    let error = trust(&mut board, &[("kernel", &signed(&kernel))]).unwrap_err().to_string();
    assert!(error.contains("start from NOR") && board.flash_log().is_empty(), "{error}");

    board.power_cycle_from(BootSwitch::Nor);
    trust(&mut board, &[("kernel", &signed(&kernel))]).unwrap();
    board.power_cycle_from(BootSwitch::Nand);
    board.stop_at_prompt();
    assert_eq!(board.command("echo $trusted_key").trim(), fit::KEY);
    assert!(board.boot("boot").runs(&kernel));
}

#[test]
fn a_key_or_a_fit_image_brings_the_full_loader_to_a_board_that_lacks_it() {
    let kernel = kernels::zimage(5000);
    for install in [trust, flash] {
        let mut board = Setup::default().program(small_loader()).prompt();
        install(&mut board, &[("kernel", &signed(&kernel))]).unwrap();
        board.power_cycle();
        assert!(board.entry().runs(&kernel));
    }
}

#[test]
fn flash_installs_a_splash_that_suits_the_panel() {
    const SIZE: [usize; 2] = [240, 320];
    let mut board = Setup::default().set("panel", "t35").two_slots().prompt();
    let error = flash(&mut board, &[("splash", &pictures::bmp([320, 240], pictures::LOGO))]).unwrap_err();
    assert!(error.to_string().starts_with("nothing was changed"), "{error}");
    flash(&mut board, &[("splash", &pictures::bmp(SIZE, pictures::LOGO))]).unwrap();
    board.restart();
    assert!(pictures::shows(&board.screen(), [0, 0], SIZE, pictures::LOGO));
}
