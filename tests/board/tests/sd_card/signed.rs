//! Cards, and a board that has a key.

use crate::insert;
use stepstone_board_tests::{Setup, fit, kernels};

const UNSIGNED: &str = "only FIT images whose configuration is signed";

#[test]
fn a_card_cannot_boot_its_kernel_by_taking_the_key_away() {
    let kernel = kernels::zimage(9000);
    let mut board = Setup::default().two_slots().set("trusted_key", fit::KEY).prompt();
    for (text, reason) in
        [("kernel = k", UNSIGNED), ("kernel = k\n[settings]\ntrusted_key =", "trusted_key stays")]
    {
        insert(&mut board, &[("stepstone.ini", text.as_bytes()), ("k", &kernel)]);
        board.refuses("mmc boot", reason);
    }
    insert(&mut board, &[("stepstone.ini", b"kernel = k"), ("k", &fit::signed(&[("kernel", &kernel)]))]);
    assert!(board.boot("mmc boot").runs(&kernel));
}
