//! The parsers that we wrote, each with what must hold for any input. `tests/fuzz/run` drives them
//! with libFuzzer; the test below is the quick, seeded version.

mod callers;
mod documents;
mod servers;

/// Each parser's name, its check, and a valid input to start from.
pub type Target = (&'static str, fn(&[u8]), &'static [u8]);

pub const TARGETS: [Target; 12] = [
    ("messages", servers::messages, servers::MESSAGE),
    ("replies", servers::replies, servers::REPLY),
    ("redaction", servers::redaction, servers::ECHO),
    ("arguments", callers::arguments, callers::ARGUMENTS),
    ("curl", callers::curl, callers::CURL),
    ("rules", callers::rules, callers::RULE_AND_PATH),
    ("hosts", callers::hosts, callers::HOSTS),
    ("jq", documents::jq, documents::PROGRAM),
    ("data", documents::data, documents::TABLE),
    ("html", documents::html, documents::PAGE),
    ("pdf", documents::pdf, documents::PDF),
    ("api", documents::api, documents::API),
];

/// The first line, and the rest.
fn two_parts(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

#[cfg(test)]
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(20_270_102);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::{TARGETS, seeded};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn damaged_input_breaks_no_parser(edits in prop::collection::vec((any::<Index>(), any::<Index>(), any::<Option<u8>>()), 0..6)) {
            for (_, check, sample) in TARGETS {
                let mut input = sample.to_vec();
                for (from, to, byte) in &edits {
                    let moved = input.remove(from.index(input.len()));
                    input.insert(to.index(input.len() + 1), byte.unwrap_or(moved));
                }
                check(&input);
            }
        }
    }
}
