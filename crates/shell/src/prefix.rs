//! Names may be shortened as long as only one is meant.

/// Why a word names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmatched {
    /// No name begins with it.
    Unknown,
    /// Several names begin with it.
    Ambiguous,
}

/// The position of the name that is `word`, or else of the only one that begins with it.
pub fn find(word: &str, names: &mut dyn Iterator<Item = &str>) -> Result<usize, Unmatched> {
    let mut found = Err(Unmatched::Unknown);
    for (position, name) in names.enumerate() {
        if name == word {
            return Ok(position);
        }
        if !word.is_empty() && name.starts_with(word) {
            found = if found == Err(Unmatched::Unknown) { Ok(position) } else { Err(Unmatched::Ambiguous) };
        }
    }
    found
}

/// Splits `write.jffs2` into `write` and `jffs2`. Without a dot, the suffix is empty.
pub fn split_suffix(word: &str) -> (&str, &str) {
    stepstone_io::text::split_once(word, b'.').unwrap_or((word, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_name_wins_and_a_prefix_must_be_unique() {
        let find = |word| find(word, &mut ["bootm", "bootz", "boot", "setenv"].into_iter());
        assert_eq!(find("boot"), Ok(2));
        assert_eq!(find("set"), Ok(3));
        assert_eq!(find("boo"), Err(Unmatched::Ambiguous));
        assert_eq!(find("setenvs"), Err(Unmatched::Unknown));
        assert_eq!(find(""), Err(Unmatched::Unknown));
    }

    #[test]
    fn the_suffix_follows_the_first_dot() {
        assert_eq!(split_suffix("write.jffs2"), ("write", "jffs2"));
        assert_eq!(split_suffix("md"), ("md", ""));
    }
}
