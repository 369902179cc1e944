//! Philox2x32-10 (Salmon, Moraes, Dror and Shaw, 2011), which turns a counter into random bits.

const MULTIPLIER: u64 = 0xD256_D193;
/// The golden ratio, by which the key grows from round to round.
const KEY_STEP: u64 = 0x9E37_79B9;
const ROUNDS: u64 = 10;
const LOW_HALF: u64 = u32::MAX as u64;

/// The bits for a counter and a key. Each word is kept in the low half of a `u64`, which is where a
/// vector multiplication takes it from.
#[inline(always)]
pub(crate) fn philox(counter: u64, key: u64) -> u64 {
    let (mut first, mut second) = (counter, counter >> 32);
    for round in 0..ROUNDS {
        let product = (first & LOW_HALF) * MULTIPLIER;
        (first, second) = (
            (product >> 32) ^ key.wrapping_add(round * KEY_STEP) ^ second,
            product,
        );
    }
    first & LOW_HALF | second << 32
}

#[cfg(test)]
mod tests {
    use super::philox;

    /// The known answers that Random123 publishes.
    #[test]
    fn known_answers() {
        assert_eq!(philox(0, 0), 0x6CD1_0DF2_FF1D_AE59);
        assert_eq!(philox(u64::MAX, 0xFFFF_FFFF), 0xAB4F_D7AD_2C3F_628B);
        assert_eq!(
            philox(0x85A3_08D3_243F_6A88, 0x1319_8A2E),
            0xF62A_4C12_DD7C_E038
        );
    }
}
