//! A set of the window's steps, as a bit for each position.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

/// The positions in the window. Half are for steps that are issued, and the rest for their copies.
pub(super) const CAPACITY: usize = 2 * crate::settings::MAX_STEPS;
const WORDS: usize = CAPACITY / 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct StepSet([u64; WORDS]);

impl StepSet {
    pub const EMPTY: Self = Self([0; WORDS]);

    #[inline]
    pub fn of(position: usize) -> Self {
        let mut set = Self::EMPTY;
        set.insert(position);
        set
    }

    #[inline]
    pub fn insert(&mut self, position: usize) {
        self.0[position / 64] |= 1 << (position % 64);
    }

    #[inline]
    pub fn contains(&self, position: usize) -> bool {
        self.0[position / 64] >> (position % 64) & 1 == 1
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn len(&self) -> usize {
        let words = self.0.iter().filter(|&&word| word != 0);
        words.map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        !(*self & *other).is_empty()
    }

    /// The members that come before `position`.
    #[inline]
    pub fn before(mut self, position: usize) -> Self {
        if let [partial, later @ ..] = &mut self.0[position / 64..] {
            *partial &= (1 << (position % 64)) - 1;
            later.fill(0);
        }
        self
    }

    /// The members that come after `position`.
    #[inline]
    pub fn after(self, position: usize) -> Self {
        self - self.before(position + 1)
    }

    /// The positions, from the earliest.
    #[inline]
    pub fn iter(self) -> Positions {
        let end = self.0.iter().rposition(|&word| word != 0);
        Positions {
            set: self,
            words: 0..end.map_or(0, |last| last + 1),
        }
    }
}

pub(crate) struct Positions {
    set: StepSet,
    /// The words that may still have members.
    words: std::ops::Range<usize>,
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while !self.words.is_empty() {
            let word = &mut self.set.0[self.words.start];
            if *word != 0 {
                let bit = word.trailing_zeros() as usize;
                *word &= *word - 1;
                return Some(64 * self.words.start + bit);
            }
            self.words.start += 1;
        }
        None
    }
}

impl DoubleEndedIterator for Positions {
    #[inline]
    fn next_back(&mut self) -> Option<usize> {
        while !self.words.is_empty() {
            let word = &mut self.set.0[self.words.end - 1];
            if let Some(bit) = word.checked_ilog2() {
                *word ^= 1 << bit;
                return Some(64 * (self.words.end - 1) + bit as usize);
            }
            self.words.end -= 1;
        }
        None
    }
}

impl FromIterator<usize> for StepSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(positions: I) -> Self {
        let mut set = Self::EMPTY;
        positions.into_iter().for_each(|it| set.insert(it));
        set
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident, $Assign:ident $assign:ident, |$a:ident, $b:ident| $word:expr;)*) => {$(
        impl $Assign for StepSet {
            #[inline]
            fn $assign(&mut self, other: Self) {
                for (word, $b) in self.0.iter_mut().zip(other.0) {
                    let $a = *word;
                    *word = $word;
                }
            }
        }

        impl $Op for StepSet {
            type Output = Self;

            #[inline]
            fn $op(mut self, other: Self) -> Self {
                self.$assign(other);
                self
            }
        }
    )*};
}

operators! {
    BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b;
    BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b;
    Sub sub, SubAssign sub_assign, |a, b| a & !b;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_span_words() {
        let positions = [0, 63, 64, 200, CAPACITY - 1];
        let set: StepSet = positions.into_iter().collect();
        assert!(set.iter().eq(positions) && set.iter().rev().eq(positions.into_iter().rev()));
        assert!(set.before(64).iter().eq([0, 63]));
        assert!(set.after(63).iter().eq([64, 200, CAPACITY - 1]));
        assert!(set.after(CAPACITY - 1).is_empty());
    }
}
