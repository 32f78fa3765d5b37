//! Ethernet frames, DHCP replies and typed addresses.

#![no_main]

use stepstone_net::dhcp::{Client, Step};
use stepstone_net::{self as net, EthernetAddress, Ipv4Address, Station};

const BOARD: Station = Station { mac: EthernetAddress([2; 6]), ip: Ipv4Address::UNSPECIFIED };
const IP_HEADER: std::ops::Range<usize> = 14..34;

/// The `file` field and the options.
type Reply<'a> = (&'a [u8], &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: (&str, Vec<Reply>, Vec<u8>)| {
    let (text, replies, mut frame) = input;
    _ = (net::parse_ip(text), net::parse_mac(text), BOARD.read(&frame));
    if let Some(header) = frame.get_mut(IP_HEADER) {
        header[10..12].fill(0);
        let sum: u32 = header.as_chunks().0.iter().map(|&pair| u32::from(u16::from_be_bytes(pair))).sum();
        header[10..12].copy_from_slice(&(!(sum % 0xffff) as u16).to_be_bytes());
        BOARD.read(&frame);
    }

    let mut client = Client::new(BOARD.mac, 1);
    for (file, options) in replies {
        let mut reply = [&client.request()[..240], options].concat();
        (reply[0], reply[16]) = (2, 10);
        reply[108..236].iter_mut().zip(file).for_each(|(place, &byte)| *place = byte);
        if let Some(Step::Bound(lease)) = client.receive(&reply) {
            assert!(lease.file.is_none_or(|name| !name.is_empty() && !name.contains(char::is_control)));
        }
    }
});
