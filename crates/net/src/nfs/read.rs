//! Reading a file, with several calls under way at once.

use super::find::{self, Attributes};
use super::rpc::{Call, Client, Reply};
use super::{Error, succeeded};
use crate::link::{Advice, Link, Silence, Spill};
use alloc::vec::Vec;

const READ: u32 = 6;
/// The most bytes whose reply fits one Ethernet frame. A longer one would come in fragments, and one lost
/// fragment loses them all.
const PIECE: u32 = 1344;
/// As many replies as fit in the DM9000's 13 KB receive buffer.
const WINDOW: usize = 8;

/// A piece that has been asked for.
struct Piece {
    id: u32,
    offset: u32,
    length: u32,
    /// Its bytes, if they came before those of an earlier piece. A server's threads answer in any order.
    early: Option<Vec<u8>>,
}

/// A file on its way from the server.
pub struct File<'a> {
    client: Client<'a>,
    /// The call to read this file, whose last three words are the offset and the length.
    call: Call,
    attributes: Attributes,
    /// Where the next piece to ask for starts.
    asked: u32,
    /// In the file's order.
    pieces: Vec<Piece>,
    silence: Silence,
    spill: Spill,
}

impl<'a> File<'a> {
    /// Finds `path` on the server. `seed` should differ from one command to the next, since a server answers a call
    /// that it has seen before from memory.
    pub fn open(link: &'a mut dyn Link, path: &str, seed: u32) -> Result<Self, Error> {
        let mut client = Client { link, last_id: seed };
        let found = find::find(&mut client, path)?;
        Ok(Self {
            client,
            call: Call::new(found.nfs, READ).string(&found.handle).words(&[0; 3]),
            attributes: found.attributes,
            asked: 0,
            pieces: Vec::new(),
            silence: Silence::UNDER_WAY,
            spill: Spill::default(),
        })
    }

    /// The file's size. One of 4 GiB or more counts as `u32::MAX`.
    pub fn size(&self) -> u32 {
        self.attributes.size.get().try_into().unwrap_or(u32::MAX)
    }

    /// Fills `into`, or as much of it as the file has left. Returns how much that was.
    pub fn read(&mut self, mut into: &mut [u8]) -> Result<usize, Error> {
        let room = into.len();
        self.spill.empty(&mut into);
        while !into.is_empty() {
            while self.pieces.len() < WINDOW && self.asked < self.size() {
                let length = PIECE.min(self.size() - self.asked);
                self.ask(self.pieces.len(), self.asked, length)?;
                self.asked += length;
            }
            match self.pieces.first_mut().map(|piece| piece.early.take()) {
                None => break,
                Some(None) => self.step(&mut into)?,
                Some(Some(bytes)) => {
                    self.pieces.remove(0);
                    self.spill.pass(&bytes, &mut into);
                }
            }
        }
        Ok(room - into.len())
    }

    /// Asks for a piece, which gets this place in the list.
    fn ask(&mut self, place: usize, offset: u32, length: u32) -> Result<(), Error> {
        let id = self.client.next_id();
        self.pieces.insert(place, Piece { id, offset, length, early: None });
        self.call.send(self.client.link, id, &[offset, length])
    }

    /// Deals with one reply, or with the lack of one.
    fn step(&mut self, into: &mut &mut [u8]) -> Result<(), Error> {
        let awaited = self.client.link.receive()?.and_then(|(_, datagram)| {
            let (id, reply) = Reply::of(datagram)?;
            Some((self.pieces.iter().position(|piece| piece.id == id && piece.early.is_none())?, reply))
        });
        let Some((place, reply)) = awaited else { return self.wait() };
        let Piece { offset, length, .. } = self.pieces[place];
        let bytes = bytes_of(reply, &self.attributes)?;
        let missing = length.checked_sub(bytes.len() as u32).ok_or(Error::Protocol)?;
        if place == 0 {
            self.silence = Silence::UNDER_WAY;
            self.spill.pass(bytes, into);
            self.pieces.remove(0);
        } else if missing == 0 {
            self.pieces[place].early = Some(bytes.to_vec());
        }
        // A server may send less than it was asked for. Out of turn that is dropped, which keeps the list short.
        if place == 0 && missing > 0 { self.ask(0, offset + length - missing, missing) } else { Ok(()) }
    }

    fn wait(&mut self) -> Result<(), Error> {
        match self.silence.lasts_until(self.client.link.now_ms()) {
            Advice::Wait => Ok(()),
            Advice::GiveUp => Err(Error::Stalled),
            Advice::Repeat => {
                let mut unanswered = self.pieces.iter().filter(|piece| piece.early.is_none());
                unanswered.try_for_each(|piece| {
                    self.call.send(self.client.link, piece.id, &[piece.offset, piece.length])
                })
            }
        }
    }
}

/// The bytes in a reply to a read, if the file is still as it was `before`.
fn bytes_of<'r>(reply: Reply<'r>, before: &Attributes) -> Result<&'r [u8], Error> {
    let mut result = succeeded(reply.result()?)?;
    let now = find::optional_attributes(&mut result)?.unwrap_or(before);
    let (_count, _at_end, bytes) = (result.word()?, result.word()?, result.string()?);
    if bytes.is_empty() || (now.size, now.changed) != (before.size, before.changed) {
        return Err(Error::Changed);
    }
    Ok(bytes)
}
