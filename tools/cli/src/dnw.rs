//! `stepstone dnw`: sends a file over USB to a board that waits in `dnw`, `usbslave` or supervivi's menu.

use crate::{arguments, files};
use anyhow::{Context, Result, anyhow, bail};
use indicatif::ProgressBar;
use nusb::transfer::{Bulk, Out};
use nusb::{DeviceInfo, ErrorKind, MaybeFuture};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};
use stepstone_image::LARGEST_FILE;
use stepstone_io::text::Shown;
use stepstone_transfer::dnw::{self, OUT_ENDPOINT, PRODUCT_ID, VENDOR_ID};

/// A multiple of every packet size, so that only the frame's last packet is short.
const TRANSFER: usize = 16 << 10;
/// The only one that a DNW device has.
const CONFIGURATION: u8 = 1;
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(200);
const UDEV_RULE: &str = include_str!("../../dist/70-stepstone.rules");

/// Send a file over USB to a board that waits in `dnw`, `usbslave` or supervivi's menu
#[derive(clap::Args)]
#[command(after_help = "Example, after typing `dnw` at the board's prompt:\n  stepstone dnw zImage")]
pub struct Dnw {
    /// The file to send
    file: PathBuf,
    /// Where it goes in RAM, in hexadecimal, unless the board was told another place
    #[arg(long, default_value = "32000000", value_parser = arguments::address)]
    address: u32,
    /// How long to wait for the board to show on USB
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    wait: u64,
}

impl Dnw {
    pub fn run(self) -> Result<()> {
        let name = self.file.display();
        let data = files::read("the file", &self.file, LARGEST_FILE)?;
        let frame =
            dnw::frame(self.address, &data).map_err(Shown).with_context(|| format!("cannot send {name}"))?;
        let frame: Vec<u8> = frame.collect();

        let device = find_board(Duration::from_secs(self.wait))?.open().wait().map_err(explain)?;
        // Linux configures each device by itself, but macOS leaves one that it has no driver for alone.
        if device.active_configuration().is_err() {
            device.set_configuration(CONFIGURATION).wait().map_err(explain)?;
        }
        let interface = device.detach_and_claim_interface(0).wait().map_err(explain)?;
        let mut endpoint = interface.endpoint::<Bulk, Out>(OUT_ENDPOINT).map_err(explain)?;
        let bar = ProgressBar::new(frame.len() as u64);
        for piece in frame.chunks(TRANSFER) {
            let sent = endpoint.transfer_blocking(piece.into(), TRANSFER_TIMEOUT);
            sent.status.context("the board stopped taking data: see its console, and check the USB cable")?;
            bar.inc(piece.len() as u64);
        }
        bar.finish_and_clear();
        println!(
            "Sent {} bytes. DNW has no reply: the board's console says whether they arrived whole.",
            data.len()
        );
        Ok(())
    }
}

fn find_board(patience: Duration) -> Result<DeviceInfo> {
    let start = Instant::now();
    loop {
        let devices = nusb::list_devices().wait().context("cannot list this computer's USB devices")?;
        let mut boards =
            devices.filter(|device| (device.vendor_id(), device.product_id()) == (VENDOR_ID, PRODUCT_ID));
        match (boards.next(), boards.next()) {
            (Some(board), None) => return Ok(board),
            (Some(_), Some(_)) => bail!("more than one board waits on USB: unplug the others"),
            _ if start.elapsed() < patience => thread::sleep(LOOK_AGAIN),
            _ => bail!("no board waits on USB: connect its square USB socket, and type dnw at its prompt"),
        }
    }
}

fn explain(error: nusb::Error) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => format!(
            "no permission to use the board's USB device: put this in /etc/udev/rules.d/70-stepstone.rules, and \
             type dnw again\n{UDEV_RULE}"
        ),
        _ if cfg!(windows) => {
            "cannot open the board's USB device: give it the WinUSB driver, as with Zadig".into()
        }
        _ => "cannot open the board's USB device: close other programs that use it".into(),
    };
    anyhow!(error).context(advice)
}

#[test]
fn the_udev_rule_names_the_board() {
    let ids = format!("ATTR{{idVendor}}==\"{VENDOR_ID:04x}\", ATTR{{idProduct}}==\"{PRODUCT_ID:04x}\"");
    assert!(UDEV_RULE.contains(&ids));
}
