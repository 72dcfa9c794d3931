#include "graft/backends/cpu/blas.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <mutex>
#include <string>
#include <type_traits>
#include <variant>

#include "graft/backends/shared_library.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// Thinner slices would spend their time packing the same other operand.
constexpr int64_t kMinSlice = 16;
// OpenBLAS has a fixed number of work buffers, one for each caller.
constexpr int kMaxBlasCallers = 64;

// Fortran's routines, each of which has one signature for all four types.
using TrsmFunction = void(const char* side, const char* triangle,
                          const char* operation, const char* diagonal,
                          const int* m, const int* n, const void* alpha,
                          const void* a, const int* lda, void* b,
                          const int* ldb);
using GemmFunction = void(const char* operation_a, const char* operation_b,
                          const int* m, const int* n, const int* k,
                          const void* alpha, const void* a, const int* lda,
                          const void* b, const int* ldb, const void* beta,
                          void* c, const int* ldc);
// LAPACK may be true Fortran, which is also given the length of each string.
using PotrfFunction = void(const char* triangle, const int* n, void* a,
                           const int* lda, int* info, size_t triangle_length);
using GetrfFunction = void(const int* m, const int* n, void* a, const int* lda,
                           int* pivots, int* info);

constexpr std::array<float, 2> kSingleOne = {1, 0};
constexpr std::array<double, 2> kDoubleOne = {1, 0};
constexpr std::array<double, 2> kZero = {0, 0};

// Those of one element type.
struct Routines {
  const void* one = nullptr;
  TrsmFunction* trsm = nullptr;
  GemmFunction* gemm = nullptr;
  PotrfFunction* potrf = nullptr;
  GetrfFunction* getrf = nullptr;
};

struct Blas {
  const Routines& For(ElementType element) const {
    return routines[(IsComplex(element) ? 2 : 0) +
                    (RealPartOf(element) == ElementType::kF64 ? 1 : 0)];
  }

  SharedLibrary library;
  std::array<Routines, 4> routines = {};
  int (*get_num_threads)() = nullptr;
  void (*set_num_threads)(int) = nullptr;
};

absl::StatusOr<Blas> OpenBlas() {
  GRAFT_ASSIGN_OR_RETURN(SharedLibrary library,
                         SharedLibrary::Open("libopenblas.so.0"));
  Blas blas = {std::move(library)};
  for (int i = 0; i < 4; ++i) {
    const auto find = [&](const char* name, auto*& function) {
      return blas.library.Find(("sdcz"[i] + std::string(name)).c_str(),
                               function);
    };
    Routines& routines = blas.routines[i];
    routines.one =
        i % 2 == 0 ? static_cast<const void*>(&kSingleOne) : &kDoubleOne;
    GRAFT_RETURN_IF_ERROR(find("trsm_", routines.trsm));
    GRAFT_RETURN_IF_ERROR(find("gemm_", routines.gemm));
    GRAFT_RETURN_IF_ERROR(find("potrf_", routines.potrf));
    GRAFT_RETURN_IF_ERROR(find("getrf_", routines.getrf));
  }
  GRAFT_RETURN_IF_ERROR(
      blas.library.Find("openblas_get_num_threads", blas.get_num_threads));
  GRAFT_RETURN_IF_ERROR(
      blas.library.Find("openblas_set_num_threads", blas.set_num_threads));
  return blas;
}

// Keeps OpenBLAS on its callers' threads while any of these exists. Its usual
// build has a pool of its own, whose spinning threads would fight Graft's. The
// setting belongs to the whole process, so the last one restores it.
class SerialBlas {
 public:
  explicit SerialBlas(const Blas& blas) : blas_(blas) {
    const std::lock_guard lock(mutex_);
    if (count_++ > 0) return;
    threads_before_ = blas_.get_num_threads();
    blas_.set_num_threads(1);
  }
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) blas_.set_num_threads(threads_before_);
  }

 private:
  static inline std::mutex mutex_;
  static inline int count_ = 0;
  static inline int threads_before_ = 1;
  const Blas& blas_;
};

// What the threads need to know of a call.
struct Outline {
  Work AsWork(int max_threads) const {
    const int64_t slices =
        std::max<int64_t>(1, std::min(width / kMinSlice, max_threads / batch));
    const double total = static_cast<double>(batch) * (400 + cycles);
    return {batch * slices, static_cast<int64_t>(std::min(total, 1e18))};
  }

  int64_t batch;
  int64_t width;    // The independent rows or columns of one result.
  double cycles;    // For one matrix, roughly: packing it, and multiplying.
  int64_t largest;  // Of the sizes that BLAS is given.
};

// The rows or columns from `first` to `end` of one matrix of the batch.
struct Part {
  int size() const { return static_cast<int>(end - first); }

  int64_t matrix;
  int64_t first;
  int64_t end;
};

template <typename Void>
Void* Advanced(Void* data, ElementType element, int64_t count) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
  return static_cast<Byte*>(data) + count * ByteWidth(element);
}

// The right-hand sides are B's columns or rows, and are solved independently.
Outline OutlineOf(const TrsmCall& call) {
  const int64_t width = call.left_side ? call.n : call.m;
  const auto order = static_cast<double>(call.left_side ? call.m : call.n);
  const auto sides = static_cast<double>(width);
  return {call.batch, width, order * (order + 2 * sides + order * sides / 32),
          std::max({call.m, call.n, call.lda, call.ldb})};
}

void RunPart(const Routines& blas, const TrsmCall& call, const Part& part) {
  const int m = call.left_side ? static_cast<int>(call.m) : part.size();
  const int n = call.left_side ? part.size() : static_cast<int>(call.n);
  const int lda = static_cast<int>(call.lda);
  const int ldb = static_cast<int>(call.ldb);
  const int64_t in_b = part.matrix * call.stride_b +
                       part.first * (call.left_side ? call.ldb : 1);
  blas.trsm(call.left_side ? "L" : "R", call.lower ? "L" : "U",
            std::array{"N", "T", "C"}[call.operation],
            call.unit_diagonal ? "U" : "N", &m, &n, blas.one,
            Advanced(call.a, call.element, part.matrix * call.stride_a), &lda,
            Advanced(call.b, call.element, in_b), &ldb);
}

// A product is cut along its longer side, so each slice packs the smaller
// operand again.
Outline OutlineOf(const GemmCall& call) {
  const auto area = static_cast<double>(call.m * call.n);
  const auto edges = static_cast<double>(call.m + call.n);
  return {call.batch, std::max(call.m, call.n),
          static_cast<double>(call.k) * (area / 32 + edges / 4),
          std::max({call.m, call.n, call.k, call.a.leading, call.b.leading})};
}

void RunPart(const Routines& blas, const GemmCall& call, const Part& part) {
  const bool cuts_rows = call.m > call.n;
  const int64_t row = cuts_rows ? part.first : 0;
  const int64_t column = cuts_rows ? 0 : part.first;
  const int m = cuts_rows ? part.size() : static_cast<int>(call.m);
  const int n = cuts_rows ? static_cast<int>(call.n) : part.size();
  const int k = static_cast<int>(call.k);
  const int lda = static_cast<int>(call.a.leading);
  const int ldb = static_cast<int>(call.b.leading);
  const int ldc = static_cast<int>(call.m);
  const int64_t in_a =
      part.matrix * call.a.stride + row * (call.a.transposed ? lda : 1);
  const int64_t in_b =
      part.matrix * call.b.stride + column * (call.b.transposed ? 1 : ldb);
  const int64_t in_c = (part.matrix * call.n + column) * call.m + row;
  blas.gemm(call.a.transposed ? "T" : "N", call.b.transposed ? "T" : "N", &m,
            &n, &k, blas.one, Advanced(call.a.data, call.element, in_a), &lda,
            Advanced(call.b.data, call.element, in_b), &ldb, &kZero,
            Advanced(call.c, call.element, in_c), &ldc);
}

Outline OutlineOf(const FactorCall& call) {
  const auto steps = static_cast<double>(std::min(call.m, call.n));
  return {call.batch, 1,
          static_cast<double>(call.m * call.n) * (4 + steps / 64),
          std::max(call.m, call.n)};
}

void RunPart(const Routines& blas, const FactorCall& call, const Part& part) {
  const int m = static_cast<int>(call.m);
  const int n = static_cast<int>(call.n);
  void* const a = Advanced(call.a, call.element, part.matrix * call.m * call.n);
  int* const info = call.info + part.matrix;
  if (call.kind == FactorCall::kLu)
    return blas.getrf(&m, &n, a, &m, call.PivotsOf(part.matrix), info);
  blas.potrf(call.kind == FactorCall::kLowerCholesky ? "L" : "U", &n, a, &n,
             info, 1);
}

// Calls `visit` with the library call that the step holds.
template <typename Visit>
auto VisitCall(const Step& step, Visit visit) {
  if (const auto* solve = std::get_if<TrsmCall>(&step)) return visit(*solve);
  if (const auto* product = std::get_if<GemmCall>(&step))
    return visit(*product);
  return visit(std::get<FactorCall>(step));
}

Outline OutlineOfStep(const Step& step) {
  return VisitCall(step, [](const auto& call) { return OutlineOf(call); });
}

}  // namespace

Work WorkOf(const Step& step, int max_threads) {
  if (const auto* launch = std::get_if<Launch>(&step))
    return {launch->blocks, launch->work};
  return OutlineOfStep(step).AsWork(max_threads);
}

absl::Status RunLibraryCall(const Step& step, int max_threads, int team) {
  static const auto& blas = *new absl::StatusOr<Blas>(OpenBlas());
  if (!blas.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "large products, solves and factorisations need OpenBLAS (",
        blas.status().message(),
        "); install libopenblas0, or use --backend reference"));
  }
  const Outline outline = OutlineOfStep(step);
  if (outline.largest > std::numeric_limits<int>::max()) {
    return Invalid("a matrix with a size or stride of ", outline.largest,
                   " is too large for BLAS, whose sizes have 32 bits; split it "
                   "into a batch");
  }
  const Work work = outline.AsWork(max_threads);
  const int64_t slices = work.items / outline.batch;
  const SerialBlas serial(*blas);
  RunRanges(work, work.UsefulThreads(std::min(max_threads, kMaxBlasCallers)),
            team, [&](int64_t first, int64_t end) {
              for (int64_t item = first; item < end; ++item) {
                const int64_t slice = item % slices;
                const Part part = {item / slices,
                                   outline.width * slice / slices,
                                   outline.width * (slice + 1) / slices};
                VisitCall(step, [&](const auto& call) {
                  RunPart(blas->For(call.element), call, part);
                });
              }
            });
  return absl::OkStatus();
}

}  // namespace graft
