//! The host program's way in through each loader that boards come with. Those loaders are not ours to ship, so
//! scripts stand in for them: the same prompts and transfers, and the clocks and SDRAM refresh that they leave.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;
use stepstone_board_tests::{Board, Cable, Setup, kernels, loader, small_loader};
use stepstone_remote::{Error, Link, Options, Serial};

const ADDRESS: u32 = 0x3000_8000;
const SUPERVIVI: &str = "Supervivi> ";
const ACK: &str = "\x06";

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It says its piece and hears nothing.
    Deaf,
    Menu,
    Shell,
    Receiving,
    /// Stepstone runs.
    Gone,
}

struct Old<'a> {
    state: State,
    /// Any other than supervivi's makes this a U-Boot.
    prompt: &'static str,
    has_loady: bool,
    /// Keys that a running command swallows before the shell sees any.
    swallows: usize,
    typed: Vec<u8>,
    /// The commands that were run. The first is from before the host program came.
    history: Vec<String>,
    said: VecDeque<u8>,
    received: Vec<u8>,
    waited: Duration,
    /// A board that is about to run the loader from RAM.
    next: Cable<'a>,
}

impl<'a> Old<'a> {
    fn new(board: &'a mut Board, state: State, prompt: &'static str) -> Self {
        let (typed, said, received, waited) = Default::default();
        let (history, next) = (vec!["nand erase kernel".into()], Cable::new(board));
        Self { state, prompt, has_loady: true, swallows: 0, typed, history, said, received, waited, next }
    }

    fn is_uboot(&self) -> bool {
        self.prompt != SUPERVIVI
    }

    fn key(&mut self, byte: u8) {
        if self.swallows > 0 {
            return self.swallows -= 1;
        }
        let answer = match (self.state, byte) {
            (State::Deaf | State::Gone, _) => return,
            (State::Menu, b'q') => self.back_at_prompt("q"),
            (State::Menu, 3 | b' ') => {
                "\r\n[f] Format the nand flash\r\n[q] Quit\r\nEnter your selection: ".into()
            }
            (State::Menu, _) => panic!("key {byte:#x} in a menu"),
            (State::Shell, 3) if self.is_uboot() => self.back_at_prompt("<INTERRUPT>"),
            (State::Shell, 3) => return,
            (State::Shell, b'\r') => self.run_line(),
            (State::Shell, _) => {
                self.typed.push(byte);
                char::from(byte).into()
            }
            (State::Receiving, _) => self.receive(byte),
        };
        self.said.extend(answer.bytes());
    }

    fn back_at_prompt(&mut self, answer: &str) -> String {
        (self.state, self.typed) = (State::Shell, Vec::new());
        format!("{answer}\r\n{}", self.prompt)
    }

    fn run_line(&mut self) -> String {
        let mut line = String::from_utf8(std::mem::take(&mut self.typed)).unwrap();
        if line.is_empty() && self.is_uboot() {
            line = self.history.last().unwrap().clone();
        }
        let words: Vec<_> = line.split_whitespace().collect();
        if !words.is_empty() {
            self.history.push(line.trim().into());
        }
        let (answer, state) = match (self.is_uboot(), &words[..]) {
            (_, []) => return self.back_at_prompt(""),
            (true, ["bdinfo"]) => {
                return self.back_at_prompt("\r\narch_number = 0x0000016A\r\nenv_t       = 0x00000000");
            }
            (true, ["printenv", "machid"]) => {
                return self.back_at_prompt("\r\n## Error: \"machid\" not defined");
            }
            (true, ["loady", "30008000"]) if self.has_loady => (
                "\r\n## Ready for binary (ymodem) download to 0x30008000 at 115200 bps...\r\nC",
                State::Receiving,
            ),
            (false, ["load", "ram", "0x30008000", _, "x"]) => {
                ("\r\nReady for downloading using xmodem...\r\nWaiting...\r\n\x15", State::Receiving)
            }
            (_, ["go", "30008000" | "0x30008000"]) => ("\r\n", State::Gone),
            _ => return self.back_at_prompt("\r\nUnknown command"),
        };
        self.state = state;
        answer.into()
    }

    /// supervivi takes XMODEM's short blocks with a sum, and U-Boot takes YMODEM.
    fn receive(&mut self, byte: u8) -> String {
        self.typed.push(byte);
        let length = match (self.is_uboot(), self.typed[0]) {
            (false, 4) => return self.back_at_prompt(&format!("{ACK}Downloaded file")),
            (true, 4) => 1,
            (false, 1) => 3 + 128 + 1,
            (true, 1) => 3 + 128 + 2,
            (true, 2) => 3 + 1024 + 2,
            (_, other) => panic!("a block cannot start with {other:#x}"),
        };
        if self.typed.len() < length {
            return String::new();
        }
        match (self.is_uboot(), &std::mem::take(&mut self.typed)[..]) {
            (false, [_, _, _, data @ .., sum]) => {
                assert_eq!(data.iter().fold(0, |sum: u8, &byte| sum.wrapping_add(byte)), *sum);
                self.received.extend(data);
            }
            (_, [_, 0, _, name @ .., _, _]) if name == [0; 128] => {
                return self.back_at_prompt(&format!("{ACK}## Total Size"));
            }
            (_, [_, 0, ..]) if self.received.is_empty() => return format!("{ACK}C"),
            (_, [_, _, _, data @ .., _, _]) => self.received.extend(data),
            _ => return format!("{ACK}C"),
        }
        ACK.into()
    }

    fn flash(&mut self, files: &[(&str, &[u8])]) -> Result<(), Error> {
        let options = Options { loader: Some(loader()), wait: Duration::from_secs(3), ..Options::default() };
        Link::connect(self, options, &mut |_| {})?.flash(files)
    }
}

impl Serial for Old<'_> {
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

fn as_they_leave_it() -> Board {
    let mut board = Setup::default().in_ram(ADDRESS).start();
    // MPLLCON: 405 MHz. REFRESH: a count that is right at 101.25 MHz and too slow at 100.
    board.write_register(0x4C00_0004, 0x7_F021);
    board.write_register(0x4800_0024, 0x94_04EB);
    board
}

#[test]
fn flashing_a_kernel_through_an_old_loader_installs_ours_too() {
    // U-Boot's machine number is nowhere in the flash, so it has to be asked for.
    for (prompt, machine) in [(SUPERVIVI, 1999), ("OpenJTAG> ", 362)] {
        let (mut board, kernel) = (as_they_leave_it(), kernels::zimage(5000));
        let mut old = Old::new(&mut board, State::Menu, prompt);
        old.flash(&[("kernel", &kernel)]).unwrap();
        assert!(old.received.starts_with(small_loader()), "{prompt}");
        board.power_cycle();
        let entry = board.entry();
        assert!(entry.runs(&kernel) && entry.registers[1] == machine, "{prompt}");
    }
}

#[test]
fn supervivi_is_found_in_its_shell_too() {
    let mut board = as_they_leave_it();
    let options = Options { loader: Some(loader()), ..Options::default() };
    let mut old = Old::new(&mut board, State::Shell, SUPERVIVI);
    assert!(Link::connect(&mut old, options, &mut |_| {}).unwrap().came_through_old_loader());
}

#[test]
fn uboot_never_repeats_its_last_command_nor_runs_a_half_typed_one() {
    for prompt in ["=> ", "[u-boot@MINI2440]# ", "SMDK2440 # "] {
        // However many of our keys the last command swallows before it ends.
        for swallows in [0, 1, 2, 5, 49, 50, 51] {
            let mut board = as_they_leave_it();
            let mut old = Old { swallows, has_loady: false, ..Old::new(&mut board, State::Shell, prompt) };
            if swallows == 0 {
                old.typed = b"nand scrub".into();
            }
            assert!(matches!(old.flash(&[]), Err(Error::NoLoady(ADDRESS))));
            assert_eq!(old.history, ["nand erase kernel", "printenv machid", "bdinfo", "loady 30008000"]);
        }
    }
}

#[test]
fn superboot_without_a_card_gets_the_advice_to_make_one() {
    let mut board = as_they_leave_it();
    let mut old = Old::new(&mut board, State::Deaf, "");
    old.said.extend(b"Superboot-2440 V1.5 by FriendlyARM\r\nBooting from NOR\r\n");
    assert!(old.flash(&[]).unwrap_err().to_string().contains("stepstone card"));
}

#[test]
fn a_board_that_superboot_started_from_a_card_gets_the_loader_too() {
    let (mut board, kernel) = (as_they_leave_it(), kernels::zimage(5000));
    let mut old = Old::new(&mut board, State::Gone, "");
    old.said.extend(b"Superboot-2440 V1.5 by FriendlyARM\r\nBooting from NOR\r\n");
    old.flash(&[("kernel", &kernel)]).unwrap();
    board.power_cycle();
    assert!(board.entry().runs(&kernel));
}
