//! A flat program in the kernel's place.

use stepstone_board_tests::{Board, Cable, kernels};
use stepstone_transfer::modem::{READY, Sender};

/// A probe that passes for no kind of kernel, and is longer than a block.
fn program() -> Vec<u8> {
    const NOP: [u8; 4] = 0xE1A0_0000_u32.to_le_bytes();
    let mut program = kernels::raw_image(140_000);
    program[12..16].copy_from_slice(&NOP);
    program
}

fn starts_by_itself_at(board: &mut Board, address: u32) {
    board.power_cycle();
    let entry = board.entry();
    assert!(entry.address == address && entry.memory(address, program().len()) == program(), "{}", entry.log);
}

#[test]
fn an_installed_program_starts_by_itself_at_its_address() {
    let mut board = Board::ready();
    board.download(&program());
    board.command("install program");
    starts_by_itself_at(&mut board.clone(), 0x3000_0000);
    board.command("install program 31000000");
    starts_by_itself_at(&mut board, 0x3100_0000);
}

#[test]
fn what_could_not_start_is_refused_before_any_erase() {
    let mut board = Board::ready();
    board.download(&program());
    for address in ["0", "30000002", "33df0000"] {
        board.refuses(&format!("install program {address}"), "free RAM");
    }
    board.download(&kernels::zimage(5000));
    board.refuses("install program", "a zImage, not a flat program");
    assert!(board.flash_log().is_empty());
}

#[test]
fn the_menu_installs_a_program_by_supervivis_key() {
    let (mut board, program) = (Board::ready(), &program()[..5000]);
    board.type_line("menu serial");
    board.send("a");
    board.wait_for(READY);
    let mut cable = Cable::new(&mut board);
    let mut sender = Sender::ymodem(&mut cable, program.len() as u32).unwrap();
    sender.write(program).and_then(|()| sender.finish()).unwrap();
    assert!(board.wait_for("Your choice").contains("installed and verified"));
    board.power_cycle();
    assert_eq!(board.entry().address, 0x3000_0000);
}
