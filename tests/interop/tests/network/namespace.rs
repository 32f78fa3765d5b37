//! A board on a TAP device, in namespaces that hold nothing else. Whatever a test starts there ends with it.

use smoltcp::phy::{Device, Medium, RxToken, TunTapInterface, TxToken};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use stepstone_board_tests::{Board, Setup};
use stepstone_interop::{program, run};
use stepstone_shell::PROMPT;
use stepstone_sim::net::{Frame, Lossy, Network};
use stepstone_sim::{Stop, Until};

/// Set, to the loader's path, in the copy of this test that runs inside the namespace.
const INSIDE: &str = "STEPSTONE_LOADER_IN_NAMESPACE";
/// The host's end of the cable.
pub const HOST: &str = "192.168.24.1";

#[derive(Default)]
struct Cable {
    to_host: Vec<Vec<u8>>,
    to_board: VecDeque<Vec<u8>>,
}

impl Network for Cable {
    fn send(&mut self, _: Duration, frame: &[u8]) {
        self.to_host.push(frame.to_vec());
    }

    fn receive(&mut self, at: Duration) -> Option<Frame> {
        self.to_board.pop_front().map(|bytes| Frame { at, bytes })
    }
}

pub struct Bench {
    pub board: Board,
    cable: Arc<Mutex<Lossy<Cable>>>,
    tap: TunTapInterface,
}

impl Bench {
    /// Like [`Bench::enter_with`], for a board at the loader's prompt.
    pub fn enter() -> Option<Self> {
        Self::enter_with(|loader| Setup::default().program(loader).in_nor().prompt())
    }

    /// Runs the calling test again inside the namespaces. Only that copy gets a bench, whose cable loses and repeats.
    pub fn enter_with(start: impl FnOnce(&[u8]) -> Board) -> Option<Self> {
        let Some(loader) = env::var_os(INSIDE) else {
            // Built out here, where cargo can reach its registry.
            let loader = tempfile::NamedTempFile::new().unwrap();
            fs::write(&loader, stepstone_board_tests::loader()).unwrap();
            let mut unshare = program("unshare");
            unshare.args(["--map-root-user", "--net", "--mount-proc", "--pid", "--kill-child"]);
            unshare.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
            assert!(run(unshare.env(INSIDE, loader.path())).contains("1 passed"));
            return None;
        };
        let tap = TunTapInterface::new("tap0", Medium::Ethernet).expect("/dev/net/tun can be opened");
        run(program("mount").args(["--types", "tmpfs", "none", "/run"]));
        run(program("ip").args(["address", "add", &format!("{HOST}/24"), "dev", "tap0"]));
        for device in ["lo", "tap0"] {
            run(program("ip").args(["link", "set", device, "up"]));
        }
        let mut board = start(&fs::read(loader).unwrap());
        let cable = board.plug_network(Lossy::new(Cable::default(), 1, 0.02, 0.05));
        Some(Self { board, cable, tap })
    }

    /// Whether the cable has misbehaved enough to show anything.
    pub fn has_lost_and_repeated(&self) -> bool {
        let cable = self.cable.lock().unwrap();
        cable.lost >= 3 && cable.repeated >= 3
    }

    /// Runs a command of the loader's.
    pub fn command(&mut self, line: &str) -> String {
        self.run_to(PROMPT, line)
    }

    /// Types a line and runs to the next `prompt`, with board time held back to real time, which the servers live in.
    pub fn run_to(&mut self, prompt: &str, line: &str) -> String {
        const SLICE: Duration = Duration::from_millis(1);
        let any_time = smoltcp::time::Instant::ZERO;
        self.board.take_output();
        self.board.send(format!("{line}\r"));
        let mut started = Instant::now();
        while self.board.run(&Until::after(SLICE).text(prompt)).unwrap() != Stop::Text(0) {
            let cable = &mut self.cable.lock().unwrap().network;
            for frame in cable.to_host.drain(..) {
                self.tap
                    .transmit(any_time)
                    .unwrap()
                    .consume(frame.len(), |bytes| bytes.copy_from_slice(&frame));
            }
            thread::sleep(SLICE.saturating_sub(started.elapsed()));
            started = Instant::now();
            while let Some((frame, _)) = self.tap.receive(any_time) {
                cable.to_board.push_back(frame.consume(<[u8]>::to_vec));
            }
        }
        String::from_utf8_lossy(&self.board.take_output()).into_owned()
    }
}
