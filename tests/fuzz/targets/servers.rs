//! What a TFTP or NFS server might send, and when.

#![no_main]

use stepstone_net::{Error, Link, nfs, tftp};

/// Its kind, the pause before it, and its bytes.
type Arrival<'a> = (u8, u8, &'a [u8]);

struct Server<'a> {
    arrivals: std::vec::IntoIter<Arrival<'a>>,
    /// The numbers of the calls so far, if it speaks NFS.
    calls: Option<Vec<u32>>,
    datagram: Vec<u8>,
    now_ms: u32,
}

/// Results that lead an NFS client on: a port, a handle, the attributes of a file and of a link, and a piece.
fn result(kind: u8, bytes: &[u8]) -> Vec<u32> {
    let attributes = |kind| [&[0, kind, 0, 0, 0, 0, 0, 5000][..], &[0; 14]].concat();
    match kind % 8 {
        0 => vec![2049],
        1 => vec![0, 4, 7],
        2 => attributes(1),
        3 => attributes(5),
        4 => vec![0, 0, bytes.len() as u32],
        5 => vec![0, 0, 0, 0, bytes.len() as u32],
        _ => vec![],
    }
}

impl Link for Server<'_> {
    fn send(&mut self, _: u16, datagram: &[u8]) -> Result<(), Error> {
        assert!((4..=1472).contains(&datagram.len()));
        self.calls
            .iter_mut()
            .for_each(|calls| calls.push(u32::from_be_bytes(*datagram.first_chunk().unwrap())));
        Ok(())
    }

    fn receive(&mut self) -> Result<Option<(u16, &[u8])>, Error> {
        let (kind, pause, bytes) = self.arrivals.next().ok_or(Error::Interrupted)?;
        self.now_ms += 20 * u32::from(pause);
        let header = self.calls.as_ref().map_or(Vec::new(), |calls| {
            let id = calls[calls.len().saturating_sub(1 + usize::from(kind >> 5))];
            if kind % 8 == 7 { vec![id, 1] } else { [vec![id, 1, 0, 0, 0, 0], result(kind, bytes)].concat() }
        });
        self.datagram = header.into_iter().flat_map(u32::to_be_bytes).chain(bytes.iter().copied()).collect();
        Ok(Some(((kind & 1).into(), &self.datagram)))
    }

    fn now_ms(&self) -> u32 {
        self.now_ms
    }
}

libfuzzer_sys::fuzz_target!(|input: (&str, u16, u8, Vec<Arrival>)| {
    let (name, block_size, window_size, arrivals) = input;
    let server =
        |calls| Server { arrivals: arrivals.clone().into_iter(), calls, datagram: Vec::new(), now_ms: 0 };
    let (options, piece) =
        (tftp::Options { block_size: block_size.into(), window_size: window_size.into() }, &mut [0; 100]);
    if let Ok(mut file) = tftp::File::open(&mut server(None), name, options) {
        while file.read(piece) == Ok(piece.len()) {}
    }
    if let Ok(mut file) = nfs::File::open(&mut server(Some(Vec::new())), name, u32::MAX - 3) {
        let mut left = file.size() as usize;
        while let Ok(length) = file.read(piece) {
            assert_eq!(length, left.min(piece.len()));
            let Some(rest) = left.checked_sub(piece.len()) else { break };
            left = rest;
        }
    }
});
