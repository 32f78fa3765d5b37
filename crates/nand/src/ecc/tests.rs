use super::*;
use crate::{Geometry, PageBuffer};

const LARGE: Geometry = Geometry::K9F1G08;
const SMALL: Geometry = Geometry::K9F1208;

fn layouts() -> impl Iterator<Item = (Geometry, Order)> {
    [LARGE, SMALL].into_iter().flat_map(|geometry| Order::all(geometry).iter().map(move |&o| (geometry, o)))
}

fn spare_of(geometry: Geometry, order: Order, byte: usize, value: u8) -> Vec<u8> {
    let mut page = PageBuffer::erased();
    page.data_mut(geometry).fill(0);
    page.data_mut(geometry)[byte] = value;
    encode(&mut page, geometry, order);
    page.spare(geometry).to_vec()
}

#[test]
fn codes_match_the_worked_values() {
    assert_eq!(spare_of(LARGE, Order::Hard, 0, 0x01)[40..44], [0xAA, 0xAA, 0xAA, 0xFF]);
    assert_eq!(spare_of(LARGE, Order::Soft, 0, 0x01)[40..43], [0xAA, 0xAA, 0xAB]);
    assert_eq!(spare_of(LARGE, Order::Hard, 0x712, 0x04)[61..], [0xA6, 0xA9, 0x9A]);
    assert_eq!(spare_of(LARGE, Order::Soft, 0x12, 0x04)[40..43], [0xA9, 0xA6, 0x9B]);
    assert_eq!(spare_of(LARGE, Order::Superboot, 0x312, 0x04)[43..49], [0xFF, 0xA6, 0xA9, 0x99, 0xAF, 0xFF]);
    assert_eq!(spare_of(SMALL, Order::Hard, 0x112, 0x04)[..4], [0xA6, 0xA9, 0x99, 0xFF]);
    assert_eq!(
        spare_of(SMALL, Order::Soft, 0x112, 0x04)[..8],
        [0xFF, 0xFF, 0xFF, 0xA9, 0xFF, 0xFF, 0xA6, 0x9B]
    );
}

/// Both are linear, so agreeing on every single bit is agreeing on everything; the noise checks that they are.
#[test]
fn the_quick_parities_equal_the_plain_ones() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..4096 + 200 {
        let mut page = PageBuffer::erased();
        if round < 4096 {
            page.data_words.fill(0);
            page.data_words[round / 32] = 1 << (round % 32);
        } else {
            random.fill(page.data_mut(LARGE));
        }
        let quick = Codes::of(&page, LARGE);
        for step in Step::all(LARGE, Order::Hard).chain(Step::all(LARGE, Order::Superboot)) {
            assert_eq!(quick.of_step(step), Code::of(&page.data_words[step.words()]), "round {round}");
        }
    }
}

#[test]
fn every_single_flip_is_located_and_double_flips_are_detected() {
    let mut random = fastrand::Rng::with_seed(9);
    for (geometry, order) in layouts() {
        let mut page = PageBuffer::erased();
        random.fill(page.data_mut(geometry));
        encode(&mut page, geometry, order);
        let step = Step::all(geometry, order).last().unwrap();
        let judge = |data: &[u32], spare: &[u8]| step.judge(Code::of(&data[step.words()]), spare);
        let bits = step.words().len() as u32 * 32;
        for bit in 0..bits {
            let mut data = page.data_words;
            step.flip(bit, &mut data);
            assert_eq!(judge(&data, page.spare(geometry)), Verdict::DataBit(bit));
            step.flip((bit + random.u32(1..bits)) % bits, &mut data);
            assert_eq!(judge(&data, page.spare(geometry)), Verdict::Uncorrectable);
        }
        let flipped_codes = (0..geometry.spare_size() * 8).filter(|bit| {
            let mut spare = page.spare(geometry).to_vec();
            spare[bit / 8] ^= 1 << (bit % 8);
            match judge(&page.data_words, &spare) {
                Verdict::Clean => false,
                Verdict::CodeBit => true,
                other => panic!("a flipped spare bit gave {other:?}"),
            }
        });
        assert_eq!(flipped_codes.count(), if bits == 4096 { 24 } else { 22 });
    }
}
