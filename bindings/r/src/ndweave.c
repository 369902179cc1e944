// Arrays as external pointers. Values cross as row-major doubles; R/ndarray.R reorders them.
#include <R.h>
#include <Rinternals.h>
#include <ndweave/c_api.h>

enum { CPU = 1 };
enum { FLOAT32 = 0, FLOAT64 = 1, FLOAT16 = 2, INT64 = 6, UINT64 = 11, BFLOAT16 = 12 };

static void check(int status) {
  if (status != 0) Rf_error("%s", MXGetLastError());
}

static void finalise(SEXP array) {
  MXNDArrayFree(R_ExternalPtrAddr(array));
  R_ClearExternalPtr(array);
}

// R sees only a pointer, so it would let dead arrays fill the memory long before it collected them.
static const double ELEMENTS_PER_COLLECTION = 1 << 27;
static double elements_made;

static void count_elements(NDArrayHandle handle) {
  int storage, rank;
  const int64_t *extents;
  check(MXNDArrayGetStorageType(handle, &storage));
  check(MXNDArrayGetShapeEx64(handle, &rank, &extents));
  double size = storage == 0;
  for (int axis = 0; axis < rank; axis++) size *= (double)extents[axis];
  elements_made += size;
}

// This runs finalisers, which may call the library, so it comes before a call and never after.
static void make_room(void) {
  if (elements_made < ELEMENTS_PER_COLLECTION) return;
  elements_made = 0;
  R_gc();
}

static SEXP wrap(NDArrayHandle handle) {
  SEXP array = PROTECT(R_MakeExternalPtr(handle, Rf_install("MXNDArray"), R_NilValue));
  R_RegisterCFinalizer(array, finalise);
  Rf_setAttrib(array, R_ClassSymbol, PROTECT(Rf_mkString("MXNDArray")));
  count_elements(handle);
  UNPROTECT(2);
  return array;
}

static SEXP wrap_all(NDArrayHandle *handles, R_xlen_t count) {
  SEXP arrays = PROTECT(Rf_allocVector(VECSXP, count));
  for (R_xlen_t at = 0; at < count; at++) SET_VECTOR_ELT(arrays, at, wrap(handles[at]));
  UNPROTECT(1);
  return arrays;
}

static NDArrayHandle unwrap(SEXP array) {
  if (TYPEOF(array) != EXTPTRSXP || R_ExternalPtrTag(array) != Rf_install("MXNDArray"))
    Rf_error("expected an array from mx.nd.array");
  if (!R_ExternalPtrAddr(array)) Rf_error("an array does not outlast R; use mx.nd.save");
  return R_ExternalPtrAddr(array);
}

static NDArrayHandle *unwrap_all(SEXP arrays) {
  NDArrayHandle *handles = (NDArrayHandle *)R_alloc(Rf_length(arrays), sizeof *handles);
  for (int at = 0; at < Rf_length(arrays); at++) handles[at] = unwrap(VECTOR_ELT(arrays, at));
  return handles;
}

// Null for R's NULL.
static const char **texts(SEXP strings) {
  const char **all = (const char **)R_alloc(Rf_length(strings), sizeof *all);
  for (int at = 0; at < Rf_length(strings); at++)
    all[at] = Rf_translateCharUTF8(STRING_ELT(strings, at));
  return all;
}

static SEXP from_doubles(SEXP values, SEXP shape) {
  NDArrayHandle handle;
  make_room();
  check(MXNDArrayCreateEx((uint32_t *)INTEGER(shape), Rf_length(shape), CPU, 0, 1, FLOAT64,
                          &handle));
  SEXP array = PROTECT(wrap(handle));
  check(MXNDArraySyncCopyFromCPU(handle, REAL(values), XLENGTH(values)));
  UNPROTECT(1);
  return array;
}

static int dtype_of(SEXP array) {
  int dtype;
  check(MXNDArrayGetDType(unwrap(array), &dtype));
  return dtype;
}

static SEXP is_narrow(SEXP array) {
  int dtype = dtype_of(array);
  return Rf_ScalarLogical(dtype == FLOAT32 || dtype == FLOAT16 || dtype == BFLOAT16);
}

static SEXP is_wide_integer(SEXP array) {
  int dtype = dtype_of(array);
  return Rf_ScalarLogical(dtype == INT64 || dtype == UINT64);
}

static SEXP to_doubles(SEXP array, SEXP size) {
  if (dtype_of(array) != FLOAT64) Rf_error("expected an array of float64");
  SEXP values = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)Rf_asReal(size)));
  check(MXNDArraySyncCopyToCPU(unwrap(array), REAL(values), XLENGTH(values)));
  UNPROTECT(1);
  return values;
}

static SEXP shape_of(SEXP array) {
  int rank;
  const int *extents;
  check(MXNDArrayGetShapeEx(unwrap(array), &rank, &extents));
  SEXP shape = Rf_allocVector(INTSXP, rank > 0 ? rank : 0);
  for (int axis = 0; axis < rank; axis++) INTEGER(shape)[axis] = extents[axis];
  return shape;
}

static SEXP call_operator(SEXP name, SEXP inputs, SEXP keys, SEXP values) {
  OpHandle op;
  NDArrayHandle *results = NULL;
  int count = 0;
  make_room();
  check(NNGetOpHandle(texts(name)[0], &op));
  check(MXImperativeInvoke(op, Rf_length(inputs), unwrap_all(inputs), &count, &results,
                           Rf_length(keys), texts(keys), texts(values)));
  return wrap_all(results, count);
}

static SEXP load_file(SEXP path) {
  uint32_t count, name_count;
  NDArrayHandle *handles;
  const char **keys;
  make_room();
  check(MXNDArrayLoad(texts(path)[0], &count, &handles, &name_count, &keys));
  SEXP arrays = PROTECT(wrap_all(handles, count));
  SEXP names = PROTECT(Rf_allocVector(STRSXP, name_count));
  for (uint32_t at = 0; at < name_count; at++)
    SET_STRING_ELT(names, at, Rf_mkCharCE(keys[at], CE_UTF8));
  if (name_count > 0) Rf_setAttrib(arrays, R_NamesSymbol, names);
  UNPROTECT(2);
  return arrays;
}

static SEXP save_file(SEXP path, SEXP arrays) {
  const char **keys = texts(Rf_getAttrib(arrays, R_NamesSymbol));
  check(MXNDArraySave(texts(path)[0], Rf_length(arrays), unwrap_all(arrays), keys));
  return R_NilValue;
}

#define CALL(name, arguments) {"C_" #name, (DL_FUNC)name, arguments}

void R_init_ndweave(DllInfo *library) {
  static const R_CallMethodDef calls[] = {
      CALL(from_doubles, 2), CALL(to_doubles, 2), CALL(shape_of, 1), CALL(call_operator, 4),
      CALL(load_file, 1),    CALL(save_file, 2),  CALL(is_narrow, 1), CALL(is_wide_integer, 1),
      {NULL, NULL, 0}};
  R_registerRoutines(library, NULL, calls, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
}
