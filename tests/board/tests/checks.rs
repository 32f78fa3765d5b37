//! What `install` and `setenv` refuse, ask and choose. The checks themselves are tried on real files in `make interop`.

use stepstone_board_tests::{Board, Setup, kernels, roots};
use stepstone_formats::image::uimage::Compression;
use stepstone_shell::QUESTION;

/// Types `line`, which must ask a question that holds `words`, and says no.
#[track_caller]
fn declines(board: &mut Board, line: &str, words: &str) {
    let writes = board.flash_log().len();
    board.type_line(line);
    let question = board.wait_for(QUESTION);
    assert!(question.contains(words), "{question}");
    board.refuses("n", "not confirmed");
    assert_eq!(board.flash_log().len(), writes);
}

#[test]
fn what_would_not_boot_is_refused_before_any_erase() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(5000));
    for (partition, file, reason) in [
        ("kernel", kernels::uimage_with(&kernel, |header| header.compression = Compression::GZIP), "-C none"),
        ("kernel", kernels::uimage(&kernels::gzip(&kernel)), "-C gzip"),
        ("root", kernels::lz4(&roots::jffs2(8192)), "packed with lz4"),
        ("root", roots::jffs2(8192)[..5000].to_vec(), "cut short"),
        ("root", roots::yaffs2(512, 399), "2048 + 64"),
        ("root", b"<html>Not Found</html>".to_vec(), "text"),
    ] {
        board.download(&file);
        board.refuses(&format!("install -f {partition}"), reason);
    }
    board.download(&kernels::gzip(&roots::jffs2(8192)));
    board.command("unzip ${fileaddr} 31000000 && nand read 31001000 settings 800");
    board.refuses("install root", "written over");
    board.download(&kernels::noise(5000));
    declines(&mut board, "install root", "no known kind");
    assert!(board.flash_log().is_empty());
}

#[test]
fn a_kernel_that_bootcmd_would_read_only_part_of_needs_a_yes() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(0x3_0000));
    board.command("setenv load 'nand read.jffs2 30008000 kernel 0x20000'");
    for (bootcmd, is_short) in [
        ("nand read.i 0x30008000 60000 20000;bootm", true),
        ("if run load; then bootm; fi", true),
        ("run load; bootm; bootnand", false),
        ("nand read 30008000 60000 40000; nand read 31000000 root 800; bootm", false),
        ("nand read 30008000 kernel; bootm", false),
        ("nand read 30008000 kernel $size; bootm", false),
    ] {
        board.command(&format!("setenv bootcmd '{bootcmd}'"));
        board.download(&kernel);
        if is_short {
            declines(&mut board, "install kernel", "bootcmd reads only the first 0x20000 bytes");
        } else {
            board.command("install kernel");
        }
    }
}

#[test]
fn a_bootcmd_that_reads_one_slot_only_is_asked_about_before_an_update_relies_on_it() {
    const BY_OFFSET: &str = "nand read.i 0x30008000 60000 500000;bootm";
    let kernel = kernels::zimage(5000);
    declines(&mut Setup::default().set("bootcmd", BY_OFFSET).prompt(), "slot layout", "one slot only");
    let at_prompt = Setup::default().two_slots().install("kernel_a", &kernel).prompt();
    for (bootcmd, is_fixed) in [
        (BY_OFFSET, true),
        ("nboot 31000000 0 60000; bootm", true),
        ("nand read 31000000 kernel_a; bootm", true),
        ("nand read 31000000 kernel; bootm", false),
        ("nboot kernel; bootm", false),
        (
            "if test $boot_slot = a; then nand read 31000000 kernel_a; else nand read 31000000 kernel_b; fi",
            false,
        ),
    ] {
        let mut board = at_prompt.clone();
        board.command(&format!("setenv bootcmd '{bootcmd}'"));
        board.download(&kernel);
        if is_fixed {
            declines(&mut board, "install kernel", "one slot only");
        } else {
            board.command("install kernel");
        }
    }
}

#[test]
fn each_slot_boots_with_the_command_line_that_its_root_needs() {
    let kernel = kernels::zimage(5000);
    let setup =
        Setup::default().two_slots().install("kernel_a", &kernel).install("root_a", &roots::yaffs2(2048, 2));
    let mut board = setup.prompt();
    board.install("kernel", &kernel);
    board.download(&roots::jffs2(8192));
    assert!(board.command("install root").contains("rootfstype=jffs2"));
    board.restart();
    let line = |board: &Board, command| board.clone().boot(command).command_line();
    assert!(line(&board, "boot").contains("root=/dev/mtdblock5 rootfstype=jffs2"));
    assert!(line(&board, "bootnand kernel_a").contains("root=/dev/mtdblock3 init="));
}

#[test]
fn the_users_command_line_stays_until_it_is_removed() {
    let mut board = Setup::default().install("kernel", &kernels::zimage(5000)).prompt();
    let factorys = board.command("echo $bootargs");
    board.command(&format!("setenv bootargs {}", factorys.trim()));
    assert!(board.install("root", &roots::jffs2(8192)).contains("warning: bootargs stays"));
    assert_eq!(board.command("echo $bootargs"), factorys);
    board.command("setenv bootargs");
    board.install("root", &roots::jffs2(8192));
    board.restart();
    assert!(board.command("echo $bootargs").contains("rootfstype=jffs2"));
}

#[test]
fn another_boards_default_command_line_gives_way_unless_the_user_has_typed_it() {
    let mut board = Board::ready();
    board.command("setenv board tq2440");
    let mut typed = board.clone();
    assert!(board.install("root", &roots::jffs2(8192)).contains("Chosen from the files: bootargs"));
    typed.command("setenv bootargs $bootargs");
    assert!(typed.install("root", &roots::jffs2(8192)).contains("warning: bootargs stays"));
}

#[test]
fn a_value_that_cannot_work_is_refused_where_it_is_set() {
    let mut board = Board::ready();
    for setting in
        ["machid mini2440", "baudrate 1152000", "bootdelay three", "ipaddr 10.0.2", "loadaddr 80008000"]
    {
        board.refuses(&format!("setenv {setting}"), "must be");
    }
}

#[test]
fn a_layout_that_would_strand_data_needs_a_yes() {
    let mut board = Setup::default().two_slots().prompt();
    for line in ["nand erase env", "setenv mtdparts", "env default -a", "mtdparts default"] {
        declines(&mut board, line, "one slot");
    }
    let mut board = Setup::default().install("root", &roots::jffs2(300 << 10)).prompt();
    declines(&mut board, "setenv mtdparts 'nand:8m@0x60000(kernel),-(root)'", "root holds data");
    declines(&mut board, "setenv mtdparts 'nand:5m@0x60000(kernel),128k(root),-(data)'", "root holds data");
    board.command("setenv mtdparts 'nand:5m@0x60000(kernel),8m(root),-(data)'");
}
