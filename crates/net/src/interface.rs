//! The board as a host on the network, on smoltcp's interface and sockets.

use crate::lease::{Addresses, Lease};
use crate::link::{Error, Link};
use alloc::vec;
use alloc::vec::Vec;
use smoltcp::iface::{Config, Interface, PollIngressSingleResult, SocketHandle, SocketSet};
use smoltcp::phy::{ChecksumCapabilities, Device};
use smoltcp::socket::{dhcpv4, icmp, udp};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::{EthernetAddress, Icmpv4Packet, Icmpv4Repr, IpAddress, Ipv4Address, Ipv4Cidr};

/// What one Ethernet frame carries over UDP.
const DATAGRAM: usize = 1472;
/// Datagrams are taken as they come, except while we wait to send one.
const QUEUED_DATAGRAMS: usize = 4;
/// The fragments of a datagram come together, so a gap that lasts this long is a loss.
const FRAGMENT_TIMEOUT: Duration = Duration::from_millis(40);
/// An answer on the local network comes sooner than this, so sleeping starts only afterwards.
const STAY_AWAKE_MS: u32 = 2;
const ARP_TIMEOUT_MS: u32 = 5000;
const PING_TRIES: u16 = 5;
const PING_TIMEOUT_MS: u32 = 1000;
const DHCP_TIMEOUT_MS: u32 = 20_000;

/// What the network needs of the board, besides frames.
pub trait Board {
    /// The time in milliseconds, from any start.
    fn now_ms(&self) -> u32;
    /// Whether the user wants to stop.
    fn is_interrupted(&mut self) -> bool;
    /// Lets about a millisecond pass.
    fn sleep(&mut self);
}

/// The network, for the length of one command.
pub struct Network<D, B> {
    device: D,
    board: B,
    interface: Interface,
    sockets: SocketSet<'static>,
    local: Ipv4Cidr,
    gateway: Option<Ipv4Address>,
    started_ms: u32,
    /// Since then, as of the last poll.
    now_ms: u32,
    last_frame_ms: u32,
}

impl<D: Device, B: Board> Network<D, B> {
    /// Joins the network, with no IP address yet. `seed` should differ from one command to the next.
    pub fn new(mut device: D, board: B, mac: EthernetAddress, seed: u32) -> Self {
        let mut config = Config::new(mac.into());
        config.random_seed = seed.into();
        let mut interface = Interface::new(config, &mut device, Instant::ZERO);
        interface.set_reassembly_timeout(FRAGMENT_TIMEOUT);
        Self {
            started_ms: board.now_ms(),
            device,
            board,
            interface,
            sockets: SocketSet::new(Vec::new()),
            local: Ipv4Cidr::new(Ipv4Address::UNSPECIFIED, 0),
            gateway: None,
            now_ms: 0,
            last_frame_ms: 0,
        }
    }

    /// Takes these addresses.
    pub fn configure(&mut self, addresses: Addresses) -> Result<(), Error> {
        let own = host(addresses.own)?;
        // U-Boot's settings and some DHCP servers write 0.0.0.0 for no gateway.
        self.gateway = addresses.gateway.filter(|gateway| !gateway.is_unspecified()).map(host).transpose()?;
        self.local = match addresses.netmask.filter(|_| self.gateway.is_some()) {
            Some(netmask) => Ipv4Cidr::from_netmask(own, netmask).map_err(|_| Error::Netmask)?,
            None => Ipv4Cidr::new(own, 0),
        };
        self.interface.update_ip_addrs(|list| *list = [self.local.into()].into_iter().collect());
        if let Some(gateway) = self.gateway {
            // The table has room for this one route.
            self.interface.routes_mut().add_default_ipv4_route(gateway).ok();
        }
        Ok(())
    }

    /// Asks DHCP for a lease, which is never renewed.
    pub fn take_lease(&mut self) -> Result<Lease, Error> {
        let (mut packet, mut storage) = (vec![0; DATAGRAM], [Default::default()]);
        let mut client = dhcpv4::Socket::new();
        client.set_receive_packet_buffer(&mut packet);
        client.set_parameter_request_list(Lease::WANTED);
        client.set_outgoing_options(Lease::INTRODUCTION);
        // The socket borrows `packet`, so it lives in a set of its own.
        let mut sockets = SocketSet::new(&mut storage[..]);
        let handle = sockets.add(client);
        let start = self.now_ms;
        while self.now_ms - start < DHCP_TIMEOUT_MS {
            // Each call for offers voids the last one's, and some servers probe for three seconds before they offer.
            let client = sockets.get_mut::<dhcpv4::Socket>(handle);
            let mut retries = client.get_retry_config();
            retries.discover_timeout = Duration::from_secs(if self.now_ms - start < 1000 { 2 } else { 4 });
            retries.initial_request_timeout = Duration::from_secs(1);
            client.set_retry_config(retries);

            let now = self.tick()?;
            self.interface.poll_egress(now, &mut self.device, &mut sockets);
            let heard = self.interface.poll_ingress_single(now, &mut self.device, &mut sockets);
            self.sleep_unless(heard);
            if let Some(dhcpv4::Event::Configured(granted)) = sockets.get_mut::<dhcpv4::Socket>(handle).poll()
            {
                return Lease::new(granted).ok_or(Error::NoLease);
            }
        }
        Err(Error::NoLease)
    }

    /// Sees whether `peer` answers.
    pub fn ping(&mut self, peer: Ipv4Address) -> Result<(), Error> {
        const ROOM: usize = 64;
        let (ident, checksums) = (self.started_ms as u16, ChecksumCapabilities::default());
        let buffer = || icmp::PacketBuffer::new(vec![icmp::PacketMetadata::EMPTY], vec![0; ROOM]);
        let mut socket = icmp::Socket::new(buffer(), buffer());
        socket.bind(icmp::Endpoint::Ident(ident)).ok();
        let (peer, handle) = (host(peer)?, self.sockets.add(socket));
        for seq_no in 0..PING_TRIES {
            let request = Icmpv4Repr::EchoRequest { ident, seq_no, data: &[] };
            if let Ok(room) =
                self.sockets.get_mut::<icmp::Socket>(handle).send(request.buffer_len(), peer.into())
            {
                request.emit(&mut Icmpv4Packet::new_unchecked(room), &checksums);
            }
            self.flush(peer, &|sockets| sockets.get::<icmp::Socket>(handle).send_queue())?;
            let start = self.now_ms;
            while self.now_ms - start < PING_TIMEOUT_MS {
                self.take_frame()?;
                if self
                    .sockets
                    .get_mut::<icmp::Socket>(handle)
                    .recv()
                    .is_ok_and(|(_, from)| from == peer.into())
                {
                    return Ok(());
                }
            }
        }
        Err(Error::NotAlive(peer))
    }

    /// Opens a line from our `port`, which is not 0, to `server`.
    pub fn connect(&mut self, server: Ipv4Address, port: u16) -> Result<Connection<'_, D, B>, Error> {
        let buffer = |count| {
            udp::PacketBuffer::new(vec![udp::PacketMetadata::EMPTY; count], vec![0; count * DATAGRAM])
        };
        let mut socket = udp::Socket::new(buffer(QUEUED_DATAGRAMS), buffer(1));
        socket.bind(port).ok();
        Ok(Connection { server: host(server)?, handle: self.sockets.add(socket), network: self })
    }

    /// Waits until a socket has sent what it has `queued` for `peer`. Only ARP can hold that up.
    fn flush(&mut self, peer: Ipv4Address, queued: &dyn Fn(&SocketSet) -> usize) -> Result<(), Error> {
        let mut start = None;
        loop {
            self.interface.poll_egress(
                Instant::from_millis(self.now_ms),
                &mut self.device,
                &mut self.sockets,
            );
            if queued(&self.sockets) == 0 {
                self.last_frame_ms = self.now_ms;
                return Ok(());
            }
            self.take_frame()?;
            if self.now_ms - *start.get_or_insert(self.now_ms) > ARP_TIMEOUT_MS {
                let hop = self.gateway.filter(|_| !self.local.contains_addr(&peer));
                return Err(Error::Unreachable(hop.unwrap_or(peer)));
            }
        }
    }

    fn take_frame(&mut self) -> Result<(), Error> {
        let now = self.tick()?;
        let heard = self.interface.poll_ingress_single(now, &mut self.device, &mut self.sockets);
        self.sleep_unless(heard);
        Ok(())
    }

    fn tick(&mut self) -> Result<Instant, Error> {
        let before = core::mem::replace(&mut self.now_ms, self.board.now_ms().wrapping_sub(self.started_ms));
        if before != self.now_ms && self.board.is_interrupted() {
            return Err(Error::Interrupted);
        }
        Ok(Instant::from_millis(self.now_ms))
    }

    fn sleep_unless(&mut self, heard: PollIngressSingleResult) {
        if heard != PollIngressSingleResult::None {
            self.last_frame_ms = self.now_ms;
        } else if self.now_ms - self.last_frame_ms > STAY_AWAKE_MS {
            self.board.sleep();
        }
    }
}

/// A line to one server. What others send to its port is dropped.
pub struct Connection<'a, D, B> {
    network: &'a mut Network<D, B>,
    handle: SocketHandle,
    server: Ipv4Address,
}

impl<D, B> Connection<'_, D, B> {
    fn socket(&mut self) -> &mut udp::Socket<'static> {
        self.network.sockets.get_mut(self.handle)
    }
}

impl<D: Device, B: Board> Link for Connection<'_, D, B> {
    fn send(&mut self, port: u16, datagram: &[u8]) -> Result<(), Error> {
        let (server, handle) = (self.server, self.handle);
        // A datagram that the socket refuses, such as one for port 0, is a lost one.
        self.socket().send_slice(datagram, (server, port)).ok();
        self.network.flush(server, &|sockets| sockets.get::<udp::Socket>(handle).send_queue())
    }

    fn receive(&mut self) -> Result<Option<(u16, &[u8])>, Error> {
        if !self.socket().can_recv() {
            self.network.take_frame()?;
        }
        let server = IpAddress::from(self.server);
        let received = self.socket().recv().ok().filter(|(_, about)| about.endpoint.addr == server);
        Ok(received.map(|(datagram, about)| (about.endpoint.port, datagram)))
    }

    fn now_ms(&self) -> u32 {
        self.network.now_ms
    }
}

/// smoltcp panics on an address that no single host can have.
fn host(ip: Ipv4Address) -> Result<Ipv4Address, Error> {
    if IpAddress::from(ip).is_unicast() { Ok(ip) } else { Err(Error::NotAHost(ip)) }
}
