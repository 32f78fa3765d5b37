//! A DHCP and BOOTP server with one address to give (RFC 2131).

use super::packet::{Datagram, field};
use std::net::{Ipv4Addr, SocketAddrV4};

pub const SERVER_PORT: u16 = 67;
const CLIENT_PORT: u16 = 68;

const BOOT_REQUEST: u8 = 1;
const BOOT_REPLY: u8 = 2;
const COOKIE: [u8; 4] = [99, 130, 83, 99];
const SHORTEST_MESSAGE: usize = 300;
const LEASE_SECONDS: u32 = 86_400;

/// Where the fields of a message start.
mod offset {
    pub const YOUR_ADDRESS: usize = 16;
    pub const NEXT_SERVER: usize = 20;
    pub const SERVER_NAME: usize = 44;
    pub const FILE: usize = 108;
    pub const COOKIE: usize = 236;
    pub const OPTIONS: usize = 240;
}

pub mod option {
    pub const PAD: u8 = 0;
    pub const NETMASK: u8 = 1;
    pub const ROUTER: u8 = 3;
    pub const ROOT_PATH: u8 = 17;
    pub const REQUESTED_ADDRESS: u8 = 50;
    pub const LEASE_TIME: u8 = 51;
    pub const MESSAGE_TYPE: u8 = 53;
    pub const SERVER: u8 = 54;
    pub const END: u8 = 255;
}

const DISCOVER: u8 = 1;
const OFFER: u8 = 2;
const REQUEST: u8 = 3;
const ACK: u8 = 5;
const NAK: u8 = 6;

/// What the DHCP server tells the board.
#[derive(Clone, Debug)]
pub struct Offer {
    /// The board's address, in a /24 network.
    pub address: Ipv4Addr,
    /// The `siaddr` field: where to fetch from.
    pub next_server: Ipv4Addr,
    /// The `file` field, cut to 128 bytes. Under option 52 it holds more options instead of a name.
    pub file: Vec<u8>,
    /// Options to send beside the usual ones, each a code and at most 255 bytes.
    pub options: Vec<(u8, Vec<u8>)>,
}

impl Offer {
    /// The answer of the server at `server` to `request`, if it deserves one.
    pub(super) fn answer(&self, server: Ipv4Addr, request: &[u8]) -> Option<Datagram> {
        if request.first() != Some(&BOOT_REQUEST) || field(request, offset::COOKIE)? != COOKIE {
            return None;
        }
        let wants_ours =
            find(request, option::REQUESTED_ADDRESS).is_none_or(|it| it == self.address.octets());
        let kind = match find(request, option::MESSAGE_TYPE) {
            None => None,
            Some([DISCOVER]) => Some(OFFER),
            Some([REQUEST]) => Some(if wants_ours { ACK } else { NAK }),
            Some(_) => return None,
        };

        let mut reply = request[..offset::OPTIONS].to_vec();
        reply[0] = BOOT_REPLY;
        reply[offset::SERVER_NAME..offset::COOKIE].fill(0);
        let file = &self.file[..self.file.len().min(offset::COOKIE - offset::FILE)];
        for (offset, bytes) in [
            (offset::YOUR_ADDRESS, &self.address.octets()[..]),
            (offset::NEXT_SERVER, &self.next_server.octets()),
            (offset::FILE, file),
        ] {
            reply[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let mut add = |code: u8, value: &[u8]| reply.extend([&[code, value.len() as u8], value].concat());
        if let Some(kind) = kind {
            add(option::MESSAGE_TYPE, &[kind]);
            add(option::SERVER, &server.octets());
            add(option::LEASE_TIME, &LEASE_SECONDS.to_be_bytes());
        }
        add(option::NETMASK, &[255, 255, 255, 0]);
        add(option::ROUTER, &server.octets());
        self.options.iter().for_each(|(code, value)| add(*code, value));
        reply.push(option::END);
        reply.resize(reply.len().max(SHORTEST_MESSAGE), option::PAD);
        Some(Datagram {
            from: SocketAddrV4::new(server, SERVER_PORT),
            to: SocketAddrV4::new(Ipv4Addr::BROADCAST, CLIENT_PORT),
            payload: reply,
        })
    }
}

fn find(message: &[u8], wanted: u8) -> Option<&[u8]> {
    let mut options = message.get(offset::OPTIONS..)?;
    loop {
        options = match options {
            [option::PAD, rest @ ..] => rest,
            [code, length, rest @ ..] if *code != option::END => {
                let (value, rest) = rest.split_at_checked(usize::from(*length))?;
                if *code == wanted {
                    return Some(value);
                }
                rest
            }
            _ => return None,
        }
    }
}
