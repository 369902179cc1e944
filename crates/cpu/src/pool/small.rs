//! Free lists of small blocks, one set for each shard, so that threads do not meet on the pool's lock.
//! What they have no room for goes to the pool.

use std::ptr::NonNull;

use super::{FreeBlock, class_of, system};
use crate::shard::{SHARDS, Shard, ShardGuard, current_shard};

/// The largest block that is kept here.
const LARGEST: usize = 32 << 10;
/// The most blocks of one size that a shard keeps.
const KEPT: usize = 32;

pub struct FreeLists {
    classes: [Vec<FreeBlock>; class_of(LARGEST) + 1],
    requests: u64,
}

static LISTS: [Shard<FreeLists>; SHARDS] = [const {
    Shard::new(FreeLists {
        classes: [const { Vec::new() }; _],
        requests: 0,
    })
}; _];

/// Counts a request for a block of any size, and gives one if the shard has it.
#[inline]
pub fn take(size: usize) -> Option<NonNull<u8>> {
    let mut lists = LISTS[current_shard()].lock();
    lists.requests += 1;
    Some(lists.classes.get_mut(class_of(size))?.pop()?.address)
}

/// Takes over a block that nothing uses, if there is room for it. Says whether it has.
#[inline]
pub fn keep(address: NonNull<u8>, size: usize) -> bool {
    if size > LARGEST {
        return false;
    }
    let list = &mut LISTS[current_shard()].lock().classes[class_of(size)];
    let has_room = list.len() < KEPT && list.try_reserve(1).is_ok();
    if has_room {
        list.push(FreeBlock {
            address,
            size,
            freed_at: 0,
        });
    }
    has_room
}

pub fn clear() {
    for shard in &LISTS {
        for block in shard.lock().classes.iter_mut().flat_map(|it| it.drain(..)) {
            // SAFETY: the block came from `system::allocate`, and the list was its only owner.
            unsafe { system::free(block.address, block.size) };
        }
    }
}

pub fn count_request() {
    LISTS[current_shard()].lock().requests += 1;
}

/// How many blocks have been asked for.
pub fn requests() -> u64 {
    LISTS.iter().map(|shard| shard.lock().requests).sum()
}

pub fn freeze() -> [ShardGuard<FreeLists>; SHARDS] {
    LISTS.each_ref().map(Shard::lock)
}
