// The conventions of the C ABI that MXNet's Python package does not exercise.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const float VALUES[] = {1, 2, 3, 4, 5, 6};
static const uint32_t SHAPE[] = {2, 3};

static NDArrayHandle matrix(int dev_type) {
  NDArrayHandle a;
  OK(MXNDArrayCreate(SHAPE, 2, dev_type, 0, 0, &a));
  OK(MXNDArraySyncCopyFromCPU(a, VALUES, 6));
  return a;
}

static float last(NDArrayHandle a) {
  float values[6];
  OK(MXNDArraySyncCopyToCPU(a, values, 6));
  return values[5];
}

static OpHandle op(const char *name) {
  OpHandle handle;
  OK(NNGetOpHandle(name, &handle));
  return handle;
}

static void invoking(void) {
  NDArrayHandle a = matrix(1), pair[] = {a, a}, *results = NULL, none, *target = &none;
  int count = 0, code;
  const int *storages;
  OK(MXImperativeInvokeEx(op("_plus"), 2, pair, &count, &results, 0, NULL, NULL, &storages));
  CHECK(count == 1 && storages[0] == 0 && last(results[0]) == 12);
  OK(MXNDArrayFree(results[0]));
  CHECK(op("_plus") == op("elemwise_add"));

  results = pair;
  OK(MXImperativeInvoke(op("elemwise_mul"), 2, pair, &count, &results, 0, NULL, NULL));
  CHECK(results == pair && last(a) == 36);

  OK(MXNDArrayCreateNone(&none));
  OK(MXNDArrayGetDType(none, &code));
  CHECK(code == -1);
  const char *key = "shape", *value = "(np.int64(3), 2L)", *wrong = "shap";
  FAILS(MXImperativeInvoke(op("Reshape"), 1, &a, &count, &target, 1, &wrong, &value), "`shap`");
  OK(MXImperativeInvoke(op("Reshape"), 1, &a, &count, &target, 1, &key, &value));
  const int *extents;
  OK(MXNDArrayGetShapeEx(none, &code, &extents));
  CHECK(code == 2 && extents[0] == 3 && extents[1] == 2);
  FAILS(MXImperativeInvoke(op("relu"), 1, &a, &count, &target, 0, NULL, NULL), "(3, 2)");
  FAILS(MXImperativeInvoke(op("_NDArray"), 1, &a, &count, &target, 0, NULL, NULL),
        "not implemented");
  FAILS(MXNDArraySyncCopyFromCPU(a, VALUES, 5), "6 elements");
  FAILS(MXLoadLib("library", 0), "MXLoadLib: this is not implemented");
  OK(MXNDArrayFree(a) | MXNDArrayFree(none) | MXNDArrayFree(NULL));
}

static void old_forms(void) {
  NDArrayHandle none, wide;
  uint32_t rank;
  const uint32_t *extents;
  const int *signed_extents;
  int previous, signed_rank;
  const int64_t long_shape[] = {3000000000};
  OK(MXNDArrayCreateEx64(long_shape, 1, 1, 0, 1, 3, &wide));
  OK(MXNDArrayGetShape(wide, &rank, &extents));
  CHECK(rank == 1 && extents[0] == 3000000000u);
  FAILS(MXNDArrayGetShapeEx(wide, &signed_rank, &signed_extents), "Ex64");
  OK(MXNDArrayCreateNone(&none));
  OK(MXSetIsNumpyShape(1, &previous));
  OK(MXNDArrayGetShapeEx(none, &signed_rank, &signed_extents));
  CHECK(signed_rank == -1);
  FAILS(MXNDArrayGetShape(none, &rank, &extents), "cannot express -1");
  OK(MXSetIsNumpyShape(0, &previous));
  OK(MXNDArrayFree(none) | MXNDArrayFree(wide));

  SymbolHandle x, sum;
  const char *name = "x", *axis = "axis", *zero = "0", *write = "write";
  OK(MXSymbolCreateVariable("x", &x));
  OK(MXSymbolCreateAtomicSymbol(op("sum"), 1, &axis, &zero, &sum));
  OK(MXSymbolCompose(sum, "sum", 1, NULL, &x));
  const uint32_t offsets[] = {0, 2}, narrower[] = {2, 2}, *ranks[3], **shapes[3];
  uint32_t n[3];
  int complete;
#define LISTS n, ranks, shapes, n + 1, ranks + 1, shapes + 1, n + 2, ranks + 2, shapes + 2
  OK(MXSymbolInferShape(sum, 1, &name, offsets, SHAPE, LISTS, &complete));
  CHECK(complete && n[1] == 1 && ranks[1][0] == 1 && shapes[1][0][0] == 3);
  OK(MXSymbolInferShapePartial(sum, 0, NULL, NULL, NULL, LISTS, &complete));
  CHECK(ranks[1][0] == 0);
  OK(MXSetIsNumpyShape(1, &previous));
  FAILS(MXSymbolInferShapePartial(sum, 0, NULL, NULL, NULL, LISTS, &complete), "cannot express");
  OK(MXSetIsNumpyShape(0, &previous));

  ExecutorHandle bound, reshaped;
  NDArrayHandle *arguments, *gradients, *states, *outputs;
  int no_buffers = -1;
  OK(MXExecutorSimpleBind(sum, 1, 0, 0, NULL, NULL, NULL, 0, NULL, &write, 1, &name, SHAPE, offsets,
                          0, NULL, NULL, 0, NULL, NULL, 0, NULL, &no_buffers, NULL, NULL, NULL,
                          NULL, n, &arguments, &gradients, n + 1, &states, NULL, &bound));
  OK(MXNDArraySyncCopyFromCPU(arguments[0], VALUES, 6));
  OK(MXExecutorForward(bound, 1) | MXExecutorBackward(bound, 0, NULL));
  CHECK(last(gradients[0]) == 1);
  OK(MXNDArrayFree(arguments[0]) | MXNDArrayFree(gradients[0]));
  OK(MXExecutorReshape(0, 0, 1, 0, 0, NULL, NULL, NULL, 1, &name, narrower, offsets, n, &arguments,
                       &gradients, n + 1, &states, bound, &reshaped));
  OK(MXExecutorForward(reshaped, 0));
  OK(MXExecutorOutputs(reshaped, n, &outputs));
  float sums[2];
  OK(MXNDArraySyncCopyToCPU(outputs[0], sums, 2));
  CHECK(sums[0] == 1 + 3 && sums[1] == 2 + 4);
  OK(MXNDArrayFree(arguments[0]) | MXNDArrayFree(gradients[0]) | MXNDArrayFree(outputs[0]));
  OK(MXExecutorFree(bound) | MXExecutorFree(reshaped) | MXSymbolFree(x) | MXSymbolFree(sum));
}

static void sharing(void) {
  NDArrayHandle a = matrix(5), b;
  int pid, id, status;
  OK(MXNDArrayGetSharedMemHandle(a, &pid, &id));
  pid_t child = fork();
  if (child == 0) {
    const float nines[] = {9, 9, 9, 9, 9, 9};
    OK(MXNDArrayFree(a));
    OK(MXNDArrayCreateFromSharedMem(pid, id, SHAPE, 2, 0, &b));
    CHECK(last(b) == 6);
    OK(MXNDArraySyncCopyFromCPU(b, nines, 6));
    _exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0 && last(a) == 9);
  const int shape[] = {2, 3}, larger[] = {2, 4};
  FAILS(MXNDArrayCreateFromSharedMemEx(pid, id, larger, 2, 0, &b), "the segment has 24");
  OK(MXNDArrayFree(a));
  FAILS(MXNDArrayCreateFromSharedMemEx(pid, id, shape, 2, 0, &b), "no shared array");
}

int main(void) {
  invoking();
  old_forms();
  sharing();
  return MXNotifyShutdown();
}
