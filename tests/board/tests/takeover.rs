//! Taking over a factory board. supervivi is not ours to ship, so a script stands in for it: the same
//! prompts, the same XMODEM, and the clocks and SDRAM refresh that it leaves behind.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;
use stepstone_board_tests::{Board, Cable, Setup, kernels, loader};
use stepstone_remote::{Link, Options, Serial};

const MENU: &str = "\r\n[q] Goto shell of vivi \r\nEnter your selection: ";
const PROMPT: &str = "\r\nSupervivi> ";
const ADDRESS: u32 = 0x3000_8000;

#[derive(PartialEq)]
enum State {
    Menu,
    Shell,
    Receiving,
    Gone,
}

struct Factory<'a> {
    state: State,
    typed: Vec<u8>,
    said: VecDeque<u8>,
    received: Vec<u8>,
    waited: Duration,
    /// A board that is about to run the loader from RAM.
    next: Cable<'a>,
}

impl Factory<'_> {
    fn key(&mut self, byte: u8) {
        self.typed.push(byte);
        let (answer, state) = match (&self.state, &self.typed[..]) {
            (State::Menu, b"q") | (State::Shell, b"\r") => (PROMPT.into(), State::Shell),
            (State::Menu, _) => (MENU.into(), State::Menu),
            (State::Shell, b"go 0x30008000\r") => ("\r\n".into(), State::Gone),
            (State::Shell, [line @ .., b'\r']) => {
                assert!(line.starts_with(b"load ram 0x30008000 0x") && line.ends_with(b" x"));
                ("\r\nReady for downloading using xmodem...\r\nWaiting...\r\n\x15".into(), State::Receiving)
            }
            (State::Shell, _) => return self.said.push_back(byte),
            (_, [4]) => (format!("\x06Downloaded file{PROMPT}"), State::Shell),
            (_, [1, _, _, data @ .., sum]) if data.len() == 128 => {
                assert_eq!(data.iter().fold(0, |sum: u8, &byte| sum.wrapping_add(byte)), *sum);
                self.received.extend(data);
                ("\x06".into(), State::Receiving)
            }
            (_, packet) => return assert_eq!(packet[0], 1, "supervivi takes only short blocks"),
        };
        self.said.extend(answer.bytes());
        (self.state, self.typed) = (state, Vec::new());
    }
}

impl Serial for Factory<'_> {
    fn read(&mut self, timeout: Duration) -> io::Result<Option<u8>> {
        if self.said.is_empty() {
            if self.state == State::Gone {
                return self.next.read(timeout);
            }
            self.waited += timeout;
        }
        Ok(self.said.pop_front())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.state == State::Gone {
            return self.next.write(bytes);
        }
        bytes.iter().for_each(|&byte| self.key(byte));
        Ok(())
    }

    fn set_baud(&mut self, baud: u32) -> io::Result<()> {
        self.next.set_baud(baud)
    }

    fn now(&self) -> Duration {
        self.waited + self.next.now()
    }
}

fn as_supervivi_leaves_it() -> Board {
    let mut board = Setup::default().in_ram(ADDRESS).start();
    // MPLLCON: 405 MHz. REFRESH: a count that is right at 101.25 MHz and too slow at 100.
    board.write_register(0x4C00_0004, 0x7_F021);
    board.write_register(0x4800_0024, 0x94_04EB);
    board
}

#[test]
fn flashing_a_kernel_on_a_factory_board_installs_the_loader_too() {
    let (mut board, kernel) = (as_supervivi_leaves_it(), kernels::zimage(5000));
    let (typed, said, received, waited) = Default::default();
    let mut factory =
        Factory { state: State::Menu, typed, said, received, waited, next: Cable::new(&mut board) };
    let (options, mut ignore) = (Options { loader: Some(loader()), ..Options::default() }, |_| {});
    Link::connect(&mut factory, options, &mut ignore).unwrap().flash(&[("kernel", &kernel)]).unwrap();
    assert!(factory.received.starts_with(loader()));
    board.power_cycle();
    assert!(board.entry().runs(&kernel));
}
