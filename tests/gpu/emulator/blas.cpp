// The calls of cuBLAS that ndweave makes, column-major and with the checks of the reference BLAS.

#include <algorithm>
#include <vector>

#include "emulator.h"
#include "version.h"

namespace {

constexpr int NOT_INITIALIZED = 1, INVALID_VALUE = 7, TF32_MATH = 3;

struct Handle {
    Device* device;
    Stream* stream;
};

// A stack of stored matrices.
template <class T> struct Matrices {
    const T* address;
    long rows, columns, leading, between;

    bool is_valid() const { return leading >= std::max(1l, rows) && between >= 0; }

    T* contents(long batch) const {
        const size_t length = (batch - 1) * between + (columns - 1) * leading + rows;
        require(reinterpret_cast<uint64_t>(address) % sizeof(T) == 0, "a misaligned matrix");
        return reinterpret_cast<T*>(bytes_at(reinterpret_cast<uint64_t>(address), length * sizeof(T), current));
    }
};

template <class T>
int gemm(Handle* handle, int turns_a, int turns_b, long m, long n, long k, const T* alpha, const T* a, long lda,
         long stride_a, const T* b, long ldb, long stride_b, const T* beta, T* c, long ldc, long stride_c, long batch) {
    const auto lock = enter();
    require(handle->device == current, "a cuBLAS handle of another context");
    const Matrices<T> of_a = {a, turns_a ? k : m, turns_a ? m : k, lda, stride_a};
    const Matrices<T> of_b = {b, turns_b ? n : k, turns_b ? k : n, ldb, stride_b};
    const Matrices<T> of_c = {c, m, n, ldc, stride_c};
    if (std::min({m, n, k, batch}) < 1 || !of_a.is_valid() || !of_b.is_valid() || !of_c.is_valid()) return INVALID_VALUE;
    require(batch == 1 || stride_c > 0, "results that overlap");
    a = of_a.contents(batch), b = of_b.contents(batch), c = of_c.contents(batch);
    enqueue_kernel(handle->stream, [=, alpha = *alpha, beta = *beta] {
        std::vector<double> sums(m);
        for (long at = 0; at < batch; at++) {
            for (long j = 0; j < n; j++) {
                std::fill(sums.begin(), sums.end(), 0);
                for (long l = 0; l < k; l++) {
                    const double factor = b[at * stride_b + (turns_b ? l * ldb + j : j * ldb + l)];
                    const T* column = a + at * stride_a + (turns_a ? l : l * lda);
                    for (long i = 0; i < m; i++) sums[i] += column[turns_a ? i * lda : i] * factor;
                }
                T* column = c + at * stride_c + j * ldc;
                for (long i = 0; i < m; i++) column[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * column[i]);
            }
        }
    });
    return 0;
}

}  // namespace

#define GEMM(T, one, several)                                                                                     \
    int one(Handle* handle, int turns_a, int turns_b, int m, int n, int k, const T* alpha, const T* a, int lda,   \
            const T* b, int ldb, const T* beta, T* c, int ldc) {                                                  \
        return gemm(handle, turns_a, turns_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);          \
    }                                                                                                             \
    int several(Handle* handle, int turns_a, int turns_b, int m, int n, int k, const T* alpha, const T* a,        \
                int lda, long long stride_a, const T* b, int ldb, long long stride_b, const T* beta, T* c,        \
                int ldc, long long stride_c, int batch) {                                                         \
        return gemm(handle, turns_a, turns_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,   \
                    stride_c, batch);                                                                             \
    }

extern "C" {

GEMM(float, cublasSgemm_v2, cublasSgemmStridedBatched)
GEMM(double, cublasDgemm_v2, cublasDgemmStridedBatched)

int cublasGetProperty(int property, int* value) { return *value = property == 0 ? own_version() : 0, 0; }

int cublasCreate_v2(Handle** handle) {
    if (!suits_driver()) return NOT_INITIALIZED;
    const auto lock = enter();
    return *handle = new Handle{current, nullptr}, 0;
}

int cublasSetStream_v2(Handle* handle, Stream* stream) { return handle->stream = stream, 0; }

int cublasSetWorkspace_v2(Handle* handle, uint64_t workspace, size_t bytes) {
    const auto lock = enter();
    bytes_at(workspace, bytes, handle->device);
    return workspace % 256 == 0 ? 0 : INVALID_VALUE;
}

int cublasSetMathMode(Handle*, int mode) {
    const auto lock = enter();
    return counts.tf32 += mode == TF32_MATH, 0;
}
}
