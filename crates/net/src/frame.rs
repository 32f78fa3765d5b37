//! Between Ethernet frames and the few messages that matter.

use smoltcp::wire::{
    ArpHardware, ArpOperation, ArpPacket, ETHERNET_HEADER_LEN, EthernetAddress, EthernetFrame,
    EthernetProtocol, IPV4_HEADER_LEN, Icmpv4Message, Icmpv4Packet, IpProtocol, Ipv4Address, Ipv4Packet,
    UDP_HEADER_LEN, UdpPacket,
};

const ARP_LEN: usize = 28;
const ECHO_LEN: usize = 8;
const HOP_LIMIT: u8 = 64;

/// One end of a conversation. For a station behind a router, `mac` is the router's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Station {
    /// Its Ethernet address.
    pub mac: EthernetAddress,
    /// Its IPv4 address: all zero until DHCP has given it one.
    pub ip: Ipv4Address,
}

/// What one frame says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// "Who has this address?"
    ArpRequest,
    /// "I have."
    ArpReply,
    /// A ping with this number.
    EchoRequest(u16),
    /// Its answer.
    EchoReply(u16),
    /// A datagram.
    Udp {
        /// The sender's port.
        from: u16,
        /// The receiver's port.
        to: u16,
        /// What it carries.
        payload: &'a [u8],
    },
}

impl Message<'_> {
    /// The length of the frame that carries this message.
    pub fn frame_len(&self) -> usize {
        ETHERNET_HEADER_LEN
            + match self {
                Self::ArpRequest | Self::ArpReply => ARP_LEN,
                Self::EchoRequest(_) | Self::EchoReply(_) => IPV4_HEADER_LEN + ECHO_LEN,
                Self::Udp { payload, .. } => IPV4_HEADER_LEN + UDP_HEADER_LEN + payload.len(),
            }
    }
}

impl Station {
    /// Everyone on the local network.
    pub const BROADCAST: Self = Self { mac: EthernetAddress::BROADCAST, ip: Ipv4Address::BROADCAST };

    /// The sender and message of a frame that is sound and meant for this station.
    pub fn read<'a>(&self, frame: &'a [u8]) -> Option<(Station, Message<'a>)> {
        let frame = EthernetFrame::new_checked(frame).ok()?;
        let (ip, message) = match frame.ethertype() {
            EthernetProtocol::Arp => self.read_arp(frame.payload())?,
            EthernetProtocol::Ipv4 => self.read_ip(frame.payload())?,
            _ => return None,
        };
        Some((Station { mac: frame.src_addr(), ip }, message))
    }

    fn read_arp(&self, bytes: &[u8]) -> Option<(Ipv4Address, Message<'static>)> {
        let arp = ArpPacket::new_checked(bytes).ok()?;
        let sender: [u8; 4] = arp.source_protocol_addr().try_into().ok()?;
        let message = match arp.operation() {
            ArpOperation::Request => Message::ArpRequest,
            ArpOperation::Reply => Message::ArpReply,
            ArpOperation::Unknown(_) => return None,
        };
        (!self.ip.is_unspecified() && arp.target_protocol_addr() == self.ip.octets())
            .then_some((sender.into(), message))
    }

    fn read_ip<'a>(&self, bytes: &'a [u8]) -> Option<(Ipv4Address, Message<'a>)> {
        let ip = Ipv4Packet::new_checked(bytes).ok()?;
        // A DHCP server may already write to the address that it offers.
        let for_us = self.ip.is_unspecified() || ip.dst_addr() == self.ip;
        if !for_us || ip.version() != 4 || ip.more_frags() || ip.frag_offset() != 0 || !ip.verify_checksum() {
            return None;
        }
        let message = match ip.next_header() {
            IpProtocol::Udp => {
                let udp = UdpPacket::new_checked(ip.payload()).ok()?;
                udp.verify_checksum(&ip.src_addr().into(), &ip.dst_addr().into()).then_some(())?;
                Message::Udp { from: udp.src_port(), to: udp.dst_port(), payload: udp.payload() }
            }
            IpProtocol::Icmp => {
                let icmp =
                    Icmpv4Packet::new_checked(ip.payload()).ok().filter(Icmpv4Packet::verify_checksum)?;
                match icmp.msg_type() {
                    Icmpv4Message::EchoRequest => Message::EchoRequest(icmp.echo_seq_no()),
                    Icmpv4Message::EchoReply => Message::EchoReply(icmp.echo_seq_no()),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some((ip.src_addr(), message))
    }

    /// Writes `message` from this station to `peer`.
    ///
    /// # Panics
    /// If `frame` is not [`Message::frame_len`] bytes long.
    pub fn write(&self, peer: &Station, message: &Message, frame: &mut [u8]) {
        frame.fill(0);
        let mut frame = EthernetFrame::new_unchecked(frame);
        frame.set_src_addr(self.mac);
        frame.set_dst_addr(peer.mac);
        if let Message::ArpRequest | Message::ArpReply = message {
            frame.set_ethertype(EthernetProtocol::Arp);
            self.write_arp(peer, matches!(message, Message::ArpReply), frame.payload_mut());
        } else {
            frame.set_ethertype(EthernetProtocol::Ipv4);
            self.write_ip(peer, message, frame.payload_mut());
        }
    }

    fn write_arp(&self, peer: &Station, reply: bool, bytes: &mut [u8]) {
        let mut arp = ArpPacket::new_unchecked(bytes);
        arp.set_hardware_type(ArpHardware::Ethernet);
        arp.set_protocol_type(EthernetProtocol::Ipv4);
        arp.set_hardware_len(self.mac.0.len() as u8);
        arp.set_protocol_len(self.ip.octets().len() as u8);
        arp.set_operation(if reply { ArpOperation::Reply } else { ArpOperation::Request });
        arp.set_source_hardware_addr(&self.mac.0);
        arp.set_source_protocol_addr(&self.ip.octets());
        arp.set_target_protocol_addr(&peer.ip.octets());
        if reply {
            arp.set_target_hardware_addr(&peer.mac.0);
        }
    }

    fn write_ip(&self, peer: &Station, message: &Message, bytes: &mut [u8]) {
        let length = bytes.len() as u16;
        let mut ip = Ipv4Packet::new_unchecked(bytes);
        ip.set_version(4);
        ip.set_header_len(IPV4_HEADER_LEN as u8);
        ip.set_total_len(length);
        ip.set_dont_frag(true);
        ip.set_hop_limit(HOP_LIMIT);
        ip.set_src_addr(self.ip);
        ip.set_dst_addr(peer.ip);
        if let Message::Udp { from, to, payload } = *message {
            ip.set_next_header(IpProtocol::Udp);
            let mut udp = UdpPacket::new_unchecked(ip.payload_mut());
            udp.set_src_port(from);
            udp.set_dst_port(to);
            udp.set_len(length - IPV4_HEADER_LEN as u16);
            udp.payload_mut().copy_from_slice(payload);
            udp.fill_checksum(&self.ip.into(), &peer.ip.into());
        } else if let Message::EchoRequest(number) | Message::EchoReply(number) = *message {
            ip.set_next_header(IpProtocol::Icmp);
            let mut icmp = Icmpv4Packet::new_unchecked(ip.payload_mut());
            let reply = matches!(message, Message::EchoReply(_));
            icmp.set_msg_type(if reply { Icmpv4Message::EchoReply } else { Icmpv4Message::EchoRequest });
            icmp.set_echo_seq_no(number);
            icmp.fill_checksum();
        }
        ip.fill_checksum();
    }
}
