// ndweave's arrays for C++17, on the C ABI alone. Link with -lmxnet.
//
// An NDArray is a value that refers to an array: copying it is cheap, and gives another name for
// the same elements. Copy() copies those. Failures are thrown as ndweave::Error.
#ifndef NDWEAVE_NDARRAY_HPP
#define NDWEAVE_NDARRAY_HPP

#include <charconv>
#include <functional>
#include <istream>
#include <map>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "c_api.h"

namespace ndweave {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class DType {
  kNone = -1, kFloat32, kFloat64, kFloat16, kUint8, kInt32, kInt8, kInt64, kBool,
  kInt16, kUint16, kUint32, kUint64, kBfloat16
};

enum class GradReq { kNull = 0, kWrite = 1, kAdd = 3 };

using Shape = std::vector<int64_t>;
// An operator's attributes, as MXNet writes them: {{"axis", "(0, 1)"}}.
using Attributes = std::map<std::string, std::string>;

struct Context {
  int dev_type = 1, dev_id = 0;

  static Context CPU(int id = 0) { return {1, id}; }
  static Context GPU(int id = 0) { return {2, id}; }
  static Context CPUPinned(int id = 0) { return {3, id}; }
  static Context CPUShared(int id = 0) { return {5, id}; }
  bool operator==(Context other) const {
    return dev_type == other.dev_type && dev_id == other.dev_id;
  }
  bool operator!=(Context other) const { return !(*this == other); }
};

namespace detail {

inline void check(int status) {
  if (status != 0) throw Error(MXGetLastError());
}

// Calls a function whose last argument is its result.
template <class T, class Function, class... Arguments>
T get(Function function, Arguments... arguments) {
  T result{};
  check(function(arguments..., &result));
  return result;
}

// The shortest text that reads back as the same number, in any locale.
template <class T>
std::string text(T number) {
  char digits[48];
  return {digits, std::to_chars(digits, digits + sizeof digits, +number).ptr};
}

template <class T>
using IfNumber = std::enable_if_t<std::is_arithmetic_v<T>, int>;

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no dtype has this type");
  constexpr bool sign = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  if (sizeof(T) == 1) return sign ? DType::kInt8 : DType::kUint8;
  if (sizeof(T) == 2) return sign ? DType::kInt16 : DType::kUint16;
  if (sizeof(T) == 4) return sign ? DType::kInt32 : DType::kUint32;
  return sign ? DType::kInt64 : DType::kUint64;
}

inline size_t read(void *stream, char *to, size_t size) noexcept {
  auto &from = *static_cast<std::istream *>(stream);
  try {
    from.read(to, static_cast<std::streamsize>(size));
  } catch (...) {
    // The library reports a stream that ends too soon.
  }
  return static_cast<size_t>(from.gcount());
}

inline void write(std::ostream &to, const char *bytes, size_t size) {
  if (!to.write(bytes, static_cast<std::streamsize>(size))) throw Error("the stream failed");
}

template <class T>
void release(void *object) noexcept {
  delete static_cast<T *>(object);
}

}  // namespace detail

// What orders the work on an array's memory. See Push.
class Var {
 public:
  explicit Var(NDWVarHandle owned) : handle_(owned, NDWVarFree) {}
  NDWVarHandle handle() const { return handle_.get(); }

 private:
  std::shared_ptr<void> handle_;
};

// A graph of operators.
class Symbol {
 public:
  explicit Symbol(SymbolHandle owned) : handle_(owned, MXSymbolFree) {}
  SymbolHandle handle() const { return handle_.get(); }
  std::string ToJSON() const { return detail::get<const char *>(MXSymbolSaveToJSON, handle()); }

 private:
  std::shared_ptr<void> handle_;
};

class NDArray;

// Calls any operator by name. Given `out`, it writes the results there and returns those arrays.
inline std::vector<NDArray> Invoke(const std::string &name, const std::vector<NDArray> &inputs,
                                   const Attributes &attributes = {});
inline std::vector<NDArray> Invoke(const std::string &name, const std::vector<NDArray> &inputs,
                                   const Attributes &attributes, std::vector<NDArray> out);

class NDArray {
 public:
  // The none array, which has no data.
  NDArray() : NDArray(Adopt(detail::get<NDArrayHandle>(MXNDArrayCreateNone))) {}

  // An array with unspecified values.
  explicit NDArray(const Shape &shape, Context ctx = {}, bool delay_alloc = false,
                   DType dtype = DType::kFloat32)
      : NDArray(Make(MXNDArrayCreateEx64, shape.data(), Rank(shape), ctx.dev_type, ctx.dev_id,
                     int{delay_alloc}, static_cast<int>(dtype))) {}

  // An array on row-major memory. `owner` is kept until the last work on it is done. Without one,
  // the memory must last until then: call WaitToWrite before freeing it.
  NDArray(void *data, const Shape &shape, DType dtype, int dev_id = 0,
          std::shared_ptr<void> owner = {})
      : NDArray(Make(NDWNDArrayFromMemory, data, shape.data(), Rank(shape), static_cast<int>(dtype),
                     dev_id, new std::shared_ptr<void>(std::move(owner)),
                     detail::release<std::shared_ptr<void>>)) {}

  // A move copies too, so that no array is left without a handle. Assigning to a temporary, as in
  // `a.At(0) = b`, would change no element and does not compile: use `b.CopyTo(a.At(0))`.
  NDArray(const NDArray &) = default;
  NDArray &operator=(const NDArray &) & = default;

  // Takes over a handle from the C API.
  static NDArray Adopt(NDArrayHandle owned) { return {Owned{}, owned}; }
  NDArrayHandle handle() const { return handle_.get(); }

  Shape shape() const {
    int rank = 0;
    auto extents = detail::get<const int64_t *>(MXNDArrayGetShapeEx64, handle(), &rank);
    return rank > 0 ? Shape(extents, extents + rank) : Shape();
  }
  size_t size() const {
    size_t size = is_none() ? 0 : 1;
    for (int64_t extent : shape()) size *= static_cast<size_t>(extent);
    return size;
  }
  Context ctx() const {
    Context ctx;
    detail::check(MXNDArrayGetContext(handle(), &ctx.dev_type, &ctx.dev_id));
    return ctx;
  }
  DType dtype() const { return static_cast<DType>(detail::get<int>(MXNDArrayGetDType, handle())); }
  bool is_none() const { return dtype() == DType::kNone; }

  // Waits, and gives the elements. Wait again before using them after other calls on the array.
  template <class Element = void>
  Element *data() const {
    if constexpr (!std::is_void_v<Element>) CheckType<Element>();
    return static_cast<Element *>(detail::get<void *>(MXNDArrayGetData, handle()));
  }

  void WaitToRead() const { detail::check(MXNDArrayWaitToRead(handle())); }
  void WaitToWrite() const { detail::check(MXNDArrayWaitToWrite(handle())); }
  static void WaitAll() { detail::check(MXNDArrayWaitAll()); }
  void CheckAndAlloc() const { detail::check(NDWNDArrayCheckAndAlloc(handle())); }
  Var var() const { return Var(detail::get<NDWVarHandle>(NDWNDArrayGetVar, handle())); }

  // `size` counts elements. Unless the pointer is to void, its type must be the array's.
  template <class Element>
  void SyncCopyFromCPU(const Element *data, size_t size) const {
    if constexpr (!std::is_void_v<Element>) CheckType<Element>();
    detail::check(MXNDArraySyncCopyFromCPU(handle(), data, size));
  }
  template <class Element>
  void SyncCopyToCPU(Element *data, size_t size) const {
    if constexpr (!std::is_void_v<Element>) CheckType<Element>();
    detail::check(MXNDArraySyncCopyToCPU(handle(), data, size));
  }

  // These are views, which share the array's elements.
  NDArray Slice(int64_t begin, int64_t end) const {
    return Make(MXNDArraySlice64, handle(), begin, end);
  }
  NDArray At(int64_t index) const { return Make(MXNDArrayAt64, handle(), index); }
  NDArray Reshape(Shape shape) const {
    return Make(MXNDArrayReshape64, handle(), Rank(shape), shape.data(), false);
  }
  NDArray AsArray(const Shape &shape, DType dtype) const {
    return Make(NDWNDArrayAsArray, handle(), shape.data(), Rank(shape), static_cast<int>(dtype));
  }
  NDArray Detach() const { return Make(MXNDArrayDetach, handle()); }

  // These are copies.
  NDArray T() const { return Invoke("transpose", {*this})[0]; }
  NDArray Copy(Context to) const {
    if (is_none()) throw Error("Copy: the none array has no data");
    Shape extents = shape();
    int storage = detail::get<int>(MXNDArrayGetStorageType, handle());
    // The constructor makes neither a sparse array nor one with no axes.
    NDArray copy = storage == 0 && !extents.empty()
                       ? NDArray(extents, to, true, dtype())
                       : Make(MXNDArrayCreateSparseEx64, storage, extents.data(), Rank(extents),
                              to.dev_type, to.dev_id, 1, static_cast<int>(dtype()), 0u, nullptr,
                              nullptr, nullptr);
    CopyTo(copy);
    return copy;
  }
  NDArray Copy() const { return Invoke("_copyto", {*this})[0]; }
  // Overwrites the elements of an array of the same shape, on any device and of any dtype.
  void CopyTo(const NDArray &target) const { Invoke("_copyto", {*this}, {}, {target}); }

  // Makes the array a variable, with a gradient of zeros. See Recording.
  void AttachGrad(GradReq request = GradReq::kWrite) const {
    NDArray zeros = Invoke("zeros_like", {Detach()})[0].Detach();
    NDArrayHandle variable = handle(), gradient = zeros.handle();
    auto code = static_cast<uint32_t>(request);
    detail::check(MXAutogradMarkVariables(1, &variable, &code, &gradient));
  }
  void Backward(bool retain_graph = false) const {
    NDArrayHandle head = handle();
    detail::check(MXAutogradBackward(1, &head, nullptr, retain_graph));
  }
  // A variable's gradient, or the none array.
  NDArray grad() const {
    auto gradient = detail::get<NDArrayHandle>(MXNDArrayGetGrad, handle());
    return gradient ? Adopt(gradient) : NDArray();
  }
  bool fresh_out_grad() const { return detail::get<int>(MXNDArrayGetGradState, handle()) != 0; }
  void set_fresh_out_grad(bool fresh) const {
    detail::check(MXNDArraySetGradState(handle(), fresh));
  }
  Symbol get_autograd_symbol() const {
    return Symbol(detail::get<SymbolHandle>(MXAutogradGetSymbol, handle()));
  }

  // One array. A load leaves what follows in the stream unread.
  void Save(std::ostream &to) const {
    size_t size = 0;
    auto bytes = detail::get<const char *>(MXNDArraySaveRawBytes, handle(), &size);
    detail::write(to, bytes, size);
  }
  void Load(std::istream &from) { *this = Make(NDWNDArrayLoadOneFromStream, detail::read, &from); }

  // A list, as a .params file holds it. It has a name for each array, or none.
  static void Save(std::ostream &to, const std::vector<NDArray> &arrays,
                   const std::vector<std::string> &names = {}) {
    if (!names.empty() && names.size() != arrays.size())
      throw Error("Save: give a name for each array, or none");
    std::vector<NDArrayHandle> handles;
    std::vector<const char *> keys;
    for (auto &array : arrays) handles.push_back(array.handle());
    for (auto &name : names) keys.push_back(name.c_str());
    size_t size = 0;
    auto bytes =
        detail::get<const char *>(NDWNDArraySaveToBuffer, static_cast<uint32_t>(handles.size()),
                                  handles.data(), keys.empty() ? nullptr : keys.data(), &size);
    detail::write(to, bytes, size);
  }
  static void Load(std::istream &from, std::vector<NDArray> *arrays,
                   std::vector<std::string> *names = nullptr) {
    uint32_t count = 0, name_count = 0;
    NDArrayHandle *handles = nullptr;
    auto keys = detail::get<const char **>(NDWNDArrayLoadFromStream, detail::read, &from, &count,
                                           &handles, &name_count);
    std::vector<NDArray> loaded;
    for (uint32_t at = 0; at < count; at++) loaded.push_back(Adopt(handles[at]));
    if (names) names->assign(keys, keys + name_count);
    if (arrays) *arrays = std::move(loaded);
  }

  // Sets every element.
  template <class Number, detail::IfNumber<Number> = 0>
  NDArray &operator=(Number value) {
    Invoke("_set_value", {}, {{"src", detail::text(value)}}, {*this});
    return *this;
  }

#define NDWEAVE_OPERATOR(op, of_arrays, of_scalar, of_reversed)                   \
  friend NDArray operator op(const NDArray &a, const NDArray &b) {                \
    return Invoke(of_arrays, {a, b})[0];                                          \
  }                                                                               \
  template <class Number, detail::IfNumber<Number> = 0>                           \
  friend NDArray operator op(const NDArray &a, Number b) {                        \
    return Invoke(of_scalar, {a}, {{"scalar", detail::text(b)}})[0];              \
  }                                                                               \
  template <class Number, detail::IfNumber<Number> = 0>                           \
  friend NDArray operator op(Number a, const NDArray &b) {                        \
    return Invoke(of_reversed, {b}, {{"scalar", detail::text(a)}})[0];            \
  }                                                                               \
  NDArray &operator op##=(const NDArray &b) {                                     \
    Invoke(of_arrays, {*this, b}, {}, {*this});                                   \
    return *this;                                                                 \
  }                                                                               \
  template <class Number, detail::IfNumber<Number> = 0>                           \
  NDArray &operator op##=(Number b) {                                             \
    Invoke(of_scalar, {*this}, {{"scalar", detail::text(b)}}, {*this});           \
    return *this;                                                                 \
  }
  NDWEAVE_OPERATOR(+, "broadcast_add", "_plus_scalar", "_plus_scalar")
  NDWEAVE_OPERATOR(-, "broadcast_sub", "_minus_scalar", "_rminus_scalar")
  NDWEAVE_OPERATOR(*, "broadcast_mul", "_mul_scalar", "_mul_scalar")
  NDWEAVE_OPERATOR(/, "broadcast_div", "_div_scalar", "_rdiv_scalar")
#undef NDWEAVE_OPERATOR
  NDArray operator-() const { return Invoke("negative", {*this})[0]; }

 private:
  struct Owned {};
  NDArray(Owned, NDArrayHandle owned) : handle_(owned, MXNDArrayFree) {}

  template <class Function, class... Arguments>
  static NDArray Make(Function function, Arguments... arguments) {
    return Adopt(detail::get<NDArrayHandle>(function, arguments...));
  }
  static int Rank(const Shape &shape) { return static_cast<int>(shape.size()); }
  template <class Element>
  void CheckType() const {
    if (dtype() != detail::dtype_of<std::remove_cv_t<Element>>())
      throw Error("the array's dtype is not the type of the pointer");
  }

  std::shared_ptr<void> handle_;
};

inline std::vector<NDArray> Invoke(const std::string &name, const std::vector<NDArray> &inputs,
                                   const Attributes &attributes, std::vector<NDArray> out) {
  std::vector<NDArrayHandle> given, targets;
  std::vector<const char *> keys, values;
  for (auto &array : inputs) given.push_back(array.handle());
  for (auto &array : out) targets.push_back(array.handle());
  for (auto &[key, value] : attributes) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  int count = static_cast<int>(out.size());
  NDArrayHandle *results = out.empty() ? nullptr : targets.data();
  detail::check(MXImperativeInvoke(detail::get<AtomicSymbolCreator>(NNGetOpHandle, name.c_str()),
                                   static_cast<int>(given.size()), given.data(), &count, &results,
                                   static_cast<int>(keys.size()), keys.data(), values.data()));
  if (targets.empty())
    for (int at = 0; at < count; at++) out.push_back(NDArray::Adopt(results[at]));
  return out;
}

inline std::vector<NDArray> Invoke(const std::string &name, const std::vector<NDArray> &inputs,
                                   const Attributes &attributes) {
  return Invoke(name, inputs, attributes, {});
}

// Queues `work`, to run on any thread after the earlier work on these variables and before the
// later work. It may call data() on their arrays. What it throws fails the arrays that it writes.
inline void Push(std::function<void()> work, const std::vector<Var> &reads,
                 const std::vector<Var> &writes) {
  struct Task {
    std::function<void()> work;
    std::string failure;
  };
  auto run = [](void *context) noexcept -> const char * {
    auto &task = *static_cast<Task *>(context);
    try {
      task.work();
      return nullptr;
    } catch (const std::exception &error) {
      return (task.failure = error.what()).c_str();
    } catch (...) {
      return "the task threw something that is not an exception";
    }
  };
  std::vector<NDWVarHandle> read, written;
  for (auto &var : reads) read.push_back(var.handle());
  for (auto &var : writes) written.push_back(var.handle());
  detail::check(NDWPushTask(run, new Task{std::move(work), {}}, detail::release<Task>,
                            static_cast<int>(read.size()), read.data(),
                            static_cast<int>(written.size()), written.data()));
}

// Switches this thread's recording and training for as long as it lives.
class Recording {
 public:
  explicit Recording(bool records = true, bool trains = true)
      : recorded_(detail::get<int>(MXAutogradSetIsRecording, int{records})),
        trained_(detail::get<int>(MXAutogradSetIsTraining, int{trains})) {}
  Recording(const Recording &) = delete;
  Recording &operator=(const Recording &) = delete;
  ~Recording() {
    MXAutogradSetIsRecording(recorded_, &recorded_);
    MXAutogradSetIsTraining(trained_, &trained_);
  }

 private:
  int recorded_, trained_;
};

}  // namespace ndweave

#endif  // NDWEAVE_NDARRAY_HPP
