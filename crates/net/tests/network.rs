//! DHCP, ping, TFTP and NFS on smoltcp's interface, against the simulator's server.

use smoltcp::phy::{Device, DeviceCapabilities, RxToken, TxToken};
use smoltcp::time::Instant;
use std::cell::{Cell, RefCell};
use std::fs;
use std::rc::Rc;
use std::time::Duration;
use stepstone_io::text::Shown;
use stepstone_net::{
    Addresses, Board, Dotted, Error, EthernetAddress, Ipv4Address, Network, nfs, parse_ip, parse_mac, tftp,
};
use stepstone_sim::net::{Frame, Lossy, Network as _, Offer, Server};
use tempfile::TempDir;

const OWN: Addresses = Addresses { own: Server::LEASE, netmask: None, gateway: None };

/// The far end of the cable, and the clock, which runs only while the board has nothing to do.
#[derive(Clone)]
struct Cable(Rc<End>);

struct End {
    line: RefCell<Lossy<Server>>,
    now_ms: Cell<u32>,
    /// Frames on their way to the board. With a seed they arrive in any order.
    arriving: RefCell<(Vec<Frame>, Option<fastrand::Rng>)>,
    sent: RefCell<Vec<usize>>,
    folder: TempDir,
}

impl Cable {
    fn new(loss: f64) -> Self {
        let folder = TempDir::new().unwrap();
        let server = Server::new(folder.path()).unwrap().with_nfs(folder.path()).unwrap();
        let line = Lossy::new(server, 1, loss, loss).into();
        Self(Rc::new(End {
            line,
            now_ms: 0.into(),
            arriving: Default::default(),
            sent: Default::default(),
            folder,
        }))
    }

    fn put(&self, path: &str, length: usize) -> Vec<u8> {
        let (path, mut bytes) = (self.0.folder.path().join(path), vec![0; length]);
        fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, &bytes)).unwrap();
        bytes
    }

    fn server<T>(&self, change: impl FnOnce(&mut Server) -> T) -> T {
        change(&mut self.0.line.borrow_mut().network)
    }

    fn now(&self) -> Duration {
        Duration::from_millis(self.now_ms().into())
    }

    fn network(&self) -> Network<Self, Self> {
        Network::new(self.clone(), self.clone(), EthernetAddress([2, 0, 0, 0, 0, 1]), self.now_ms())
    }

    fn configured(&self) -> Network<Self, Self> {
        let mut network = self.network();
        network.configure(OWN).unwrap();
        network
    }

    /// Reads a file in pieces of odd sizes, and calls `between` after each.
    fn nfs_with(&self, path: &str, between: impl Fn()) -> Result<Vec<u8>, nfs::Error> {
        let mut network = self.configured();
        let mut link = network.connect(Server::ADDRESS, 1000)?;
        let mut file = nfs::File::open(&mut link, path, self.now_ms() << 16)?;
        let bytes = read_all(|piece| file.read(piece).inspect(|_| between()))?;
        assert_eq!(bytes.len(), file.size() as usize);
        Ok(bytes)
    }

    fn nfs(&self, path: &str) -> Result<Vec<u8>, nfs::Error> {
        self.nfs_with(path, || {})
    }
}

fn read_all<E>(mut read: impl FnMut(&mut [u8]) -> Result<usize, E>) -> Result<Vec<u8>, E> {
    let (mut bytes, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    loop {
        let mut piece = vec![0; random.usize(1..5000)];
        let length = read(&mut piece)?;
        bytes.extend(&piece[..length]);
        if length < piece.len() {
            return Ok(bytes);
        }
    }
}

impl Board for Cable {
    fn now_ms(&self) -> u32 {
        self.0.now_ms.get()
    }

    fn is_interrupted(&mut self) -> bool {
        false
    }

    fn sleep(&mut self) {}
}

struct Arrived(Vec<u8>);

impl Device for Cable {
    type RxToken<'a> = Arrived;
    type TxToken<'a> = Self;

    fn receive(&mut self, _: Instant) -> Option<(Arrived, Self)> {
        let (frames, random) = &mut *self.0.arriving.borrow_mut();
        frames.extend(std::iter::from_fn(|| self.0.line.borrow_mut().receive(self.now())));
        if frames.is_empty() {
            self.0.now_ms.update(|now| now + 1);
            return None;
        }
        let next = random.as_mut().map_or(0, |random| random.usize(..frames.len()));
        Some((Arrived(frames.remove(next).bytes), self.clone()))
    }

    fn transmit(&mut self, _: Instant) -> Option<Self> {
        Some(self.clone())
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.max_transmission_unit = 1514;
        capabilities
    }
}

impl RxToken for Arrived {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, take: F) -> R {
        take(&self.0)
    }
}

impl TxToken for Cable {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut frame = vec![0; length];
        let result = fill(&mut frame);
        self.0.sent.borrow_mut().push(length);
        self.0.line.borrow_mut().send(self.now(), &frame);
        result
    }
}

#[test]
fn addresses_are_read_whole_or_not_at_all() {
    assert_eq!(Shown(Dotted(parse_ip(" 192.168.001.0 ").unwrap())).to_string(), "192.168.1.0");
    for text in ["", "1.2.3", "1.2.3.4.5", "1..3.4", "1.2.3.256", "1.2.3.a", "1.2.3.-4"] {
        assert_eq!(parse_ip(text), None, "{text}");
    }
    assert_eq!(parse_mac("08:08:11:18:Ab:7"), Some(EthernetAddress([8, 8, 0x11, 0x18, 0xab, 7])));
    for text in ["01:00:00:00:00:01", "0:0:0:0:0:0", "02:00:00:00:00", "02:00:00:00:00:100"] {
        assert_eq!(parse_mac(text), None, "{text}");
    }
}

#[test]
fn an_address_that_no_host_can_have_is_refused_wherever_it_is_given() {
    let mut network = Cable::new(0.0).configured();
    for ip in [Ipv4Address::BROADCAST, Ipv4Address::new(224, 0, 0, 1)] {
        assert_eq!(network.configure(Addresses { own: ip, ..OWN }), Err(Error::NotAHost(ip)));
        assert_eq!(network.configure(Addresses { gateway: Some(ip), ..OWN }), Err(Error::NotAHost(ip)));
        assert_eq!(network.ping(ip), Err(Error::NotAHost(ip)));
        assert_eq!(network.connect(ip, 1).err(), Some(Error::NotAHost(ip)));
    }
    let holed = Addresses { netmask: Some([255, 0, 255, 0].into()), gateway: Some(Server::ADDRESS), ..OWN };
    assert_eq!(network.configure(holed), Err(Error::Netmask));
    network.configure(Addresses { gateway: Some(Ipv4Address::UNSPECIFIED), ..holed }).unwrap();
    assert_eq!(network.ping(Server::ADDRESS), Ok(()));
}

#[test]
fn a_host_on_another_network_is_reached_through_the_gateway() {
    let (cable, far, gateway) =
        (Cable::new(0.0), Ipv4Address::new(10, 9, 9, 9), Ipv4Address::new(10, 0, 2, 1));
    let ping = || {
        let mut network = cable.network();
        network.configure(Addresses {
            netmask: Some([255, 255, 255, 0].into()),
            gateway: Some(gateway),
            ..OWN
        })?;
        network.ping(far)
    };
    assert_eq!(ping(), Err(Error::Unreachable(gateway)));
    cable.server(|server| server.addresses.push(gateway));
    assert_eq!(ping(), Err(Error::NotAlive(far)));
    cable.server(|server| server.addresses.push(far));
    assert_eq!(ping(), Ok(()));
}

#[test]
fn a_lease_has_the_boot_file_from_wherever_the_server_put_it() {
    let (cable, other) = (Cable::new(0.0), Ipv4Address::new(10, 0, 2, 9));
    let lease = |next_server, file: &[u8], options: &[(u8, &[u8])]| {
        let options = options.iter().map(|(code, value)| (*code, value.to_vec())).collect();
        cable.server(|server| {
            server.dhcp = Some(Offer { address: OWN.own, next_server, file: file.into(), options })
        });
        cable.network().take_lease().unwrap()
    };
    let bare = lease(Ipv4Address::UNSPECIFIED, b"", &[]);
    let netmask = Some([255, 255, 255, 0].into());
    assert_eq!(bare.addresses, Addresses { netmask, gateway: Some(Server::ADDRESS), ..OWN });
    assert_eq!((bare.server, bare.file, bare.root_path), (Server::ADDRESS, None, None));

    let named = lease(other, b"zImage", &[(17, b"/srv/root")]);
    assert_eq!((named.server, named.root_path.as_deref()), (other, Some("/srv/root")));
    assert_eq!(named.file.as_deref(), Some("zImage"));
    assert_eq!(lease(other, b"old", &[(67, b"new")]).file.as_deref(), Some("new"));
    assert_eq!(lease(other, b"\x1b[2J", &[]).file, None);
    assert_eq!(lease(other, b"\x0c\x04name\xff", &[(52, &[1])]).file, None);
    assert_eq!(lease(other, b"C\x06zImage\xff", &[(52, &[3])]).file.as_deref(), Some("zImage"));

    const HEADERS: usize = 42;
    assert!(cable.0.sent.borrow().iter().all(|&length| length >= HEADERS + 300), "BOOTP's least length");
}

#[test]
fn files_of_every_length_come_whole_over_a_line_that_loses_repeats_and_reorders() {
    let cable = Cable::new(0.05);
    cable.0.arriving.borrow_mut().1 = Some(fastrand::Rng::with_seed(2));
    for length in [0, 1, 1343, 1344, 1345, 8 * 1344, 200_001] {
        let bytes = cable.put("boot/zImage", length);
        assert!(cable.nfs("/boot/zImage").unwrap() == bytes, "{length}");
    }
    assert!(cable.0.line.borrow().lost > 20);
}

#[test]
fn datagrams_in_fragments_are_joined() {
    let cable = Cable::new(0.01);
    let bytes = cable.put("f", 100_000);
    cable.server(|server| server.mtu = 576);
    assert!(cable.nfs("f").unwrap() == bytes);
    let mut network = cable.configured();
    let mut link = network.connect(Server::ADDRESS, 50_000).unwrap();
    let mut file = tftp::File::open(&mut link, "f", tftp::Options::FAST).unwrap();
    assert!(read_all(|piece| file.read(piece)).unwrap() == bytes);
}

#[cfg(unix)]
#[test]
fn nfs_follows_links_and_gives_back_each_mount() {
    let cable = Cable::new(0.0);
    let bytes = cable.put("build/arch/zImage-6.1", 5000);
    for (link, target) in [
        ("build/arch/zImage", "zImage-6.1"),
        ("latest", "build/arch"),
        ("build/absolute", "/latest/zImage"),
        ("build/up", "../latest/./zImage"),
        ("circle", "circle"),
        ("dangling", "gone"),
    ] {
        std::os::unix::fs::symlink(target, cable.0.folder.path().join(link)).unwrap();
    }
    for path in ["/build/arch/zImage", "latest//zImage", "/build/absolute", "/build/up"] {
        assert!(cable.nfs(path).unwrap() == bytes, "{path}");
    }
    for (path, error) in [
        ("/circle", nfs::Error::TooManyLinks),
        ("/dangling", nfs::Error::NotFound),
        ("/no/such/file", nfs::Error::NotFound),
        ("/build/arch/zImage-6.1/x", nfs::Error::NotFound),
        ("/latest", nfs::Error::NotAFile),
        ("", nfs::Error::NotAFile),
        (&"a/".repeat(600), nfs::Error::PathTooLong),
    ] {
        assert_eq!(cable.nfs(path), Err(error), "{path}");
    }
    assert_eq!(cable.server(|server| server.nfs.as_ref().unwrap().mounts), 0);
}

#[test]
fn an_nfs_server_that_fails_in_any_way_ends_in_its_own_error() {
    let cable = Cable::new(0.0);
    cable.put("f", 100_000);
    assert_eq!(cable.nfs_with("/f", || drop(cable.put("f", 100_001))), Err(nfs::Error::Changed));
    cable.server(|server| server.nfs.as_mut().unwrap().udp = false);
    assert_eq!(cable.nfs("/f"), Err(nfs::Error::NotOffered));
    cable.server(|server| server.nfs.as_mut().unwrap().udp = true);
    assert_eq!(cable.nfs_with("/f", || cable.server(|server| server.nfs = None)), Err(nfs::Error::Stalled));
    let start = cable.now();
    assert_eq!(cable.nfs("/f"), Err(nfs::Error::NoAnswer));
    assert_eq!((cable.now() - start).as_secs(), 15);
}

#[test]
fn a_reader_that_pauses_for_longer_than_the_time_out_loses_nothing() {
    let cable = Cable::new(0.05);
    let bytes = cable.put("f", 50_000);
    assert!(cable.nfs_with("/f", || cable.0.now_ms.update(|now| now + 20_000)).unwrap() == bytes);
}
