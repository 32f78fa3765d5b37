//! Kermit, with packets made as the protocol's manual gives them.

use crate::{Partner, file};
use stepstone_transfer::kermit::receive;
use stepstone_transfer::modem::Error;

fn check(bytes: &[u8], kind: usize) -> Vec<u8> {
    let sum: usize = bytes.iter().map(|&byte| usize::from(byte)).sum();
    let crc = bytes.iter().fold(0, |crc, &byte| {
        (0..8).fold(crc ^ usize::from(byte), |crc, _| crc >> 1 ^ if crc & 1 != 0 { 0x8408 } else { 0 })
    });
    let digits = [vec![sum + (sum & 192) / 64], vec![sum >> 6, sum], vec![crc >> 12, crc >> 6, crc]];
    digits[kind - 1].iter().map(|digit| (digit & 63) as u8 + 32).collect()
}

fn packet(number: usize, kind: u8, data: &[u8], kind_of_check: usize) -> Vec<u8> {
    let (length, number) = (data.len() + kind_of_check, (number % 64) as u8 + 32);
    let mut body = vec![(length + 2 + 32) as u8, number, kind];
    if length > 92 {
        body = vec![32, number, kind, (length / 95) as u8 + 32, (length % 95) as u8 + 32];
        body.extend(check(&body, 1));
    }
    body.extend(data);
    [&[1], &body[..], &check(&body, kind_of_check), b"\r"].concat()
}

/// With `#` for control characters, `~` for repeats and, on a line of seven bits, `&` for the eighth.
fn encode(bytes: &[u8], seven_bits: bool) -> Vec<u8> {
    let mut text = Vec::new();
    for run in bytes.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(94)) {
        let mut byte = run[0];
        text.extend(if run.len() > 1 { vec![b'~', run.len() as u8 + 32] } else { vec![] });
        if seven_bits && byte >= 128 {
            text.push(b'&');
            byte -= 128;
        }
        text.extend(match byte & 127 {
            0..32 | 127 => vec![b'#', byte ^ 64],
            b'#' | b'~' => vec![b'#', byte],
            b'&' if seven_bits => vec![b'#', byte],
            _ => vec![byte],
        });
    }
    text
}

fn packets(file: &[u8], piece: usize, kind_of_check: usize, seven_bits: bool) -> Vec<Vec<u8>> {
    let start = format!("~* @-#{}{kind_of_check}~", if seven_bits { '&' } else { 'Y' });
    let size = file.len().to_string();
    let attributes = format!("\"\"B81{}{size}", char::from(size.len() as u8 + 32));
    let mut all = vec![(b'S', start.into_bytes()), (b'F', b"NAME".to_vec()), (b'A', attributes.into_bytes())];
    all.extend(file.chunks(piece).map(|piece| (b'D', encode(piece, seven_bits))));
    all.extend([(b'Z', vec![]), (b'B', vec![])]);
    let packet = |(number, (kind, data)): (usize, &(u8, Vec<u8>))| {
        packet(number, *kind, data, if number == 0 { 1 } else { kind_of_check })
    };
    all.iter().enumerate().map(packet).collect()
}

fn received(packets: &[Vec<u8>], room: u32) -> Result<Vec<u8>, Error> {
    let (turns, arriving) = (packets[1..].to_vec().into(), packets[0].clone().into());
    let (mut partner, mut stored) = (Partner { turns, arriving, ..Partner::default() }, Vec::new());
    let length = receive(&mut partner, 5, room, &mut |piece| stored.extend_from_slice(piece));
    assert!(stored.len() <= room as usize);
    assert_eq!(length? as usize, stored.len());
    assert!(partner.arriving.is_empty(), "nothing is left for the prompt");
    Ok(stored)
}

#[test]
fn every_check_prefix_and_length_of_packet_gives_the_same_file() {
    let file = [file(3000), vec![0; 500], vec![b'~'; 3], vec![0xa3; 95]].concat();
    for kind_of_check in 1..=3 {
        for (piece, seven_bits) in [(20, false), (20, true), (2000, false), (1500, true)] {
            let packets = packets(&file, piece, kind_of_check, seven_bits);
            assert_eq!(received(&packets, file.len() as u32).as_ref(), Ok(&file));
        }
    }
}

#[test]
fn a_packet_with_any_byte_changed_or_lost_is_asked_for_again_and_a_repeat_is_passed_over() {
    let file = file(300);
    let sound = packets(&file, 100, 3, false);
    for turn in [0, 4] {
        for place in 1..sound[turn].len() {
            for change in [Some(0), Some(0x10), None] {
                let mut damaged = sound[turn].clone();
                match change {
                    Some(bits) => damaged[place] ^= bits,
                    None => drop(damaged.remove(place)),
                }
                let turns = [&sound[..turn], &[damaged], &sound[turn..]].concat();
                assert_eq!(received(&turns, 300).as_ref(), Ok(&file), "{turn} {place} {change:?}");
            }
        }
    }
}

#[test]
fn a_broken_transfer_is_never_a_success() {
    let sound = packets(&file(300), 100, 1, false);
    let after =
        |count: usize, last: &[u8]| received(&[&sound[..count], &[last.to_vec()]].concat(), 300).err();
    assert_eq!(after(0, b"kermit -ir\r\x03"), Some(Error::Cancelled));
    assert_eq!(after(4, b"\x03"), Some(Error::Cancelled));
    assert_eq!(after(4, &packet(4, b'E', b"gave up", 1)), Some(Error::Cancelled));
    assert_eq!(after(4, &packet(4, b'Z', b"D", 1)), Some(Error::Cancelled));
    assert_eq!(after(4, &packet(4, b'B', b"", 1)), Some(Error::Incomplete));
    assert_eq!((after(0, b""), after(4, b"")), (Some(Error::Silent), Some(Error::Silent)));
    assert_eq!(after(7, &packet(7, b'F', b"SECOND", 1)), Some(Error::NotOneFile));
    assert_eq!(after(7, b""), None, "only the goodbye is missing");
}

#[test]
fn a_file_larger_than_its_room_is_stopped_whether_or_not_it_was_announced() {
    let mut packets = packets(&file(300), 100, 1, false);
    assert_eq!(received(&packets[..3], 299), Err(Error::TooLarge(299)));
    packets[2] = packet(2, b'A', b"", 1);
    assert_eq!(received(&packets, 299), Err(Error::TooLarge(299)));
}
