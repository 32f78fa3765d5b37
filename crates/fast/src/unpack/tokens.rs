//! Deflate's inner loop: from codes to literals and repeats.

use super::Stop;
use super::bits::{Bits, Run};
use super::huffman::{Entry, Huffman, TABLE_BITS};
use super::output::{Output, STRIDE, copy_in_strides};
use crate::instruction_order::together;
use core::hint::cold_path;
use core::ops::Range;

/// One look at 32 bits must serve three literals, or a length from the table and a whole distance.
pub(super) const MAIN_BITS: usize = TABLE_BITS;
pub(super) const DISTANCE_BITS: usize = 8;

const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 258;

/// A block's two codes.
#[repr(C)]
pub(super) struct Codes {
    /// For literals, lengths and the end.
    pub main: Huffman,
    pub distances: Huffman,
}

/// Unpacks some of a block, and says whether there is more.
#[inline(never)]
pub(super) fn some_tokens(bits: &mut Bits, codes: &Codes, output: &mut Output) -> Result<bool, Stop> {
    if let (Some(mut run), history @ STRIDE..) = (bits.run(), output.filled()) {
        let Range { start: mut out, end } = output.run();
        let last_out = end.addr().saturating_sub(2 + LONGEST_MATCH + STRIDE);
        let mut all_plain = true;
        // SAFETY: the two runs come from `bits` and `output`, which then skip what was used of them. Before the
        // stop, a turn's two literals and one repeat fit, and no byte can have taken more than 16 bits.
        unsafe {
            while all_plain && run.position < run.limit && out.addr() < last_out {
                let stop = last_out.min(out.addr() + 1 + (run.limit - run.position) / 16);
                out = plain_tokens(&mut run, codes, out, stop, history);
                all_plain = out.addr() >= stop;
            }
            bits.resume(&run);
            output.resume_at(out);
        }
        if all_plain && output.filled() != history {
            return Ok(true);
        }
    }
    one_token(bits, codes, output)
}

fn one_token(bits: &mut Bits, codes: &Codes, output: &mut Output) -> Result<bool, Stop> {
    let entry = bits.symbol(&codes.main)?;
    if entry.literal_length().is_some() {
        output.push(entry.value)?;
    } else if entry.is_number() {
        let length = bits.number(entry)? + SHORTEST_MATCH;
        let entry = bits.symbol(&codes.distances)?;
        output.repeat(bits.number(entry)? + 1, length)?;
    } else {
        return if entry.value == Entry::END.value { Ok(false) } else { Err(Stop::Damaged) };
    }
    Ok(true)
}

/// Unpacks tokens to `out` for as long as they are plain, which is nearly always, and returns where it got to.
/// It calls nothing and has one end to watch, so everything stays in registers.
///
/// # Safety
/// There must be input and room for one turn and any further ones that start before `stop`, and `history`
/// bytes before `out`, at least a stride, must be filled.
#[inline(never)]
#[cfg_attr(target_os = "none", instruction_set(arm::a32), optimize(speed))]
unsafe fn plain_tokens(
    input: &mut Run,
    codes: &Codes,
    mut out: *mut u8,
    stop: usize,
    history: usize,
) -> *mut u8 {
    let (run, mut position) = (*input, input.position);
    let mask = size_of::<Entry>() * ((1 << MAIN_BITS) - 1);
    together!(mask);
    // SAFETY: the caller's promise. The mask keeps within the table, and a distance is checked against `history`.
    unsafe {
        macro_rules! look_up {
            ($bits:expr) => {
                *codes.main.table.as_ptr().byte_add(size_of::<Entry>().wrapping_mul($bits as usize) & mask)
            };
        }
        'turns: loop {
            'turn: {
                let mut bits = run.at(position);
                let mut entry = look_up!(bits);
                macro_rules! literal {
                    ($length:expr) => {
                        (*out, out, position) = (entry.value, out.add(1), position + $length);
                    };
                }
                if let Some(first) = entry.literal_length() {
                    literal!(first);
                    bits >>= first;
                    entry = look_up!(bits);
                    if let Some(second) = entry.literal_length() {
                        literal!(second);
                        entry = look_up!(bits >> second);
                        if let Some(third) = entry.literal_length() {
                            literal!(third);
                            break 'turn;
                        }
                    }
                    bits = run.at(position);
                }

                let (mut length, mut after) = (entry.value as usize, position + entry.length());
                if entry.is_exact() {
                    bits >>= entry.length();
                } else {
                    cold_path();
                    if entry.length() == 0 {
                        entry = codes.main.find_long(bits, entry, MAIN_BITS);
                    }
                    if let Some(length) = entry.literal_length() {
                        literal!(length);
                        break 'turn;
                    } else if !entry.is_number() {
                        break 'turns;
                    }
                    length = entry.complete(bits >> entry.length());
                    after = position + entry.length() + entry.further();
                    bits = run.at(after);
                }

                let entry = codes.distances.table[bits as usize % (1 << DISTANCE_BITS)];
                if !entry.is_number() {
                    break 'turns;
                }
                let distance = entry.complete(bits >> entry.length()) + 1;
                if distance.wrapping_sub(STRIDE) > history - STRIDE {
                    break 'turns;
                }
                let (next, from) = (after + entry.length() + entry.further(), out.sub(distance));
                together!(next, from);
                copy_in_strides(from, out, length + SHORTEST_MATCH);
                (position, out) = (next, out.add(length + SHORTEST_MATCH));
            }
            if out.addr() >= stop {
                break;
            }
        }
    }
    input.position = position;
    out
}
