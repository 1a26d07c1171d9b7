//! Hashes that are the same on every machine and in every release.

/// Stirs two numbers into one (the last step of SplitMix64).
pub fn mix_bits(a: u64, b: u64) -> u64 {
    let mut bits = a.wrapping_add(b.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Must never change: the keys of saved datasets follow from it.
pub fn name_bits(name: &str) -> u64 {
    name.bytes().fold(0, |bits, byte| mix_bits(bits, byte.into()))
}
