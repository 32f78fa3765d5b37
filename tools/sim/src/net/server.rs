//! One host on the board's network. It opens no socket, and touches only the files in its folders.

use super::fragments::Fragments;
use super::packet::{self, ARP, BROADCAST, Datagram, Ethernet, ICMP, IPV4, Ip, Mac, TCP, UDP, field};
use super::tcp::{Segment, Tcp};
use super::{Frame, Network, Nfs, Offer, Tftp, dhcp};
use std::collections::VecDeque;
use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

const MAC: Mac = [0x02, 0, 0x0A, 0, 2, 2];
/// How an ARP packet for IPv4 over Ethernet starts, up to the low byte of its operation.
const ARP_HEADER: [u8; 7] = [0, 1, 8, 0, 6, 4, 0];
const ARP_REQUEST: u8 = 1;
const ARP_REPLY: u8 = 2;
const ECHO_REPLY: u8 = 0;
const ECHO_REQUEST: u8 = 8;

/// Answers ARP, ping, DHCP, TFTP and NFS.
pub struct Server {
    /// The addresses that it answers at. DHCP comes from the first.
    pub addresses: Vec<Ipv4Addr>,
    /// What DHCP offers; `None` leaves requests unanswered.
    pub dhcp: Option<Offer>,
    /// The TFTP service.
    pub tftp: Tftp,
    /// The NFS service, if there is one.
    pub nfs: Option<Nfs>,
    /// The longest IP packet that reaches the board whole. Longer ones come in fragments.
    pub mtu: usize,
    /// The time that it takes to answer: an estimate for a PC behind one switch.
    pub latency: Duration,
    board: Mac,
    fragments: Fragments,
    tcp: Tcp,
    outbox: VecDeque<Frame>,
}

impl Server {
    /// The server's own address.
    pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 2);
    /// The address that it gives the board.
    pub const LEASE: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 15);

    /// A server whose TFTP offers the files in `folder`.
    pub fn new(folder: &Path) -> io::Result<Self> {
        let offer = Offer { address: Self::LEASE, next_server: Self::ADDRESS, file: vec![], options: vec![] };
        Ok(Self {
            addresses: vec![Self::ADDRESS],
            dhcp: Some(offer),
            tftp: Tftp::new(folder)?,
            nfs: None,
            mtu: 1500,
            latency: Duration::from_micros(100),
            board: BROADCAST,
            fragments: Fragments::default(),
            tcp: Tcp::default(),
            outbox: VecDeque::new(),
        })
    }

    /// Also offers `folder` as `/` by NFS, and names that in DHCP as the root for Linux.
    pub fn with_nfs(mut self, folder: &Path) -> io::Result<Self> {
        self.dhcp.iter_mut().for_each(|offer| offer.options.push((dhcp::option::ROOT_PATH, b"/".into())));
        Ok(Self { nfs: Some(Nfs::new(folder)?), ..self })
    }

    /// `None` means that the frame was damaged or meant for someone else.
    fn answer(&mut self, now: Duration, frame: &[u8]) -> Option<()> {
        let frame = Ethernet::parse(frame).filter(|frame| [MAC, BROADCAST].contains(&frame.to))?;
        self.board = frame.from;
        match frame.kind {
            ARP => self.answer_arp(now, frame.payload),
            IPV4 => self.answer_ip(now, frame.payload),
            _ => None,
        }
    }

    fn answer_arp(&mut self, now: Duration, arp: &[u8]) -> Option<()> {
        let (asker, wanted) = (field::<10>(arp, 8)?, field::<4>(arp, 24)?);
        let is_request = arp.starts_with(&ARP_HEADER) && arp[ARP_HEADER.len()] == ARP_REQUEST;
        (is_request && self.addresses.contains(&wanted.into())).then(|| {
            self.post(now, self.board, ARP, &[&ARP_HEADER[..], &[ARP_REPLY], &MAC, &wanted, &asker].concat());
        })
    }

    fn answer_ip(&mut self, now: Duration, packet: &[u8]) -> Option<()> {
        let (ip, fragment) = Ip::parse(packet)?;
        let ip = Ip { payload: &self.fragments.join(fragment, ip.payload)?, ..ip };
        let for_us = self.addresses.contains(&ip.to);
        match (ip.protocol, ip.payload) {
            (ICMP, [ECHO_REQUEST, _, _, _, ..]) if for_us && packet::checksum(ip.payload) == 0 => {
                let mut echo = [&[ECHO_REPLY], &ip.payload[1..]].concat();
                packet::seal(&mut echo, 2);
                self.post_ip(now, Ip { from: ip.to, to: ip.from, protocol: ICMP, payload: &echo });
            }
            (UDP, _) => {
                let replies = self.answer_udp(now, &Datagram::parse(&ip)?, for_us)?;
                self.post_all(now, replies, Vec::new());
            }
            (TCP, _) if for_us => {
                let segment = Segment::parse(&ip)?;
                let nfs = self.nfs.as_mut().filter(|_| Nfs::listens_on(segment.to.port()));
                let mut service = nfs.map(|nfs| |port, call: &[u8]| nfs.answer(port, call));
                let replies = self.tcp.answer(now, &segment, service.as_mut().map(|service| service as _));
                self.post_all(now, Vec::new(), replies);
            }
            _ => {}
        }
        Some(())
    }

    fn answer_udp(&mut self, now: Duration, datagram: &Datagram, for_us: bool) -> Option<Vec<Datagram>> {
        Some(match datagram.to.port() {
            dhcp::SERVER_PORT => {
                vec![self.dhcp.as_ref()?.answer(*self.addresses.first()?, &datagram.payload)?]
            }
            _ if !for_us => return None,
            port if Nfs::listens_on(port) => {
                let nfs = self.nfs.as_mut().filter(|nfs| nfs.offers(port, UDP.into()))?;
                let payload = nfs.answer(port, &datagram.payload)?;
                vec![Datagram { from: datagram.to, to: datagram.from, payload }]
            }
            _ => self.tftp.answer(now, datagram),
        })
    }

    fn post(&mut self, now: Duration, to: Mac, kind: u16, payload: &[u8]) {
        let bytes = Ethernet { to, from: MAC, kind, payload }.bytes();
        self.outbox.push_back(Frame { at: now + self.latency, bytes });
    }

    fn post_ip(&mut self, now: Duration, packet: Ip) {
        let to = if packet.to.is_broadcast() { BROADCAST } else { self.board };
        for fragment in self.fragments.split(&packet, self.mtu) {
            self.post(now, to, IPV4, &fragment);
        }
    }

    fn post_all(&mut self, now: Duration, datagrams: Vec<Datagram>, segments: Vec<Segment>) {
        let datagrams = datagrams.iter().map(|udp| (udp.from, udp.to, UDP, udp.bytes()));
        let segments = segments.iter().map(|tcp| (tcp.from, tcp.to, TCP, tcp.bytes()));
        for (from, to, protocol, payload) in datagrams.chain(segments) {
            self.post_ip(now, Ip { from: *from.ip(), to: *to.ip(), protocol, payload: &payload });
        }
    }
}

impl Network for Server {
    fn send(&mut self, now: Duration, frame: &[u8]) {
        self.answer(now, frame);
    }

    fn receive(&mut self, now: Duration) -> Option<Frame> {
        if self.outbox.is_empty() {
            let (datagrams, segments) = (self.tftp.resend(now), self.tcp.resend(now));
            self.post_all(now, datagrams, segments);
        }
        self.outbox.pop_front()
    }
}
