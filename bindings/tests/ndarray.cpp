#include <algorithm>
#include <future>
#include <ndweave/ndarray.hpp>
#include <sstream>

#include "check.h"

using namespace ndweave;
using Floats = std::vector<float>;

static Floats values(const NDArray &a) {
  Floats all(a.size());
  a.SyncCopyToCPU(all.data(), all.size());
  return all;
}

static NDArray matrix() {
  NDArray a({2, 3});
  a.SyncCopyFromCPU(Floats{1, 2, 3, 4, 5, 6}.data(), 6);
  return a;
}

static bool throws(const std::function<void()> &body, const char *words) {
  try {
    body();
  } catch (const Error &error) {
    return strstr(error.what(), words);
  }
  return false;
}

static void making() {
  CHECK(NDArray().is_none() && NDArray().shape().empty() && NDArray().size() == 0);
  NDArray a({2}, Context::CPU(1), true, DType::kInt64);
  a.CheckAndAlloc();
  a = (int64_t{1} << 60) + 1;
  CHECK(a.ctx() == Context::CPU(1) && a.data<int64_t>()[1] == (int64_t{1} << 60) + 1);
  CHECK(a.Copy(Context::CPU(2)).ctx() == Context::CPU(2));
  CHECK(throws([&] { a.data<float>(); }, "dtype"));
  NDArray wide({1}, {}, false, DType::kUint64), moved = std::move(wide);
  wide = UINT64_MAX;
  CHECK(*moved.data<uint64_t>() == UINT64_MAX);
  CHECK(throws([] { NDArray({int64_t{1} << 45}, Context::CPUShared()); }, "cannot allocate"));
  NDArray sparse = Invoke("cast_storage", {matrix()}, {{"stype", "csr"}})[0].Copy(Context::CPU(1));
  int storage;
  OK(MXNDArrayGetStorageType(sparse.handle(), &storage));
  CHECK(storage == 2 && sparse.ctx() == Context::CPU(1) && values(sparse) == values(matrix()));

  auto memory = std::make_shared<Floats>(Floats{1, 2});
  {
    NDArray foreign(memory->data(), {2}, DType::kFloat32, 1, memory);
    foreign *= 3;
    foreign.WaitToRead();
    CHECK(*memory == Floats{3, 6} && foreign.ctx() == Context::CPU(1) && memory.use_count() == 2);
  }
  NDArray::WaitAll();
  CHECK(memory.use_count() == 1);
}

static void computing() {
  NDArray a = matrix(), same = a, copy = a.Copy();
  CHECK(values((a + a) * a / a - a) == values(a));
  CHECK(values(12 / (1 + a.At(0) * 2 - 1)) == Floats{6, 3, 2});
  CHECK(values(1 - -a.At(0) / 2) == Floats{1.5, 2, 2.5});
  CHECK(a.T().shape() == Shape{3, 2} && values(a.T()) == Floats{1, 4, 2, 5, 3, 6});
  CHECK(values(Invoke("sum", {a}, {{"axis", "1"}})[0]) == Floats{6, 15});
  CHECK(Invoke("split", {a}, {{"num_outputs", "3"}}).size() == 3);
  ((((a += a) -= 2) /= 2) *= copy) -= copy;
  CHECK(values(same) == Floats{-1, 0, 3, 8, 15, 24} && values(copy) == values(matrix()));
  a.Slice(1, 2) = 7;
  a.Reshape({-1}).At(0) = 1;
  CHECK(values(a) == Floats{1, 0, 3, 7, 7, 7});
  static_assert(!std::is_assignable_v<NDArray, NDArray>, "a.At(0) = b would do nothing");
  a.At(1).CopyTo(copy.At(0));
  CHECK(values(copy) == Floats{7, 7, 7, 4, 5, 6});
  NDArray integers({1, 3}, {}, false, DType::kInt32);
  Attributes rows{{"num_outputs", "2"}, {"axis", "0"}};
  CHECK(throws([&] { Invoke("split", {a}, rows, {NDArray(), integers}); }, "is int32"));
  std::string ones;
  for (int axis = 0; axis < 100000; axis++) ones += "np.int64(1), ";
  CHECK(throws([&] { Invoke("Reshape", {a}, {{"shape", "(" + ones + ")"}}); }, "reshape"));
  CHECK(a.AsArray({1}, DType::kInt32).data<int32_t>()[0] == 0x3f800000);
  CHECK(throws([&] { a + a.T(); }, "(3, 2)") && throws([&] { a.At(2); }, "2 rows"));
  CHECK(throws([&] { a.AsArray({7}, DType::kFloat32); }, "") && throws([&] { a + NDArray(); }, "none"));
}

static void differentiating() {
  NDArray x = matrix(), y;
  CHECK(x.grad().is_none());
  x.AttachGrad();
  {
    Recording recording;
    y = x * x + x.Detach();
  }
  CHECK(y.get_autograd_symbol().ToJSON().find("broadcast_mul") != std::string::npos);
  CHECK(!x.fresh_out_grad());
  y.Backward();
  CHECK(values(x.grad()) == values(x * 2) && x.fresh_out_grad());
  x.set_fresh_out_grad(false);
  CHECK(!x.fresh_out_grad());
}

static void saving() {
  std::stringstream stream;
  NDArray a = matrix(), one;
  a.Save(stream);
  NDArray::Save(stream, {a, a.T()}, {"a", "t"});
  NDArray::Save(stream, {a});
  std::vector<NDArray> arrays;
  std::vector<std::string> names;
  one.Load(stream);
  NDArray::Load(stream, &arrays, &names);
  CHECK(values(one) == values(a) && names.at(1) == "t" && values(arrays.at(1)) == values(a.T()));
  NDArray::Load(stream, &arrays, &names);
  CHECK(arrays.size() == 1 && names.empty() && throws([&] { one.Load(stream); }, ""));
}

static void ordering() {
  NDArray a = matrix(), b({2, 3});
  // The task cannot finish until all the later calls have been made.
  std::promise<void> gate;
  a *= 2;
  Push([a, b, open = gate.get_future().share()] {
    open.wait();
    std::reverse_copy(a.data<float>(), a.data<float>() + 6, b.data<float>());
  }, {a.var()}, {b.var()});
  a = 0;
  b += 1;
  gate.set_value();
  CHECK(values(b) == Floats{13, 11, 9, 7, 5, 3} && values(a) == Floats(6));

  Push([] { throw std::runtime_error("out of luck"); }, {}, {b.var()});
  CHECK(throws([&] { (b + 1).WaitToRead(); }, "out of luck"));
  a.WaitToWrite();
}

// Its destructor runs after those of the library's own values for the thread.
static struct Last {
  ~Last() {
    CHECK(values(Invoke("sum", {matrix() + 1})[0]) == Floats{27});
    CHECK(throws([] { matrix().At(2); }, "2 rows"));
  }
} last;

int main() {
  making();
  computing();
  differentiating();
  saving();
  ordering();
}
