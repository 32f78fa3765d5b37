//! The TFTP client against a model server on a line that loses, repeats and reorders packets.

use fastrand::Rng;
use std::collections::VecDeque;
use std::iter::repeat_with;
use stepstone_io::text::Shown;
use stepstone_net::tftp::{Error, File, Options, SERVER_PORT};
use stepstone_net::{Error as LinkError, Link};

const PORT: u16 = 4000;

/// Datagrams on their way to the client, each with the port that it comes from.
type Queue = VecDeque<(u16, Vec<u8>)>;

fn data(block: u16, bytes: &[u8]) -> Vec<u8> {
    [&[0, 3], &block.to_be_bytes()[..], bytes].concat()
}

/// Gives each datagram from the client to `serve`, which queues the answers. Time passes while there are none.
struct Line<F> {
    serve: F,
    arriving: Queue,
    last: Vec<u8>,
    heard: Vec<(u16, Vec<u8>)>,
    now_ms: u32,
}

impl<F: FnMut(&[u8], &mut Queue)> Line<F> {
    fn new(serve: F) -> Self {
        Self { serve, arriving: VecDeque::new(), last: Vec::new(), heard: Vec::new(), now_ms: 0 }
    }

    fn fetch(&mut self, name: &str, options: Options, room: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; room];
        let length = File::open(self, name, options)?.read(&mut bytes)?;
        bytes.truncate(length);
        Ok(bytes)
    }
}

impl<F: FnMut(&[u8], &mut Queue)> Link for Line<F> {
    fn send(&mut self, port: u16, datagram: &[u8]) -> Result<(), LinkError> {
        self.heard.push((port, datagram.to_vec()));
        (self.serve)(datagram, &mut self.arriving);
        Ok(())
    }

    fn receive(&mut self) -> Result<Option<(u16, &[u8])>, LinkError> {
        self.now_ms += if self.arriving.is_empty() { 10 } else { 0 };
        Ok(self.arriving.pop_front().map(|(port, datagram)| {
            self.last = datagram;
            (port, &self.last[..])
        }))
    }

    fn now_ms(&self) -> u32 {
        self.now_ms
    }
}

/// A server that sends these datagrams, whatever it hears.
fn script(datagrams: &[(u16, &[u8])]) -> Line<impl FnMut(&[u8], &mut Queue) + use<>> {
    Line {
        arriving: datagrams.iter().map(|(port, bytes)| (*port, bytes.to_vec())).collect(),
        ..Line::new(|_, _| {})
    }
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
    let mut line = Line::new(|packet, line| {
        for answer in if random.u32(..odds) == 0 { Vec::new() } else { server.answer(packet) } {
            let answer = (PORT, answer);
            match random.u32(..odds) {
                0 => {}
                1 => line.extend([answer.clone(), answer]),
                2 => line.push_front(answer),
                _ => line.push_back(answer),
            }
        }
    });
    line.fetch("zImage", options, file.len() + 1).unwrap()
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
    let mut line = script(&[(PORT, b"\0\x05\0\x08\0"), (PORT, &data(1, b"x"))]);
    assert_eq!(line.fetch("a/b", Options::FAST, 9).unwrap(), b"x");
    let request = b"\0\x01a/b\0octet\0tsize\x000\0blksize\x001468\0windowsize\x008\0";
    assert_eq!(
        line.heard[..2],
        [(SERVER_PORT, request.to_vec()), (SERVER_PORT, b"\0\x01a/b\0octet\0".to_vec())]
    );
}

#[test]
fn qemus_server_may_send_its_options_after_block_one() {
    let packets = [&data(1, &[7; 512])[..], b"\0\x06tsize\x00515\0", &data(2, &[8; 3])];
    let mut line = script(&packets.map(|packet| (SERVER_PORT, packet)));
    assert_eq!(line.fetch("/f", Options::FAST, 600).unwrap()[511..], [7, 8, 8, 8]);
    assert_eq!(line.heard[1..], [(SERVER_PORT, vec![0, 4, 0, 1]), (SERVER_PORT, vec![0, 4, 0, 2])]);
}

#[test]
fn repeated_blocks_and_other_ports_get_no_answer() {
    let first = data(1, &[1; 512]);
    let mut line =
        script(&[(PORT, &first), (PORT, &first), (PORT + 1, &data(2, &[2; 5])), (PORT, &data(2, &[3]))]);
    assert_eq!(line.fetch("f", Options::FAST, 2000).unwrap()[511..], [1, 3]);
    assert_eq!(line.heard[1..], [(PORT, vec![0, 4, 0, 1]), (PORT, vec![0, 4, 0, 2])]);
}

#[test]
fn a_server_whose_file_is_not_read_to_its_end_is_told_to_stop() {
    let mut line = script(&[(PORT, b"\0\x06tsize\x0099999999999\0")]);
    assert_eq!(File::open(&mut line, "f", Options::FAST).unwrap().size(), Some(u32::MAX));
    assert_eq!(line.heard.last(), Some(&(PORT, vec![0, 5, 0, 0, 0])));
}

#[test]
fn a_refusal_is_shown_with_the_servers_own_words() {
    for (packet, message) in [
        (
            &b"\0\x05\0\0disk on fire\n\0"[..],
            "the server gave up with TFTP error 0; it says \"disk on fire\"",
        ),
        (b"\0\x05\0\x01no /srv/f\0", "the server has no such file; it says \"no /srv/f\""),
        (b"\0\x05\0\x02\0", "the server denies access: check the path and its permissions"),
        (b"\0\x05\0\x03\x1b[2J\xff", "the server gave up with TFTP error 3; it says \"?[2J?\""),
    ] {
        let error = script(&[(PORT, packet)]).fetch("f", Options::FAST, 600).unwrap_err();
        assert_eq!(Shown(error).to_string(), message);
    }
}

#[test]
fn other_sizes_than_agreed_are_refused() {
    let cases: [&[&[u8]]; 4] = [
        &[b"\0\x06blksize\x001469\0"],
        &[&data(1, &[0; 513])],
        &[b"\0\x06tsize\x0010\0", &data(1, &[0; 9])],
        &[b"\0\x06tsize\x0010\0", &data(1, &[0; 512])],
    ];
    for packets in cases {
        let packets: Vec<_> = packets.iter().map(|&packet| (PORT, packet)).collect();
        assert_eq!(script(&packets).fetch("f", Options::FAST, 600), Err(Error::Protocol));
    }
}

#[test]
fn silence_ends_after_fifteen_seconds() {
    for (packets, error) in [(&[][..], Error::NoAnswer), (&[(PORT, &b"\0\x06"[..])], Error::Stalled)] {
        let mut line = script(packets);
        assert_eq!((line.fetch("f", Options::FAST, 1), line.now_ms / 100), (Err(error), 150));
    }
}
