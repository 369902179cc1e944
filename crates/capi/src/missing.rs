//! The calls that exist only so that programs link. Each fails, and says why.

use crate::ffi::*;

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAggregateProfileStatsPrint(_: *mut *const c_char, _: c_int) -> c_int {
    refuse("MXAggregateProfileStatsPrint")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXAggregateProfileStatsPrintEx(
    _: *mut *const c_char,
    _: c_int,
    _: c_int,
    _: c_int,
    _: c_int,
) -> c_int {
    refuse("MXAggregateProfileStatsPrintEx")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXBuildSubgraphByOpNames(
    _: SymbolHandle,
    _: *const c_char,
    _: u32,
    _: *mut *const c_char,
    _: *mut SymbolHandle,
) -> c_int {
    refuse("MXBuildSubgraphByOpNames")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXCachedOpRegisterOpHook(
    _: NDArrayHandle,
    _: CachedOpMonitorCallback,
    _: bool,
) -> c_int {
    refuse("MXCachedOpRegisterOpHook")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterBeforeFirst(_: DataIterHandle) -> c_int {
    refuse("MXDataIterBeforeFirst")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterCreateIter(
    _: DataIterCreator,
    _: u32,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut DataIterHandle,
) -> c_int {
    refuse("MXDataIterCreateIter")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterFree(_: DataIterHandle) -> c_int {
    refuse("MXDataIterFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterGetData(_: DataIterHandle, _: *mut NDArrayHandle) -> c_int {
    refuse("MXDataIterGetData")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterGetIndex(
    _: DataIterHandle,
    _: *mut *mut u64,
    _: *mut u64,
) -> c_int {
    refuse("MXDataIterGetIndex")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterGetLabel(_: DataIterHandle, _: *mut NDArrayHandle) -> c_int {
    refuse("MXDataIterGetLabel")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterGetPadNum(_: DataIterHandle, _: *mut c_int) -> c_int {
    refuse("MXDataIterGetPadNum")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDataIterNext(_: DataIterHandle, _: *mut c_int) -> c_int {
    refuse("MXDataIterNext")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDumpProcessProfile(_: c_int, _: c_int, _: KVStoreHandle) -> c_int {
    refuse("MXDumpProcessProfile")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXDumpProfile(_: c_int) -> c_int {
    refuse("MXDumpProfile")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXEnginePushAsync(
    _: EngineAsyncFunc,
    _: *mut c_void,
    _: EngineFuncParamDeleter,
    _: ContextHandle,
    _: EngineVarHandle,
    _: c_int,
    _: EngineVarHandle,
    _: c_int,
    _: EngineFnPropertyHandle,
    _: c_int,
    _: *const c_char,
    _: bool,
) -> c_int {
    refuse("MXEnginePushAsync")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXEnginePushAsyncND(
    _: EngineAsyncFunc,
    _: *mut c_void,
    _: EngineFuncParamDeleter,
    _: ContextHandle,
    _: *mut NDArrayHandle,
    _: c_int,
    _: *mut NDArrayHandle,
    _: c_int,
    _: EngineFnPropertyHandle,
    _: c_int,
    _: *const c_char,
    _: bool,
) -> c_int {
    refuse("MXEnginePushAsyncND")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXEnginePushSync(
    _: EngineSyncFunc,
    _: *mut c_void,
    _: EngineFuncParamDeleter,
    _: ContextHandle,
    _: EngineVarHandle,
    _: c_int,
    _: EngineVarHandle,
    _: c_int,
    _: EngineFnPropertyHandle,
    _: c_int,
    _: *const c_char,
) -> c_int {
    refuse("MXEnginePushSync")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXEnginePushSyncND(
    _: EngineSyncFunc,
    _: *mut c_void,
    _: EngineFuncParamDeleter,
    _: ContextHandle,
    _: *mut NDArrayHandle,
    _: c_int,
    _: *mut NDArrayHandle,
    _: c_int,
    _: EngineFnPropertyHandle,
    _: c_int,
    _: *const c_char,
) -> c_int {
    refuse("MXEnginePushSyncND")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorGetOptimizedSymbol(
    _: ExecutorHandle,
    _: *mut SymbolHandle,
) -> c_int {
    refuse("MXExecutorGetOptimizedSymbol")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSetMonitorCallback(
    _: ExecutorHandle,
    _: ExecutorMonitorCallback,
    _: *mut c_void,
) -> c_int {
    refuse("MXExecutorSetMonitorCallback")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXExecutorSetMonitorCallbackEX(
    _: ExecutorHandle,
    _: ExecutorMonitorCallback,
    _: *mut c_void,
    _: bool,
) -> c_int {
    refuse("MXExecutorSetMonitorCallbackEX")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXFuncDescribe(
    _: FunctionHandle,
    _: *mut u32,
    _: *mut u32,
    _: *mut u32,
    _: *mut c_int,
) -> c_int {
    refuse("MXFuncDescribe")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXFuncGetInfo(
    _: FunctionHandle,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut u32,
    _: *mut *mut *const c_char,
    _: *mut *mut *const c_char,
    _: *mut *mut *const c_char,
    _: *mut *const c_char,
) -> c_int {
    refuse("MXFuncGetInfo")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXFuncInvoke(
    _: FunctionHandle,
    _: *mut NDArrayHandle,
    _: *mut f32,
    _: *mut NDArrayHandle,
) -> c_int {
    refuse("MXFuncInvoke")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXFuncInvokeEx(
    _: FunctionHandle,
    _: *mut NDArrayHandle,
    _: *mut f32,
    _: *mut NDArrayHandle,
    _: c_int,
    _: *mut *mut c_char,
    _: *mut *mut c_char,
) -> c_int {
    refuse("MXFuncInvokeEx")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXGenAtomicSymbolFromSymbol(
    _: SymbolHandle,
    _: *mut SymbolHandle,
) -> c_int {
    refuse("MXGenAtomicSymbolFromSymbol")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXGenBackendSubgraph(
    _: SymbolHandle,
    _: *const c_char,
    _: *mut SymbolHandle,
) -> c_int {
    refuse("MXGenBackendSubgraph")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXGetFunction(_: *const c_char, _: *mut FunctionHandle) -> c_int {
    refuse("MXGetFunction")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXGetGPUMemoryInformation(
    _: c_int,
    _: *mut c_int,
    _: *mut c_int,
) -> c_int {
    refuse("MXGetGPUMemoryInformation")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXInitPSEnv(
    _: u32,
    _: *mut *const c_char,
    _: *mut *const c_char,
) -> c_int {
    refuse("MXInitPSEnv")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreGetNumDeadNode(
    _: KVStoreHandle,
    _: c_int,
    _: *mut c_int,
    _: c_int,
) -> c_int {
    refuse("MXKVStoreGetNumDeadNode")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreRunServer(
    _: KVStoreHandle,
    _: MXKVStoreServerController,
    _: *mut c_void,
) -> c_int {
    refuse("MXKVStoreRunServer")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreSendCommmandToServers(
    _: KVStoreHandle,
    _: c_int,
    _: *const c_char,
) -> c_int {
    refuse("MXKVStoreSendCommmandToServers")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreSetBarrierBeforeExit(_: KVStoreHandle, _: c_int) -> c_int {
    refuse("MXKVStoreSetBarrierBeforeExit")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXKVStoreSetGradientCompression(
    _: KVStoreHandle,
    _: u32,
    _: *mut *const c_char,
    _: *mut *const c_char,
) -> c_int {
    refuse("MXKVStoreSetGradientCompression")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXLoadLib(_: *const c_char, _: u32) -> c_int {
    refuse("MXLoadLib")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNetFuncCall(
    _: MXNetFunctionHandle,
    _: *mut c_void,
    _: *mut c_int,
    _: c_int,
    _: *mut c_void,
    _: *mut c_int,
) -> c_int {
    refuse("MXNetFuncCall")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNetFuncFree(_: MXNetFunctionHandle) -> c_int {
    refuse("MXNetFuncFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNetFuncGetGlobal(
    _: *const c_char,
    _: *mut MXNetFunctionHandle,
) -> c_int {
    refuse("MXNetFuncGetGlobal")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNetObjectFree(_: MXNetObjectHandle) -> c_int {
    refuse("MXNetObjectFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXOptimizeForBackend(
    _: SymbolHandle,
    _: *const c_char,
    _: c_int,
    _: *mut SymbolHandle,
    _: u32,
    _: *mut NDArrayHandle,
    _: u32,
    _: *mut NDArrayHandle,
    _: u32,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: u32,
    _: *mut *const c_char,
    _: *const i64,
    _: *const u32,
    _: u32,
    _: *mut *const c_char,
    _: *const c_int,
    _: u32,
    _: *mut *const c_char,
    _: *const c_int,
    _: bool,
    _: *mut c_int,
    _: *mut *mut NDArrayHandle,
    _: *mut *mut *mut c_char,
    _: *mut c_int,
    _: *mut *mut NDArrayHandle,
    _: *mut *mut *mut c_char,
) -> c_int {
    refuse("MXOptimizeForBackend")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXPredSetMonitorCallback(
    _: PredictorHandle,
    _: PredMonitorCallback,
    _: *mut c_void,
    _: bool,
) -> c_int {
    refuse("MXPredSetMonitorCallback")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProcessProfilePause(_: c_int, _: c_int, _: KVStoreHandle) -> c_int {
    refuse("MXProcessProfilePause")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileAdjustCounter(_: ProfileHandle, _: i64) -> c_int {
    refuse("MXProfileAdjustCounter")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileCreateCounter(
    _: ProfileHandle,
    _: *const c_char,
    _: *mut ProfileHandle,
) -> c_int {
    refuse("MXProfileCreateCounter")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileCreateDomain(_: *const c_char, _: *mut ProfileHandle) -> c_int {
    refuse("MXProfileCreateDomain")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileCreateEvent(_: *const c_char, _: *mut ProfileHandle) -> c_int {
    refuse("MXProfileCreateEvent")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileCreateFrame(
    _: ProfileHandle,
    _: *const c_char,
    _: *mut ProfileHandle,
) -> c_int {
    refuse("MXProfileCreateFrame")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileCreateTask(
    _: ProfileHandle,
    _: *const c_char,
    _: *mut ProfileHandle,
) -> c_int {
    refuse("MXProfileCreateTask")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileDestroyHandle(_: ProfileHandle) -> c_int {
    refuse("MXProfileDestroyHandle")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileDurationStart(_: ProfileHandle) -> c_int {
    refuse("MXProfileDurationStart")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileDurationStop(_: ProfileHandle) -> c_int {
    refuse("MXProfileDurationStop")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfilePause(_: c_int) -> c_int {
    refuse("MXProfilePause")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileSetCounter(_: ProfileHandle, _: u64) -> c_int {
    refuse("MXProfileSetCounter")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXProfileSetMarker(
    _: ProfileHandle,
    _: *const c_char,
    _: *const c_char,
) -> c_int {
    refuse("MXProfileSetMarker")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXQuantizeSymbol(
    _: SymbolHandle,
    _: *mut SymbolHandle,
    _: *const c_int,
    _: u32,
    _: *mut *const c_char,
    _: u32,
    _: *mut *const c_char,
    _: u32,
    _: *mut *const c_char,
    _: *const c_char,
    _: bool,
    _: *const c_char,
    _: *const c_char,
    _: *mut u32,
    _: *mut *mut *const c_char,
) -> c_int {
    refuse("MXQuantizeSymbol")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXReducePrecisionSymbol(
    _: SymbolHandle,
    _: *mut SymbolHandle,
    _: u32,
    _: *const c_int,
    _: u32,
    _: *const c_int,
    _: *const c_int,
    _: c_int,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
    _: *mut *const c_char,
) -> c_int {
    refuse("MXReducePrecisionSymbol")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRemoveSubgraphPropertyOpNames(_: *const c_char) -> c_int {
    refuse("MXRemoveSubgraphPropertyOpNames")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRemoveSubgraphPropertyOpNamesV2(_: *const c_char) -> c_int {
    refuse("MXRemoveSubgraphPropertyOpNamesV2")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcCreate(
    _: *mut c_char,
    _: u32,
    _: u32,
    _: *mut *mut c_char,
    _: *mut *mut c_char,
    _: *mut NDArrayHandle,
    _: *mut NDArrayHandle,
    _: *mut c_char,
    _: *mut RtcHandle,
) -> c_int {
    refuse("MXRtcCreate")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcCudaKernelCall(
    _: CudaKernelHandle,
    _: c_int,
    _: *mut *mut c_void,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
) -> c_int {
    refuse("MXRtcCudaKernelCall")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcCudaKernelCreate(
    _: CudaModuleHandle,
    _: *const c_char,
    _: c_int,
    _: *mut c_int,
    _: *mut c_int,
    _: *mut c_int,
    _: *mut CudaKernelHandle,
) -> c_int {
    refuse("MXRtcCudaKernelCreate")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcCudaKernelFree(_: CudaKernelHandle) -> c_int {
    refuse("MXRtcCudaKernelFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcCudaModuleCreate(
    _: *const c_char,
    _: c_int,
    _: *mut *const c_char,
    _: c_int,
    _: *mut *const c_char,
    _: *mut CudaModuleHandle,
) -> c_int {
    refuse("MXRtcCudaModuleCreate")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcCudaModuleFree(_: CudaModuleHandle) -> c_int {
    refuse("MXRtcCudaModuleFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcFree(_: RtcHandle) -> c_int {
    refuse("MXRtcFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRtcPush(
    _: RtcHandle,
    _: u32,
    _: u32,
    _: *mut NDArrayHandle,
    _: *mut NDArrayHandle,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
) -> c_int {
    refuse("MXRtcPush")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetCalibTableToQuantizedSymbol(
    _: SymbolHandle,
    _: u32,
    _: *mut *const c_char,
    _: *const f32,
    _: *const f32,
    _: *mut SymbolHandle,
) -> c_int {
    refuse("MXSetCalibTableToQuantizedSymbol")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetProcessProfilerConfig(
    _: c_int,
    _: *const *const c_char,
    _: *const *const c_char,
    _: KVStoreHandle,
) -> c_int {
    refuse("MXSetProcessProfilerConfig")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetProcessProfilerState(_: c_int, _: c_int, _: KVStoreHandle) -> c_int {
    refuse("MXSetProcessProfilerState")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetProfilerConfig(
    _: c_int,
    _: *const *const c_char,
    _: *const *const c_char,
) -> c_int {
    refuse("MXSetProfilerConfig")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetProfilerState(_: c_int) -> c_int {
    refuse("MXSetProfilerState")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetSubgraphPropertyOpNames(
    _: *const c_char,
    _: u32,
    _: *mut *const c_char,
) -> c_int {
    refuse("MXSetSubgraphPropertyOpNames")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSetSubgraphPropertyOpNamesV2(
    _: *const c_char,
    _: u32,
    _: *mut *const c_char,
) -> c_int {
    refuse("MXSetSubgraphPropertyOpNamesV2")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolCutSubgraph(
    _: SymbolHandle,
    _: *mut *mut SymbolHandle,
    _: *mut c_int,
) -> c_int {
    refuse("MXSymbolCutSubgraph")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGetInputSymbols(
    _: SymbolHandle,
    _: *mut *mut SymbolHandle,
    _: *mut c_int,
) -> c_int {
    refuse("MXSymbolGetInputSymbols")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXSymbolGrad(
    _: SymbolHandle,
    _: u32,
    _: *mut *const c_char,
    _: *mut SymbolHandle,
) -> c_int {
    refuse("MXSymbolGrad")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXTVMBridge(_: *mut c_void) -> c_int {
    refuse("MXTVMBridge")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNAddControlDeps(_: SymbolHandle, _: SymbolHandle) -> c_int {
    refuse("NNAddControlDeps")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphApplyPasses(
    _: GraphHandle,
    _: u32,
    _: *mut *const c_char,
    _: *mut GraphHandle,
) -> c_int {
    refuse("NNGraphApplyPasses")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphCreate(_: SymbolHandle, _: *mut GraphHandle) -> c_int {
    refuse("NNGraphCreate")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphFree(_: GraphHandle) -> c_int {
    refuse("NNGraphFree")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphGetJSONAttr(
    _: GraphHandle,
    _: *const c_char,
    _: *mut *const c_char,
    _: *mut c_int,
) -> c_int {
    refuse("NNGraphGetJSONAttr")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphGetSymbol(_: GraphHandle, _: *mut SymbolHandle) -> c_int {
    refuse("NNGraphGetSymbol")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphSetJSONAttr(
    _: GraphHandle,
    _: *const c_char,
    _: *const c_char,
) -> c_int {
    refuse("NNGraphSetJSONAttr")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolGetAttr(
    _: SymbolHandle,
    _: *const c_char,
    _: *mut *const c_char,
    _: *mut c_int,
) -> c_int {
    refuse("NNSymbolGetAttr")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolGetChildren(_: SymbolHandle, _: *mut SymbolHandle) -> c_int {
    refuse("NNSymbolGetChildren")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolGetInternals(_: SymbolHandle, _: *mut SymbolHandle) -> c_int {
    refuse("NNSymbolGetInternals")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolGetNumOutputs(_: SymbolHandle, _: *mut u32) -> c_int {
    refuse("NNSymbolGetNumOutputs")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolGetOutput(_: SymbolHandle, _: u32, _: *mut SymbolHandle) -> c_int {
    refuse("NNSymbolGetOutput")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolListAttrs(
    _: SymbolHandle,
    _: c_int,
    _: *mut u32,
    _: *mut *mut *const c_char,
) -> c_int {
    refuse("NNSymbolListAttrs")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolListInputVariables(
    _: SymbolHandle,
    _: c_int,
    _: *mut u32,
    _: *mut *mut SymbolHandle,
) -> c_int {
    refuse("NNSymbolListInputVariables")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolListOutputNames(
    _: SymbolHandle,
    _: *mut u32,
    _: *mut *mut *const c_char,
) -> c_int {
    refuse("NNSymbolListOutputNames")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolPrint(_: SymbolHandle, _: *mut *const c_char) -> c_int {
    refuse("NNSymbolPrint")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNSymbolSetAttrs(
    _: SymbolHandle,
    _: u32,
    _: *mut *const c_char,
    _: *mut *const c_char,
) -> c_int {
    refuse("NNSymbolSetAttrs")
}

/// Not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNGraphSetNodeEntryListAttr_(
    _: GraphHandle,
    _: *const c_char,
    _: SymbolHandle,
) -> c_int {
    refuse("NNGraphSetNodeEntryListAttr_")
}

fn refuse(name: &'static str) -> c_int {
    guard(name, || Err(not_implemented()))
}
