// A Predict program, on a layer whose answers are known: y = relu(x [[1, 2], [3, 4]]').
#include <mxnet/c_predict_api.h>

#include "check.h"

static const char *JSON =
    "{\"nodes\": [{\"op\": \"null\", \"name\": \"data\", \"inputs\": []},"
    "{\"op\": \"null\", \"name\": \"w\", \"inputs\": []},"
    "{\"op\": \"FullyConnected\", \"name\": \"fc\", \"inputs\": [[0, 0, 0], [1, 0, 0]],"
    " \"attrs\": {\"num_hidden\": \"2\", \"no_bias\": \"True\"}},"
    "{\"op\": \"relu\", \"name\": \"y\", \"inputs\": [[2, 0, 0]]}],"
    "\"arg_nodes\": [0, 1], \"heads\": [[3, 0, 0]]}";

static void expect(PredictorHandle model, uint32_t rows, float first, float second) {
  const float data[] = {3, -2, 0, 0};
  float result[4];
  uint32_t *shape, rank;
  OK(MXPredGetOutputShape(model, 0, &shape, &rank));
  CHECK(rank == 2 && shape[0] == rows && shape[1] == 2);
  FAILS(MXPredGetOutput(model, 0, result, 2 * rows), "MXPredForward");
  FAILS(MXPredSetInput(model, "image", data, 2 * rows), "there are data");
  OK(MXPredSetInput(model, "data", data, 2 * rows));
  OK(MXPredForward(model));
  OK(MXPredGetOutput(model, 0, result, 2 * rows));
  CHECK(result[0] == first && result[1] == second);
  FAILS(MXPredGetOutput(model, 1, result, 2 * rows), "no output 1");
  OK(MXPredFree(model));
}

int main(void) {
  const float weights[] = {1, 2, 3, 4}, *values;
  const uint32_t square[] = {2, 2}, row[] = {1, 2}, offsets[] = {0, 2}, *shape;
  const char *name = "arg:w", *input = "data", *layer = "fc", *file;
  NDArrayHandle w;
  size_t size;
  OK(MXNDArrayCreate(square, 2, 1, 0, 0, &w));
  OK(MXNDArraySyncCopyFromCPU(w, weights, 4));
  OK(NDWNDArraySaveToBuffer(1, &w, &name, &size, &file));
  OK(MXNDArrayFree(w));

  PredictorHandle model, other, each[2];
  OK(MXPredCreate(JSON, file, size, 1, 0, 1, &input, offsets, row, &model));
  OK(MXPredReshape(1, &input, offsets, square, model, &other));
  expect(model, 1, 0, 1);
  expect(other, 2, 0, 1);
  OK(MXPredCreatePartialOut(JSON, file, size, 1, 0, 1, &input, offsets, row, 1, &layer, &model));
  expect(model, 1, -1, 1);
  OK(MXPredCreateMultiThread(JSON, file, size, 1, 0, 1, &input, offsets, row, 2, each));
  expect(each[0], 1, 0, 1);
  expect(each[1], 1, 0, 1);
  FAILS(MXPredCreate(JSON, file, size - 9, 1, 0, 1, &input, offsets, row, &model), "MXNetError");

  NDListHandle list;
  uint32_t count, rank;
  OK(MXNDListCreate(file, size, &list, &count));
  OK(MXNDListGet(list, 0, &name, &values, &shape, &rank));
  CHECK(count == 1 && !strcmp(name, "arg:w") && values[3] == 4 && rank == 2 && shape[1] == 2);
  return MXNDListFree(list);
}
