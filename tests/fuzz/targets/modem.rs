//! XMODEM, YMODEM and Kermit: noise, pauses, and packets whose check is right.

#![no_main]

use std::collections::VecDeque;
use stepstone_transfer::kermit;
use stepstone_transfer::modem::{self, Line, Sender};

const CRC: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_XMODEM);

/// Bytes, with `None` for a pause.
#[derive(Clone, Default)]
struct Script(VecDeque<Option<u8>>);

impl Line for Script {
    fn read(&mut self, _: u32) -> Option<u8> {
        self.0.pop_front().flatten()
    }

    fn write(&mut self, _: &[u8]) {}
}

/// Its kind, its block number and its bytes.
type Piece<'a> = (u8, u8, &'a [u8]);

fn by_kermit(room: u16, pieces: &[Piece]) {
    let (mut line, mut number) = (Script::default(), 0);
    for &(kind, _, data) in pieces {
        let mut bytes = data.to_vec();
        if let Some(&letter) = b"SFADDZBE".get(usize::from(kind % 10)).filter(|_| data.len() < 90) {
            bytes = [&[1, data.len() as u8 + 35, number % 64 + 32, letter], data].concat();
            let sum = bytes[1..].iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte));
            bytes.extend([(sum.wrapping_add(sum >> 6) & 63) + 32, b'\r']);
            number = number.wrapping_add(1);
        }
        line.0.extend(bytes.into_iter().map(Some).chain((kind % 10 == 9).then_some(None)));
    }
    let mut stored = 0;
    let received = kermit::receive(&mut line, 3, room.into(), &mut |bytes| stored += bytes.len() as u32);
    assert!(stored <= room.into() && received.ok().is_none_or(|length| length == stored));
}

libfuzzer_sys::fuzz_target!(|input: (u16, Vec<Piece>)| {
    let (room, pieces) = input;
    by_kermit(room, &pieces);
    let mut line = Script::default();
    for (kind, number, bytes) in pieces {
        let mut bytes = bytes.to_vec();
        if let start @ (1 | 2) = kind % 4 {
            bytes.resize(if start == 1 { 128 } else { 1024 }, 0);
            bytes = [&[start, number, !number], &bytes[..], &CRC.checksum(&bytes).to_be_bytes()].concat();
        }
        line.0.extend(bytes.into_iter().map(Some).chain((kind % 4 == 3).then_some(None)));
    }
    let mut stored = 0;
    let received =
        modem::receive(&mut line.clone(), 3, room.into(), &mut |bytes| stored += bytes.len() as u32);
    assert!(stored <= room.into() && received.ok().is_none_or(|length| length == stored));
    _ = Sender::ymodem(&mut line, 1500)
        .and_then(|mut sender| sender.write(&[0; 1500]).and_then(|()| sender.finish()));
});
