//! X/YMODEM at the prompt, and the menu that uses it.

use std::time::Duration;
use stepstone_board_tests::{Board, Cable, LOAD_ADDRESS, kernels};
use stepstone_transfer::modem::{self, Line, READY, Sender};

fn begin(board: &mut Board, command: &str) {
    board.type_line(command);
    board.wait_for(&format!("{READY}\r\n"));
}

fn ymodem(line: &mut dyn Line, file: &[u8]) -> Result<(), modem::Error> {
    let mut sender = Sender::ymodem(line, file.len() as u32)?;
    sender.write(file)?;
    sender.finish()
}

/// Damages the third packet and sends the fifth twice.
struct Flawed<'a>(Cable<'a>, usize);

impl Line for Flawed<'_> {
    fn read(&mut self, milliseconds: u32) -> Option<u8> {
        self.0.read(milliseconds)
    }

    fn write(&mut self, packet: &[u8]) {
        self.1 += 1;
        match self.1 {
            1 => self.0.write(b"rz\r"),
            3 => return self.0.write(&[&packet[..50], &[!packet[50]], &packet[51..]].concat()),
            5 => {
                self.0.write(packet);
                assert_eq!(self.0.read(1000), Some(0x06));
            }
            _ => {}
        }
        self.0.write(packet);
    }
}

#[test]
fn a_file_arrives_whole_despite_stray_text_damage_and_repeats() {
    let (mut board, file) = (Board::ready(), kernels::noise(4500));
    begin(&mut board, "loady");
    ymodem(&mut Flawed(Cable::new(&mut board), 0), &file).unwrap();
    assert!(board.wait_for_prompt().contains("4500 bytes at 32000000"));
    assert_eq!(board.memory(LOAD_ADDRESS, file.len()), file);
    assert_eq!(board.command("echo $fileaddr $filesize"), "32000000 1194\n");
}

#[test]
fn cancelling_fails_and_leaves_nothing_to_install() {
    let mut board = Board::ready();
    for cancel in ["\x03", "\x18\x18"] {
        board.download(&kernels::zimage(5000));
        begin(&mut board, "loady; install kernel");
        board.send(cancel);
        assert!(board.wait_for_prompt().contains("error: the transfer was cancelled"));
        board.refuses("install kernel", "download a file first");
    }
    assert!(board.flash_log().is_empty());
}

#[test]
fn xmodem_shows_the_padded_length() {
    let (mut board, file) = (Board::ready(), kernels::noise(200));
    begin(&mut board, "loadx 31000000");
    let mut cable = Cable::new(&mut board);
    let mut sender = Sender::xmodem(&mut cable).unwrap();
    sender.write(&file).and_then(|()| sender.finish()).unwrap();
    assert!(board.wait_for_prompt().contains("256 bytes at 31000000"));
    assert_eq!(board.memory(0x3100_0000, file.len()), file);
}

#[test]
fn every_rate_is_used_to_nine_tenths_and_the_console_comes_back() {
    let mut board = Board::ready();
    for rate in [115_200, 230_400, 460_800, 921_600] {
        // Three seconds' worth.
        let file = kernels::noise(rate as usize * 3 / 10);
        begin(&mut board, &format!("loady 31000000 {rate}"));
        board.set_baud(Some(rate));
        let start = board.now();
        ymodem(&mut Cable::new(&mut board), &file).unwrap();
        assert!((board.now() - start).as_secs_f64() < 3.0 / 0.9, "{rate}: {:?}", board.now() - start);
        board.set_baud(Some(115_200));
        board.run_for(Duration::from_millis(1)).unwrap();
        board.send("\x1b");
        board.wait_for_prompt();
        assert!(board.memory(0x3100_0000, file.len()) == file);
    }
    board.refuses("loady 31000000 3000000", "cannot make");
}

#[test]
fn a_file_that_would_reach_the_loader_is_refused_and_a_silent_sender_times_out() {
    let mut board = Board::ready();
    begin(&mut board, "loady 33000000");
    assert_eq!(ymodem(&mut Cable::new(&mut board), &vec![0; 16 << 20]), Err(modem::Error::Cancelled));
    assert!(board.wait_for_prompt().contains("larger than"));
    board.refuses("loady 32000000 115200 2", "timed out");
}

#[test]
fn the_menu_installs_and_boots_a_kernel_by_supervivis_keys() {
    let (mut board, kernel) = (Board::ready(), kernels::zimage(5000));
    board.type_line("menu serial");
    board.send("k");
    board.wait_for(READY);
    ymodem(&mut Cable::new(&mut board), &kernel).unwrap();
    assert!(board.wait_for("Your choice").contains("installed and verified"));
    let mut leaving = board.clone();
    leaving.send("wq");
    assert!(leaving.wait_for_prompt().contains("w is not offered"));
    board.send("b");
    assert!(board.entry().runs(&kernel));
}

#[test]
fn sendy_waits_for_a_person_as_loady_does() {
    let (mut board, file) = (Board::ready(), kernels::noise(2000));
    board.put(LOAD_ADDRESS, &file);
    begin(&mut board, "sendy 32000000 7d0");
    board.run_for(Duration::from_secs(30)).unwrap();
    let mut stopped = board.clone();
    stopped.send("\x03");
    assert!(stopped.wait_for_prompt().contains("cancelled"));

    let mut received = Vec::new();
    modem::receive(&mut Cable::new(&mut board), 3, 2000, &mut |piece| received.extend_from_slice(piece))
        .unwrap();
    assert!(received == file && !board.wait_for_prompt().contains("error"));
    board.refuses("sendy 32000000 7d0 115200 1", "timed out");
}
