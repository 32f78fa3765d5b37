use super::*;
use crate::{Geometry, PageBuffer};

const LARGE: Geometry = Geometry::K9F1G08;
const SMALL: Geometry = Geometry::K9F1208;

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
    assert_eq!(spare_of(SMALL, Order::Hard, 0x112, 0x04)[..4], [0xA6, 0xA9, 0x99, 0xFF]);
    assert_eq!(
        spare_of(SMALL, Order::Soft, 0x112, 0x04)[..8],
        [0xFF, 0xFF, 0xFF, 0xA9, 0xFF, 0xFF, 0xA6, 0x9B]
    );
}

#[test]
fn f9_every_single_flip_is_located_and_double_flips_are_detected() {
    let mut random = fastrand::Rng::with_seed(9);
    for (geometry, order) in
        [(LARGE, Order::Soft), (LARGE, Order::Hard), (SMALL, Order::Soft), (SMALL, Order::Hard)]
    {
        let mut page = PageBuffer::erased();
        random.fill(page.data_mut(geometry));
        encode(&mut page, geometry, order);
        let step = Step::all(geometry, order).last().unwrap();
        let bits = step.words().len() as u32 * 32;
        for bit in 0..bits {
            let mut data = page.data_words;
            step.flip(bit, &mut data);
            assert_eq!(step.check(&data[..], page.spare(geometry)), Verdict::DataBit(bit));
            step.flip((bit + random.u32(1..bits)) % bits, &mut data);
            assert_eq!(step.check(&data[..], page.spare(geometry)), Verdict::Uncorrectable);
        }
        let flipped_codes = (0..geometry.spare_size() * 8).filter(|bit| {
            let mut spare = page.spare(geometry).to_vec();
            spare[bit / 8] ^= 1 << (bit % 8);
            match step.check(&Codes::of(&page, geometry), &spare) {
                Verdict::Clean => false,
                Verdict::CodeBit => true,
                other => panic!("a flipped spare bit gave {other:?}"),
            }
        });
        assert_eq!(flipped_codes.count(), if bits == 4096 { 24 } else { 22 });
    }
}
