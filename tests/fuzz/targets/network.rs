//! Ethernet frames, DHCP replies and typed addresses.

#![no_main]

use smoltcp::phy::{ChecksumCapabilities, Device, DeviceCapabilities, RxToken, TxToken};
use smoltcp::time::Instant;
use std::cell::{Cell, RefCell};
use stepstone_net::{self as net, Addresses, Board, EthernetAddress, Ipv4Address, Link, Network};

const MAC: [u8; 6] = [2; 6];
const OWN: [u8; 4] = [10, 0, 0, 9];
const SERVER: [u8; 4] = [10, 0, 0, 1];
/// Ethernet, IP and UDP.
const HEADERS: usize = 42;

/// Its kind and its bytes.
type Arrival<'a> = (u8, &'a [u8]);

/// A cable that checks no sums.
struct Cable<'a> {
    arrivals: RefCell<std::vec::IntoIter<Arrival<'a>>>,
    sent: RefCell<Vec<u8>>,
    now_ms: Cell<u32>,
}

impl Cable<'_> {
    /// An IP packet, an ARP packet, or an offer or a lease that answers the last frame sent.
    fn frame(&self, (kind, bytes): Arrival) -> Vec<u8> {
        let ethernet = |protocol: u8, rest: &[u8]| [&MAC[..], &[4; 6], &[8, protocol], rest].concat();
        let (message, sent) = (kind % 8, self.sent.borrow());
        let (Some(request), 2 | 5) = (sent.get(HEADERS..HEADERS + 240), message) else {
            return if kind % 2 == 0 {
                ethernet(0, bytes)
            } else {
                ethernet(6, &[&[0, 1, 8, 0, 6, 4, 0], bytes].concat())
            };
        };
        let mut dhcp = [request, &[53, 1, message, 54, 4], &SERVER, &[1, 4, 255, 0, 0, 0], bytes].concat();
        (dhcp[0], dhcp[16]) = (2, 10);
        dhcp[108..236].iter_mut().zip(bytes.iter().rev()).for_each(|(place, &byte)| *place = byte);
        let length = |headers: usize| ((headers + dhcp.len()) as u16).to_be_bytes();
        let ip = [&[0x45, 0][..], &length(28), &[0, 0, 0, 0, 64, 17, 0, 0], &SERVER, &[255; 4]].concat();
        ethernet(0, &[&ip[..], &[0, 67, 0, 68], &length(8), &[0, 0], &dhcp].concat())
    }
}

impl Board for &Cable<'_> {
    fn now_ms(&self) -> u32 {
        self.now_ms.replace(self.now_ms.get() + 30)
    }

    fn is_interrupted(&mut self) -> bool {
        self.arrivals.borrow().len() == 0
    }

    fn sleep(&mut self) {}
}

struct Arrived(Vec<u8>);

impl RxToken for Arrived {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, take: F) -> R {
        take(&self.0)
    }
}

impl TxToken for &Cable<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        assert!(length <= 1514);
        self.sent.replace(vec![0; length]);
        fill(&mut self.sent.borrow_mut())
    }
}

impl Device for &Cable<'_> {
    type RxToken<'t>
        = Arrived
    where
        Self: 't;
    type TxToken<'t>
        = Self
    where
        Self: 't;

    fn receive(&mut self, _: Instant) -> Option<(Arrived, Self)> {
        Some((Arrived(self.frame(self.arrivals.borrow_mut().next()?)), self))
    }

    fn transmit(&mut self, _: Instant) -> Option<Self> {
        Some(self)
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.max_transmission_unit, capabilities.checksum) = (1514, ChecksumCapabilities::ignored());
        capabilities
    }
}

libfuzzer_sys::fuzz_target!(|input: (&str, Vec<Arrival>)| {
    let (text, arrivals) = input;
    _ = (net::parse_ip(text), net::parse_mac(text));
    for wants_lease in [true, false] {
        let cable = Cable {
            arrivals: arrivals.clone().into_iter().into(),
            sent: RefCell::default(),
            now_ms: 0.into(),
        };
        let mut network = Network::new(&cable, &cable, EthernetAddress(MAC), 1);
        let (mut addresses, mut server) =
            (Addresses { own: OWN.into(), netmask: None, gateway: None }, Ipv4Address::from(SERVER));
        if wants_lease && let Ok(lease) = network.take_lease() {
            assert!(lease.file.is_none_or(|name| !name.is_empty() && !name.contains(char::is_control)));
            (addresses, server) = (lease.addresses, lease.server);
        }
        _ = network.configure(addresses).and_then(|()| network.ping(server));
        if let Ok(mut link) = network.connect(server, 1) {
            while link.send(1, b"").is_ok() && link.receive().is_ok() {}
        }
    }
});
