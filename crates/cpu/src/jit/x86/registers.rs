//! The register allocator, for one straight run of instructions.
//!
//! When none is free, the value that is next needed latest gives way. Constants and scalars are
//! loaded again; anything else is spilled to the frame.

use super::graph::{Inst, Val};

/// The position of a use that never comes.
const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct ValueLocation {
    pub register: Option<u8>,
    /// Its place in the spill area, once it has been written there.
    pub spilled: Option<u32>,
    next_use: u32,
}

/// One kind of register.
struct RegisterFile {
    usable: u32,
    free: u32,
    /// What the current instruction needs.
    locked: u32,
    holders: [Val; 32],
}

pub(super) struct Registers<'a> {
    insts: &'a [Inst],
    /// For each source of each instruction, where that value is next used.
    later_uses: Vec<[u32; 4]>,
    pub locations: Vec<ValueLocation>,
    /// Vectors, then masks.
    files: [RegisterFile; 2],
    free_places: Vec<u32>,
    /// Places in the spill area.
    pub places: u32,
}

impl<'a> Registers<'a> {
    /// `usable` has a bit for each vector register, and for each mask register, that may be used.
    pub fn new(insts: &'a [Inst], usable: [u32; 2]) -> Self {
        let nowhere = ValueLocation {
            register: None,
            spilled: None,
            next_use: NEVER,
        };
        let mut locations = vec![nowhere; insts.len()];
        let mut later_uses = vec![[NEVER; 4]; insts.len()];
        for (at, inst) in insts.iter().enumerate().rev() {
            for (later, &source) in later_uses[at].iter_mut().zip(inst.sources()) {
                *later = locations[source as usize].next_use;
            }
            for &source in inst.sources() {
                locations[source as usize].next_use = at as u32;
            }
        }
        Self {
            insts,
            later_uses,
            locations,
            files: usable.map(|usable| RegisterFile {
                usable,
                free: usable,
                locked: 0,
                holders: [0; 32],
            }),
            free_places: Vec::new(),
            places: 0,
        }
    }

    fn file(&mut self, value: Val) -> &mut RegisterFile {
        &mut self.files[usize::from(self.insts[value as usize].is_mask)]
    }

    /// The value that has to leave before `value` can have a register, if one has to.
    pub fn victim(&mut self, value: Val) -> Option<Val> {
        let RegisterFile {
            usable,
            free,
            locked,
            holders,
        } = *self.file(value);
        let candidates = (0..32).filter(|register| (usable & !locked) >> register & 1 == 1);
        (free == 0).then(|| {
            let holders = candidates.map(|register| holders[register]);
            holders.max_by_key(|&holder| self.locations[holder as usize].next_use)
        })?
    }

    /// Any value that is in a register.
    pub fn resident(&self) -> Option<Val> {
        self.files.iter().find_map(|file| {
            let taken = file.usable & !file.free;
            (taken != 0).then(|| file.holders[taken.trailing_zeros() as usize])
        })
    }

    /// Gives `value` a free register: `wanted`, if that is one.
    pub fn assign(&mut self, value: Val, wanted: Option<u8>) -> u8 {
        let file = self.file(value);
        let register = wanted.unwrap_or(file.free.trailing_zeros() as u8);
        file.free &= !(1 << register);
        file.holders[usize::from(register)] = value;
        self.locations[value as usize].register = Some(register);
        register
    }

    pub fn is_free(&self, register: u8) -> bool {
        self.files[0].free >> register & 1 == 1
    }

    /// Keeps the value in its register until the instruction is finished.
    pub fn lock(&mut self, value: Val, register: u8) {
        self.file(value).locked |= 1 << register;
    }

    /// Takes the value's register away, and returns it.
    pub fn vacate(&mut self, value: Val) -> Option<u8> {
        let register = self.locations[value as usize].register.take()?;
        let file = self.file(value);
        file.free |= file.usable & 1 << register;
        Some(register)
    }

    pub fn reserve_place(&mut self, value: Val) -> u32 {
        let place = self.free_places.pop().unwrap_or(self.places);
        self.places = self.places.max(place + 1);
        self.locations[value as usize].spilled = Some(place);
        place
    }

    /// Notes that the instruction at `at` has read its sources, and frees those that it read last.
    pub fn consume(&mut self, at: usize) {
        for (nth, &source) in self.insts[at].sources().iter().enumerate() {
            self.locations[source as usize].next_use = self.later_uses[at][nth];
            self.release_if_dead(source);
        }
    }

    pub fn finish(&mut self, at: usize) {
        self.release_if_dead(at as Val);
        self.files.iter_mut().for_each(|file| file.locked = 0);
    }

    fn release_if_dead(&mut self, value: Val) {
        if self.locations[value as usize].next_use == NEVER {
            self.vacate(value);
            let place = self.locations[value as usize].spilled.take();
            self.free_places.extend(place);
        }
    }
}
