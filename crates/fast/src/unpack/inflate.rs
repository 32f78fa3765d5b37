//! The deflate format (RFC 1951): its blocks, and the codes that they bring.

use super::Stop;
use super::bits::Bits;
use super::huffman::{Entry, Huffman, SYMBOLS};
use super::output::Output;
use super::tokens::{Codes, DISTANCE_BITS, MAIN_BITS, some_tokens};
use crate::crc::Crc32;

const STORED: usize = 0;
const FIXED_CODES: usize = 1;
const OWN_CODES: usize = 2;

/// The CRC follows the output this closely, so that it finds the bytes still in the cache.
const CRC_STEP: usize = 1024;

const END_OF_BLOCK: usize = 256;
const SHORTEST_MATCH_SYMBOL: usize = 257;
const LONGEST_MATCH_SYMBOL: usize = 285;
const DISTANCES: usize = 32;
const USED_DISTANCES: usize = 30;
/// The order in which a block gives the lengths of the code that its other code lengths are in.
const LENGTH_ORDER: [u8; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// Unpacks a stream into the start of `buffer`, and returns its length and its CRC.
pub(super) fn inflate(bits: &mut Bits, buffer: &mut [u8]) -> Result<(usize, u32), Stop> {
    let mut codes = Codes { main: Huffman::EMPTY, distances: Huffman::EMPTY };
    let (mut output, mut crc, mut checked) = (Output::new(buffer, 0), Crc32::new(), 0);
    loop {
        let (last, kind) = (bits.take(1)?, bits.take(2)?);
        if kind == STORED {
            stored(bits, &mut output)?;
        } else {
            read_codes(kind, bits, &mut codes)?;
            while some_tokens(bits, &codes, &mut output)? {
                if output.filled() - checked >= CRC_STEP {
                    checked += crc.update_some(&output.bytes()[checked..]);
                }
            }
        }
        if last == 1 {
            crc.update(&output.bytes()[checked..]);
            return Ok((output.filled(), crc.value()));
        }
    }
}

fn stored(bits: &mut Bits, output: &mut Output) -> Result<(), Stop> {
    let length_and_inverse = bits.word()?;
    let length = length_and_inverse & 0xFFFF;
    if length != !length_and_inverse >> 16 {
        return Err(Stop::Damaged);
    }
    output.copy(&mut bits.input, length as usize)
}

/// What a symbol of the main code stands for. Lengths count from the shortest.
fn literal_or_length(symbol: usize) -> Entry {
    match symbol {
        ..END_OF_BLOCK => Entry::literal(symbol),
        END_OF_BLOCK => Entry::END,
        SHORTEST_MATCH_SYMBOL..LONGEST_MATCH_SYMBOL => Entry::number(symbol - SHORTEST_MATCH_SYMBOL, 2),
        LONGEST_MATCH_SYMBOL => Entry::exactly(u8::MAX),
        _ => Entry::UNUSED,
    }
}

/// What a symbol of the distance code stands for, counted from the nearest.
fn distance(symbol: usize) -> Entry {
    if symbol < USED_DISTANCES { Entry::number(symbol, 1) } else { Entry::UNUSED }
}

fn read_codes(kind: usize, bits: &mut Bits, Codes { main, distances }: &mut Codes) -> Result<(), Stop> {
    let mut lengths = [0; SYMBOLS + DISTANCES];
    let (split, end) = match kind {
        FIXED_CODES => {
            for (from, length) in [(0, 8), (144, 9), (256, 7), (280, 8), (SYMBOLS, 5)] {
                lengths[from..].fill(length);
            }
            (SYMBOLS, SYMBOLS + DISTANCES)
        }
        OWN_CODES => {
            let split = bits.take(5)? + SHORTEST_MATCH_SYMBOL;
            let end = split + bits.take(5)? + 1;
            for &symbol in &LENGTH_ORDER[..bits.take(4)? + 4] {
                lengths[usize::from(symbol)] = bits.take(3)? as u8;
            }
            if !distances.build(&lengths[..LENGTH_ORDER.len()], literal_or_length, DISTANCE_BITS) {
                return Err(Stop::Damaged);
            }
            read_lengths(bits, distances, &mut lengths[..end])?;
            (split, end)
        }
        _ => return Err(Stop::Damaged),
    };
    let sound = main.build(&lengths[..split], literal_or_length, MAIN_BITS)
        && distances.build(&lengths[split..end], distance, DISTANCE_BITS);
    if sound { Ok(()) } else { Err(Stop::Damaged) }
}

fn read_lengths(bits: &mut Bits, code: &Huffman, lengths: &mut [u8]) -> Result<(), Stop> {
    const REPEAT: u8 = 16;
    const FEW_ZEROS: u8 = 17;
    let mut next = 0;
    while next < lengths.len() {
        let (length, times) = match bits.symbol(code)?.value {
            length @ ..REPEAT => (length, 1),
            REPEAT => (*lengths[..next].last().ok_or(Stop::Damaged)?, 3 + bits.take(2)?),
            FEW_ZEROS => (0, 3 + bits.take(3)?),
            _many_zeros => (0, 11 + bits.take(7)?),
        };
        lengths.get_mut(next..next + times).ok_or(Stop::Damaged)?.fill(length);
        next += times;
    }
    Ok(())
}
