//! IP packets that are too long for one frame.

use super::packet::{Fragment, Ip};

/// Splits packets for the cable, and joins those from the board.
#[derive(Default)]
pub struct Fragments {
    last_id: u16,
    /// The packet that is arriving: its number, and its bytes so far. A sender sends the pieces in order.
    arriving: (u16, Vec<u8>),
}

impl Fragments {
    /// The IP packets of at most `mtu` bytes that carry `packet`.
    pub fn split(&mut self, packet: &Ip, mtu: usize) -> Vec<Vec<u8>> {
        self.last_id = self.last_id.wrapping_add(1);
        let size = (mtu - Ip::HEADER) / Fragment::UNIT * Fragment::UNIT;
        let piece = |(offset, payload): (usize, &[u8])| {
            let fragment = Fragment { id: self.last_id, offset, more: offset + size < packet.payload.len() };
            Ip { payload, ..*packet }.bytes(fragment)
        };
        (0..).step_by(size).zip(packet.payload.chunks(size)).map(piece).collect()
    }

    /// The whole payload, once `payload` has completed it.
    pub fn join(&mut self, fragment: Fragment, payload: &[u8]) -> Option<Vec<u8>> {
        match fragment {
            Fragment { offset: 0, more: false, .. } => return Some(payload.to_vec()),
            Fragment { offset: 0, id, .. } => self.arriving = (id, Vec::new()),
            Fragment { offset, id, .. } if (id, offset) == (self.arriving.0, self.arriving.1.len()) => {}
            _ => return None,
        }
        self.arriving.1.extend(payload);
        (!fragment.more).then(|| std::mem::take(&mut self.arriving.1))
    }
}
