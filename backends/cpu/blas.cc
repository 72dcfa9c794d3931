#include "graft/backends/cpu/blas.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <mutex>

#include "graft/backends/shared_library.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// Thinner slices would spend their time packing the same triangle.
constexpr int64_t kMinSidesPerSlice = 16;
// OpenBLAS has a fixed number of work buffers, one for each caller.
constexpr int kMaxBlasCallers = 64;

// Fortran's ?trsm, which has one signature for all four types.
using TrsmFunction = void(const char* side, const char* triangle,
                          const char* operation, const char* diagonal,
                          const int* m, const int* n, const void* alpha,
                          const void* a, const int* lda, void* b,
                          const int* ldb);

struct Blas {
  SharedLibrary library;
  TrsmFunction* strsm = nullptr;
  TrsmFunction* dtrsm = nullptr;
  TrsmFunction* ctrsm = nullptr;
  TrsmFunction* ztrsm = nullptr;
  int (*get_num_threads)() = nullptr;
  void (*set_num_threads)(int) = nullptr;
};

absl::StatusOr<Blas> OpenBlas() {
  GRAFT_ASSIGN_OR_RETURN(SharedLibrary library,
                         SharedLibrary::Open("libopenblas.so.0"));
  Blas blas = {std::move(library)};
  GRAFT_RETURN_IF_ERROR(blas.library.Find("strsm_", blas.strsm));
  GRAFT_RETURN_IF_ERROR(blas.library.Find("dtrsm_", blas.dtrsm));
  GRAFT_RETURN_IF_ERROR(blas.library.Find("ctrsm_", blas.ctrsm));
  GRAFT_RETURN_IF_ERROR(blas.library.Find("ztrsm_", blas.ztrsm));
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

// The right-hand sides are B's columns or rows, and are solved independently.
int64_t SidesOf(const TrsmCall& call) {
  return call.left_side ? call.n : call.m;
}

void SolveSides(const Blas& blas, const TrsmCall& call, int64_t matrix,
                int64_t first, int64_t end) {
  static constexpr std::array<float, 2> kSingleOne = {1, 0};
  static constexpr std::array<double, 2> kDoubleOne = {1, 0};
  const bool is_single = RealPartOf(call.element) == ElementType::kF32;
  TrsmFunction* const trsm = IsComplex(call.element)
                                 ? (is_single ? blas.ctrsm : blas.ztrsm)
                                 : (is_single ? blas.strsm : blas.dtrsm);
  const int m = static_cast<int>(call.left_side ? call.m : end - first);
  const int n = static_cast<int>(call.left_side ? end - first : call.n);
  const int lda = static_cast<int>(call.lda);
  const int ldb = static_cast<int>(call.ldb);
  const int64_t width = ByteWidth(call.element);
  const int64_t b_offset =
      matrix * call.stride_b + first * (call.left_side ? call.ldb : 1);
  trsm(call.left_side ? "L" : "R", call.lower ? "L" : "U",
       std::array{"N", "T", "C"}[call.operation],
       call.unit_diagonal ? "U" : "N", &m, &n,
       is_single ? static_cast<const void*>(&kSingleOne) : &kDoubleOne,
       static_cast<const std::byte*>(call.a) + matrix * call.stride_a * width,
       &lda, static_cast<std::byte*>(call.b) + b_offset * width, &ldb);
}

}  // namespace

Work WorkOf(const TrsmCall& call, int max_threads) {
  // A rough model: a fixed cost for each call, then packing and multiplying.
  const auto order = static_cast<double>(call.left_side ? call.m : call.n);
  const auto sides = static_cast<double>(SidesOf(call));
  const double cycles =
      static_cast<double>(call.batch) *
      (400 + order * (order + 2 * sides + order * sides / 32));
  const int64_t slices = std::max<int64_t>(
      1, std::min(SidesOf(call) / kMinSidesPerSlice, max_threads / call.batch));
  return {call.batch * slices, static_cast<int64_t>(std::min(cycles, 1e18))};
}

absl::Status RunTrsm(const TrsmCall& call, int max_threads, int team) {
  static const auto& blas = *new absl::StatusOr<Blas>(OpenBlas());
  if (!blas.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "this triangular solve needs OpenBLAS (", blas.status().message(),
        "); install libopenblas0, or use --backend reference"));
  }
  if (std::max({call.m, call.n, call.lda, call.ldb}) >
      std::numeric_limits<int>::max()) {
    return Invalid(
        "a triangular solve of ", call.m, " by ", call.n,
        " is too large for BLAS, whose sizes have 32 bits; split its "
        "right-hand sides into a batch");
  }
  const Work work = WorkOf(call, max_threads);
  const int64_t slices = work.items / call.batch;
  const int64_t sides = SidesOf(call);
  const SerialBlas serial(*blas);
  RunRanges(work, work.UsefulThreads(std::min(max_threads, kMaxBlasCallers)),
            team, [&](int64_t first, int64_t end) {
              for (int64_t item = first; item < end; ++item) {
                const int64_t slice = item % slices;
                SolveSides(*blas, call, item / slices, sides * slice / slices,
                           sides * (slice + 1) / slices);
              }
            });
  return absl::OkStatus();
}

}  // namespace graft
