//! Seeded random numbers.

use proptest::prelude::RngExt;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// A source of chance for `subject` alone, so that its inputs do not depend on what else the server offers.
pub fn runner(seed: u64, subject: &str) -> TestRunner {
    let state = [mix(seed), mix(seed ^ fingerprint(subject))].map(u64::to_le_bytes).concat();
    let config = Config { failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::XorShift, &state))
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// SplitMix64's finaliser. XorShift starts badly from a seed that is mostly zeros.
fn mix(seed: u64) -> u64 {
    let fold = |bits: u64, shift: u32, factor: u64| (bits ^ (bits >> shift)).wrapping_mul(factor);
    let bits = fold(seed.wrapping_add(0x9e37_79b9_7f4a_7c15), 30, 0xbf58_476d_1ce4_e5b9);
    fold(fold(bits, 27, 0x94d0_49bb_1331_11eb), 31, 1)
}

pub trait Random {
    /// A number from `low` to `high`, or `low` if there is none.
    fn between(&mut self, low: usize, high: usize) -> usize;

    fn percent(&mut self, chance: usize) -> bool {
        self.between(0, 99) < chance
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.between(0, items.len().saturating_sub(1)))
    }

    fn one_of<T: Copy, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.between(0, N - 1)]
    }
}

impl Random for TestRng {
    fn between(&mut self, low: usize, high: usize) -> usize {
        self.random_range(low..=high.max(low))
    }
}
