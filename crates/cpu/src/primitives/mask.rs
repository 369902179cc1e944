//! Counting, finding and selecting the true elements of a mask, many bytes at a time. Any byte but 0 is true.

use ndweave_kernel::RawOperand;

use super::{elements, elements_mut};

/// # Safety
///
/// The contract of `Primitive::CountNonzero`.
pub(super) unsafe fn count_nonzero(input: &RawOperand<'_>, output: &RawOperand<'_>) {
    // The compiler adds up a vector of bytes at a time, as long as the total fits one.
    let count_run = |run: &[u8]| run.iter().fold(0u8, |total, &it| total + u8::from(it != 0));
    // SAFETY: `validate` checked that the input is dense `bool`, which is read as bytes, and that
    // the output is one `int64`.
    unsafe {
        let (runs, rest) = elements::<u8>(input).as_chunks::<192>();
        let counts = runs
            .iter()
            .map(|run| count_run(run))
            .chain([count_run(rest)]);
        elements_mut(output, 0..1)[0] = counts.map(i64::from).sum::<i64>();
    }
}

/// # Safety
///
/// The contract of `Primitive::Contains`.
pub(super) unsafe fn contains(input: &RawOperand<'_>, output: &RawOperand<'_>, wanted: bool) {
    // Each run is taken whole, by the vector, and the search ends after the first that has one.
    let has_one = |run: &[u8]| match wanted {
        true => run.iter().fold(0, |any, it| any | it) != 0,
        false => run.iter().fold(u8::MAX, |least, &it| least.min(it)) == 0,
    };
    // SAFETY: `validate` checked that the input is dense `bool`, which is read as bytes, and that
    // the output is one `bool`.
    unsafe { elements_mut(output, 0..1)[0] = u8::from(elements(input).chunks(2048).any(has_one)) }
}

/// A bit for each of 64 bytes, from the lowest, that is set if the byte is not 0.
#[inline(always)]
fn bits_of(bytes: &[u8; 64]) -> u64 {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    let words = bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it));
    if words.clone().fold(0, |any, word| any | word) == 0 {
        return 0;
    }
    words.enumerate().fold(0, |bits, (at, word)| {
        // The sum carries into a byte's top bit, and the product gathers those in the top byte.
        let tops = (((word & LOW) + LOW) | word) & !LOW;
        bits | (tops.wrapping_mul(0x0002_0408_1020_4081) >> 56) << (8 * at)
    })
}

/// # Safety
///
/// The contract of `Primitive::Nonzero`.
pub(super) unsafe fn nonzero(input: &RawOperand<'_>, output: &RawOperand<'_>) {
    // SAFETY: `validate` checked that the input is dense `bool`, which is read as bytes, and that
    // the output is a dense `int64` vector clear of it.
    let (mask, mut positions) = unsafe {
        let positions = elements_mut::<i64>(output, 0..output.shape[0]);
        (elements::<u8>(input), positions)
    };
    for_each_group(mask, |start, bits| {
        fill(&mut positions, bits, |at| (start + at) as i64);
    });
}

/// # Safety
///
/// The contract of `Primitive::Compress`, for elements of the size of `T`.
pub(super) unsafe fn compress<T: Copy>(
    values: &RawOperand<'_>,
    mask: &RawOperand<'_>,
    output: &RawOperand<'_>,
) {
    // SAFETY: `validate` checked that all are dense, that the mask is `bool`, which is read as bytes,
    // and that the output is a vector of the values' dtype, clear of both.
    let (values, mask, mut selected) = unsafe {
        let selected = elements_mut::<T>(output, 0..output.shape[0]);
        (elements::<T>(values), elements::<u8>(mask), selected)
    };
    for_each_group(mask, |start, bits| {
        if bits == u64::MAX
            && let Some(here) = selected.split_off_mut(..64)
        {
            here.copy_from_slice(&values[start..start + 64]);
        } else {
            fill(&mut selected, bits, |at| values[start + at]);
        }
    });
}

/// Gives the start and the bits of each group of 64 elements in which some are true.
#[inline(always)]
fn for_each_group(mask: &[u8], mut visit: impl FnMut(usize, u64)) {
    let ((groups, rest), mut last) = (mask.as_chunks(), [0; 64]);
    last[..rest.len()].copy_from_slice(rest);
    for (nth, group) in groups.iter().chain([&last]).enumerate() {
        match bits_of(group) {
            0 => {}
            bits => visit(64 * nth, bits),
        }
    }
}

/// Takes a place from the start of `output` for each bit that is set, and writes its value there.
#[inline(always)]
fn fill<T>(output: &mut &mut [T], mut bits: u64, value_at: impl Fn(usize) -> T) {
    let count = output.len().min(bits.count_ones() as usize);
    for place in output.split_off_mut(..count).into_iter().flatten() {
        *place = value_at(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}
