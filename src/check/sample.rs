use crate::model::Key;

/// A share of all keys, chosen by hash. It only shrinks, so a key inside it has always been inside.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sample {
    halvings: u32,
}

impl Sample {
    pub const NOTHING: Self = Self { halvings: u64::BITS };

    /// A fixed shuffle of the keys (the last step of SplitMix64), the same in every loader.
    pub fn rank(key: Key) -> u64 {
        let mut bits = key.index.wrapping_add((u64::from(key.rows) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    pub fn holds(self, key: Key) -> bool {
        Self::rank(key).leading_zeros() >= self.halvings
    }

    pub fn halve(&mut self) {
        self.halvings += 1;
    }

    pub fn one_in(self) -> u64 {
        2_u64.saturating_pow(self.halvings)
    }
}
