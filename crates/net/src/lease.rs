//! What a DHCP server grants. smoltcp holds the conversation, but reads nothing about booting.

use alloc::string::String;
use smoltcp::socket::dhcpv4::Config;
use smoltcp::wire::{DhcpOption, Ipv4Address};
use zerocopy::{FromBytes, Immutable, KnownLayout};

/// The board's place on the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// Its own address.
    pub own: Ipv4Address,
    /// The mask of its local network.
    pub netmask: Option<Ipv4Address>,
    /// The way out of that. Without both, every host is taken for a local one.
    pub gateway: Option<Ipv4Address>,
}

/// Options (RFC 2132).
const PAD: u8 = 0;
const NETMASK: u8 = 1;
const ROUTER: u8 = 3;
const ROOT_PATH: u8 = 17;
const OVERLOAD: u8 = 52;
const VENDOR_CLASS: u8 = 60;
const BOOT_FILE: u8 = 67;
const END: u8 = 255;

/// Bits of `OVERLOAD`: the field holds more options instead of a name.
const OPTIONS_IN_FILE: u8 = 1;
const OPTIONS_IN_SERVER_NAME: u8 = 2;

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    _start: [u8; 20],
    next_server: [u8; 4],
    _relay_and_mac: [u8; 20],
    server_name: [u8; 64],
    file: [u8; 128],
    _cookie: [u8; 4],
}

/// What a server granted. A name counts only if it is printable ASCII.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    /// Our place on the network.
    pub addresses: Addresses,
    /// The server to boot from: the one named, or else the DHCP server itself.
    pub server: Ipv4Address,
    /// The file to boot.
    pub file: Option<String>,
    /// The folder that Linux is to mount as its root.
    pub root_path: Option<String>,
}

impl Lease {
    /// The options that we ask for.
    pub(crate) const WANTED: &[u8] = &[NETMASK, ROUTER, ROOT_PATH, BOOT_FILE];
    /// Lets a server tell these boards from others. It also brings each message up to BOOTP's 300 bytes, below
    /// which some relays drop it.
    pub(crate) const INTRODUCTION: &[DhcpOption<'_>] =
        &[DhcpOption { kind: VENDOR_CLASS, data: b"Stepstone bootloader for the S3C2440" }];

    pub(crate) fn new(granted: Config) -> Option<Self> {
        let (header, options) = Header::ref_from_prefix(granted.packet?.into_inner()).ok()?;
        let overload = find_option(options, OVERLOAD).and_then(<[u8]>::first).map_or(0, |&fields| fields);
        let option = |code| {
            let fields = [
                (true, options),
                (overload & OPTIONS_IN_FILE != 0, &header.file),
                (overload & OPTIONS_IN_SERVER_NAME != 0, &header.server_name),
            ];
            fields.iter().filter(|(used, _)| *used).find_map(|(_, field)| find_option(field, code))
        };
        let file = option(BOOT_FILE).or((overload & OPTIONS_IN_FILE == 0).then_some(&header.file));
        Some(Self {
            addresses: Addresses {
                own: granted.address.address(),
                netmask: Some(granted.address.netmask()),
                // smoltcp passes over a list of several.
                gateway: option(ROUTER).and_then(<[u8]>::first_chunk::<4>).map(|&first| first.into()),
            },
            server: if header.next_server == [0; 4] {
                granted.server.identifier
            } else {
                header.next_server.into()
            },
            file: file.and_then(printable_name),
            root_path: option(ROOT_PATH).and_then(printable_name),
        })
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

fn printable_name(field: &[u8]) -> Option<String> {
    let name = field.split(|&byte| byte == 0).next()?;
    let is_printable = !name.is_empty() && name.iter().all(|byte| matches!(byte, b' '..=b'~'));
    str::from_utf8(name).ok().filter(|_| is_printable).map(String::from)
}
