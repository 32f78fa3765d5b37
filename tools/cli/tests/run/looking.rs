//! The status line in a terminal, and the server behind `--view`. `make interop` tries the page in a browser.

use super::lessons::KEY_TO_LED;
use super::*;
use serde_json::Value;

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_shows_the_leds_in_a_status_line_and_taps_keys() {
    use serialport::{SerialPort, TTYPort};

    let desk = Desk::new();
    desk.program("key.bin", &[&KEY_TO_LED]);
    let (mut keyboard, terminal) = TTYPort::pair().unwrap();
    keyboard.set_timeout(Duration::from_secs(30)).unwrap();
    // The program must not find the terminal that the tests themselves may run in.
    let script =
        r#"exec setsid -cw sh -c 'stty rows 24 cols 80; exec "$0" run key.bin' "$0" <"$1" >"$1" 2>&1"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_stepstone"), &terminal.name().unwrap()]);
    let mut child = shell.current_dir(&desk.0).env("TERM", "xterm").spawn().unwrap();
    read_until(&mut keyboard, "LEDs ○ ○ ○ ○  buzzer off");
    for tap in ["\x1bOP", "\x1b1"] {
        keyboard.write_all(tap.as_bytes()).unwrap();
        read_until(&mut keyboard, "LEDs ● ○ ○ ○");
        read_until(&mut keyboard, "LEDs ○ ○ ○ ○");
    }
    keyboard.write_all(b"\x1d").unwrap();
    read_until(&mut keyboard, "\x1b[r");
    assert!(child.wait().unwrap().success());
}

/// A run with `--view`, which ends when this is dropped.
struct Viewed {
    child: Child,
    address: String,
}

impl Viewed {
    fn start(desk: &Desk, arguments: &str) -> Self {
        let (mut child, mut line) = (desk.start(&format!("run --view {arguments}")), String::new());
        drop(child.stdin.take());
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { child, address: line.split_whitespace().last().unwrap().into() }
    }

    fn call(&self, name: &str, body: &str) -> minreq::Response {
        minreq::post(format!("{}{name}", self.address)).with_body(body).send().unwrap()
    }

    fn state(&self) -> Value {
        serde_json::from_slice(self.call("state", r#"{"console": 0, "remarks": 0}"#).as_bytes()).unwrap()
    }

    #[track_caller]
    fn wait_for(&self, condition: impl Fn(&Value) -> bool) -> Value {
        let started = Instant::now();
        loop {
            let state = self.state();
            if condition(&state) {
                return state;
            }
            assert!(started.elapsed() < Duration::from_secs(30), "{state}");
        }
    }
}

impl Drop for Viewed {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn the_view_is_on_loopback_under_a_secret_and_keeps_the_boards_own_pace() {
    let (desk, started) = (Desk::new(), Instant::now());
    desk.program("key.bin", &[&KEY_TO_LED]);
    let [view, other] = [(); 2].map(|()| Viewed::start(&desk, "key.bin"));
    let [(site, secret), (_, other_secret)] =
        [&view, &other].map(|view| view.address.trim_end_matches('/').rsplit_once('/').unwrap());
    assert!(site.starts_with("http://127.0.0.1:") && secret.len() == 32 && secret != other_secret, "{site}");
    for path in ["/".to_owned(), "/do".into(), format!("/{other_secret}/do")] {
        let request = minreq::post(format!("{site}{path}")).with_body("press k1");
        assert_eq!(request.send().unwrap().status_code, 404);
    }
    assert_eq!(minreq::get(&view.address).send().unwrap().status_code, 200);
    assert_has(view.call("do", "press k9").as_str().unwrap(), "no key");

    let state = view.wait_for(|state| state["seconds"].as_f64() > Some(0.2));
    assert!(
        state["seconds"].as_f64().unwrap() < started.elapsed().as_secs_f64() && state["leds"][0] == "dark"
    );
    view.call("do", "press k1");
    view.wait_for(|state| state["leds"][0] == "lit");
}

#[test]
fn a_viewed_board_that_breaks_a_rule_waits_to_be_started_again() {
    let desk = Desk::new();
    let view = Viewed::start(&desk, "unaligned.bin");
    assert_has(&view.wait_for(|state| state["halted"] == true)["remarks"].to_string(), "unaligned-access");
    view.call("do", "boot nor");
    view.wait_for(|state| state["halted"] == false && state["seen"]["console"].as_u64() > Some(0));
}
