//! What a TFTP server might send, and when.

#![no_main]

use stepstone_net::tftp::{Download, Options};

/// Whether it comes from another port, the pause after it, and its bytes.
type Arrival<'a> = (bool, u16, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: (&str, u16, u16, u8, Vec<Arrival>)| {
    let (name, room, block_size, window_size, packets) = input;
    let mut target = vec![0; room.into()];
    let options = Options { block_size: block_size.into(), window_size: window_size.into() };
    let Ok(mut download) = Download::new(name, &mut target, options) else { return };
    for (other_port, pause_ms, packet) in packets {
        if download.receive(other_port.into(), packet).and(download.tick(pause_ms.into())).is_err() {
            download.cancel();
        }
        assert!(download.received() <= room.into());
        assert!(download.outgoing().is_none_or(|(_, packet)| (4..=512).contains(&packet.len())));
    }
});
