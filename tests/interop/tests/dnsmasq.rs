//! DHCP and TFTP against dnsmasq, through a TAP device in a network namespace that holds nothing else.

use smoltcp::phy::{Device, Medium, RxToken, TunTapInterface, TxToken};
use std::collections::VecDeque;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, kernels};
use stepstone_interop::{program, run};
use stepstone_shell::{ERROR_PREFIX, PROMPT};
use stepstone_sim::net::{Frame, Lossy, Network};
use stepstone_sim::{Stop, Until};

/// Set, to the loader's path, in the copy of this test that runs inside the namespace.
const INSIDE: &str = "STEPSTONE_LOADER_IN_NAMESPACE";
const TEST: &str = "dnsmasq_serves_the_board_over_a_line_that_loses_and_repeats";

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

struct Bench {
    board: Board,
    cable: Arc<Mutex<Lossy<Cable>>>,
    tap: TunTapInterface,
    dnsmasq: Child,
}

impl Bench {
    /// Runs a command with board time held back to real time, which dnsmasq lives in.
    fn command(&mut self, line: &str) -> String {
        const SLICE: Duration = Duration::from_millis(1);
        let any_time = smoltcp::time::Instant::ZERO;
        self.board.take_output();
        self.board.send(format!("{line}\r"));
        let mut started = Instant::now();
        while self.board.run(&Until::after(SLICE).text(PROMPT)).unwrap() != Stop::Text(0) {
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

impl Drop for Bench {
    fn drop(&mut self) {
        self.dnsmasq.kill().and_then(|()| self.dnsmasq.wait()).expect("dnsmasq stops");
    }
}

#[test]
fn dnsmasq_serves_the_board_over_a_line_that_loses_and_repeats() {
    let folder = tempfile::tempdir().unwrap();
    let Some(loader) = env::var_os(INSIDE) else {
        // Built out here, where cargo can reach its registry.
        let loader = folder.path().join("stepstone.bin");
        fs::write(&loader, stepstone_board_tests::loader()).unwrap();
        let mut unshare = program("unshare");
        unshare.args(["--map-root-user", "--net"]).arg(env::current_exe().unwrap()).args(["--exact", TEST]);
        assert!(run(unshare.env(INSIDE, loader)).contains("1 passed"));
        return;
    };

    let file = kernels::noise(200 * 1468);
    fs::write(folder.path().join("zImage"), &file).unwrap();
    let tap = TunTapInterface::new("tap0", Medium::Ethernet).expect("/dev/net/tun can be opened");
    run(program("ip").args(["address", "add", "192.168.24.1/24", "dev", "tap0"]));
    run(program("ip").args(["link", "set", "tap0", "up"]));
    let dnsmasq = program("dnsmasq")
        .args(["--no-daemon", "--conf-file=/dev/null", "--port=0", "--leasefile-ro", "--interface=tap0"])
        .args(["--dhcp-range=192.168.24.40,192.168.24.40", "--dhcp-boot=zImage", "--enable-tftp"])
        .arg(format!("--tftp-root={}", folder.path().display()))
        .spawn()
        .expect("`make interop` installs dnsmasq");
    let mut board = Setup::default().program(&fs::read(loader).unwrap()).prompt();
    let cable = board.plug_network(Lossy::new(Cable::default(), 1, 0.02, 0.05));
    let mut bench = Bench { board, cable, tap, dnsmasq };

    let log = bench.command("dhcp");
    assert!(
        log.contains("address 192.168.24.40") && log.contains("Fetching zImage from 192.168.24.1"),
        "{log}"
    );
    assert!(!log.contains(ERROR_PREFIX) && bench.board.memory(LOAD_ADDRESS, file.len()) == file, "{log}");
    assert!(bench.command("ping 192.168.24.1").contains("is alive"));
    assert!(bench.command("tftp missing").contains("no such file"));
    assert!(bench.command("tftp 33eff000 zImage").contains("file too large"));
    let cable = bench.cable.lock().unwrap();
    assert!(cable.lost >= 3 && cable.repeated >= 3, "{} lost, {} repeated", cable.lost, cable.repeated);
}
