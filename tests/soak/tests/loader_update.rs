//! A quick sample of the power cuts in an update of the loader.

use stepstone_sim::NandPart;
use stepstone_soak::update_loader;

#[test]
fn after_any_cut_in_a_loader_update_the_old_full_loader_or_the_new_one_boots() {
    for (part, seed, percent) in [(NandPart::K9F1208, 1, 1), (NandPart::K9F1G08, 4, 4)] {
        let cuts = update_loader(part, seed, percent).unwrap_or_else(|why| panic!("{part}: {why}"));
        assert!(cuts > 5, "{part}: only {cuts} cuts");
    }
}
