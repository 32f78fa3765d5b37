//! Addresses, frames and the DHCP client.

use fastrand::Rng;
use stepstone_io::text::Shown;
use stepstone_net::dhcp::{Client, Lease, Step};
use stepstone_net::{Dotted, EthernetAddress, Ipv4Address, Message, Station, parse_ip, parse_mac};

const BOARD: Station =
    Station { mac: EthernetAddress([2, 0, 0, 0, 0, 1]), ip: Ipv4Address::new(10, 0, 0, 15) };
const SERVER: Station =
    Station { mac: EthernetAddress([2, 0, 0, 0, 0, 2]), ip: Ipv4Address::new(10, 0, 0, 2) };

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
fn a_frame_reaches_only_its_receiver_and_a_damaged_datagram_nobody() {
    let datagram = Message::Udp { from: 69, to: 1234, payload: b"odd length!" };
    let mut random = Rng::with_seed(1);
    for message in
        [Message::ArpRequest, Message::ArpReply, Message::EchoRequest(7), Message::EchoReply(8), datagram]
    {
        let mut frame = vec![0xee; message.frame_len()];
        SERVER.write(&BOARD, &message, &mut frame);
        assert_eq!(BOARD.read(&frame), Some((SERVER, message)));
        assert_eq!(SERVER.read(&frame), None);
        for _ in 0..2000 {
            let mut damaged = frame.clone();
            damaged[random.usize(12..frame.len())] ^= random.u8(1..);
            damaged.truncate(random.usize(..2 * frame.len()));
            let read = BOARD.read(&damaged);
            assert!(message != datagram || read.is_none());
        }
    }
}

/// A server's answer of `kind`, offering the board's address.
fn reply(client: &Client, kind: u8, next_server: [u8; 4], file: &[u8], options: &[u8]) -> Vec<u8> {
    let mut reply = client.request()[..240].to_vec();
    reply[0] = 2;
    reply[16..20].copy_from_slice(&BOARD.ip.octets());
    reply[20..24].copy_from_slice(&next_server);
    reply[108..][..file.len()].copy_from_slice(file);
    [&reply, &[53, 1, kind, 0, 54, 4, 10, 0, 0, 2][..], options, &[255]].concat()
}

fn client_with_offer() -> Client {
    let mut client = Client::new(BOARD.mac, 42);
    assert_eq!(client.receive(&reply(&client, 2, [0; 4], b"", &[])), Some(Step::Offered));
    client
}

#[test]
fn an_offer_is_requested_until_it_is_withdrawn() {
    let mut client = client_with_offer();
    assert_eq!(
        client.request()[240..261],
        [53, 1, 3, 55, 3, 1, 3, 67, 50, 4, 10, 0, 0, 15, 54, 4, 10, 0, 0, 2, 255]
    );
    assert_eq!(client.receive(&reply(&Client::new(BOARD.mac, 43), 5, [0; 4], b"", &[])), None);
    assert_eq!(client.receive(&reply(&client, 6, [0; 4], b"", &[])), None);
    assert_eq!(client.request(), Client::new(BOARD.mac, 42).request());
}

#[test]
fn a_file_field_that_holds_options_is_not_a_name() {
    let bare = Lease { address: BOARD.ip, netmask: None, gateway: None, server: SERVER.ip, file: None };
    let named = Lease { server: [10, 0, 0, 9].into(), file: Some("zImage"), ..bare };
    let cases: [(_, &[u8], &[u8], _); 5] = [
        ([0; 4], b"", &[], bare),
        ([10, 0, 0, 9], b"zImage", &[], named),
        ([0; 4], b"\x1b[2J", &[3, 4, 10, 0, 0, 1], Lease { gateway: Some([10, 0, 0, 1].into()), ..bare }),
        (
            [0; 4],
            b"\x01\x04\xff\0\0\0\xff",
            &[52, 1, 1],
            Lease { netmask: Some([255, 0, 0, 0].into()), ..bare },
        ),
        ([10, 0, 0, 9], b"C\x06zImage\xff", &[52, 1, 3], named),
    ];
    for (next_server, file, options, lease) in cases {
        let mut client = client_with_offer();
        assert_eq!(client.receive(&reply(&client, 5, next_server, file, options)), Some(Step::Bound(lease)));
    }
}

#[test]
fn random_options_never_cost_the_lease() {
    let mut random = Rng::with_seed(2);
    for _ in 0..5000 {
        let mut noise = || {
            (0..random.usize(..30)).map(|_| [0, 1, 3, 4, 52, 67, 255][random.usize(..7)]).collect::<Vec<u8>>()
        };
        let mut client = client_with_offer();
        let reply = reply(&client, 5, [0; 4], &noise(), &noise());
        assert!(matches!(client.receive(&reply), Some(Step::Bound(lease)) if lease.address == BOARD.ip));
    }
}
