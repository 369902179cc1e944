// The time of a tiny add through the C ABI, with the freeing of its result.
#include <ndweave/c_api.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
  const uint32_t shape[] = {2, 3};
  const float values[] = {1, 2, 3, 4, 5, 6};
  const int calls = 200000;
  NDArrayHandle inputs[2];
  OpHandle add;
  int failed = NNGetOpHandle("broadcast_add", &add);
  for (int at = 0; at < 2; at++) {
    failed |= MXNDArrayCreate(shape, 2, 1, 0, 0, &inputs[at]);
    failed |= MXNDArraySyncCopyFromCPU(inputs[at], values, 6);
  }
  double best = 1e300;
  for (int round = 0; round < 5 && !failed; round++) {
    double start = now();
    for (int call = 0; call < calls && !failed; call++) {
      NDArrayHandle *results = NULL;
      int count = 0;
      // The wait makes sure that each sum is computed.
      failed = MXImperativeInvoke(add, 2, inputs, &count, &results, 0, NULL, NULL) ||
               MXNDArrayWaitToRead(results[0]) || MXNDArrayFree(results[0]);
    }
    double each = (now() - start) / calls;
    best = each < best ? each : best;
  }
  if (failed) return fprintf(stderr, "%s\n", MXGetLastError()), 1;
  printf("%.0f ns for a tiny add\n", best);
}
