//! The types in the header.

use std::ffi::{c_char, c_int, c_void};

/// An array. Each one that a call returns is the caller's to free.
pub type NDArrayHandle = *mut c_void;
/// A symbol. Each one that a call returns is the caller's to free.
pub type SymbolHandle = *mut c_void;
/// An operator. It never expires.
pub type AtomicSymbolCreator = *mut c_void;
/// A symbol that is bound to arrays.
pub type ExecutorHandle = *mut c_void;
/// A symbol that is called like an operator.
pub type CachedOpHandle = *mut c_void;
/// A model that is ready for inference.
pub type PredictorHandle = *mut c_void;
/// The arrays of a file, as floats.
pub type NDListHandle = *mut c_void;
/// A key-value store.
pub type KVStoreHandle = *mut c_void;
/// A reader or a writer of records.
pub type RecordIOHandle = *mut c_void;
/// A `DLManagedTensor` of DLPack 0.2.
pub type DLManagedTensorHandle = *mut c_void;
/// What orders the work on an array's memory. It is the caller's to free.
pub type NDWVarHandle = *mut c_void;

/// Combines a pushed array with the stored one. It frees both handles.
pub type MXKVStoreUpdater =
    Option<unsafe extern "C" fn(c_int, NDArrayHandle, NDArrayHandle, *mut c_void)>;
/// As `MXKVStoreUpdater`, for keys that are strings.
pub type MXKVStoreStrUpdater =
    Option<unsafe extern "C" fn(*const c_char, NDArrayHandle, NDArrayHandle, *mut c_void)>;
/// Makes the callbacks of a custom operator from its attributes.
pub type CustomOpPropCreator = Option<
    unsafe extern "C" fn(
        *const c_char,
        c_int,
        *mut *const c_char,
        *mut *const c_char,
        *mut MXCallbackList,
    ) -> c_int,
>;
/// The work of `NDWPushTask`. It returns null, or the message of its failure.
pub type NDWTask = Option<unsafe extern "C" fn(*mut c_void) -> *const c_char>;
/// Releases what a caller has lent to the library.
pub type NDWRelease = Option<unsafe extern "C" fn(*mut c_void)>;

/// Functions that return 0 when they fail, each with the context that is its last argument.
#[repr(C)]
pub struct MXCallbackList {
    pub num_callbacks: c_int,
    pub callbacks: *mut Option<unsafe extern "C" fn() -> c_int>,
    pub contexts: *mut *mut c_void,
}

/// An option of MXNet's build.
#[repr(C)]
pub struct LibFeature {
    pub name: *const c_char,
    pub enabled: bool,
}

// The rest appear only in calls that are not implemented.
pub type DataIterCreator = *mut c_void;
pub type DataIterHandle = *mut c_void;
pub type FunctionHandle = *const c_void;
pub type GraphHandle = *mut c_void;
pub type ProfileHandle = *mut c_void;
pub type RtcHandle = *mut c_void;
pub type CudaModuleHandle = *mut c_void;
pub type CudaKernelHandle = *mut c_void;
pub type ContextHandle = *const c_void;
pub type EngineVarHandle = *mut c_void;
pub type EngineFnPropertyHandle = *const c_void;
pub type MXNetFunctionHandle = *mut c_void;
pub type MXNetObjectHandle = *mut c_void;
pub type EngineAsyncFunc = Option<unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void)>;
pub type EngineSyncFunc = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;
pub type EngineFuncParamDeleter = Option<unsafe extern "C" fn(*mut c_void)>;
pub type ExecutorMonitorCallback =
    Option<unsafe extern "C" fn(*const c_char, NDArrayHandle, *mut c_void)>;
pub type PredMonitorCallback = ExecutorMonitorCallback;
pub type CachedOpMonitorCallback =
    Option<unsafe extern "C" fn(*const c_char, *const c_char, NDArrayHandle)>;
pub type MXKVStoreServerController =
    Option<unsafe extern "C" fn(c_int, *const c_char, *mut c_void)>;
