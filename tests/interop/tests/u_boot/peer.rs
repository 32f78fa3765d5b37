//! Debian's U-Boot for QEMU, seen from its terminal.

use std::fs;
use std::io::{BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use stepstone_interop::program;
use tempfile::TempDir;

const IMAGE: &str = "/usr/lib/u-boot/qemu_arm/u-boot.bin";
const PROMPT: &str = "\n=> ";
const PATIENCE: Duration = Duration::from_secs(120);

/// A running U-Boot, at its prompt.
pub struct UBoot {
    qemu: Child,
    output: Receiver<u8>,
    _files: TempDir,
}

impl UBoot {
    /// Starts it with files in its RAM, each at its address.
    pub fn start(files: &[(u32, &[u8])]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut qemu = program("qemu-system-arm");
        qemu.args("-M virt -m 128 -display none -monitor none -serial stdio -nic none -bios".split(' '));
        qemu.arg(IMAGE).current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        for (address, bytes) in files {
            fs::write(folder.path().join(address.to_string()), bytes).unwrap();
            qemu.arg("-device").arg(format!("loader,file={address},addr={address},force-raw=on"));
        }
        let mut qemu = qemu.spawn().expect("`make interop` installs qemu-system-arm");
        let (stdout, (sender, output)) = (qemu.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(stdout).bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
        });
        let mut peer = Self { qemu, output, _files: folder };
        peer.exchange("", &["autoboot:"]);
        peer.exchange(" ", &[PROMPT]);
        peer
    }

    /// Types a line, and returns all that comes before the next prompt of any kind, the echo included.
    pub fn reply(&mut self, line: &str) -> String {
        self.exchange(&format!("{line}\r"), &[PROMPT, "\n> ", " ? "])
    }

    fn exchange(&mut self, keys: &str, ends: &[&str]) -> String {
        self.qemu.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        let mut heard = String::new();
        loop {
            match self.output.recv_timeout(PATIENCE) {
                Ok(b'\r') => {}
                Ok(byte) => heard.push(byte.into()),
                Err(_) => panic!("U-Boot did not answer {keys:?}:\n{heard}"),
            }
            if let Some(answer) = ends.iter().find_map(|end| heard.strip_suffix(end)) {
                return answer.into();
            }
        }
    }
}

impl Drop for UBoot {
    fn drop(&mut self) {
        _ = (self.qemu.kill(), self.qemu.wait());
    }
}
