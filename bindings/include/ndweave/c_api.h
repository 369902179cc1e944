// MXNet 1.9.1's C ABI, as ndweave offers it. Generated from crates/capi by scripts/header.
//
// A call returns 0, or -1 with a message in MXGetLastError. Handles that it gives are the caller's
// to free. Lists and strings are the library's, until the thread's next call of the same kind.

#ifndef NDWEAVE_C_API_H
#define NDWEAVE_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t mx_uint;
typedef uint32_t nn_uint;
typedef float mx_float;
typedef int64_t dim_t;
typedef void *OpHandle;

// MXNet declares these as functions, not pointers, and its Perl package relies on that.
// An updater combines a pushed array with the stored one, and frees both handles.
typedef void MXKVStoreUpdater(int key, void *pushed, void *stored, void *context);
typedef void MXKVStoreStrUpdater(const char *key, void *pushed, void *stored, void *context);
typedef void MXKVStoreServerController(int head, const char *body, void *context);

// No call takes these, but the Perl package does not build without them.
struct NativeOpInfo {
  void (*forward)(int, float **, int *, unsigned **, int *, void *);
  void (*backward)(int, float **, int *, unsigned **, int *, void *);
  void (*infer_shape)(int, int *, unsigned **, void *);
  void (*list_outputs)(char ***, void *);
  void (*list_arguments)(char ***, void *);
  void *p_forward, *p_backward, *p_infer_shape, *p_list_outputs, *p_list_arguments;
};
struct NDArrayOpInfo {
  bool (*forward)(int, void **, int *, void *);
  bool (*backward)(int, void **, int *, void *);
  bool (*infer_shape)(int, int *, unsigned **, void *);
  bool (*list_outputs)(char ***, void *);
  bool (*list_arguments)(char ***, void *);
  bool (*declare_backward_dependency)(const int *, const int *, const int *, int *, int **, void *);
  void *p_forward, *p_backward, *p_infer_shape, *p_list_outputs, *p_list_arguments;
  void *p_declare_backward_dependency;
};

// An array. Each one that a call returns is the caller's to free.
typedef void *NDArrayHandle;

// A symbol. Each one that a call returns is the caller's to free.
typedef void *SymbolHandle;

// A symbol that is bound to arrays.
typedef void *ExecutorHandle;

// Functions that return 0 when they fail, each with the context that is its last argument.
typedef struct MXCallbackList {
  int num_callbacks;
  int (**callbacks)(void);
  void **contexts;
} MXCallbackList;

// Makes the callbacks of a custom operator from its attributes.
typedef int (*CustomOpPropCreator)(const char*,
                                   int,
                                   const char**,
                                   const char**,
                                   struct MXCallbackList*);

// A `DLManagedTensor` of DLPack 0.2.
typedef void *DLManagedTensorHandle;

// Releases what a caller has lent to the library.
typedef void (*NDWRelease)(void*);

// Fills up to `size` bytes, and returns how many. It returns 0 at the end of the stream.
typedef size_t (*NDWRead)(void*, char*, size_t);

// An operator. It never expires.
typedef void *AtomicSymbolCreator;

// A symbol that is called like an operator.
typedef void *CachedOpHandle;

// A key-value store.
typedef void *KVStoreHandle;

typedef void *DataIterHandle;

typedef void *DataIterCreator;

typedef void (*EngineAsyncFunc)(void*, void*, void*);

typedef void (*EngineFuncParamDeleter)(void*);

typedef const void *ContextHandle;

typedef void *EngineVarHandle;

typedef const void *EngineFnPropertyHandle;

typedef void (*EngineSyncFunc)(void*, void*);

typedef const void *FunctionHandle;

typedef void *MXNetFunctionHandle;

typedef void *MXNetObjectHandle;

// A model that is ready for inference.
typedef void *PredictorHandle;

typedef void (*ExecutorMonitorCallback)(const char*, NDArrayHandle, void*);

typedef ExecutorMonitorCallback PredMonitorCallback;

typedef void *ProfileHandle;

typedef void *RtcHandle;

typedef void *CudaKernelHandle;

typedef void *CudaModuleHandle;

typedef void *GraphHandle;

typedef void (*CachedOpMonitorCallback)(const char*, const char*, NDArrayHandle);

// The arrays of a file, as floats.
typedef void *NDListHandle;

// An option of MXNet's build.
typedef struct LibFeature {
  const char *name;
  bool enabled;
} LibFeature;

// A reader or a writer of records.
typedef void *RecordIOHandle;

// What orders the work on an array's memory. It is the caller's to free.
typedef void *NDWVarHandle;

// The work of `NDWPushTask`. It returns null, or the message of its failure.
typedef const char *(*NDWTask)(void*);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a handle with no data. It takes on the first result that is written to it.
int MXNDArrayCreateNone(NDArrayHandle *out);

// As `MXNDArrayCreateEx`, in float32.
int MXNDArrayCreate(const uint32_t *extents,
                    uint32_t ndim,
                    int dev_type,
                    int dev_id,
                    int delay_alloc,
                    NDArrayHandle *out);

// Makes an array with unspecified values.
int MXNDArrayCreateEx(const uint32_t *extents,
                      uint32_t ndim,
                      int dev_type,
                      int dev_id,
                      int delay_alloc,
                      int type_code,
                      NDArrayHandle *out);

// As `MXNDArrayCreateEx`, with wide extents.
int MXNDArrayCreateEx64(const int64_t *extents,
                        int ndim,
                        int dev_type,
                        int dev_id,
                        int delay_alloc,
                        int type_code,
                        NDArrayHandle *out);

// Frees a handle, which may be null. Work on the array goes on.
int MXNDArrayFree(NDArrayHandle handle);

// Another handle to the same array.
int MXShallowCopyNDArray(NDArrayHandle handle, NDArrayHandle *out);

// The old form of `MXNDArrayGetShapeEx`, which refuses an unknown rank.
int MXNDArrayGetShape(NDArrayHandle handle, uint32_t *ndim, const uint32_t **out);

// The shape. With NumPy's shapes, a handle with no data has the rank -1.
int MXNDArrayGetShapeEx(NDArrayHandle handle, int *ndim, const int **out);

// As `MXNDArrayGetShapeEx`, with wide extents.
int MXNDArrayGetShapeEx64(NDArrayHandle handle, int *ndim, const int64_t **out);

// The code of the dtype, or -1 for a handle with no data.
int MXNDArrayGetDType(NDArrayHandle handle, int *out);

// 0 for dense, 1 for row-sparse, 2 for csr, or -1 for a handle with no data.
int MXNDArrayGetStorageType(NDArrayHandle handle, int *out);

// The device, or zeros for a handle with no data.
int MXNDArrayGetContext(NDArrayHandle handle, int *dev_type, int *dev_id);

// Waits for the array, and gives the address of its elements, which lasts as long as the array.
// Wait again before using it after any other call on the array.
int MXNDArrayGetData(NDArrayHandle handle, void **out);

// Overwrites the array with `size` elements. The memory is free again on return.
int MXNDArraySyncCopyFromCPU(NDArrayHandle handle, const void *data, size_t size);

// Waits for the array, and copies its `size` elements out.
int MXNDArraySyncCopyToCPU(NDArrayHandle handle, void *data, size_t size);

// Waits for every earlier write to the array, and fails if one did.
int MXNDArrayWaitToRead(NDArrayHandle handle);

// Waits for every earlier read and write of the array.
int MXNDArrayWaitToWrite(NDArrayHandle handle);

// Waits for all work, and reports a failure that nothing has reported yet.
int MXNDArrayWaitAll(void);

// Allocates the memory of an array that was made with `delay_alloc`.
int NDWNDArrayCheckAndAlloc(NDArrayHandle handle);

// Switches recording for this thread.
int MXAutogradSetIsRecording(int is_on, int *previous);

// Switches training for this thread.
int MXAutogradSetIsTraining(int is_on, int *previous);

// Whether this thread records.
int MXAutogradIsRecording(bool *out);

// Whether this thread trains.
int MXAutogradIsTraining(bool *out);

// Makes arrays variables, each with a request and an array for its gradient.
int MXAutogradMarkVariables(uint32_t count,
                            NDArrayHandle *variables,
                            uint32_t *requests,
                            NDArrayHandle *gradients);

// A backward pass from heads whose gradients are ones.
int MXAutogradComputeGradient(uint32_t count, NDArrayHandle *heads);

// A backward pass. `head_gradients`, or any of them, may be null, which stands for ones.
int MXAutogradBackward(uint32_t count,
                       NDArrayHandle *heads,
                       NDArrayHandle *head_gradients,
                       int retain_graph);

// As `MXAutogradBackward`. Given variables, it returns their gradients in new arrays.
int MXAutogradBackwardEx(uint32_t count,
                         NDArrayHandle *heads,
                         NDArrayHandle *head_gradients,
                         uint32_t num_variables,
                         NDArrayHandle *variables,
                         int retain_graph,
                         int create_graph,
                         int is_train,
                         NDArrayHandle **gradients,
                         int **storages);

// The recorded calls that made an array, as a symbol.
int MXAutogradGetSymbol(NDArrayHandle handle, SymbolHandle *out);

// A variable's gradient, or null.
int MXNDArrayGetGrad(NDArrayHandle handle, NDArrayHandle *out);

// Whether a backward pass has written the gradient since the flag was cleared.
int MXNDArrayGetGradState(NDArrayHandle handle, int *out);

// Sets the flag that `MXNDArrayGetGradState` reads.
int MXNDArraySetGradState(NDArrayHandle handle, int is_fresh);

// Binds new zeros, whose shapes and dtypes follow from those given.
int MXExecutorSimpleBindEx(SymbolHandle handle,
                           int dev_type,
                           int dev_id,
                           uint32_t _num_groups,
                           const char **_groups,
                           const int *_dev_types,
                           const int *_dev_ids,
                           uint32_t num_requests,
                           const char **request_names,
                           const char **requests,
                           uint32_t num_shapes,
                           const char **shape_names,
                           const int *extents,
                           const uint32_t *offsets,
                           uint32_t num_dtypes,
                           const char **dtype_names,
                           const int *dtypes,
                           uint32_t num_storages,
                           const char **storage_names,
                           const int *storages,
                           uint32_t num_shared,
                           const char **shared_names,
                           int *num_buffers,
                           const char **buffer_names,
                           NDArrayHandle *buffers,
                           const char ***new_buffer_names,
                           NDArrayHandle **new_buffers,
                           uint32_t *num_args,
                           NDArrayHandle **args,
                           NDArrayHandle **grads,
                           uint32_t *num_aux,
                           NDArrayHandle **aux,
                           ExecutorHandle shared,
                           ExecutorHandle *out);

// The old form of `MXExecutorSimpleBindEx`.
int MXExecutorSimpleBind(SymbolHandle handle,
                         int dev_type,
                         int dev_id,
                         uint32_t _num_groups,
                         const char **_groups,
                         const int *_dev_types,
                         const int *_dev_ids,
                         uint32_t num_requests,
                         const char **request_names,
                         const char **requests,
                         uint32_t num_shapes,
                         const char **shape_names,
                         const uint32_t *extents,
                         const uint32_t *offsets,
                         uint32_t num_dtypes,
                         const char **dtype_names,
                         const int *dtypes,
                         uint32_t num_storages,
                         const char **storage_names,
                         const int *storages,
                         uint32_t num_shared,
                         const char **shared_names,
                         int *num_buffers,
                         const char **buffer_names,
                         NDArrayHandle *buffers,
                         const char ***new_buffer_names,
                         NDArrayHandle **new_buffers,
                         uint32_t *num_args,
                         NDArrayHandle **args,
                         NDArrayHandle **grads,
                         uint32_t *num_aux,
                         NDArrayHandle **aux,
                         ExecutorHandle shared,
                         ExecutorHandle *out);

// As `MXExecutorSimpleBindEx`, with wide extents.
int MXExecutorSimpleBindEx64(SymbolHandle handle,
                             int dev_type,
                             int dev_id,
                             uint32_t _num_groups,
                             const char **_groups,
                             const int *_dev_types,
                             const int *_dev_ids,
                             uint32_t num_requests,
                             const char **request_names,
                             const char **requests,
                             uint32_t num_shapes,
                             const char **shape_names,
                             const int64_t *extents,
                             const uint32_t *offsets,
                             uint32_t num_dtypes,
                             const char **dtype_names,
                             const int *dtypes,
                             uint32_t num_storages,
                             const char **storage_names,
                             const int *storages,
                             uint32_t num_shared,
                             const char **shared_names,
                             int *num_buffers,
                             const char **buffer_names,
                             NDArrayHandle *buffers,
                             const char ***new_buffer_names,
                             NDArrayHandle **new_buffers,
                             uint32_t *num_args,
                             NDArrayHandle **args,
                             NDArrayHandle **grads,
                             uint32_t *num_aux,
                             NDArrayHandle **aux,
                             ExecutorHandle shared,
                             ExecutorHandle *out);

// An executor for other shapes, on the same memory as far as that is large enough.
int MXExecutorReshapeEx(int partial_shaping,
                        int allow_up_sizing,
                        int _dev_type,
                        int _dev_id,
                        uint32_t _num_groups,
                        const char **_groups,
                        const int *_dev_types,
                        const int *_dev_ids,
                        uint32_t num_shapes,
                        const char **shape_names,
                        const int *extents,
                        const uint32_t *offsets,
                        uint32_t *num_args,
                        NDArrayHandle **args,
                        NDArrayHandle **grads,
                        uint32_t *num_aux,
                        NDArrayHandle **aux,
                        ExecutorHandle handle,
                        ExecutorHandle *out);

// The old form of `MXExecutorReshapeEx`.
int MXExecutorReshape(int partial_shaping,
                      int allow_up_sizing,
                      int _dev_type,
                      int _dev_id,
                      uint32_t _num_groups,
                      const char **_groups,
                      const int *_dev_types,
                      const int *_dev_ids,
                      uint32_t num_shapes,
                      const char **shape_names,
                      const uint32_t *extents,
                      const uint32_t *offsets,
                      uint32_t *num_args,
                      NDArrayHandle **args,
                      NDArrayHandle **grads,
                      uint32_t *num_aux,
                      NDArrayHandle **aux,
                      ExecutorHandle handle,
                      ExecutorHandle *out);

// Records outputs that the caller has computed, with callbacks for `backward` and `delete`.
// The handles that `backward` gets are its to free.
int MXCustomFunctionRecord(int num_inputs,
                           NDArrayHandle *inputs,
                           int num_outputs,
                           NDArrayHandle *outputs,
                           struct MXCallbackList *callbacks);

// Makes `Custom` with this `op_type` call the operator whose callbacks `creator` gives.
int MXCustomOpRegister(const char *op_type, CustomOpPropCreator creator);

// Waits for the array, and lends its memory until the tensor's deleter is called.
int MXNDArrayToDLPack(NDArrayHandle handle, DLManagedTensorHandle *out);

// As `MXNDArrayFromDLPackEx`, for a struct that lasts until its deleter is called.
int MXNDArrayFromDLPack(DLManagedTensorHandle tensor, NDArrayHandle *out);

// An array on a contiguous tensor's memory. The deleter runs when the last user has gone. If the
// call fails, the tensor is still the caller's.
int MXNDArrayFromDLPackEx(DLManagedTensorHandle handle, bool is_transient, NDArrayHandle *out);

// Calls the deleter of a tensor, which may be null.
int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle handle);

// An array on the caller's row-major memory. `release`, unless it is null, gets `context` once,
// when the last user has gone or the call fails.
int NDWNDArrayFromMemory(void *data,
                         const int64_t *extents,
                         int ndim,
                         int type_code,
                         int dev_id,
                         void *context,
                         NDWRelease release,
                         NDArrayHandle *out);

// Binds arrays, in the order in which the symbol lists its variables. A gradient may be null.
int MXExecutorBind(SymbolHandle handle,
                   int dev_type,
                   int dev_id,
                   uint32_t count,
                   NDArrayHandle *arguments,
                   NDArrayHandle *gradients,
                   uint32_t *requests,
                   uint32_t num_states,
                   NDArrayHandle *states,
                   ExecutorHandle *out);

// As `MXExecutorBind`. The whole graph runs on one device, whatever its groups.
int MXExecutorBindX(SymbolHandle handle,
                    int dev_type,
                    int dev_id,
                    uint32_t _num_groups,
                    const char **_groups,
                    const int *_dev_types,
                    const int *_dev_ids,
                    uint32_t count,
                    NDArrayHandle *arguments,
                    NDArrayHandle *gradients,
                    uint32_t *requests,
                    uint32_t num_states,
                    NDArrayHandle *states,
                    ExecutorHandle *out);

// As `MXExecutorBindX`. An executor keeps no working memory, so there is none to share.
int MXExecutorBindEX(SymbolHandle handle,
                     int dev_type,
                     int dev_id,
                     uint32_t _num_groups,
                     const char **_groups,
                     const int *_dev_types,
                     const int *_dev_ids,
                     uint32_t count,
                     NDArrayHandle *arguments,
                     NDArrayHandle *gradients,
                     uint32_t *requests,
                     uint32_t num_states,
                     NDArrayHandle *states,
                     ExecutorHandle _shared,
                     ExecutorHandle *out);

// Frees an executor.
int MXExecutorFree(ExecutorHandle handle);

// Computes the outputs.
int MXExecutorForward(ExecutorHandle handle, int is_train);

// Computes the gradients, from those of the first outputs. The others count as ones.
int MXExecutorBackward(ExecutorHandle handle, uint32_t count, NDArrayHandle *head_gradients);

// As `MXExecutorBackward`. Operators go by the mode of the forward pass.
int MXExecutorBackwardEx(ExecutorHandle handle,
                         uint32_t count,
                         NDArrayHandle *head_gradients,
                         int _is_train);

// New handles to the arrays that each forward pass overwrites.
int MXExecutorOutputs(ExecutorHandle handle, uint32_t *count, NDArrayHandle **out);

// The symbol's JSON, and the memory in the outputs, in the words that `Module` looks for.
int MXExecutorPrint(ExecutorHandle handle, const char **out);

// The message of the latest call that failed on this thread.
const char *MXGetLastError(void);

// The same as `MXGetLastError`.
const char *NNGetLastError(void);

// Sets what `MXGetLastError` gives.
void NNAPISetLastError(const char *message);

// Saves arrays in MXNet's format, to a path or a URL. `keys` may be null.
int MXNDArraySave(const char *path, uint32_t count, NDArrayHandle *handles, const char **keys);

// Loads a file of MXNet's, NumPy's or safetensors. A list has no names.
int MXNDArrayLoad(const char *path,
                  uint32_t *count,
                  NDArrayHandle **out,
                  uint32_t *name_count,
                  const char ***names);

// As `MXNDArrayLoad`, from the contents of a file.
int MXNDArrayLoadFromBuffer(const void *bytes,
                            size_t size,
                            uint32_t *count,
                            NDArrayHandle **out,
                            uint32_t *name_count,
                            const char ***names);

// One array's bytes, as a pickle holds them.
int MXNDArraySaveRawBytes(NDArrayHandle handle, size_t *size, const char **out);

// The reverse of `MXNDArraySaveRawBytes`.
int MXNDArrayLoadFromRawBytes(const void *bytes, size_t size, NDArrayHandle *out);

// As `MXNDArraySave`, to memory.
int NDWNDArraySaveToBuffer(uint32_t count,
                           const NDArrayHandle *handles,
                           const char *const *keys,
                           size_t *size,
                           const char **out);

// As `MXNDArrayLoad`, from a stream. What follows a file in MXNet's format is left unread.
int NDWNDArrayLoadFromStream(NDWRead read,
                             void *context,
                             uint32_t *count,
                             NDArrayHandle **out,
                             uint32_t *name_count,
                             const char ***names);

// As `MXNDArrayLoadFromRawBytes`, from a stream. What follows the array is left unread.
int NDWNDArrayLoadOneFromStream(NDWRead read, void *context, NDArrayHandle *out);

// The shapes of the arguments, the outputs and the states, as far as they follow from those given.
int MXSymbolInferShapeEx(SymbolHandle handle,
                         uint32_t count,
                         const char **keys,
                         const uint32_t *offsets,
                         const int *extents,
                         uint32_t *num_args,
                         const int **arg_ranks,
                         const int ***args,
                         uint32_t *num_outs,
                         const int **out_ranks,
                         const int ***outs,
                         uint32_t *num_aux,
                         const int **aux_ranks,
                         const int ***aux,
                         int *complete);

// The old form of `MXSymbolInferShapeEx`, which refuses to give -1 for what is unknown.
int MXSymbolInferShape(SymbolHandle handle,
                       uint32_t count,
                       const char **keys,
                       const uint32_t *offsets,
                       const uint32_t *extents,
                       uint32_t *num_args,
                       const uint32_t **arg_ranks,
                       const uint32_t ***args,
                       uint32_t *num_outs,
                       const uint32_t **out_ranks,
                       const uint32_t ***outs,
                       uint32_t *num_aux,
                       const uint32_t **aux_ranks,
                       const uint32_t ***aux,
                       int *complete);

// As `MXSymbolInferShapeEx`, with wide extents.
int MXSymbolInferShapeEx64(SymbolHandle handle,
                           uint32_t count,
                           const char **keys,
                           const int64_t *offsets,
                           const int64_t *extents,
                           size_t *num_args,
                           const int **arg_ranks,
                           const int64_t ***args,
                           size_t *num_outs,
                           const int **out_ranks,
                           const int64_t ***outs,
                           size_t *num_aux,
                           const int **aux_ranks,
                           const int64_t ***aux,
                           int *complete);

// As `MXSymbolInferShapeEx`, but `complete` is always 1.
int MXSymbolInferShapePartialEx(SymbolHandle handle,
                                uint32_t count,
                                const char **keys,
                                const uint32_t *offsets,
                                const int *extents,
                                uint32_t *num_args,
                                const int **arg_ranks,
                                const int ***args,
                                uint32_t *num_outs,
                                const int **out_ranks,
                                const int ***outs,
                                uint32_t *num_aux,
                                const int **aux_ranks,
                                const int ***aux,
                                int *complete);

// As `MXSymbolInferShape`, but `complete` is always 1.
int MXSymbolInferShapePartial(SymbolHandle handle,
                              uint32_t count,
                              const char **keys,
                              const uint32_t *offsets,
                              const uint32_t *extents,
                              uint32_t *num_args,
                              const uint32_t **arg_ranks,
                              const uint32_t ***args,
                              uint32_t *num_outs,
                              const uint32_t **out_ranks,
                              const uint32_t ***outs,
                              uint32_t *num_aux,
                              const uint32_t **aux_ranks,
                              const uint32_t ***aux,
                              int *complete);

// As `MXSymbolInferShapeEx64`, but `complete` is always 1.
int MXSymbolInferShapePartialEx64(SymbolHandle handle,
                                  uint32_t count,
                                  const char **keys,
                                  const int64_t *offsets,
                                  const int64_t *extents,
                                  size_t *num_args,
                                  const int **arg_ranks,
                                  const int64_t ***args,
                                  size_t *num_outs,
                                  const int **out_ranks,
                                  const int64_t ***outs,
                                  size_t *num_aux,
                                  const int **aux_ranks,
                                  const int64_t ***aux,
                                  int *complete);

// As `MXSymbolInferShapeEx`, for dtypes. An unknown one is -1.
int MXSymbolInferType(SymbolHandle handle,
                      uint32_t count,
                      const char **keys,
                      const int *codes,
                      uint32_t *num_args,
                      const int **args,
                      uint32_t *num_outs,
                      const int **outs,
                      uint32_t *num_aux,
                      const int **aux,
                      int *complete);

// As `MXSymbolInferType`, but `complete` is always 1.
int MXSymbolInferTypePartial(SymbolHandle handle,
                             uint32_t count,
                             const char **keys,
                             const int *codes,
                             uint32_t *num_args,
                             const int **args,
                             uint32_t *num_outs,
                             const int **outs,
                             uint32_t *num_aux,
                             const int **aux,
                             int *complete);

// Calls an operator. If `*outputs` is null it gets a list of new handles. Otherwise the results
// go to the `*num_outputs` arrays there.
int MXImperativeInvoke(AtomicSymbolCreator creator,
                       int num_inputs,
                       NDArrayHandle *inputs,
                       int *num_outputs,
                       NDArrayHandle **outputs,
                       int num_params,
                       const char **keys,
                       const char **values);

// As `MXImperativeInvoke`, with the storage type of each result.
int MXImperativeInvokeEx(AtomicSymbolCreator creator,
                         int num_inputs,
                         NDArrayHandle *inputs,
                         int *num_outputs,
                         NDArrayHandle **outputs,
                         int num_params,
                         const char **keys,
                         const char **values,
                         const int **storages);

// Plans a symbol, to be called with an array for each of its variables.
int MXCreateCachedOp(SymbolHandle handle, CachedOpHandle *out);

// As `MXCreateCachedOp`. The flags tune MXNet's planner, and have no effect here.
int MXCreateCachedOpEx(SymbolHandle handle,
                       int _num_flags,
                       const char **_keys,
                       const char **_values,
                       CachedOpHandle *out);

// As `MXCreateCachedOpEx`. Threads may share any plan.
int MXCreateCachedOpEX(SymbolHandle handle,
                       int _num_flags,
                       const char **_keys,
                       const char **_values,
                       CachedOpHandle *out,
                       bool _thread_safe);

// Frees a plan.
int MXFreeCachedOp(CachedOpHandle handle);

// Calls a plan, with outputs as in `MXImperativeInvoke`.
int MXInvokeCachedOp(CachedOpHandle handle,
                     int num_inputs,
                     NDArrayHandle *inputs,
                     int *num_outputs,
                     NDArrayHandle **outputs);

// As `MXInvokeCachedOp`, with the storage type of each result.
int MXInvokeCachedOpEx(CachedOpHandle handle,
                       int num_inputs,
                       NDArrayHandle *inputs,
                       int *num_outputs,
                       NDArrayHandle **outputs,
                       const int **storages);

// Makes a store of the type `local` or `device`.
int MXKVStoreCreate(const char *kind, KVStoreHandle *out);

// Frees a store.
int MXKVStoreFree(KVStoreHandle handle);

// Stores a copy of each value under a new key.
int MXKVStoreInit(KVStoreHandle handle, uint32_t count, const int *keys, NDArrayHandle *values);

// As `MXKVStoreInit`, with strings for keys.
int MXKVStoreInitEx(KVStoreHandle handle, uint32_t count, const char **keys, NDArrayHandle *values);

// Sums each key's values, and stores the sum or gives it to the updater.
int MXKVStorePush(KVStoreHandle handle,
                  uint32_t count,
                  const int *keys,
                  NDArrayHandle *values,
                  int _priority);

// As `MXKVStorePush`, with strings for keys.
int MXKVStorePushEx(KVStoreHandle handle,
                    uint32_t count,
                    const char **keys,
                    NDArrayHandle *values,
                    int _priority);

// Copies stored values out, to the arrays that are dense.
int MXKVStorePull(KVStoreHandle handle,
                  uint32_t count,
                  const int *keys,
                  NDArrayHandle *outs,
                  int _priority);

// As `MXKVStorePull`, with strings for keys.
int MXKVStorePullEx(KVStoreHandle handle,
                    uint32_t count,
                    const char **keys,
                    NDArrayHandle *outs,
                    int _priority);

// Copies stored values out.
int MXKVStorePullWithSparse(KVStoreHandle handle,
                            uint32_t count,
                            const int *keys,
                            NDArrayHandle *outs,
                            int _priority,
                            bool ignore_sparse);

// As `MXKVStorePullWithSparse`, with strings for keys.
int MXKVStorePullWithSparseEx(KVStoreHandle handle,
                              uint32_t count,
                              const char **keys,
                              NDArrayHandle *outs,
                              int _priority,
                              bool ignore_sparse);

// Copies some rows of row-sparse values out.
int MXKVStorePullRowSparse(KVStoreHandle handle,
                           uint32_t count,
                           const int *keys,
                           NDArrayHandle *outs,
                           const NDArrayHandle *rows,
                           int _priority);

// As `MXKVStorePullRowSparse`, with strings for keys.
int MXKVStorePullRowSparseEx(KVStoreHandle handle,
                             uint32_t count,
                             const char **keys,
                             NDArrayHandle *outs,
                             const NDArrayHandle *rows,
                             int _priority);

// A push, then a pull.
int MXKVStorePushPull(KVStoreHandle handle,
                      uint32_t count,
                      const int *keys,
                      uint32_t num_outs,
                      const int *out_keys,
                      NDArrayHandle *values,
                      NDArrayHandle *outs,
                      int _priority);

// As `MXKVStorePushPull`, with strings for keys.
int MXKVStorePushPullEx(KVStoreHandle handle,
                        uint32_t count,
                        const char **keys,
                        uint32_t num_outs,
                        const char **out_keys,
                        NDArrayHandle *values,
                        NDArrayHandle *outs,
                        int _priority);

// Initialises keys, then pulls them.
int MXKVStoreBroadcast(KVStoreHandle handle,
                       uint32_t count,
                       const int *keys,
                       uint32_t num_outs,
                       const int *out_keys,
                       NDArrayHandle *values,
                       NDArrayHandle *outs,
                       int _priority);

// As `MXKVStoreBroadcast`, with strings for keys.
int MXKVStoreBroadcastEx(KVStoreHandle handle,
                         uint32_t count,
                         const char **keys,
                         uint32_t num_outs,
                         const char **out_keys,
                         NDArrayHandle *values,
                         NDArrayHandle *outs,
                         int _priority);

// Sets what a push does in place of overwriting the stored value.
int MXKVStoreSetUpdater(KVStoreHandle handle, MXKVStoreUpdater updater, void *context);

// As `MXKVStoreSetUpdater`, for both kinds of key.
int MXKVStoreSetUpdaterEx(KVStoreHandle handle,
                          MXKVStoreUpdater by_number,
                          MXKVStoreStrUpdater by_name,
                          void *context);

// The type that the store was made with.
int MXKVStoreGetType(KVStoreHandle handle, const char **out);

// 0: this process is the only worker.
int MXKVStoreGetRank(KVStoreHandle handle, int *out);

// 1: this process is the only worker.
int MXKVStoreGetGroupSize(KVStoreHandle handle, int *out);

// Returns at once, since there are no other workers.
int MXKVStoreBarrier(KVStoreHandle handle);

// 1.
int MXKVStoreIsWorkerNode(int *out);

// 0.
int MXKVStoreIsServerNode(int *out);

// 0.
int MXKVStoreIsSchedulerNode(int *out);

// Not implemented.
int MXAggregateProfileStatsPrint(const char**, int);

// Not implemented.
int MXAggregateProfileStatsPrintEx(const char**, int, int, int, int);

// Not implemented.
int MXBuildSubgraphByOpNames(SymbolHandle, const char*, uint32_t, const char**, SymbolHandle*);

// Not implemented.
int MXDataIterBeforeFirst(DataIterHandle);

// Not implemented.
int MXDataIterCreateIter(DataIterCreator, uint32_t, const char**, const char**, DataIterHandle*);

// Not implemented.
int MXDataIterFree(DataIterHandle);

// Not implemented.
int MXDataIterGetData(DataIterHandle, NDArrayHandle*);

// Not implemented.
int MXDataIterGetIndex(DataIterHandle, uint64_t**, uint64_t*);

// Not implemented.
int MXDataIterGetLabel(DataIterHandle, NDArrayHandle*);

// Not implemented.
int MXDataIterGetPadNum(DataIterHandle, int*);

// Not implemented.
int MXDataIterNext(DataIterHandle, int*);

// Not implemented.
int MXDumpProcessProfile(int, int, KVStoreHandle);

// Not implemented.
int MXDumpProfile(int);

// Not implemented.
int MXEnginePushAsync(EngineAsyncFunc,
                      void*,
                      EngineFuncParamDeleter,
                      ContextHandle,
                      EngineVarHandle,
                      int,
                      EngineVarHandle,
                      int,
                      EngineFnPropertyHandle,
                      int,
                      const char*,
                      bool);

// Not implemented.
int MXEnginePushAsyncND(EngineAsyncFunc,
                        void*,
                        EngineFuncParamDeleter,
                        ContextHandle,
                        NDArrayHandle*,
                        int,
                        NDArrayHandle*,
                        int,
                        EngineFnPropertyHandle,
                        int,
                        const char*,
                        bool);

// Not implemented.
int MXEnginePushSync(EngineSyncFunc,
                     void*,
                     EngineFuncParamDeleter,
                     ContextHandle,
                     EngineVarHandle,
                     int,
                     EngineVarHandle,
                     int,
                     EngineFnPropertyHandle,
                     int,
                     const char*);

// Not implemented.
int MXEnginePushSyncND(EngineSyncFunc,
                       void*,
                       EngineFuncParamDeleter,
                       ContextHandle,
                       NDArrayHandle*,
                       int,
                       NDArrayHandle*,
                       int,
                       EngineFnPropertyHandle,
                       int,
                       const char*);

// Not implemented.
int MXExecutorGetOptimizedSymbol(ExecutorHandle, SymbolHandle*);

// Not implemented.
int MXFuncDescribe(FunctionHandle, uint32_t*, uint32_t*, uint32_t*, int*);

// Not implemented.
int MXFuncGetInfo(FunctionHandle,
                  const char**,
                  const char**,
                  uint32_t*,
                  const char***,
                  const char***,
                  const char***,
                  const char**);

// Not implemented.
int MXFuncInvoke(FunctionHandle, NDArrayHandle*, float*, NDArrayHandle*);

// Not implemented.
int MXFuncInvokeEx(FunctionHandle, NDArrayHandle*, float*, NDArrayHandle*, int, char**, char**);

// Not implemented.
int MXGenAtomicSymbolFromSymbol(SymbolHandle, SymbolHandle*);

// Not implemented.
int MXGenBackendSubgraph(SymbolHandle, const char*, SymbolHandle*);

// Not implemented.
int MXGetFunction(const char*, FunctionHandle*);

// Not implemented.
int MXGetGPUMemoryInformation(int, int*, int*);

// Not implemented.
int MXInitPSEnv(uint32_t, const char**, const char**);

// Not implemented.
int MXKVStoreGetNumDeadNode(KVStoreHandle, int, int*, int);

// Not implemented.
int MXKVStoreRunServer(KVStoreHandle, MXKVStoreServerController, void*);

// Not implemented.
int MXKVStoreSendCommmandToServers(KVStoreHandle, int, const char*);

// Not implemented.
int MXKVStoreSetBarrierBeforeExit(KVStoreHandle, int);

// Not implemented.
int MXKVStoreSetGradientCompression(KVStoreHandle, uint32_t, const char**, const char**);

// Not implemented.
int MXLoadLib(const char*, uint32_t);

// Not implemented.
int MXNetFuncCall(MXNetFunctionHandle, void*, int*, int, void*, int*);

// Not implemented.
int MXNetFuncFree(MXNetFunctionHandle);

// Not implemented.
int MXNetFuncGetGlobal(const char*, MXNetFunctionHandle*);

// Not implemented.
int MXNetObjectFree(MXNetObjectHandle);

// Not implemented.
int MXOptimizeForBackend(SymbolHandle,
                         const char*,
                         int,
                         SymbolHandle*,
                         uint32_t,
                         NDArrayHandle*,
                         uint32_t,
                         NDArrayHandle*,
                         uint32_t,
                         const char**,
                         const char**,
                         uint32_t,
                         const char**,
                         const int64_t*,
                         const uint32_t*,
                         uint32_t,
                         const char**,
                         const int*,
                         uint32_t,
                         const char**,
                         const int*,
                         bool,
                         int*,
                         NDArrayHandle**,
                         char***,
                         int*,
                         NDArrayHandle**,
                         char***);

// Not implemented.
int MXPredSetMonitorCallback(PredictorHandle, PredMonitorCallback, void*, bool);

// Not implemented.
int MXProcessProfilePause(int, int, KVStoreHandle);

// Not implemented.
int MXProfileAdjustCounter(ProfileHandle, int64_t);

// Not implemented.
int MXProfileCreateCounter(ProfileHandle, const char*, ProfileHandle*);

// Not implemented.
int MXProfileCreateDomain(const char*, ProfileHandle*);

// Not implemented.
int MXProfileCreateEvent(const char*, ProfileHandle*);

// Not implemented.
int MXProfileCreateFrame(ProfileHandle, const char*, ProfileHandle*);

// Not implemented.
int MXProfileCreateTask(ProfileHandle, const char*, ProfileHandle*);

// Not implemented.
int MXProfileDestroyHandle(ProfileHandle);

// Not implemented.
int MXProfileDurationStart(ProfileHandle);

// Not implemented.
int MXProfileDurationStop(ProfileHandle);

// Not implemented.
int MXProfilePause(int);

// Not implemented.
int MXProfileSetCounter(ProfileHandle, uint64_t);

// Not implemented.
int MXProfileSetMarker(ProfileHandle, const char*, const char*);

// Not implemented.
int MXQuantizeSymbol(SymbolHandle,
                     SymbolHandle*,
                     const int*,
                     uint32_t,
                     const char**,
                     uint32_t,
                     const char**,
                     uint32_t,
                     const char**,
                     const char*,
                     bool,
                     const char*,
                     const char*,
                     uint32_t*,
                     const char***);

// Not implemented.
int MXReducePrecisionSymbol(SymbolHandle,
                            SymbolHandle*,
                            uint32_t,
                            const int*,
                            uint32_t,
                            const int*,
                            const int*,
                            int,
                            uint32_t,
                            uint32_t,
                            uint32_t,
                            uint32_t,
                            uint32_t,
                            uint32_t,
                            const char**,
                            const char**,
                            const char**,
                            const char**,
                            const char**,
                            const char**,
                            const char**,
                            const char**,
                            const char**);

// Not implemented.
int MXRemoveSubgraphPropertyOpNames(const char*);

// Not implemented.
int MXRemoveSubgraphPropertyOpNamesV2(const char*);

// Not implemented.
int MXRtcCreate(char*,
                uint32_t,
                uint32_t,
                char**,
                char**,
                NDArrayHandle*,
                NDArrayHandle*,
                char*,
                RtcHandle*);

// Not implemented.
int MXRtcCudaKernelCall(CudaKernelHandle,
                        int,
                        void**,
                        uint32_t,
                        uint32_t,
                        uint32_t,
                        uint32_t,
                        uint32_t,
                        uint32_t,
                        uint32_t);

// Not implemented.
int MXRtcCudaKernelCreate(CudaModuleHandle, const char*, int, int*, int*, int*, CudaKernelHandle*);

// Not implemented.
int MXRtcCudaKernelFree(CudaKernelHandle);

// Not implemented.
int MXRtcCudaModuleCreate(const char*, int, const char**, int, const char**, CudaModuleHandle*);

// Not implemented.
int MXRtcCudaModuleFree(CudaModuleHandle);

// Not implemented.
int MXRtcFree(RtcHandle);

// Not implemented.
int MXRtcPush(RtcHandle,
              uint32_t,
              uint32_t,
              NDArrayHandle*,
              NDArrayHandle*,
              uint32_t,
              uint32_t,
              uint32_t,
              uint32_t,
              uint32_t,
              uint32_t);

// Not implemented.
int MXSetCalibTableToQuantizedSymbol(SymbolHandle,
                                     uint32_t,
                                     const char**,
                                     const float*,
                                     const float*,
                                     SymbolHandle*);

// Not implemented.
int MXSetProcessProfilerConfig(int, const char*const *, const char*const *, KVStoreHandle);

// Not implemented.
int MXSetProcessProfilerState(int, int, KVStoreHandle);

// Not implemented.
int MXSetProfilerConfig(int, const char*const *, const char*const *);

// Not implemented.
int MXSetProfilerState(int);

// Not implemented.
int MXSetSubgraphPropertyOpNames(const char*, uint32_t, const char**);

// Not implemented.
int MXSetSubgraphPropertyOpNamesV2(const char*, uint32_t, const char**);

// Not implemented.
int MXSymbolGrad(SymbolHandle, uint32_t, const char**, SymbolHandle*);

// Not implemented.
int MXTVMBridge(void*);

// Not implemented.
int NNAddControlDeps(SymbolHandle, SymbolHandle);

// Not implemented.
int NNGraphApplyPasses(GraphHandle, uint32_t, const char**, GraphHandle*);

// Not implemented.
int NNGraphCreate(SymbolHandle, GraphHandle*);

// Not implemented.
int NNGraphFree(GraphHandle);

// Not implemented.
int NNGraphGetJSONAttr(GraphHandle, const char*, const char**, int*);

// Not implemented.
int NNGraphGetSymbol(GraphHandle, SymbolHandle*);

// Not implemented.
int NNGraphSetJSONAttr(GraphHandle, const char*, const char*);

// Not implemented.
int NNSymbolGetAttr(SymbolHandle, const char*, const char**, int*);

// Not implemented.
int NNSymbolGetChildren(SymbolHandle, SymbolHandle*);

// Not implemented.
int NNSymbolGetInternals(SymbolHandle, SymbolHandle*);

// Not implemented.
int NNSymbolGetNumOutputs(SymbolHandle, uint32_t*);

// Not implemented.
int NNSymbolGetOutput(SymbolHandle, uint32_t, SymbolHandle*);

// Not implemented.
int NNSymbolListAttrs(SymbolHandle, int, uint32_t*, const char***);

// Not implemented.
int NNSymbolListInputVariables(SymbolHandle, int, uint32_t*, SymbolHandle**);

// Not implemented.
int NNSymbolListOutputNames(SymbolHandle, uint32_t*, const char***);

// Not implemented.
int NNSymbolPrint(SymbolHandle, const char**);

// Not implemented.
int NNSymbolSetAttrs(SymbolHandle, uint32_t, const char**, const char**);

// Not implemented.
int NNGraphSetNodeEntryListAttr_(GraphHandle, const char*, SymbolHandle);

// Has each forward pass call `callback` with the name and a new handle of each node's results.
int MXExecutorSetMonitorCallback(ExecutorHandle handle,
                                 ExecutorMonitorCallback callback,
                                 void *own);

// As `MXExecutorSetMonitorCallback`. With `monitor_all`, it sees each node's inputs first.
int MXExecutorSetMonitorCallbackEX(ExecutorHandle handle,
                                   ExecutorMonitorCallback callback,
                                   void *own,
                                   bool monitor_all);

// As `MXExecutorSetMonitorCallbackEX`, for a plan. The callback also gets the operator's name.
int MXCachedOpRegisterOpHook(NDArrayHandle handle,
                             CachedOpMonitorCallback callback,
                             bool monitor_all);

// The same as `MXListAllOpNames`.
int NNListAllOpNames(uint32_t *count, const char ***out);

// The same as `MXSymbolListAtomicSymbolCreators`.
int NNListUniqueOps(uint32_t *count, AtomicSymbolCreator **out);

// As `MXSymbolGetAtomicSymbolInfo`.
int NNGetOpInfo(AtomicSymbolCreator creator,
                const char **name,
                const char **summary,
                uint32_t *count,
                const char ***names,
                const char ***types,
                const char ***descriptions,
                const char **return_type);

// The same as `MXSymbolCreateAtomicSymbol`.
int NNSymbolCreateAtomicSymbol(AtomicSymbolCreator creator,
                               uint32_t count,
                               const char **keys,
                               const char **values,
                               SymbolHandle *out);

// The same as `MXSymbolCreateVariable`.
int NNSymbolCreateVariable(const char *name, SymbolHandle *out);

// The same as `MXSymbolCreateGroup`.
int NNSymbolCreateGroup(uint32_t count, SymbolHandle *handles, SymbolHandle *out);

// The same as `MXSymbolCompose`.
int NNSymbolCompose(SymbolHandle handle,
                    const char *name,
                    uint32_t count,
                    const char **keys,
                    SymbolHandle *inputs);

// The same as `MXSymbolFree`.
int NNSymbolFree(SymbolHandle handle);

// The same as `MXSymbolCopy`.
int NNSymbolCopy(SymbolHandle handle, SymbolHandle *out);

// The names of all the variables (0), the arguments (1) or the auxiliary states (2).
int NNSymbolListInputNames(SymbolHandle handle, int option, uint32_t *count, const char ***out);

// Loads a model from its JSON and the contents of its parameter file, for inputs of these shapes.
int MXPredCreate(const char *json,
                 const void *parameters,
                 int size,
                 int dev_type,
                 int dev_id,
                 uint32_t count,
                 const char **keys,
                 const uint32_t *offsets,
                 const uint32_t *extents,
                 PredictorHandle *out);

// As `MXPredCreate`, with the outputs of the named nodes.
int MXPredCreatePartialOut(const char *json,
                           const void *parameters,
                           int size,
                           int dev_type,
                           int dev_id,
                           uint32_t count,
                           const char **keys,
                           const uint32_t *offsets,
                           const uint32_t *extents,
                           uint32_t num_outputs,
                           const char **outputs,
                           PredictorHandle *out);

// As `MXPredCreate`, with dtypes for some inputs.
int MXPredCreateEx(const char *json,
                   const void *parameters,
                   int size,
                   int dev_type,
                   int dev_id,
                   uint32_t count,
                   const char **keys,
                   const uint32_t *offsets,
                   const uint32_t *extents,
                   uint32_t num_dtypes,
                   const char **dtype_keys,
                   const int *dtypes,
                   PredictorHandle *out);

// As `MXPredCreate`, with a handle for each thread. They share the parameters.
int MXPredCreateMultiThread(const char *json,
                            const void *parameters,
                            int size,
                            int dev_type,
                            int dev_id,
                            uint32_t count,
                            const char **keys,
                            const uint32_t *offsets,
                            const uint32_t *extents,
                            int num_threads,
                            PredictorHandle *out);

// A new handle on the same model, for inputs of other shapes.
int MXPredReshape(uint32_t count,
                  const char **keys,
                  const uint32_t *offsets,
                  const uint32_t *extents,
                  PredictorHandle handle,
                  PredictorHandle *out);

// Frees a handle.
int MXPredFree(PredictorHandle handle);

// Sets an input from `size` floats.
int MXPredSetInput(PredictorHandle handle, const char *key, const float *data, uint32_t size);

// Computes the outputs.
int MXPredForward(PredictorHandle handle);

// Step 0 is the whole of `MXPredForward`, and leaves no others.
int MXPredPartialForward(PredictorHandle handle, int step, int *steps_left);

// An output's shape. One that depends on the data is known after `MXPredForward`.
int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t **out, uint32_t *ndim);

// The code of an output's dtype.
int MXPredGetOutputType(PredictorHandle handle, uint32_t index, int *out);

// Waits for an output, and copies it out as `size` floats.
int MXPredGetOutput(PredictorHandle handle, uint32_t index, float *data, uint32_t size);

// Reads the contents of a file of arrays, such as a mean image.
int MXNDListCreate(const char *bytes, int size, NDListHandle *out, uint32_t *count);

// One of the arrays, which lasts as long as the list.
int MXNDListGet(NDListHandle handle,
                uint32_t index,
                const char **key,
                const float **data,
                const uint32_t **shape,
                uint32_t *ndim);

// Frees a list.
int MXNDListFree(NDListHandle handle);

// Whether NumPy's shapes are off (0), on for this thread (1) or on for all (2).
int MXIsNumpyShape(int *out);

// Sets what `MXIsNumpyShape` gives.
int MXSetIsNumpyShape(int mode, int *previous);

// Waits for all work. From then on, what a client has lent is not released.
int MXNotifyShutdown(void);

// The version of MXNet whose ABI this is: 10901.
int MXGetVersion(int *out);

// The options of MXNet's build, and whether this library acts as if it had each.
int MXLibInfoFeatures(const struct LibFeature **out, size_t *count);

// Seeds the random numbers of every device.
int MXRandomSeed(int seed);

// The same as `MXRandomSeed`, since all devices draw from one sequence.
int MXRandomSeedContext(int seed, int _dev_type, int _dev_id);

// A variable of the environment, or null.
int MXGetEnv(const char *name, const char **out);

// Sets a variable of the environment, or removes it if `value` is null.
int MXSetEnv(const char *name, const char *value);

// The number of GPUs.
int MXGetGPUCount(int *out);

// The free and the total bytes of a GPU.
int MXGetGPUMemoryInformation64(int number, uint64_t *free, uint64_t *total);

// Gives a GPU's unused memory back to its driver.
int MXStorageEmptyCache(int dev_type, int dev_id);

// Remembers the size and does no more, since ndweave groups work by itself.
int MXEngineSetBulkSize(int size, int *previous);

// Does nothing, since ndweave does not use OpenMP. `NDWEAVE_THREADS` sets its threads.
int MXSetNumOMPThreads(int _count);

// Lists no functions: operators have replaced them.
int MXListFunctions(uint32_t *count, FunctionHandle **out);

// Lists no packed functions.
int MXNetFuncListGlobalNames(int *count, const char ***out);

// The iterators that clients need to find in order to load. None can be made.
int MXListDataIters(uint32_t *count, DataIterCreator **out);

// The name of an iterator.
int MXDataIterGetIterInfo(DataIterCreator creator,
                          const char **name,
                          const char **description,
                          uint32_t *count,
                          const char ***names,
                          const char ***types,
                          const char ***descriptions);

// Starts a file. It replaces an old one only when the writer is freed.
int MXRecordIOWriterCreate(const char *path, RecordIOHandle *out);

// Finishes the file, and frees the writer.
int MXRecordIOWriterFree(RecordIOHandle handle);

// Adds a record.
int MXRecordIOWriterWriteRecord(RecordIOHandle handle, const char *bytes, size_t size);

// The byte at which the next record will start.
int MXRecordIOWriterTell(RecordIOHandle handle, size_t *out);

// Opens a file.
int MXRecordIOReaderCreate(const char *path, RecordIOHandle *out);

// Frees a reader.
int MXRecordIOReaderFree(RecordIOHandle handle);

// The next record, which lasts until the reader's next one, or null at the end.
int MXRecordIOReaderReadRecord(RecordIOHandle handle, const char **out, size_t *size);

// Moves to the start of a record.
int MXRecordIOReaderSeek(RecordIOHandle handle, size_t position);

// The byte at which the next record starts.
int MXRecordIOReaderTell(RecordIOHandle handle, size_t *out);

// Every name that MXNet 1.9.1 has for an operator, implemented or not.
int MXListAllOpNames(uint32_t *count, const char ***out);

// The operator with this name or alias.
int NNGetOpHandle(const char *name, AtomicSymbolCreator *out);

// Each of MXNet's operators, once.
int MXSymbolListAtomicSymbolCreators(uint32_t *count, AtomicSymbolCreator **out);

// An operator's main name.
int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator creator, const char **name);

// An operator's description and arguments. `return_type` may be null.
int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator creator,
                                const char **name,
                                const char **summary,
                                uint32_t *count,
                                const char ***names,
                                const char ***types,
                                const char ***descriptions,
                                const char **key_var_num_args,
                                const char **return_type);

// Waits for the array, and gives the numbers by which another process can map it while this
// handle lives. An array that is not in shared memory is copied there, and the numbers of a copy
// last only until the next such call on the handle.
int MXNDArrayGetSharedMemHandle(NDArrayHandle handle, int *pid, int *id);

// The old form of `MXNDArrayCreateFromSharedMemEx`.
int MXNDArrayCreateFromSharedMem(int pid,
                                 int id,
                                 const uint32_t *extents,
                                 uint32_t ndim,
                                 int type_code,
                                 NDArrayHandle *out);

// Maps another process's array. `id` is what that was given, or a copy of the descriptor that has
// been sent here, which the array then owns.
int MXNDArrayCreateFromSharedMemEx(int pid,
                                   int id,
                                   const int *extents,
                                   int ndim,
                                   int type_code,
                                   NDArrayHandle *out);

// Makes sparse zeros. Indices are always int64, and take their lengths from what is copied in.
int MXNDArrayCreateSparseEx(int storage_type,
                            const uint32_t *extents,
                            uint32_t ndim,
                            int dev_type,
                            int dev_id,
                            int _delay_alloc,
                            int type_code,
                            uint32_t _num_aux,
                            int *_aux_types,
                            uint32_t *_aux_ndims,
                            const uint32_t *_aux_shapes,
                            NDArrayHandle *out);

// As `MXNDArrayCreateSparseEx`, with wide extents.
int MXNDArrayCreateSparseEx64(int storage_type,
                              const int64_t *extents,
                              int ndim,
                              int dev_type,
                              int dev_id,
                              int _delay_alloc,
                              int type_code,
                              uint32_t _num_aux,
                              int *_aux_types,
                              int *_aux_ndims,
                              const int64_t *_aux_shapes,
                              NDArrayHandle *out);

// The dtype of an array of indices: `indptr` is 0 and `indices` 1, or 0 if row-sparse.
int MXNDArrayGetAuxType(NDArrayHandle handle, uint32_t index, int *out);

// A copy of an array of indices.
int MXNDArrayGetAuxNDArray(NDArrayHandle handle, uint32_t index, NDArrayHandle *out);

// A copy of the stored values.
int MXNDArrayGetDataNDArray(NDArrayHandle handle, NDArrayHandle *out);

// Fails if a sparse array's structure is not valid. The check is always the full one.
int MXNDArraySyncCheckFormat(NDArrayHandle handle, bool _full_check);

// Copies a part of a sparse array to a dense one, or the reverse; -1 is the values. A sparse
// target changes once it has been given each of its parts.
int MXNDArraySyncCopyFromNDArray(NDArrayHandle target, NDArrayHandle source, int index);

// A new handle to each variable of the graph.
int MXSymbolGetInputSymbols(SymbolHandle handle, SymbolHandle **out, int *count);

// Puts variables in the place of all that lies outside the first output's `__subgraph_name__`, and
// gives a new handle to what each of them stands for.
int MXSymbolCutSubgraph(SymbolHandle handle, SymbolHandle **out, int *count);

// An operator with attributes, which `MXSymbolCompose` gives a name and inputs.
int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator creator,
                               uint32_t count,
                               const char **keys,
                               const char **values,
                               SymbolHandle *out);

// Gives an operator its inputs, or replaces variables of a graph. `name` and `keys` may be null.
int MXSymbolCompose(SymbolHandle handle,
                    const char *name,
                    uint32_t count,
                    const char **keys,
                    SymbolHandle *inputs);

// An input.
int MXSymbolCreateVariable(const char *name, SymbolHandle *out);

// The outputs of all these symbols.
int MXSymbolCreateGroup(uint32_t count, SymbolHandle *handles, SymbolHandle *out);

// A copy that shares no node.
int MXSymbolCopy(SymbolHandle handle, SymbolHandle *out);

// Another handle to the same nodes.
int MXShallowCopySymbol(SymbolHandle handle, SymbolHandle *out);

// Frees a handle, which may be null.
int MXSymbolFree(SymbolHandle handle);

// Reads a path or a URL.
int MXSymbolCreateFromFile(const char *path, SymbolHandle *out);

// Reads JSON from any version of MXNet.
int MXSymbolCreateFromJSON(const char *json, SymbolHandle *out);

// Writes a path or a URL.
int MXSymbolSaveToFile(SymbolHandle handle, const char *path);

// JSON that MXNet reads.
int MXSymbolSaveToJSON(SymbolHandle handle, const char **out);

// A description for people, which is the JSON: that has a line for each node.
int MXSymbolPrint(SymbolHandle handle, const char **out);

// A copy without the casts of automatic mixed precision.
int MXSymbolRemoveAmpCast(SymbolHandle handle, SymbolHandle *out);

// The node's name, unless the outputs come from several.
int MXSymbolGetName(SymbolHandle handle, const char **out, int *success);

// One of the node's attributes, if it has that one.
int MXSymbolGetAttr(SymbolHandle handle, const char *key, const char **out, int *success);

// Sets the node's name, or an attribute that its operator does not read.
int MXSymbolSetAttr(SymbolHandle handle, const char *key, const char *value);

// `count` pairs of `node$key` and value, for every node.
int MXSymbolListAttr(SymbolHandle handle, uint32_t *count, const char ***out);

// `count` pairs of key and value, for the node alone.
int MXSymbolListAttrShallow(SymbolHandle handle, uint32_t *count, const char ***out);

// The variables, without the auxiliary states.
int MXSymbolListArguments(SymbolHandle handle, uint32_t *count, const char ***out);

// The variables that operators change, such as running means.
int MXSymbolListAuxiliaryStates(SymbolHandle handle, uint32_t *count, const char ***out);

// The names of the outputs.
int MXSymbolListOutputs(SymbolHandle handle, uint32_t *count, const char ***out);

// The number of outputs.
int MXSymbolGetNumOutputs(SymbolHandle handle, uint32_t *out);

// One of the outputs.
int MXSymbolGetOutput(SymbolHandle handle, uint32_t index, SymbolHandle *out);

// The outputs of every node.
int MXSymbolGetInternals(SymbolHandle handle, SymbolHandle *out);

// The inputs of the nodes that make the outputs.
int MXSymbolGetChildren(SymbolHandle handle, SymbolHandle *out);

// What orders the work on an array's memory. It keeps that memory alive.
int NDWNDArrayGetVar(NDArrayHandle handle, NDWVarHandle *out);

// Frees a handle, which may be null.
int NDWVarFree(NDWVarHandle handle);

// Queues `work`, to run on any thread after the earlier work on these variables and before the
// later work. It may call `MXNDArrayGetData` on their arrays. If it fails, so does the next wait for
// what it writes, which then has its old values. `release`, unless it is null, gets `context` once,
// whether or not `work` has run.
int NDWPushTask(NDWTask work,
                void *context,
                NDWRelease release,
                int num_reads,
                const NDWVarHandle *reads,
                int num_writes,
                const NDWVarHandle *writes);

// A view of the rows from `begin` up to `end`.
int MXNDArraySlice(NDArrayHandle handle, uint32_t begin, uint32_t end, NDArrayHandle *out);

// As `MXNDArraySlice`, with wide positions.
int MXNDArraySlice64(NDArrayHandle handle, int64_t begin, int64_t end, NDArrayHandle *out);

// A view of one row.
int MXNDArrayAt(NDArrayHandle handle, uint32_t index, NDArrayHandle *out);

// As `MXNDArrayAt`, with a wide position.
int MXNDArrayAt64(NDArrayHandle handle, int64_t index, NDArrayHandle *out);

// A view in another shape.
int MXNDArrayReshape(NDArrayHandle handle, int ndim, int *dims, NDArrayHandle *out);

// A view in the shape that the codes of the `Reshape` operator describe.
int MXNDArrayReshape64(NDArrayHandle handle,
                       int ndim,
                       int64_t *dims,
                       bool reverse,
                       NDArrayHandle *out);

// A view that autograd takes for a constant.
int MXNDArrayDetach(NDArrayHandle handle, NDArrayHandle *out);

// A view of the array's leading bytes, in another shape and dtype.
int NDWNDArrayAsArray(NDArrayHandle handle,
                      const int64_t *extents,
                      int ndim,
                      int type_code,
                      NDArrayHandle *out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NDWEAVE_C_API_H */

// The last arguments that MXNet lets C++ leave out.
#if defined(__cplusplus) && !defined(NDWEAVE_C_API_DEFAULTS)
#define NDWEAVE_C_API_DEFAULTS
extern "C" {
int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator, const char **, const char **, uint32_t *,
                                const char ***, const char ***, const char ***, const char **,
                                const char ** = NULL);
int MXFuncGetInfo(FunctionHandle, const char **, const char **, uint32_t *, const char ***,
                  const char ***, const char ***, const char ** = NULL);
int MXCreateCachedOpEX(SymbolHandle, int, const char **, const char **, CachedOpHandle *,
                       bool = false);
int MXKVStoreGetNumDeadNode(KVStoreHandle, int, int *, int = 60);
}
#endif
