use super::packet::{BROADCAST, Datagram, Ethernet, Fragment, IPV4, Ip, UDP, number};
use super::{Lossy, Network, Server};
use std::net::SocketAddrV4;
use std::time::Duration;
use std::{fs, iter};

/// Sends one datagram from the board, and returns the answers.
fn ask(network: &mut dyn Network, now: Duration, port: u16, payload: &[u8]) -> Vec<Datagram> {
    let (from, to) = (SocketAddrV4::new(Server::LEASE, 1000), SocketAddrV4::new(Server::ADDRESS, port));
    let udp = Datagram { from, to, payload: payload.to_vec() }.bytes();
    let packet =
        Ip { from: *from.ip(), to: *to.ip(), protocol: UDP, payload: &udp }.bytes(Fragment::default());
    network.send(now, &Ethernet { to: BROADCAST, from: [2; 6], kind: IPV4, payload: &packet }.bytes());
    iter::from_fn(|| network.receive(now))
        .map(|frame| Datagram::parse(&Ip::parse(&frame.bytes[14..]).unwrap().0).unwrap())
        .collect()
}

#[test]
fn nothing_outside_the_folder_is_served() {
    let parent = tempfile::tempdir().unwrap();
    let (folder, outside) = (parent.path().join("served"), parent.path().join("outside"));
    fs::create_dir(&folder).unwrap();
    fs::write(&outside, "private").unwrap();
    fs::write(folder.join("inside"), "public").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
    let mut server = Server::new(&folder).unwrap();
    let mut read = |name: &str| {
        let request = format!("\0\x01{name}\0octet\0");
        ask(&mut server, Duration::ZERO, 69, request.as_bytes()).remove(0).payload
    };
    for name in ["../outside", "/../outside", outside.to_str().unwrap(), "link", ".", ""] {
        assert_eq!(read(name), b"\0\x05\0\x01file not found\0", "{name}");
    }
    assert_eq!(read("/inside"), b"\0\x03\0\x01public");
}

#[test]
fn a_new_request_replaces_an_unanswered_one_from_the_same_port_and_a_repeated_one_does_not() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("first"), "one").unwrap();
    fs::write(folder.path().join("second"), "two").unwrap();
    let mut server = Server::new(folder.path()).unwrap();
    let [first, second, again] = ["first", "second", "second"].map(|name| {
        ask(&mut server, Duration::ZERO, 69, format!("\0\x01{name}\0octet\0").as_bytes()).remove(0)
    });
    assert_eq!((&first.payload[4..], &second.payload[4..]), (&b"one"[..], &b"two"[..]));
    assert_eq!((again.from, again.payload), (second.from, second.payload));
}

#[test]
fn a_windowed_transfer_wraps_its_block_number_and_survives_a_bad_cable() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let file: Vec<u8> = iter::repeat_with(|| random.u8(..)).take(8 * 66_000).collect();
    fs::write(folder.path().join("big"), &file).unwrap();
    let mut server = Server::new(folder.path()).unwrap();
    let request = b"\0\x01big\0octet\0blksize\x008\0windowsize\x0016\0tsize\x000\0";
    let granted = ask(&mut server, Duration::ZERO, 69, request).remove(0);
    assert_eq!(granted.payload, b"\0\x06blksize\x008\0windowsize\x0016\0tsize\x00528000\0");

    let mut cable = Lossy::new(server, 2, 0.02, 0.02);
    let (mut received, mut block, mut ended) = (Vec::<u8>::new(), 0u16, false);
    for second in 0..20_000 {
        let ack = [4, block].map(u16::to_be_bytes);
        for data in ask(&mut cable, Duration::from_secs(second), granted.from.port(), ack.as_flattened()) {
            if number(&data.payload, 2) == Some(block.wrapping_add(1)) {
                block = block.wrapping_add(1);
                received.extend(&data.payload[4..]);
                ended = data.payload.len() == 4;
            }
        }
    }
    assert!(ended && received == file);
    assert!(cable.lost > 100 && cable.repeated > 100);
}

#[test]
fn dhcp_offers_what_the_test_shaped() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Server::new(folder.path()).unwrap();
    let offer = server.dhcp.as_mut().unwrap();
    offer.file = b"name".to_vec();
    offer.options.push((52, vec![1]));
    let discover = [&[1, 1, 6][..], &[0; 233], &[99, 130, 83, 99, 53, 1, 1, 255]].concat();
    let reply = ask(&mut server, Duration::ZERO, 67, &discover).remove(0).payload;
    assert_eq!(reply[16..24], [10, 0, 2, 15, 10, 0, 2, 2]);
    assert_eq!(&reply[108..113], b"name\0");
    assert_eq!(reply[240..243], [53, 1, 2]);
    assert!(reply.windows(4).any(|bytes| bytes == [52, 1, 1, 255]));
}

#[test]
fn no_request_makes_the_server_panic() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Server::new(folder.path()).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let noise: Vec<u8> = (0..random.usize(..300)).map(|_| random.u8(..4)).collect();
        server.send(Duration::ZERO, &[&BROADCAST[..], &[2; 6], &[8, random.u8(..) & 6], &noise].concat());
        for answer in ask(&mut server, Duration::ZERO, 67 + random.u16(..3), &noise) {
            assert_eq!(number(&answer.payload, 0), Some(5), "only errors come back");
        }
    }
}

/// Calls a procedure of version 3 with byte strings and then words, and returns its status and what follows.
fn call(
    server: &mut Server,
    program: u32,
    procedure: u32,
    strings: &[&[u8]],
    words: &[u32],
) -> (u8, Vec<u8>) {
    let mut call = [1, 0, 2, program, 3, procedure, 0, 0, 0, 0].map(u32::to_be_bytes).concat();
    for string in strings {
        call.extend([&(string.len() as u32).to_be_bytes(), *string].concat());
        call.resize(call.len().next_multiple_of(4), 0);
    }
    call.extend(words.iter().flat_map(|word| word.to_be_bytes()));
    let reply =
        ask(server, Duration::ZERO, if program == MOUNT { 635 } else { 2049 }, &call).remove(0).payload;
    (reply[27], reply[28..].to_vec())
}

const MOUNT: u32 = 100_005;
const NFS: u32 = 100_003;
const ADD_MOUNT: u32 = 1;
const REMOVE: u32 = 12;

fn handle((status, result): (u8, Vec<u8>)) -> Vec<u8> {
    assert_eq!(status, 0);
    result[4..36].to_vec()
}

#[test]
fn a_listing_misses_no_file_when_those_already_listed_are_removed() {
    const READDIR: u32 = 16;
    let folder = tempfile::tempdir().unwrap();
    (100..200).for_each(|name| fs::write(folder.path().join(format!("f{name}")), "").unwrap());
    let server = &mut Server::new(folder.path()).unwrap().with_nfs(folder.path()).unwrap();
    let top = handle(call(server, MOUNT, ADD_MOUNT, &[b"/"], &[]));
    let (mut cookie, mut removed) = (0, 0);
    loop {
        let listing = call(server, NFS, READDIR, &[&top], &[0, cookie, 0, 0, 1000]).1;
        // Every name here fills one word, so each entry has seven.
        let (entries, end) = listing[12..].as_chunks::<28>();
        for entry in entries {
            cookie = u32::from_be_bytes(*entry.last_chunk().unwrap());
            if entry[16] == b'f' {
                assert_eq!(call(server, NFS, REMOVE, &[&top, &entry[16..20]], &[]).0, 0);
                removed += 1;
            }
        }
        if end.last() == Some(&1) {
            break;
        }
    }
    assert_eq!(removed, 100);
}

#[test]
fn nfs_that_is_not_offered_over_udp_is_silent_there() {
    let folder = tempfile::tempdir().unwrap();
    let server = &mut Server::new(folder.path()).unwrap().with_nfs(folder.path()).unwrap();
    let null = [1, 0, 2, NFS, 3, 0, 0, 0, 0, 0].map(u32::to_be_bytes).concat();
    assert_eq!(ask(server, Duration::ZERO, 2049, &null).len(), 1);
    server.nfs.as_mut().unwrap().udp = false;
    assert_eq!(ask(server, Duration::ZERO, 2049, &null).len(), 0);
    assert_eq!(call(server, MOUNT, ADD_MOUNT, &[b"/"], &[]).0, 0);
}

#[cfg(unix)]
#[test]
fn nfs_stays_inside_its_folder() {
    const LOOKUP: u32 = 3;
    const READ: u32 = 6;
    let parent = tempfile::tempdir().unwrap();
    let (folder, outside) = (parent.path().join("served"), parent.path().join("outside"));
    fs::create_dir_all(folder.join("below")).unwrap();
    fs::write(folder.join("below/outside"), "public").unwrap();
    fs::write(&outside, "private").unwrap();
    std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
    let server = &mut Server::new(&folder).unwrap().with_nfs(&folder).unwrap();

    let top = handle(call(server, MOUNT, ADD_MOUNT, &[b"/"], &[]));
    assert_eq!(handle(call(server, MOUNT, ADD_MOUNT, &[b"/below/../.."], &[])), top);
    for name in ["../outside", outside.to_str().unwrap(), "below/outside", ""] {
        assert_ne!(call(server, NFS, LOOKUP, &[&top, name.as_bytes()], &[]).0, 0, "{name}");
        assert_ne!(call(server, NFS, REMOVE, &[&top, name.as_bytes()], &[]).0, 0, "{name}");
    }
    let link = handle(call(server, NFS, LOOKUP, &[&top, b"link"], &[]));
    assert_ne!(call(server, NFS, READ, &[&link], &[0, 0, 100]).0, 0);

    let below = handle(call(server, MOUNT, ADD_MOUNT, &[b"/below"], &[]));
    let file = handle(call(server, NFS, LOOKUP, &[&below, b"outside"], &[]));
    assert!(call(server, NFS, READ, &[&file], &[0, 0, 100]).1.ends_with(b"public\0\0"));
    fs::remove_dir_all(folder.join("below")).unwrap();
    std::os::unix::fs::symlink(parent.path(), folder.join("below")).unwrap();
    assert_ne!(call(server, NFS, READ, &[&file], &[0, 0, 100]).0, 0);
    assert_ne!(call(server, NFS, REMOVE, &[&below, b"outside"], &[]).0, 0);
    assert!(outside.exists());
}
