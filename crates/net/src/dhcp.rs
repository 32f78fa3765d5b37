//! A DHCP client (RFC 2131) that takes one lease and never renews it.

use super::{EthernetAddress, Ipv4Address};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

/// Where servers listen.
pub const SERVER_PORT: u16 = 67;
/// Where clients listen.
pub const CLIENT_PORT: u16 = 68;
/// BOOTP's smallest message. Some relays drop shorter ones.
pub const REQUEST_LEN: usize = 300;

/// The first bytes of a message: its direction, then "Ethernet, with addresses of 6 bytes".
const FROM_CLIENT: [u8; 3] = [1, 1, 6];
const FROM_SERVER: [u8; 3] = [2, 1, 6];
const COOKIE: [u8; 4] = [99, 130, 83, 99];

/// Options (RFC 2132).
const PAD: u8 = 0;
const NETMASK: u8 = 1;
const ROUTER: u8 = 3;
const WANTED_ADDRESS: u8 = 50;
const OVERLOAD: u8 = 52;
const MESSAGE_TYPE: u8 = 53;
const SERVER_ID: u8 = 54;
const WANTED_OPTIONS: u8 = 55;
const BOOT_FILE: u8 = 67;
const END: u8 = 255;

/// Bits of `OVERLOAD`: the field holds more options instead of a name.
const OPTIONS_IN_FILE: u8 = 1;
const OPTIONS_IN_SERVER_NAME: u8 = 2;

/// Values of `MESSAGE_TYPE`.
const DISCOVER: u8 = 1;
const OFFER: u8 = 2;
const REQUEST: u8 = 3;
const ACK: u8 = 5;
const NAK: u8 = 6;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    start: [u8; 3],
    _hops: u8,
    transaction: [u8; 4],
    _seconds_flags_and_old_address: [u8; 8],
    address: [u8; 4],
    next_server: [u8; 4],
    _relay: [u8; 4],
    mac: [u8; 6],
    _rest_of_mac: [u8; 10],
    server_name: [u8; 64],
    file: [u8; 128],
    cookie: [u8; 4],
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Request {
    header: Header,
    options: [u8; REQUEST_LEN - size_of::<Header>()],
}

/// What a server granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease<'a> {
    /// Our address.
    pub address: Ipv4Address,
    /// The local network's mask.
    pub netmask: Option<Ipv4Address>,
    /// The way out of it.
    pub gateway: Option<Ipv4Address>,
    /// The server to boot from: the one named, or else the DHCP server itself.
    pub server: Ipv4Address,
    /// The file to boot, if one is named in printable ASCII.
    pub file: Option<&'a str>,
}

/// What a server's message did to the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// It took an offer: send the new request at once.
    Offered,
    /// It has its lease.
    Bound(Lease<'a>),
}

/// One attempt to get a lease. Broadcast [`request`](Self::request) until a step ends it.
pub struct Client {
    mac: EthernetAddress,
    transaction: [u8; 4],
    /// The address on offer and the server that offers it.
    offer: Option<([u8; 4], [u8; 4])>,
}

impl Client {
    /// `transaction` should differ from one attempt to the next.
    pub fn new(mac: EthernetAddress, transaction: u32) -> Self {
        Self { mac, transaction: transaction.to_be_bytes(), offer: None }
    }

    /// The message to send now: a call for offers, or the acceptance of one.
    pub fn request(&self) -> [u8; REQUEST_LEN] {
        let mut request = Request::new_zeroed();
        request.header.start = FROM_CLIENT;
        request.header.transaction = self.transaction;
        request.header.mac = self.mac.0;
        request.header.cookie = COOKIE;
        let kind = if self.offer.is_some() { REQUEST } else { DISCOVER };
        let (common, rest) = request.options.split_at_mut(8);
        common.copy_from_slice(&[MESSAGE_TYPE, 1, kind, WANTED_OPTIONS, 3, NETMASK, ROUTER, BOOT_FILE]);
        match self.offer {
            Some(([a, b, c, d], [e, f, g, h])) => {
                rest[..13].copy_from_slice(&[WANTED_ADDRESS, 4, a, b, c, d, SERVER_ID, 4, e, f, g, h, END]);
            }
            None => rest[0] = END,
        }
        zerocopy::transmute!(request)
    }

    /// Takes a datagram that came to [`CLIENT_PORT`].
    pub fn receive<'a>(&mut self, datagram: &'a [u8]) -> Option<Step<'a>> {
        let (header, options) = Header::ref_from_prefix(datagram).ok()?;
        if (header.start, header.transaction, header.mac, header.cookie)
            != (FROM_SERVER, self.transaction, self.mac.0, COOKIE)
        {
            return None;
        }
        let overload = find_option(options, OVERLOAD).and_then(<[u8]>::first).map_or(0, |&fields| fields);
        let option = |code| {
            let fields = [
                (true, options),
                (overload & OPTIONS_IN_FILE != 0, &header.file),
                (overload & OPTIONS_IN_SERVER_NAME != 0, &header.server_name),
            ];
            fields.iter().filter(|(used, _)| *used).find_map(|(_, field)| find_option(field, code))
        };
        let address = |code| option(code).and_then(<[u8]>::first_chunk::<4>).copied();
        // A boot server that only adds to another's offer gives no address.
        let has_address = header.address != [0; 4];

        match (*option(MESSAGE_TYPE)?.first()?, self.offer) {
            (OFFER, None) if has_address => {
                self.offer = Some((header.address, address(SERVER_ID)?));
                Some(Step::Offered)
            }
            (ACK, Some((_, server))) if has_address => {
                let file = option(BOOT_FILE).or((overload & OPTIONS_IN_FILE == 0).then_some(&header.file));
                Some(Step::Bound(Lease {
                    address: header.address.into(),
                    netmask: address(NETMASK).map(Into::into),
                    gateway: address(ROUTER).map(Into::into),
                    server: if header.next_server == [0; 4] { server } else { header.next_server }.into(),
                    file: file.and_then(printable_name),
                }))
            }
            (NAK, _) => {
                self.offer = None;
                None
            }
            _ => None,
        }
    }
}

fn find_option(mut options: &[u8], wanted: u8) -> Option<&[u8]> {
    loop {
        options = match *options {
            [PAD, ref rest @ ..] => rest,
            [code, length, ref rest @ ..] if code != END => {
                let (value, rest) = rest.split_at_checked(length.into())?;
                if code == wanted {
                    return Some(value);
                }
                rest
            }
            _ => return None,
        };
    }
}

fn printable_name(field: &[u8]) -> Option<&str> {
    let name = field.split(|&byte| byte == 0).next()?;
    str::from_utf8(name)
        .ok()
        .filter(|_| !name.is_empty() && name.iter().all(|byte| matches!(byte, b' '..=b'~')))
}
