//! Remote procedure calls (RFC 5531). Everything in them is big-endian words, and byte strings padded to whole words.

use super::Error;
use crate::link::{Advice, Link, Silence};
use alloc::vec::Vec;

const CALL: u32 = 0;
const REPLY: u32 = 1;
const RPC_VERSION: u32 = 2;
const ACCEPTED: u32 = 0;
const SUCCESS: u32 = 0;
const AUTH_NONE: u32 = 0;
const AUTH_UNIX: u32 = 1;
/// The kind and length of our credentials, which are all zeros: no time, no host name, user root, group root, and
/// no other groups. Then a verifier that is empty.
const AS_ROOT: [u32; 9] = [AUTH_UNIX, 20, 0, 0, 0, 0, 0, AUTH_NONE, 0];

/// A service on the server.
#[derive(Clone, Copy)]
pub struct Program {
    pub number: u32,
    pub version: u32,
    pub port: u16,
}

/// A call, as far as it has been written.
pub struct Call {
    port: u16,
    bytes: Vec<u8>,
}

impl Call {
    pub fn new(program: Program, procedure: u32) -> Self {
        const USUAL_LENGTH: usize = 160;
        let call = Self { port: program.port, bytes: Vec::with_capacity(USUAL_LENGTH) };
        call.words(&[0, CALL, RPC_VERSION, program.number, program.version, procedure]).words(&AS_ROOT)
    }

    pub fn words(mut self, words: &[u32]) -> Self {
        for word in words {
            self.bytes.extend_from_slice(&word.to_be_bytes());
        }
        self
    }

    pub fn string(self, bytes: &[u8]) -> Self {
        let mut call = self.words(&[bytes.len() as u32]);
        call.bytes.extend_from_slice(bytes);
        call.bytes.resize(call.bytes.len().next_multiple_of(4), 0);
        call
    }

    /// Sends it under the number `id`, which its reply will carry. The `last` words take the place of its own.
    pub fn send(&mut self, link: &mut dyn Link, id: u32, last: &[u32]) -> Result<(), Error> {
        let (words, _) = self.bytes.as_chunks_mut();
        words[0] = id.to_be_bytes();
        for (place, word) in words.iter_mut().rev().zip(last.iter().rev()) {
            *place = word.to_be_bytes();
        }
        Ok(link.send(self.port, &self.bytes)?)
    }
}

/// The part of a reply that has not been read yet.
pub struct Reply<'a>(pub &'a [u8]);

impl<'a> Reply<'a> {
    /// The number of the call that a datagram answers, and the rest of it.
    pub fn of(datagram: &'a [u8]) -> Option<(u32, Self)> {
        let mut reply = Self(datagram);
        let id = reply.word().ok()?;
        (reply.word() == Ok(REPLY)).then_some((id, reply))
    }

    /// Reads on to the procedure's own result.
    pub fn result(mut self) -> Result<Self, Error> {
        if self.word()? != ACCEPTED {
            return Err(Error::Denied);
        }
        let _verifier = (self.word()?, self.string()?);
        if self.word()? == SUCCESS { Ok(self) } else { Err(Error::NotOffered) }
    }

    pub fn array<const N: usize>(&mut self) -> Result<&'a [u8; N], Error> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Error::Protocol)?;
        self.0 = rest;
        Ok(array)
    }

    pub fn word(&mut self) -> Result<u32, Error> {
        self.array().map(|&bytes| u32::from_be_bytes(bytes))
    }

    pub fn string(&mut self) -> Result<&'a [u8], Error> {
        let length = self.word()? as usize;
        let string = self.0.get(..length).ok_or(Error::Protocol)?;
        self.0 = self.0.get(length.next_multiple_of(4)..).unwrap_or_default();
        Ok(string)
    }
}

/// Our end of the calls to one server.
pub struct Client<'a> {
    pub link: &'a mut dyn Link,
    pub last_id: u32,
}

impl Client<'_> {
    pub fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    /// Sends a call until it is answered, and returns the procedure's result.
    pub fn ask(&mut self, mut call: Call) -> Result<Vec<u8>, Error> {
        let (id, mut silence) = (self.next_id(), Silence::AT_THE_START);
        call.send(self.link, id, &[])?;
        loop {
            let reply = self.link.receive()?.and_then(|(_, datagram)| Reply::of(datagram));
            if let Some((_, reply)) = reply.filter(|(answered, _)| *answered == id) {
                return Ok(reply.result()?.0.to_vec());
            }
            match silence.lasts_until(self.link.now_ms()) {
                Advice::Wait => {}
                Advice::Repeat => call.send(self.link, id, &[])?,
                Advice::GiveUp => return Err(Error::NoAnswer),
            }
        }
    }
}
