//! The manual's ways to put a system on a board, with the real kernel and root and no settings given, up to a shell.

use stepstone_board_tests::{Board, Cable, Setup, fit, roots};
use stepstone_interop::system;
use stepstone_manual::Page;
use stepstone_remote::{Event, Link, Options};
use stepstone_sim::net::Server;

/// A blank board at its prompt, whose TFTP server has the system's files.
fn on_the_network() -> Board {
    let mut board = Board::ready();
    board.plug_network(Server::new(&system::file("")).unwrap());
    board
}

/// Switches the board off and on, and returns the log up to the shell.
#[track_caller]
fn comes_up(board: &mut Board) -> String {
    board.power_cycle();
    let log = system::wait_for_shell(board);
    assert!(log.contains(system::UP) && !log.to_lowercase().contains("ecc error"), "{log}");
    log
}

#[test]
fn a_system_that_stepstone_flash_sends_comes_up() {
    let (mut board, [kernel, root]) = (Setup::default().start(), ["zImage", "root.jffs2"].map(system::read));
    let files = [("kernel", &kernel[..]), ("root", &root[..])];
    Link::connect(&mut Cable::new(&mut board), Options::default(), &mut |_| {})
        .unwrap()
        .flash(&files)
        .unwrap();
    comes_up(&mut board);
}

#[test]
fn stepstone_flash_warns_of_the_old_root_only_if_that_stays() {
    let [kernel, root] = ["zImage", "root.jffs2"].map(system::read);
    let files = [("kernel", &kernel[..]), ("root", &root[..])];
    for (count, warns) in [(1, true), (2, false)] {
        let (mut board, mut notes) =
            (Setup::default().install("root", &roots::yaffs2(2048, 3)).start(), String::new());
        let mut observer = |event| {
            if let Event::Note(note) = event {
                notes += &(note + "\n");
            }
        };
        Link::connect(&mut Cable::new(&mut board), Options::default(), &mut observer)
            .and_then(|mut link| link.flash(&files[..count]))
            .unwrap();
        assert!(board.transcript().contains("warning: the kernel cannot mount"));
        assert_eq!(notes.contains("warning"), warns, "{notes}");
        assert_eq!(notes.matches("installed and verified").count(), count, "{notes}");
    }
}

#[test]
fn a_system_that_is_installed_at_the_prompt_comes_up_and_so_does_its_update_in_a_second_slot() {
    let mut board = on_the_network();
    board.command("tftp zImage; install kernel; tftp root.jffs2; install root");
    comes_up(&mut board.clone());

    board.confirm("slot layout");
    comes_up(&mut board.clone());
    board.command("tftp zImage; install kernel; tftp root.ubi; install root");
    assert!(comes_up(&mut board).contains("Slot B is confirmed"));
}

#[test]
fn a_root_that_netinstall_fetches_comes_up_also_after_install_kernel_self() {
    let mut board = on_the_network();
    board.command("tftp zImage; nand erase kernel; nand write $fileaddr kernel $filesize");
    board.confirm("install kernel self");
    board.command("netinstall root tftp root.ubi");
    comes_up(&mut board);
}

#[test]
fn the_readmes_update_comes_up_in_slot_b_and_is_confirmed() {
    let readme = Page::read("README.md".into());
    let line =
        readme.command_lines().find_map(|line| line.strip_prefix("echo '")?.split_once('\'')).unwrap().0;
    let mut board = on_the_network();
    board.command("slot layout");
    board.type_line(line);
    assert!(system::wait_for_shell(&mut board).contains("Slot B is confirmed"));
}

#[test]
fn a_signed_system_comes_up_on_a_locked_board_and_silent_linux_keeps_the_console() {
    let setup = stepstone_interop::linux::setup(
        stepstone_sim::NandPart::K9F1G08,
        "root=/dev/mtdblock3 rootfstype=jffs2 rw",
    );
    let settings = [("trusted_key", fit::KEY), ("bootdelay", "-2"), ("silent", "1"), ("silent_linux", "no")];
    let setup = settings.into_iter().fold(setup.two_slots(), |setup, (name, value)| setup.set(name, value));
    let kernel = fit::signed(&[("kernel", &system::read("zImage"))]);
    let mut board = setup.install("kernel_a", &kernel).install("root_a", &system::read("root.jffs2")).start();
    assert!(!comes_up(&mut board).contains("started from NAND"));
}
