//! The calls that exist only so that programs link. Each fails with an error that says so.

use crate::ffi::*;

/// Exports a function for each name and its parameter types. cbindgen does not expand macros, so
/// `scripts/header` reads the list itself, and needs each entry on one line.
macro_rules! not_implemented {
    ($($name:ident($($parameter:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($(_: $parameter),*) -> c_int {
            guard(stringify!($name), || Err(not_implemented()))
        }
    )*};
}

not_implemented! {
    MXAggregateProfileStatsPrint(*mut *const c_char, c_int);
    MXAggregateProfileStatsPrintEx(*mut *const c_char, c_int, c_int, c_int, c_int);
    MXBuildSubgraphByOpNames(SymbolHandle, *const c_char, u32, *mut *const c_char, *mut SymbolHandle);
    MXDataIterBeforeFirst(DataIterHandle);
    MXDataIterCreateIter(DataIterCreator, u32, *mut *const c_char, *mut *const c_char, *mut DataIterHandle);
    MXDataIterFree(DataIterHandle);
    MXDataIterGetData(DataIterHandle, *mut NDArrayHandle);
    MXDataIterGetIndex(DataIterHandle, *mut *mut u64, *mut u64);
    MXDataIterGetLabel(DataIterHandle, *mut NDArrayHandle);
    MXDataIterGetPadNum(DataIterHandle, *mut c_int);
    MXDataIterNext(DataIterHandle, *mut c_int);
    MXDumpProcessProfile(c_int, c_int, KVStoreHandle);
    MXDumpProfile(c_int);
    MXEnginePushAsync(EngineAsyncFunc, *mut c_void, EngineFuncParamDeleter, ContextHandle, EngineVarHandle, c_int, EngineVarHandle, c_int, EngineFnPropertyHandle, c_int, *const c_char, bool);
    MXEnginePushAsyncND(EngineAsyncFunc, *mut c_void, EngineFuncParamDeleter, ContextHandle, *mut NDArrayHandle, c_int, *mut NDArrayHandle, c_int, EngineFnPropertyHandle, c_int, *const c_char, bool);
    MXEnginePushSync(EngineSyncFunc, *mut c_void, EngineFuncParamDeleter, ContextHandle, EngineVarHandle, c_int, EngineVarHandle, c_int, EngineFnPropertyHandle, c_int, *const c_char);
    MXEnginePushSyncND(EngineSyncFunc, *mut c_void, EngineFuncParamDeleter, ContextHandle, *mut NDArrayHandle, c_int, *mut NDArrayHandle, c_int, EngineFnPropertyHandle, c_int, *const c_char);
    MXExecutorGetOptimizedSymbol(ExecutorHandle, *mut SymbolHandle);
    MXFuncDescribe(FunctionHandle, *mut u32, *mut u32, *mut u32, *mut c_int);
    MXFuncGetInfo(FunctionHandle, *mut *const c_char, *mut *const c_char, *mut u32, *mut *mut *const c_char, *mut *mut *const c_char, *mut *mut *const c_char, *mut *const c_char);
    MXFuncInvoke(FunctionHandle, *mut NDArrayHandle, *mut f32, *mut NDArrayHandle);
    MXFuncInvokeEx(FunctionHandle, *mut NDArrayHandle, *mut f32, *mut NDArrayHandle, c_int, *mut *mut c_char, *mut *mut c_char);
    MXGenAtomicSymbolFromSymbol(SymbolHandle, *mut SymbolHandle);
    MXGenBackendSubgraph(SymbolHandle, *const c_char, *mut SymbolHandle);
    MXGetFunction(*const c_char, *mut FunctionHandle);
    MXGetGPUMemoryInformation(c_int, *mut c_int, *mut c_int);
    MXInitPSEnv(u32, *mut *const c_char, *mut *const c_char);
    MXKVStoreGetNumDeadNode(KVStoreHandle, c_int, *mut c_int, c_int);
    MXKVStoreRunServer(KVStoreHandle, MXKVStoreServerController, *mut c_void);
    MXKVStoreSendCommmandToServers(KVStoreHandle, c_int, *const c_char);
    MXKVStoreSetBarrierBeforeExit(KVStoreHandle, c_int);
    MXKVStoreSetGradientCompression(KVStoreHandle, u32, *mut *const c_char, *mut *const c_char);
    MXLoadLib(*const c_char, u32);
    MXNetFuncCall(MXNetFunctionHandle, *mut c_void, *mut c_int, c_int, *mut c_void, *mut c_int);
    MXNetFuncFree(MXNetFunctionHandle);
    MXNetFuncGetGlobal(*const c_char, *mut MXNetFunctionHandle);
    MXNetObjectFree(MXNetObjectHandle);
    MXOptimizeForBackend(SymbolHandle, *const c_char, c_int, *mut SymbolHandle, u32, *mut NDArrayHandle, u32, *mut NDArrayHandle, u32, *mut *const c_char, *mut *const c_char, u32, *mut *const c_char, *const i64, *const u32, u32, *mut *const c_char, *const c_int, u32, *mut *const c_char, *const c_int, bool, *mut c_int, *mut *mut NDArrayHandle, *mut *mut *mut c_char, *mut c_int, *mut *mut NDArrayHandle, *mut *mut *mut c_char);
    MXPredSetMonitorCallback(PredictorHandle, PredMonitorCallback, *mut c_void, bool);
    MXProcessProfilePause(c_int, c_int, KVStoreHandle);
    MXProfileAdjustCounter(ProfileHandle, i64);
    MXProfileCreateCounter(ProfileHandle, *const c_char, *mut ProfileHandle);
    MXProfileCreateDomain(*const c_char, *mut ProfileHandle);
    MXProfileCreateEvent(*const c_char, *mut ProfileHandle);
    MXProfileCreateFrame(ProfileHandle, *const c_char, *mut ProfileHandle);
    MXProfileCreateTask(ProfileHandle, *const c_char, *mut ProfileHandle);
    MXProfileDestroyHandle(ProfileHandle);
    MXProfileDurationStart(ProfileHandle);
    MXProfileDurationStop(ProfileHandle);
    MXProfilePause(c_int);
    MXProfileSetCounter(ProfileHandle, u64);
    MXProfileSetMarker(ProfileHandle, *const c_char, *const c_char);
    MXQuantizeSymbol(SymbolHandle, *mut SymbolHandle, *const c_int, u32, *mut *const c_char, u32, *mut *const c_char, u32, *mut *const c_char, *const c_char, bool, *const c_char, *const c_char, *mut u32, *mut *mut *const c_char);
    MXReducePrecisionSymbol(SymbolHandle, *mut SymbolHandle, u32, *const c_int, u32, *const c_int, *const c_int, c_int, u32, u32, u32, u32, u32, u32, *mut *const c_char, *mut *const c_char, *mut *const c_char, *mut *const c_char, *mut *const c_char, *mut *const c_char, *mut *const c_char, *mut *const c_char, *mut *const c_char);
    MXRemoveSubgraphPropertyOpNames(*const c_char);
    MXRemoveSubgraphPropertyOpNamesV2(*const c_char);
    MXRtcCreate(*mut c_char, u32, u32, *mut *mut c_char, *mut *mut c_char, *mut NDArrayHandle, *mut NDArrayHandle, *mut c_char, *mut RtcHandle);
    MXRtcCudaKernelCall(CudaKernelHandle, c_int, *mut *mut c_void, u32, u32, u32, u32, u32, u32, u32);
    MXRtcCudaKernelCreate(CudaModuleHandle, *const c_char, c_int, *mut c_int, *mut c_int, *mut c_int, *mut CudaKernelHandle);
    MXRtcCudaKernelFree(CudaKernelHandle);
    MXRtcCudaModuleCreate(*const c_char, c_int, *mut *const c_char, c_int, *mut *const c_char, *mut CudaModuleHandle);
    MXRtcCudaModuleFree(CudaModuleHandle);
    MXRtcFree(RtcHandle);
    MXRtcPush(RtcHandle, u32, u32, *mut NDArrayHandle, *mut NDArrayHandle, u32, u32, u32, u32, u32, u32);
    MXSetCalibTableToQuantizedSymbol(SymbolHandle, u32, *mut *const c_char, *const f32, *const f32, *mut SymbolHandle);
    MXSetProcessProfilerConfig(c_int, *const *const c_char, *const *const c_char, KVStoreHandle);
    MXSetProcessProfilerState(c_int, c_int, KVStoreHandle);
    MXSetProfilerConfig(c_int, *const *const c_char, *const *const c_char);
    MXSetProfilerState(c_int);
    MXSetSubgraphPropertyOpNames(*const c_char, u32, *mut *const c_char);
    MXSetSubgraphPropertyOpNamesV2(*const c_char, u32, *mut *const c_char);
    MXSymbolGrad(SymbolHandle, u32, *mut *const c_char, *mut SymbolHandle);
    MXTVMBridge(*mut c_void);
    NNAddControlDeps(SymbolHandle, SymbolHandle);
    NNGraphApplyPasses(GraphHandle, u32, *mut *const c_char, *mut GraphHandle);
    NNGraphCreate(SymbolHandle, *mut GraphHandle);
    NNGraphFree(GraphHandle);
    NNGraphGetJSONAttr(GraphHandle, *const c_char, *mut *const c_char, *mut c_int);
    NNGraphGetSymbol(GraphHandle, *mut SymbolHandle);
    NNGraphSetJSONAttr(GraphHandle, *const c_char, *const c_char);
    NNSymbolGetAttr(SymbolHandle, *const c_char, *mut *const c_char, *mut c_int);
    NNSymbolGetChildren(SymbolHandle, *mut SymbolHandle);
    NNSymbolGetInternals(SymbolHandle, *mut SymbolHandle);
    NNSymbolGetNumOutputs(SymbolHandle, *mut u32);
    NNSymbolGetOutput(SymbolHandle, u32, *mut SymbolHandle);
    NNSymbolListAttrs(SymbolHandle, c_int, *mut u32, *mut *mut *const c_char);
    NNSymbolListInputVariables(SymbolHandle, c_int, *mut u32, *mut *mut SymbolHandle);
    NNSymbolListOutputNames(SymbolHandle, *mut u32, *mut *mut *const c_char);
    NNSymbolPrint(SymbolHandle, *mut *const c_char);
    NNSymbolSetAttrs(SymbolHandle, u32, *mut *const c_char, *mut *const c_char);
    NNGraphSetNodeEntryListAttr_(GraphHandle, *const c_char, SymbolHandle);
}
