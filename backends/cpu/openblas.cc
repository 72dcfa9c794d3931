#include "graft/backends/cpu/openblas.h"

#include <omp.h>

#include <array>
#include <cstddef>
#include <mutex>
#include <string>
#include <utility>

#include "graft/backends/shared_library.h"
#include "graft/ir/status.h"

namespace graft::blas {

// Fortran's routines, each of which has one signature for all four types.
// LAPACK may be true Fortran, which is also given the length of each string.
struct Functions {
  const void* one;
  const void* minus_one;
  void (*gemm)(const char* operation_a, const char* operation_b, const int* m,
               const int* n, const int* k, const void* alpha, const void* a,
               const int* lda, const void* b, const int* ldb, const void* beta,
               void* c, const int* ldc);
  void (*gemv)(const char* operation, const int* m, const int* n,
               const void* alpha, const void* a, const int* lda, const void* x,
               const int* x_step, const void* beta, void* y, const int* y_step);
  void (*herk)(const char* triangle, const char* operation, const int* n,
               const int* k, const void* alpha, const void* a, const int* lda,
               const void* beta, void* c, const int* ldc);
  void (*trsm)(const char* side, const char* triangle, const char* operation,
               const char* diagonal, const int* m, const int* n,
               const void* alpha, const void* a, const int* lda, void* b,
               const int* ldb);
  void (*trsv)(const char* triangle, const char* operation,
               const char* diagonal, const int* n, const void* a,
               const int* lda, void* x, const int* x_step);
  void (*potrf)(const char* triangle, const int* n, void* a, const int* lda,
                int* info, size_t triangle_length);
  void (*getrf)(const int* m, const int* n, void* a, const int* lda,
                int* pivots, int* info);
  void (*laswp)(const int* n, void* a, const int* lda, const int* first,
                const int* last, const int* pivots, const int* step);
};

struct Library {
  SharedLibrary file;
  std::array<Functions, 4> functions = {};
  int (*get_num_threads)() = nullptr;
  void (*set_num_threads)(int) = nullptr;
};

namespace {

// Below this a single right-hand side is quicker through trsm, although that
// first packs the triangle.
constexpr int kMinTrsvOrder = 64;

// Each serves as a real number too.
template <typename T>
constexpr std::array<T, 4> kOneAndMinusOne = {1, 0, -1, 0};
constexpr std::array<double, 2> kZero = {0, 0};

// OpenBLAS's number of threads belongs to the whole process, so the last user
// restores it.
struct {
  std::mutex mutex;
  int count = 0;
  int threads_before = 1;
} users;

template <typename Real>
absl::Status Find(const SharedLibrary& file, const std::string& prefix,
                  const char* herk, Functions& f) {
  f.one = &kOneAndMinusOne<Real>[0];
  f.minus_one = &kOneAndMinusOne<Real>[2];
  absl::Status status;
  const auto find = [&](const char* name, auto*& function) {
    status.Update(file.Find((prefix + name + "_").c_str(), function));
  };
  find("gemm", f.gemm);
  find("gemv", f.gemv);
  find(herk, f.herk);
  find("trsm", f.trsm);
  find("trsv", f.trsv);
  find("potrf", f.potrf);
  find("getrf", f.getrf);
  find("laswp", f.laswp);
  return status;
}

absl::StatusOr<Library> Load() {
  GRAFT_ASSIGN_OR_RETURN(SharedLibrary opened,
                         SharedLibrary::Open("libopenblas.so.0"));
  Library library = {std::move(opened)};
  const SharedLibrary& file = library.file;
  GRAFT_RETURN_IF_ERROR(Find<float>(file, "s", "syrk", library.functions[0]));
  GRAFT_RETURN_IF_ERROR(Find<double>(file, "d", "syrk", library.functions[1]));
  GRAFT_RETURN_IF_ERROR(Find<float>(file, "c", "herk", library.functions[2]));
  GRAFT_RETURN_IF_ERROR(Find<double>(file, "z", "herk", library.functions[3]));
  GRAFT_RETURN_IF_ERROR(
      file.Find("openblas_get_num_threads", library.get_num_threads));
  GRAFT_RETURN_IF_ERROR(
      file.Find("openblas_set_num_threads", library.set_num_threads));
  return library;
}

// R, the conjugate with no transpose, is OpenBLAS's addition to the standard.
const char* OperationOf(const Matrix& a) {
  return a.transposed ? (a.conjugated ? "C" : "T") : (a.conjugated ? "R" : "N");
}

// The distance between the elements of a column.
int StepOf(const Matrix& a) { return a.transposed ? a.leading : 1; }

// The matrix as it lies in memory.
Matrix Stored(const Matrix& a) { return a.transposed ? a.Transpose() : a; }

const char* StoredTriangle(const Matrix& a, bool lower) {
  return lower != a.transposed ? "L" : "U";
}

}  // namespace

absl::StatusOr<const Library*> Routines::Open() {
  static const auto& library = *new absl::StatusOr<Library>(Load());
  if (library.ok()) return &*library;
  return absl::FailedPreconditionError(
      absl::StrCat("large products, solves and factorisations need OpenBLAS (",
                   library.status().message(),
                   "); install libopenblas0, or use --backend reference"));
}

Routines::Routines(const Library& library, ElementType element)
    : library_(library),
      functions_(
          library
              .functions[(IsComplex(element) ? 2 : 0) +
                         (RealPartOf(element) == ElementType::kF64 ? 1 : 0)]),
      openmp_threads_before_(omp_get_max_threads()) {
  const std::lock_guard lock(users.mutex);
  if (users.count++ == 0) {
    users.threads_before = library_.get_num_threads();
    library_.set_num_threads(1);
  }
  omp_set_num_threads(1);
}

Routines::~Routines() {
  const std::lock_guard lock(users.mutex);
  if (--users.count == 0) library_.set_num_threads(users.threads_before);
  omp_set_num_threads(openmp_threads_before_);
}

void Routines::Gemm(const void* alpha, const Matrix& a, const Matrix& b,
                    const void* beta, const Matrix& c) const {
  if (c.transposed)
    return Gemm(alpha, b.Transpose(), a.Transpose(), beta, c.Transpose());
  functions_.gemm(OperationOf(a), OperationOf(b), &c.rows, &c.columns,
                  &a.columns, alpha, a.data, &a.leading, b.data, &b.leading,
                  beta, c.data, &c.leading);
}

void Routines::Multiply(const Matrix& a, const Matrix& b,
                        const Matrix& c) const {
  Gemm(functions_.one, a, b, &kZero, c);
}

void Routines::SubtractProduct(const Matrix& a, const Matrix& b,
                               const Matrix& c) const {
  if (c.columns > 1 || b.conjugated)
    return Gemm(functions_.minus_one, a, b, functions_.one, c);
  const Matrix stored = Stored(a);
  const int b_step = StepOf(b);
  const int c_step = StepOf(c);
  functions_.gemv(OperationOf(a), &stored.rows, &stored.columns,
                  functions_.minus_one, a.data, &a.leading, b.data, &b_step,
                  functions_.one, c.data, &c_step);
}

void Routines::SubtractGram(const Matrix& a, const Matrix& c) const {
  functions_.herk(StoredTriangle(c, /*lower=*/true), c.transposed ? "C" : "N",
                  &c.rows, &a.columns, functions_.minus_one, a.data, &a.leading,
                  functions_.one, c.data, &c.leading);
}

void Routines::Solve(const Triangle& a, const Matrix& x) const {
  const Matrix& t = a.matrix;
  const char* const triangle = StoredTriangle(t, a.lower);
  const char* const diagonal = a.unit ? "U" : "N";
  if (x.columns == 1 && x.rows >= kMinTrsvOrder) {
    const int step = StepOf(x);
    return functions_.trsv(triangle, OperationOf(t), diagonal, &x.rows, t.data,
                           &t.leading, x.data, &step);
  }
  const Matrix stored = Stored(x);
  functions_.trsm(x.transposed ? "R" : "L", triangle,
                  OperationOf(x.transposed ? t.Transpose() : t), diagonal,
                  &stored.rows, &stored.columns, functions_.one, t.data,
                  &t.leading, x.data, &x.leading);
}

bool Routines::Cholesky(const Matrix& a) const {
  int info = 0;
  functions_.potrf(StoredTriangle(a, /*lower=*/true), &a.rows, a.data,
                   &a.leading, &info, 1);
  return info == 0;
}

void Routines::Lu(const Matrix& a, int32_t* pivots) const {
  int info = 0;
  functions_.getrf(&a.rows, &a.columns, a.data, &a.leading, pivots, &info);
}

void Routines::SwapRows(const Matrix& a, const int32_t* pivots, int64_t first,
                        int64_t end) const {
  const int from = static_cast<int>(first + 1);
  const int to = static_cast<int>(end);
  const int step = 1;
  functions_.laswp(&a.columns, a.data, &a.leading, &from, &to, pivots, &step);
}

}  // namespace graft::blas
