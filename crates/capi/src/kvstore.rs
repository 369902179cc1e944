//! The key-value store of one process.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_mxnet::kvstore::{self, Key, Pairs};

use crate::ffi::*;
use crate::returned::put_text;

#[derive(Clone, Copy)]
struct Updater(MXKVStoreUpdater, MXKVStoreStrUpdater, *mut c_void);

struct Store {
    kind: String,
    values: kvstore::Store,
    updater: Mutex<Option<Updater>>,
}

unsafe fn numbered<'a>(
    count: u32,
    keys: *const c_int,
    handles: *const NDArrayHandle,
) -> Result<Pairs<'a>> {
    Ok(list(keys, count)?
        .iter()
        .map(|&it| Key::Number(it.into()))
        .zip(arrays(handles, count)?)
        .collect())
}

unsafe fn named<'a>(
    count: u32,
    keys: *const *const c_char,
    handles: *const NDArrayHandle,
) -> Result<Pairs<'a>> {
    Ok(texts(keys, count)?
        .into_iter()
        .map(|it| Key::Name(it.into()))
        .zip(arrays(handles, count)?)
        .collect())
}

impl Store {
    fn updater(&self) -> MutexGuard<'_, Option<Updater>> {
        self.updater.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn init(&self, pairs: Pairs<'_>) -> Result<&Self> {
        self.values.init(pairs).map(|()| self)
    }

    unsafe fn push(&self, pairs: Pairs<'_>) -> Result<&Self> {
        for (key, sum) in self.values.sums(pairs)? {
            let stored = self.values.get(&key)?;
            // The lock is not held while the updater runs, since that may use the store.
            let updater = *self.updater();
            match (updater, &key) {
                (None, _) => self.values.replace(&key, sum)?,
                (Some(Updater(Some(update), _, context)), &Key::Number(key)) => {
                    update(key as c_int, new_handle(sum), new_handle(stored), context)
                }
                (Some(Updater(_, Some(update), context)), Key::Name(key)) => update(
                    c_string(key).as_ptr(),
                    new_handle(sum),
                    new_handle(stored),
                    context,
                ),
                _ => {
                    return Err(error!(
                        Value,
                        "the updater does not take a key such as {key}"
                    ));
                }
            }
        }
        Ok(self)
    }
}

unsafe fn store<'a>(handle: KVStoreHandle) -> Result<&'a Store> {
    behind(handle)
}

/// Makes a store of the type `local` or `device`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreCreate(kind: *const c_char, out: *mut KVStoreHandle) -> c_int {
    guard("MXKVStoreCreate", || {
        let kind = text(kind)?.to_lowercase();
        ensure!(
            !kind.contains("dist"),
            Value,
            "the store {kind:?} is not implemented in ndweave; use \"local\""
        );
        give(
            out,
            Store {
                kind,
                values: Default::default(),
                updater: Mutex::default(),
            },
        )
    })
}

/// Frees a store.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreFree(handle: KVStoreHandle) -> c_int {
    guard("MXKVStoreFree", || free::<Store>(handle))
}

/// Stores a copy of each value under a new key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreInit(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    values: *mut NDArrayHandle,
) -> c_int {
    guard("MXKVStoreInit", || {
        store(handle)?
            .init(numbered(count, keys, values)?)
            .map(drop)
    })
}

/// As `MXKVStoreInit`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreInitEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    values: *mut NDArrayHandle,
) -> c_int {
    guard("MXKVStoreInitEx", || {
        store(handle)?.init(named(count, keys, values)?).map(drop)
    })
}

/// Sums each key's values, and stores the sum or gives it to the updater.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePush(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    values: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePush", || {
        store(handle)?
            .push(numbered(count, keys, values)?)
            .map(drop)
    })
}

/// As `MXKVStorePush`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePushEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    values: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePushEx", || {
        store(handle)?.push(named(count, keys, values)?).map(drop)
    })
}

/// Copies stored values out, to the arrays that are dense.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePull(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    outs: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePull", || {
        store(handle)?
            .values
            .pull(numbered(count, keys, outs)?, true)
    })
}

/// As `MXKVStorePull`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePullEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    outs: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePullEx", || {
        store(handle)?.values.pull(named(count, keys, outs)?, true)
    })
}

/// Copies stored values out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePullWithSparse(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    outs: *mut NDArrayHandle,
    _priority: c_int,
    ignore_sparse: bool,
) -> c_int {
    guard("MXKVStorePullWithSparse", || {
        store(handle)?
            .values
            .pull(numbered(count, keys, outs)?, ignore_sparse)
    })
}

/// As `MXKVStorePullWithSparse`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePullWithSparseEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    outs: *mut NDArrayHandle,
    _priority: c_int,
    ignore_sparse: bool,
) -> c_int {
    guard("MXKVStorePullWithSparseEx", || {
        store(handle)?
            .values
            .pull(named(count, keys, outs)?, ignore_sparse)
    })
}

/// Copies some rows of row-sparse values out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePullRowSparse(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    outs: *mut NDArrayHandle,
    rows: *const NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePullRowSparse", || {
        store(handle)?
            .values
            .pull_rows(numbered(count, keys, outs)?, &arrays(rows, count)?)
    })
}

/// As `MXKVStorePullRowSparse`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePullRowSparseEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    outs: *mut NDArrayHandle,
    rows: *const NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePullRowSparseEx", || {
        store(handle)?
            .values
            .pull_rows(named(count, keys, outs)?, &arrays(rows, count)?)
    })
}

/// A push, then a pull.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePushPull(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    num_outs: u32,
    out_keys: *const c_int,
    values: *mut NDArrayHandle,
    outs: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePushPull", || {
        store(handle)?
            .push(numbered(count, keys, values)?)?
            .values
            .pull(numbered(num_outs, out_keys, outs)?, true)
    })
}

/// As `MXKVStorePushPull`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStorePushPullEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    num_outs: u32,
    out_keys: *mut *const c_char,
    values: *mut NDArrayHandle,
    outs: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStorePushPullEx", || {
        store(handle)?
            .push(named(count, keys, values)?)?
            .values
            .pull(named(num_outs, out_keys, outs)?, true)
    })
}

/// Initialises keys, then pulls them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreBroadcast(
    handle: KVStoreHandle,
    count: u32,
    keys: *const c_int,
    num_outs: u32,
    out_keys: *const c_int,
    values: *mut NDArrayHandle,
    outs: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStoreBroadcast", || {
        store(handle)?
            .init(numbered(count, keys, values)?)?
            .values
            .pull(numbered(num_outs, out_keys, outs)?, true)
    })
}

/// As `MXKVStoreBroadcast`, with strings for keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreBroadcastEx(
    handle: KVStoreHandle,
    count: u32,
    keys: *mut *const c_char,
    num_outs: u32,
    out_keys: *mut *const c_char,
    values: *mut NDArrayHandle,
    outs: *mut NDArrayHandle,
    _priority: c_int,
) -> c_int {
    guard("MXKVStoreBroadcastEx", || {
        store(handle)?
            .init(named(count, keys, values)?)?
            .values
            .pull(named(num_outs, out_keys, outs)?, true)
    })
}

/// Sets what a push does in place of overwriting the stored value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreSetUpdater(
    handle: KVStoreHandle,
    updater: MXKVStoreUpdater,
    context: *mut c_void,
) -> c_int {
    MXKVStoreSetUpdaterEx(handle, updater, None, context)
}

/// As `MXKVStoreSetUpdater`, for both kinds of key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreSetUpdaterEx(
    handle: KVStoreHandle,
    by_number: MXKVStoreUpdater,
    by_name: MXKVStoreStrUpdater,
    context: *mut c_void,
) -> c_int {
    guard("MXKVStoreSetUpdaterEx", || {
        ensure!(
            by_number.is_some() || by_name.is_some(),
            Argument,
            "the updater is null"
        );
        *store(handle)?.updater() = Some(Updater(by_number, by_name, context));
        Ok(())
    })
}

/// The type that the store was made with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreGetType(handle: KVStoreHandle, out: *mut *const c_char) -> c_int {
    guard("MXKVStoreGetType", || put_text(out, &store(handle)?.kind))
}

/// 0: this process is the only worker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreGetRank(handle: KVStoreHandle, out: *mut c_int) -> c_int {
    guard("MXKVStoreGetRank", || {
        store(handle).and_then(|_| put(out, 0))
    })
}

/// 1: this process is the only worker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreGetGroupSize(handle: KVStoreHandle, out: *mut c_int) -> c_int {
    guard("MXKVStoreGetGroupSize", || {
        store(handle).and_then(|_| put(out, 1))
    })
}

/// Returns at once, since there are no other workers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreBarrier(handle: KVStoreHandle) -> c_int {
    guard("MXKVStoreBarrier", || store(handle).map(drop))
}

/// 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreIsWorkerNode(out: *mut c_int) -> c_int {
    guard("MXKVStoreIsWorkerNode", || put(out, 1))
}

/// 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreIsServerNode(out: *mut c_int) -> c_int {
    guard("MXKVStoreIsServerNode", || put(out, 0))
}

/// 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreIsSchedulerNode(out: *mut c_int) -> c_int {
    guard("MXKVStoreIsSchedulerNode", || put(out, 0))
}
