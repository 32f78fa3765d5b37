//! Ethernet, IPv4 and UDP headers. They are written out here, not taken from the loader's network
//! stack, so that the two check each other.

use std::net::{Ipv4Addr, SocketAddrV4};

pub type Mac = [u8; 6];

pub const BROADCAST: Mac = [0xFF; 6];
pub const IPV4: u16 = 0x0800;
pub const ARP: u16 = 0x0806;
pub const ICMP: u8 = 1;
pub const TCP: u8 = 6;
pub const UDP: u8 = 17;

const UDP_HEADER: usize = 8;
/// Version 4, and a header of five words.
const IP_VERSION_AND_LENGTH: u8 = 0x45;
const MORE_FRAGMENTS: u16 = 1 << 13;
const FRAGMENT_OFFSET: u16 = MORE_FRAGMENTS - 1;
const TIME_TO_LIVE: u8 = 64;

/// The `N` bytes at `offset`.
pub fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// The big-endian 16-bit number at `offset`.
pub fn number(bytes: &[u8], offset: usize) -> Option<u16> {
    field(bytes, offset).map(u16::from_be_bytes)
}

/// The Internet checksum, which is zero over data that holds a right one.
pub fn checksum(bytes: &[u8]) -> u16 {
    let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
    let sum: u32 = bytes.chunks(2).map(word).sum();
    let folded = (sum & 0xFFFF) + (sum >> 16);
    !((folded + (folded >> 16)) as u16)
}

/// Fills in the checksum of `bytes`, whose place is `offset`.
pub fn seal(bytes: &mut [u8], offset: usize) {
    bytes[offset..offset + 2].fill(0);
    let sum = checksum(bytes);
    bytes[offset..offset + 2].copy_from_slice(&sum.to_be_bytes());
}

pub struct Ethernet<'a> {
    pub to: Mac,
    pub from: Mac,
    pub kind: u16,
    pub payload: &'a [u8],
}

impl<'a> Ethernet<'a> {
    pub fn parse(frame: &'a [u8]) -> Option<Self> {
        Some(Self {
            to: field(frame, 0)?,
            from: field(frame, 6)?,
            kind: number(frame, 12)?,
            payload: &frame[14..],
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&self.to[..], &self.from, &self.kind.to_be_bytes(), self.payload].concat()
    }
}

pub struct Ip<'a> {
    pub from: Ipv4Addr,
    pub to: Ipv4Addr,
    pub protocol: u8,
    pub payload: &'a [u8],
}

/// Which part of a packet a frame carries.
#[derive(Clone, Copy, Default)]
pub struct Fragment {
    pub id: u16,
    pub offset: usize,
    pub more: bool,
}

impl Fragment {
    /// Offsets count in this many bytes.
    pub const UNIT: usize = 8;
}

impl<'a> Ip<'a> {
    pub const HEADER: usize = 20;

    /// Accepts only packets without options.
    pub fn parse(packet: &'a [u8]) -> Option<(Self, Fragment)> {
        let header = packet.get(..Self::HEADER)?;
        let place = number(header, 6)?;
        let offset = usize::from(place & FRAGMENT_OFFSET) * Fragment::UNIT;
        let fragment = Fragment { id: number(header, 4)?, offset, more: place & MORE_FRAGMENTS != 0 };
        let ip = Self {
            from: field::<4>(header, 12)?.into(),
            to: field::<4>(header, 16)?.into(),
            protocol: header[9],
            payload: packet.get(Self::HEADER..usize::from(number(header, 2)?))?,
        };
        (header[0] == IP_VERSION_AND_LENGTH && checksum(header) == 0).then_some((ip, fragment))
    }

    pub fn bytes(&self, fragment: Fragment) -> Vec<u8> {
        let place =
            (fragment.offset / Fragment::UNIT) as u16 | if fragment.more { MORE_FRAGMENTS } else { 0 };
        let mut packet = [
            &[IP_VERSION_AND_LENGTH, 0],
            [(Self::HEADER + self.payload.len()) as u16, fragment.id, place]
                .map(u16::to_be_bytes)
                .as_flattened(),
            &[TIME_TO_LIVE, self.protocol, 0, 0],
            &self.from.octets(),
            &self.to.octets(),
            self.payload,
        ]
        .concat();
        seal(&mut packet[..Self::HEADER], 10);
        packet
    }
}

#[derive(Clone, Debug)]
pub struct Datagram {
    pub from: SocketAddrV4,
    pub to: SocketAddrV4,
    pub payload: Vec<u8>,
}

impl Datagram {
    pub fn parse(ip: &Ip) -> Option<Self> {
        let udp = ip.payload.get(..usize::from(number(ip.payload, 4)?))?;
        let unsummed = number(udp, 6)? == 0;
        (unsummed || transport_checksum(ip.from, ip.to, UDP, udp) == 0).then_some(Self {
            from: SocketAddrV4::new(ip.from, number(udp, 0)?),
            to: SocketAddrV4::new(ip.to, number(udp, 2)?),
            payload: udp[UDP_HEADER..].to_vec(),
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (from, to) = (*self.from.ip(), *self.to.ip());
        let header = [self.from.port(), self.to.port(), (UDP_HEADER + self.payload.len()) as u16, 0];
        let mut udp = [header.map(u16::to_be_bytes).as_flattened(), &self.payload].concat();
        // Zero would mean "no checksum".
        let sum = Some(transport_checksum(from, to, UDP, &udp)).filter(|&sum| sum != 0).unwrap_or(u16::MAX);
        udp[6..UDP_HEADER].copy_from_slice(&sum.to_be_bytes());
        udp
    }
}

/// The checksum of UDP and TCP, which also covers some of the IP header.
pub fn transport_checksum(from: Ipv4Addr, to: Ipv4Addr, protocol: u8, bytes: &[u8]) -> u16 {
    checksum(
        &[&from.octets()[..], &to.octets(), &[0, protocol], &(bytes.len() as u16).to_be_bytes(), bytes]
            .concat(),
    )
}
