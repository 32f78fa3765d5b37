//! As much of TCP (RFC 9293) as RPC needs on a short cable. Segments count only in order, and what is not
//! acknowledged in time is sent again.

use super::packet::{self, Ip, TCP, field, number};
use std::net::SocketAddrV4;
use std::time::Duration;

const FIN: u8 = 1 << 0;
const SYN: u8 = 1 << 1;
const RESET: u8 = 1 << 2;
const PUSH: u8 = 1 << 3;
const ACK: u8 = 1 << 4;

const HEADER: usize = 20;
const CHECKSUM_OFFSET: usize = 16;
const LARGEST_SEGMENT: usize = 1460;
/// The option that announces it.
const SEGMENT_SIZE_OPTION: [u8; 4] = [2, 4, (LARGEST_SEGMENT >> 8) as u8, LARGEST_SEGMENT as u8];
/// Sent and not yet acknowledged: no more than the DM9000 has room for.
const IN_FLIGHT: usize = 6 * LARGEST_SEGMENT;
const TIMEOUT: Duration = Duration::from_millis(300);
const TRIES: u32 = 20;
/// RPC sends each message in pieces, each after a word that holds its length and this flag for the last.
const LAST_PIECE: u32 = 1 << 31;

/// Answers a call that came to a port.
pub type Service<'a> = &'a mut dyn FnMut(u16, &[u8]) -> Option<Vec<u8>>;

pub struct Segment {
    pub from: SocketAddrV4,
    pub to: SocketAddrV4,
    sequence: u32,
    acknowledged: u32,
    flags: u8,
    window: u16,
    payload: Vec<u8>,
}

impl Segment {
    pub fn parse(ip: &Ip) -> Option<Self> {
        let tcp = ip.payload;
        let [words, flags] = field(tcp, 12)?;
        (packet::transport_checksum(ip.from, ip.to, TCP, tcp) == 0).then_some(Self {
            from: SocketAddrV4::new(ip.from, number(tcp, 0)?),
            to: SocketAddrV4::new(ip.to, number(tcp, 2)?),
            sequence: u32::from_be_bytes(field(tcp, 4)?),
            acknowledged: u32::from_be_bytes(field(tcp, 8)?),
            flags,
            window: number(tcp, 14)?,
            payload: tcp.get(usize::from(words >> 4) * 4..)?.to_vec(),
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let options: &[u8] = if self.flags & SYN != 0 { &SEGMENT_SIZE_OPTION } else { &[] };
        let mut tcp = [
            [self.from.port(), self.to.port()].map(u16::to_be_bytes).as_flattened(),
            [self.sequence, self.acknowledged].map(u32::to_be_bytes).as_flattened(),
            &[((HEADER + options.len()) as u8 / 4) << 4, self.flags],
            [self.window, 0, 0].map(u16::to_be_bytes).as_flattened(),
            options,
            &self.payload,
        ]
        .concat();
        let sum = packet::transport_checksum(*self.from.ip(), *self.to.ip(), TCP, &tcp);
        tcp[CHECKSUM_OFFSET..][..2].copy_from_slice(&sum.to_be_bytes());
        tcp
    }

    /// The answer to a segment that belongs to no connection.
    fn refusal(&self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            sequence: self.acknowledged,
            acknowledged: self.sequence.wrapping_add((self.flags & SYN != 0).into()),
            flags: RESET | ACK,
            window: 0,
            payload: Vec::new(),
        }
    }
}

/// The open connections.
#[derive(Default)]
pub struct Tcp(Vec<Connection>);

struct Connection {
    server: SocketAddrV4,
    client: SocketAddrV4,
    /// The sequence number that the client sends next.
    expected: u32,
    /// What has come, up to the end of the next piece, and the pieces of a call so far.
    incoming: Vec<u8>,
    call: Vec<u8>,
    /// What the client has not acknowledged, the sequence number of its first byte, and how much has been sent.
    outgoing: Vec<u8>,
    first: u32,
    sent: usize,
    window: usize,
    sent_at: Duration,
    tries: u32,
}

impl Tcp {
    /// The segments that answer `segment`. Without a service, its port is closed.
    pub fn answer(&mut self, now: Duration, segment: &Segment, service: Option<Service>) -> Vec<Segment> {
        let found = self.0.iter().position(|open| (open.client, open.server) == (segment.from, segment.to));
        let known = found.map(|index| self.0.remove(index));
        let (mut connection, answers) = match (known, service) {
            _ if segment.flags & RESET != 0 => return Vec::new(),
            (_, Some(_)) if segment.flags & SYN != 0 => {
                let connection = Connection::new(segment);
                let greeting = connection.segment(SYN | ACK, connection.first.wrapping_sub(1), &[]);
                (connection, vec![greeting])
            }
            (Some(mut connection), Some(service)) => {
                connection.take(now, segment, service);
                if segment.flags & FIN != 0 && connection.follows(segment) {
                    connection.expected = connection.expected.wrapping_add(1);
                    return vec![connection.segment(FIN | ACK, connection.next(), &[])];
                }
                let mut answers = connection.send(now);
                if answers.is_empty() && !segment.payload.is_empty() {
                    answers.push(connection.segment(ACK, connection.next(), &[]));
                }
                (connection, answers)
            }
            // The last word of a connection that we have closed needs no answer.
            _ if segment.flags == ACK && segment.payload.is_empty() => return Vec::new(),
            _ => return vec![segment.refusal()],
        };
        connection.tries = 0;
        self.0.push(connection);
        answers
    }

    /// The segments to send again because a client has been silent.
    pub fn resend(&mut self, now: Duration) -> Vec<Segment> {
        self.0.retain(|connection| connection.tries < TRIES);
        let late = self.0.iter_mut().filter(|open| open.sent > 0 && now >= open.sent_at + TIMEOUT);
        late.flat_map(|connection| {
            (connection.sent, connection.tries) = (0, connection.tries + 1);
            connection.send(now)
        })
        .collect()
    }
}

impl Connection {
    fn new(opening: &Segment) -> Self {
        Self {
            server: opening.to,
            client: opening.from,
            expected: opening.sequence.wrapping_add(1),
            incoming: Vec::new(),
            call: Vec::new(),
            outgoing: Vec::new(),
            // Any number will do that differs from one connection to the next.
            first: !opening.sequence,
            sent: 0,
            window: opening.window.into(),
            sent_at: Duration::ZERO,
            tries: 0,
        }
    }

    fn next(&self) -> u32 {
        self.first.wrapping_add(self.sent as u32)
    }

    /// Whether everything up to the end of `segment` has come.
    fn follows(&self, segment: &Segment) -> bool {
        segment.sequence.wrapping_add(segment.payload.len() as u32) == self.expected
    }

    fn take(&mut self, now: Duration, segment: &Segment, service: Service) {
        let acknowledged = segment.acknowledged.wrapping_sub(self.first) as usize;
        if (1..=self.outgoing.len()).contains(&acknowledged) {
            self.outgoing.drain(..acknowledged);
            (self.first, self.sent_at) = (segment.acknowledged, now);
            self.sent = self.sent.saturating_sub(acknowledged);
        }
        self.window = segment.window.into();
        let new =
            segment.payload.get(self.expected.wrapping_sub(segment.sequence) as usize..).unwrap_or_default();
        self.incoming.extend(new);
        self.expected = self.expected.wrapping_add(new.len() as u32);

        while let Some(mark) = field(&self.incoming, 0).map(u32::from_be_bytes)
            && let end = size_of_val(&mark) + (mark & !LAST_PIECE) as usize
            && end <= self.incoming.len()
        {
            self.call.extend(self.incoming.drain(..end).skip(size_of_val(&mark)));
            if mark & LAST_PIECE != 0
                && let Some(reply) = service(self.server.port(), &std::mem::take(&mut self.call))
            {
                self.outgoing
                    .extend((LAST_PIECE | reply.len() as u32).to_be_bytes().into_iter().chain(reply));
            }
        }
    }

    fn send(&mut self, now: Duration) -> Vec<Segment> {
        let (end, mut segments) = (self.outgoing.len().min(self.window).min(IN_FLIGHT), Vec::new());
        if self.sent == 0 {
            self.sent_at = now;
        }
        while self.sent < end {
            let payload = &self.outgoing[self.sent..end.min(self.sent + LARGEST_SEGMENT)];
            segments.push(self.segment(PUSH | ACK, self.next(), payload));
            self.sent += payload.len();
        }
        segments
    }

    fn segment(&self, flags: u8, sequence: u32, payload: &[u8]) -> Segment {
        let (from, to, acknowledged) = (self.server, self.client, self.expected);
        Segment { from, to, sequence, acknowledged, flags, window: u16::MAX, payload: payload.to_vec() }
    }
}
