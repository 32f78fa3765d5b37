//! The TFTP client against a model server on a line that loses, repeats and reorders packets.

use fastrand::Rng;
use std::collections::VecDeque;
use std::iter::repeat_with;
use stepstone_net::tftp::{Download, Error, Options, SERVER_PORT};

const PORT: u16 = 4000;

fn data(block: u16, bytes: &[u8]) -> Vec<u8> {
    [&[0, 3], &block.to_be_bytes()[..], bytes].concat()
}

fn sent(download: &mut Download) -> Option<(u16, Vec<u8>)> {
    download.outgoing().map(|(port, bytes)| (port, bytes.to_vec()))
}

/// Answers each acknowledgement with the next window, and never resends by itself.
struct Server<'a> {
    file: &'a [u8],
    options: Options,
    /// The number of the block after 65535.
    wraps_to: usize,
    acknowledged: usize,
}

impl Server<'_> {
    fn number(&self, block: usize) -> u16 {
        if block < 0x10000 { block as u16 } else { (block + self.wraps_to) as u16 }
    }

    fn answer(&mut self, packet: &[u8]) -> Vec<Vec<u8>> {
        let Options { block_size, window_size } = self.options;
        let [0, 4, high, low] = *packet else {
            let size = self.file.len();
            return vec![
                format!("\0\x06BlkSize\0{block_size}\0windowsize\0{window_size}\0tsize\0{size}\0").into(),
            ];
        };
        let (size, window) = (block_size as usize, window_size as usize);
        let mut in_flight = self.acknowledged..=self.acknowledged + window;
        let Some(last) = in_flight.find(|&block| self.number(block).to_be_bytes() == [high, low]) else {
            return Vec::new();
        };
        self.acknowledged = last;
        let block = |index: usize| {
            let rest = self.file.get(index * size..)?;
            Some(data(self.number(index + 1), &rest[..size.min(rest.len())]))
        };
        (last..last + window).filter_map(block).collect()
    }
}

/// Downloads `file` with one packet in `odds` lost, as many repeated, and as many sent out of turn.
fn transfer(file: &[u8], options: Options, wraps_to: usize, odds: u32, random: &mut Rng) -> Vec<u8> {
    let mut server = Server { file, options, wraps_to, acknowledged: 0 };
    let mut target = vec![0; file.len()];
    let mut download = Download::new("zImage", &mut target, options).unwrap();
    let mut line = VecDeque::new();
    while !download.is_finished() {
        if let Some((_, packet)) = sent(&mut download).filter(|_| random.u32(..odds) != 0) {
            for answer in server.answer(&packet) {
                match random.u32(..odds) {
                    0 => {}
                    1 => line.extend([answer.clone(), answer]),
                    2 => line.push_front(answer),
                    _ => line.push_back(answer),
                }
            }
        }
        match line.pop_front() {
            Some(packet) => download.receive(PORT, &packet).unwrap(),
            None => download.tick(10).unwrap(),
        }
    }
    assert_eq!(download.received(), file.len());
    target
}

#[test]
fn any_file_arrives_intact_over_a_bad_line() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let options = Options { block_size: random.u32(8..=1468), window_size: random.u32(1..=16) };
        let extra = [0, 1, random.usize(..1468)][seed as usize % 3];
        let length = options.block_size as usize * random.usize(..40) + extra;
        let file: Vec<u8> = repeat_with(|| random.u8(..)).take(length).collect();
        assert!(transfer(&file, options, 0, 12, &mut random) == file, "seed {seed}");
    }
}

#[test]
fn the_block_number_wraps_to_zero_or_in_lock_step_to_one() {
    let mut random = Rng::with_seed(1);
    let file: Vec<u8> = repeat_with(|| random.u8(..)).take(8 * 66_000 + 3).collect();
    for (window_size, wraps_to) in [(1, 0), (8, 0), (1, 1)] {
        assert!(transfer(&file, Options { block_size: 8, window_size }, wraps_to, 500, &mut random) == file);
    }
}

#[test]
fn the_request_asks_for_all_options_and_for_none_once_they_are_refused() {
    let mut download = Download::new("a/b", &mut [], Options::FAST).unwrap();
    let request = b"\0\x01a/b\0octet\0tsize\x000\0blksize\x001468\0windowsize\x008\0";
    assert_eq!(sent(&mut download), Some((SERVER_PORT, request.to_vec())));
    download.receive(PORT, b"\0\x05\0\x08\0").unwrap();
    assert_eq!(sent(&mut download), Some((SERVER_PORT, b"\0\x01a/b\0octet\0".to_vec())));
}

#[test]
fn qemus_server_may_send_its_options_after_block_one() {
    let mut target = [0; 600];
    let mut download = Download::new("/f", &mut target, Options::FAST).unwrap();
    download.receive(SERVER_PORT, &data(1, &[7; 512])).unwrap();
    download.receive(SERVER_PORT, b"\0\x06tsize\x00515\0").unwrap();
    assert_eq!(sent(&mut download), Some((SERVER_PORT, vec![0, 4, 0, 1])));
    download.receive(SERVER_PORT, &data(2, &[8; 3])).unwrap();
    assert_eq!((download.is_finished(), download.received()), (true, 515));
    assert_eq!(target[511..516], [7, 8, 8, 8, 0]);
}

#[test]
fn repeated_blocks_and_other_ports_get_no_answer() {
    let mut target = [0; 2000];
    let mut download = Download::new("f", &mut target, Options::FAST).unwrap();
    download.receive(PORT, &data(1, &[1; 512])).unwrap();
    assert_eq!(sent(&mut download), Some((PORT, vec![0, 4, 0, 1])));
    download.receive(PORT, &data(1, &[1; 512])).unwrap();
    download.receive(PORT + 1, &data(2, &[2; 5])).unwrap();
    assert_eq!((sent(&mut download), download.received()), (None, 512));
}

#[test]
fn each_fault_of_the_server_has_its_error() {
    let too_large = Error::TooLarge { room: 600 };
    let cases: [(&[&[u8]], Error); 9] = [
        (&[b"\0\x05\0\x01no\0"], Error::NotFound),
        (&[b"\0\x05\0\x02no\0"], Error::Denied),
        (&[b"\0\x05\0\x03no\0"], Error::Server(3)),
        (&[b"\0\x06tsize\x00601\0"], too_large),
        (&[b"\0\x06tsize\x0099999999999\0"], too_large),
        (&[&data(1, &[0; 512]), &data(2, &[0; 89])], too_large),
        (&[b"\0\x06blksize\x001469\0"], Error::Protocol),
        (&[&data(1, &[0; 513])], Error::Protocol),
        (&[b"\0\x06tsize\x0010\0", &data(1, &[0; 9])], Error::Protocol),
    ];
    for (packets, error) in cases {
        let mut target = [0; 600];
        let mut download = Download::new("f", &mut target, Options::FAST).unwrap();
        assert_eq!(packets.iter().try_for_each(|packet| download.receive(PORT, packet)), Err(error));
    }
}

#[test]
fn silence_ends_after_fifteen_seconds() {
    for (answered, error) in [(false, Error::NoAnswer), (true, Error::Stalled)] {
        let mut download = Download::new("f", &mut [], Options::FAST).unwrap();
        if answered {
            download.receive(PORT, b"\0\x06").unwrap();
        }
        assert_eq!((download.tick(14_999), download.tick(1)), (Ok(()), Err(error)));
    }
}

#[test]
fn random_packets_never_fill_more_than_the_room() {
    let mut random = Rng::with_seed(2);
    let words: [&[u8]; 8] = [b"\0", b"\0", b"blksize\0", b"windowsize\0", b"tsize\0", b"1", b"8", b"\xff"];
    for _ in 0..5000 {
        let mut target = [0; 40];
        let mut download = Download::new("f", &mut target, Options::FAST).unwrap();
        for _ in 0..8 {
            let body: Vec<_> = (0..random.usize(..7)).map(|_| words[random.usize(..8)]).collect();
            let head = if random.bool() { vec![0, 6] } else { vec![0, random.u8(3..6), 0, random.u8(..4)] };
            download.receive(PORT, &[head, body.concat()].concat()).ok();
            assert!(download.received() <= 40);
        }
    }
}
