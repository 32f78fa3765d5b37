//! XMODEM and YMODEM against scripted partners.

use crate::{Partner, file};
use stepstone_transfer::modem::{Error, Sender, receive};

const EOT: &[u8] = b"\x04";
const ACK: &[u8] = b"\x06";
const NAK: &[u8] = b"\x15";

/// A block as the protocol's description gives it, with the CRC worked out bit by bit.
fn block(number: usize, data: &[u8], length: usize, padding: u8) -> Vec<u8> {
    let mut data = data.to_vec();
    data.resize(length, padding);
    let crc = data.iter().fold(0u16, |crc, &byte| {
        (0..8)
            .fold(crc ^ u16::from(byte) << 8, |crc, _| crc << 1 ^ if crc & 0x8000 != 0 { 0x1021 } else { 0 })
    });
    [&[if length == 128 { 1 } else { 2 }, number as u8, !(number as u8)], &data[..], &crc.to_be_bytes()]
        .concat()
}

fn header(text: &str) -> Vec<u8> {
    block(0, text.as_bytes(), 128, 0)
}

/// The file in blocks whose lengths go round `lengths`, then its end.
fn blocks(mut file: &[u8], lengths: &[usize]) -> Vec<Vec<u8>> {
    let mut turns = Vec::new();
    while !file.is_empty() {
        let length = lengths[turns.len() % lengths.len()];
        turns.push(block(turns.len() + 1, file.split_off(..length.min(file.len())).unwrap(), length, 0x1A));
    }
    turns.push(EOT.to_vec());
    turns
}

/// A whole YMODEM batch. The empty turns are where the receiver sends two bytes in a row.
fn batch(file: &[u8], lengths: &[usize]) -> Vec<Vec<u8>> {
    let start = vec![header(&format!("a\0{} 1234 644", file.len())), vec![]];
    [start, blocks(file, lengths), vec![vec![], header("")]].concat()
}

fn received(turns: Vec<Vec<u8>>, room: u32) -> Result<Vec<u8>, Error> {
    let mut stored = Vec::new();
    let mut partner = Partner { turns: turns.into(), ..Partner::default() };
    let length = receive(&mut partner, 5, room, &mut |piece| stored.extend_from_slice(piece));
    assert!(stored.len() <= room as usize);
    assert_eq!(length? as usize, stored.len());
    Ok(stored)
}

#[test]
fn any_mixture_of_block_sizes_gives_the_same_file() {
    let file = file(40_001);
    for lengths in [&[128][..], &[1024], &[1024, 128, 128]] {
        assert_eq!(received(batch(&file, lengths), 40_001).as_ref(), Ok(&file));
    }
}

#[test]
fn stray_text_and_repeated_blocks_are_passed_over() {
    let file = file(3000);
    let mut turns = batch(&file, &[1024]);
    turns.insert(3, turns[2].clone());
    turns.splice(0..0, [[b"rz\r", &turns[0][..]].concat(), vec![]]);
    assert_eq!(received(turns, 4000), Ok(file));
}

#[test]
fn a_block_with_any_byte_changed_or_lost_is_asked_for_again() {
    let file = file(1000);
    let sound = batch(&file, &[128]);
    // Blocks 3 and 4, whose numbers are also Ctrl-C and the end of the file.
    for turn in [4, 5] {
        for place in 0..133 {
            for change in [Some(0x02), Some(0x05), Some(0x19), None] {
                let mut damaged = sound[turn].clone();
                match change {
                    Some(bits) => damaged[place] ^= bits,
                    None => drop(damaged.remove(place)),
                }
                let mut turns = sound.clone();
                turns.insert(turn, damaged);
                assert_eq!(received(turns, 1000).as_ref(), Ok(&file), "{turn} {place} {change:?}");
            }
        }
    }
}

#[test]
fn without_a_size_the_padding_is_kept() {
    let file = file(200);
    let padded = [&file[..], &[0x1A; 56]].concat();
    let mut turns = batch(&file, &[128]);
    turns[0] = header("a");
    assert_eq!(received(turns, 256).as_ref(), Ok(&padded));
    assert_eq!(received(blocks(&file, &[128]), 256), Ok(padded));
}

#[test]
fn a_broken_transfer_is_never_a_success() {
    let sound = batch(&file(3000), &[1024]);
    let after = |count: usize, last: &[u8]| received([&sound[..count], &[last.to_vec()]].concat(), 4000);
    assert_eq!(after(0, b"\x03"), Err(Error::Cancelled));
    assert_eq!(after(3, b"\x03"), Err(Error::Cancelled));
    assert_eq!(after(3, b"\x18\x18"), Err(Error::Cancelled));
    assert_eq!(after(0, b""), Err(Error::Silent));
    assert_eq!(after(3, b""), Err(Error::Silent));
    assert_eq!(after(3, EOT), Err(Error::Incomplete));
    assert_eq!(after(3, &sound[4]), Err(Error::Incomplete));
    assert_eq!(after(0, &header("")), Err(Error::NotOneFile));
    assert_eq!(after(7, &header("second")), Err(Error::NotOneFile));
}

#[test]
fn a_file_larger_than_its_room_is_stopped_whether_or_not_it_was_announced() {
    assert_eq!(received(batch(&file(3000), &[1024]), 2999), Err(Error::TooLarge(2999)));
    assert_eq!(received(blocks(&file(3000), &[1024]), 2999), Err(Error::TooLarge(2999)));
    assert_eq!(received(vec![header("a\x0099999999999999")], 10), Err(Error::TooLarge(10)));
}

fn sent(file: &[u8], answers: &[&[u8]]) -> (Result<(), Error>, Vec<Vec<u8>>) {
    let turns = answers.iter().map(|answer| answer.to_vec()).collect();
    let mut partner = Partner { turns, arriving: b"ready\r\nC".to_vec().into(), ..Partner::default() };
    let result = Sender::ymodem(&mut partner, file.len() as u32).and_then(|mut sender| {
        file.chunks(300).try_for_each(|piece| sender.write(piece))?;
        sender.finish()
    });
    (result, partner.heard)
}

#[test]
fn the_sender_frames_a_file_and_repeats_what_is_refused_or_unanswered() {
    let file = file(1200);
    let data = blocks(&file, &[1024, 128, 128]);
    let expected = [vec![header("file\x001200"), data[0].clone(), data[0].clone()], data, vec![header("")]];
    assert_eq!(sent(&file, &[b"\x06C", NAK, b"", ACK, ACK, ACK, b"\x06C", ACK]), (Ok(()), expected.concat()));
}

#[test]
fn after_two_refusals_the_sender_waits_until_it_is_asked_again() {
    let file = file(1024);
    let data = blocks(&file, &[1024]);
    let expected = [vec![header("file\x001024"), data[0].clone(), data[0].clone()], data, vec![header("")]];
    assert_eq!(sent(&file, &[b"\x06C", NAK, b"\x15\x15", ACK, b"\x06C", ACK]), (Ok(()), expected.concat()));
}

#[test]
fn the_sender_gives_up_and_says_why() {
    let file = file(10);
    assert_eq!(sent(&file, &[b"\x06C"]).0, Err(Error::Silent));
    assert_eq!(sent(&file, &[b"\x18\x18"]).0, Err(Error::Cancelled));
    assert_eq!(sent(&file, &[b"failed; type Ctrl-C"]).1.len(), 1);
    assert_eq!(sent(&file, &[NAK; 10]).0, Err(Error::Noisy));
}

#[test]
fn a_receiver_that_starts_with_nak_gets_short_blocks_with_sums() {
    let mut partner =
        Partner { turns: vec![ACK.to_vec(); 3].into(), arriving: NAK.to_vec().into(), ..Partner::default() };
    let summed = |number: u8| [&[1, number, !number][..], &[3; 128], &[0x80]].concat();
    let mut sender = Sender::xmodem(&mut partner).unwrap();
    sender.write(&[3; 256]).and_then(|()| sender.finish()).unwrap();
    assert_eq!(partner.heard, [summed(1), summed(2), EOT.to_vec()]);
}

#[test]
fn a_receiver_that_a_person_starts_has_its_seconds_and_ctrl_c_ends_the_wait() {
    let start = |silent_ms, keys: &[u8]| {
        let turns = [b"\x06C".to_vec()].into();
        let mut partner = Partner { turns, arriving: keys.to_vec().into(), silent_ms, ..Partner::default() };
        Sender::ymodem_within(&mut partner, 1, 60).map(drop)
    };
    assert_eq!(start(59_000, b"\rC"), Ok(()));
    assert_eq!(start(61_000, b"C"), Err(Error::Silent));
    assert_eq!(start(0, b"\x03"), Err(Error::Cancelled));
}

#[test]
fn a_receiver_may_leave_once_it_has_acknowledged_the_end_of_the_file() {
    assert_eq!(sent(&file(10), &[b"\x06C", ACK, b"\x06C"]).0, Ok(()));
}
