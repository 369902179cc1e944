//! The processor's floating-point mode, which belongs to each thread.
//!
//! Other libraries change it, as `torch.set_flush_denormal` does to flush subnormal numbers to zero.
//! Which thread runs a piece of work depends on timing, so all work runs in IEEE 754's default mode.

/// Keeps this thread in the default mode, and restores the other when it is dropped.
///
/// ```
/// let _mode = ndweave_engine::DefaultFloatMode::enter();
/// assert!(std::hint::black_box(f32::MIN_POSITIVE) / 2.0 > 0.0);
/// ```
#[must_use]
pub struct DefaultFloatMode(control::Word);

impl DefaultFloatMode {
    /// Takes a few cycles if the mode is the default already.
    #[inline(always)]
    pub fn enter() -> Self {
        let before = control::read();
        if before & control::MODE != 0 {
            control::write(before & !control::MODE);
        }
        Self(before)
    }
}

impl Drop for DefaultFloatMode {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0 & control::MODE != 0 {
            control::write(self.0);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;
    /// In MXCSR: flush results, the direction of rounding, and flush operands.
    pub const MODE: Word = 1 << 15 | 3 << 13 | 1 << 6;

    #[inline(always)]
    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: every x86-64 processor has the register, and this writes only `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    #[cold]
    pub fn write(word: Word) {
        // SAFETY: the word came from the register, so no reserved bit is set. It has the mode that
        // Rust assumes, or else the one in which the caller entered.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;
    /// In FPCR: flush to zero, the direction of rounding, and flush 16-bit floats.
    pub const MODE: Word = 1 << 24 | 3 << 22 | 1 << 19;

    #[inline(always)]
    pub fn read() -> Word {
        let word;
        // SAFETY: user code may read this register, and doing so has no effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
        word
    }

    #[cold]
    pub fn write(word: Word) {
        // SAFETY: the word came from the register, so no reserved bit is set. It has the mode that
        // Rust assumes, or else the one in which the caller entered.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack, preserves_flags)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub type Word = u32;
    pub const MODE: Word = 0;

    pub fn read() -> Word {
        0
    }

    pub fn write(_: Word) {}
}
