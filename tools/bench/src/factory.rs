//! Lays a kernel out around bad blocks as FriendlyARM's own loaders expect it.

use crate::conditions::{Conditions, KERNEL_OFFSET};

/// vboot and supervivi skip this much for a bad block, even on a chip whose blocks are smaller.
const STRIDE: u32 = 128 << 10;

/// `kernel` with blank filling for the good blocks that are skipped along with a bad one.
pub fn lay_out(conditions: Conditions, kernel: &[u8]) -> Vec<u8> {
    let (block_size, bad_blocks) = (conditions.block_size(), conditions.bad_blocks());
    let (mut bytes, mut rest) = (Vec::new(), kernel);
    let mut stride = KERNEL_OFFSET / STRIDE;
    while !rest.is_empty() {
        match bad_blocks.iter().filter(|&block| block * block_size / STRIDE == stride).count() as u32 {
            0 => {
                let (piece, later) = rest.split_at(rest.len().min(STRIDE as usize));
                bytes.extend(piece);
                rest = later;
            }
            bad => bytes.resize(bytes.len() + (STRIDE - bad * block_size) as usize, 0xFF),
        }
        stride += 1;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use stepstone_board_tests::kernels::noise;
    use stepstone_sim::NandPart;

    #[test]
    fn only_small_blocks_beside_bad_ones_are_filled() {
        let kernel = noise(1_000_000);
        let small = Conditions { part: NandPart::K9F1208, ..Conditions::USUAL };
        assert!(lay_out(small, &kernel) == kernel);
        assert!(lay_out(Conditions { worn: true, ..Conditions::USUAL }, &kernel) == kernel);
        // Two of the first eight blocks are bad.
        let filled = [&[0xFF; 6 * 16384], &kernel[..]].concat();
        assert!(lay_out(Conditions { worn: true, ..small }, &kernel) == filled);
    }
}
