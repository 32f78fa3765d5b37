//! DNW downloads, with the simulator as the USB host from enumeration on.

use stepstone_board_tests::{Board, LOAD_ADDRESS, kernels};
use stepstone_transfer::dnw;

fn frame(address: u32, data: &[u8]) -> Vec<u8> {
    dnw::frame(address, data).unwrap().collect()
}

fn send(board: &mut Board, frame: &[u8]) {
    board.usb_host().send(3, frame);
}

#[test]
fn frames_just_under_at_and_over_a_packet_boundary_complete() {
    let mut board = Board::ready();
    for (command, address, total) in [
        ("usbslave", 0x3000_8000, 20 * 1024 - 1),
        ("usbslave 1 31000001", 0x3100_0001, 20 * 1024),
        ("dnw 31800000", 0x3180_0000, 20 * 1024 + 1),
        ("dnw", 0x3000_8000, 11),
    ] {
        let data = kernels::noise(total - 10);
        send(&mut board, &frame(0x3000_8000, &data));
        let log = board.command(command);
        assert!(log.contains(&format!("{} bytes at", data.len())), "{log}");
        assert!(board.memory(address, data.len()) == data, "{command}");
    }
    let device = board.usb_host().device().unwrap().clone();
    assert_eq!(
        (device.id(), device.packet_size(0x03), device.packet_size(0x81)),
        ((0x5345, 0x1234), Some(64), Some(64))
    );
}

#[test]
fn a_kernel_sent_in_odd_pieces_installs_and_boots() {
    let kernel = kernels::zimage(50_000);
    let mut board = Board::ready();
    let frame = frame(LOAD_ADDRESS, &kernel);
    for piece in [&frame[..3], &frame[3..700], &[], &frame[700..frame.len() - 1], &frame[frame.len() - 1..]] {
        send(&mut board, piece);
    }
    assert!(board.boot("dnw; install kernel; boot").runs(&kernel));
}

#[test]
fn an_unfilled_checksum_shows_both_values_and_nothing_is_flashed() {
    let mut board = Board::ready();
    board.download(&kernels::zimage(5000));
    let mut frame = frame(LOAD_ADDRESS, &[1; 300]);
    frame[308..].fill(0);
    send(&mut board, &frame);
    board.refuses("dnw", "checksum 0x0000 sent, 0x012c computed");
    board.refuses("install kernel", "download a file first");
    assert!(board.flash_log().is_empty());
}

#[test]
fn an_address_outside_free_ram_is_never_written_to() {
    let mut board = Board::ready();
    for (index, address) in [0x57e0_0000, 0x33f8_0000, 0x33ef_ff00, 0, 0xffff_ffff].into_iter().enumerate() {
        let data = [index as u8; 1000];
        send(&mut board, &frame(address, &data));
        assert!(board.command("dnw").contains("is not free RAM: using loadaddr"));
        assert_eq!(board.memory(LOAD_ADDRESS, data.len()), data);
    }
    send(&mut board, &[0, 0, 0, 0x30, 0, 0, 0, 4]);
    board.refuses("dnw", "outside free RAM");
}

#[test]
fn a_stalled_sender_ends_in_a_timeout_and_the_next_one_starts_afresh() {
    let mut board = Board::ready();
    let frame = frame(LOAD_ADDRESS, &kernels::noise(5000));
    send(&mut board, &frame[..2000]);
    board.refuses("dnw", "timed out");
    board.type_line("dnw");
    board.wait_for("Waiting");
    board.send([3]);
    assert!(board.wait_for_prompt().contains("Ctrl-C"));
    send(&mut board, &frame);
    assert!(board.command("dnw").contains("5000 bytes at"));
}
