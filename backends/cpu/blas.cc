#include "graft/backends/cpu/blas.h"

#include <algorithm>
#include <limits>
#include <variant>

#include "graft/backends/cpu/openblas.h"
#include "graft/backends/cpu/tiled_solves.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using blas::Matrix;
using blas::Routines;
using blas::Tiling;

// Thinner slices would spend their time packing the same other operand.
constexpr int64_t kMinSlice = 16;
// OpenBLAS has a fixed number of work buffers, one for each caller.
constexpr int kMaxBlasCallers = kMaxPipelineThreads;
// It takes a lock to hand one out. Threads whose calls are not this long, for
// each other thread, spend their time in the queue.
constexpr double kMinCyclesPerRival = 1200;

// What the threads need to know of a call.
struct Outline {
  // A matrix is cut into tasks that wait for each other, or else into slices
  // that don't.
  int64_t Slices(int max_threads) const {
    if (tiling.tasks > 1) return 1;
    return std::max<int64_t>(1,
                             std::min(width / kMinSlice, max_threads / batch));
  }
  Work AsWork(int max_threads) const {
    const double total = static_cast<double>(batch) * (400 + cycles);
    const auto most = static_cast<int64_t>(
        std::min<double>(1 + cycles / kMinCyclesPerRival, kMaxBlasCallers));
    return {std::min(batch * Slices(max_threads) * tiling.breadth, most),
            static_cast<int64_t>(std::min(total, 1e18))};
  }

  int64_t batch;
  int64_t width;    // The independent rows or columns of one result.
  double cycles;    // For one matrix, roughly: packing it, and multiplying.
  int64_t largest;  // Of the sizes that BLAS is given.
  Tiling tiling = {1, 1, 1};
};

// One task on the rows or columns from `first` to `end` of one matrix.
struct Part {
  int64_t matrix;
  int64_t first;
  int64_t end;
  const Tiling& tiling;
  const Task& task;
};

// The cycles of a multiply-add.
double CostOf(ElementType element) {
  return ByteWidth(element) * (IsComplex(element) ? 2 : 1) / 64.0;
}

// The right-hand sides are B's columns or rows, and are solved independently.
Outline OutlineOf(const TrsmCall& call) {
  const int64_t order = call.left_side ? call.m : call.n;
  const int64_t sides = call.left_side ? call.n : call.m;
  const auto n = static_cast<double>(order);
  const auto products = static_cast<double>(order * sides) * (n / 2 + 16);
  return {call.batch, sides, n * n / 4 + products * CostOf(call.element),
          std::max({call.m, call.n, call.lda, call.ldb}),
          blas::SolveTiling(order, sides)};
}

void RunPart(const Routines& routines, const TrsmCall& call, const Part& part) {
  const int64_t order = call.left_side ? call.m : call.n;
  blas::Triangle a = {
      Matrix::Of(call.a, call.element, part.matrix * call.stride_a, order,
                 order, call.lda),
      call.lower, call.unit_diagonal};
  Matrix x = Matrix::Of(call.b, call.element, part.matrix * call.stride_b,
                        call.m, call.n, call.ldb);
  // x a = b is the transpose of a' x' = b'.
  if (call.left_side == (call.operation != TrsmCall::kNone)) a = a.Transpose();
  if (!call.left_side) x = x.Transpose();
  a.matrix.conjugated = call.operation == TrsmCall::kAdjoint;
  blas::SolveTask(routines, part.tiling, part.task, a,
                  x.Part(0, part.first, order, part.end - part.first));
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

void RunPart(const Routines& routines, const GemmCall& call, const Part& part) {
  const auto factor = [&](const GemmCall::Matrices& of, int64_t rows,
                          int64_t columns) {
    Matrix matrix = Matrix::Of(of.data, call.element, part.matrix * of.stride,
                               rows, columns, of.leading);
    matrix.transposed = of.transposed;
    return matrix;
  };
  const Matrix a = factor(call.a, call.m, call.k);
  const Matrix b = factor(call.b, call.k, call.n);
  const Matrix c =
      factor({call.c, false, call.m, call.m * call.n}, call.m, call.n);
  const int64_t size = part.end - part.first;
  if (call.m > call.n) {
    routines.Multiply(a.Part(part.first, 0, size, call.k), b,
                      c.Part(part.first, 0, size, call.n));
  } else {
    routines.Multiply(a, b.Part(0, part.first, call.k, size),
                      c.Part(0, part.first, call.m, size));
  }
}

Outline OutlineOf(const FactorCall& call) {
  const bool is_lu = call.kind == FactorCall::kLu;
  const auto steps = static_cast<double>(std::min(call.m, call.n));
  return {
      call.batch, 1,
      static_cast<double>(call.m * call.n) *
          (4 + steps * CostOf(call.element) / (is_lu ? 3 : 6)),
      std::max(call.m, call.n),
      is_lu ? blas::LuTiling(call.m, call.n) : blas::CholeskyTiling(call.n)};
}

void RunPart(const Routines& routines, const FactorCall& call,
             const Part& part) {
  const Matrix a =
      Matrix::Of(call.a, call.element, part.matrix * call.m * call.n, call.m,
                 call.n, call.m);
  if (call.kind == FactorCall::kLu) {
    return blas::LuTask(routines, part.tiling, part.task, a,
                        call.PivotsOf(part.matrix));
  }
  blas::CholeskyTask(
      routines, part.tiling, part.task,
      call.kind == FactorCall::kLowerCholesky ? a : a.Transpose(), call.element,
      call.info[part.matrix]);
}

// A thread takes whole matrices, or whole slices of them.
template <typename Call>
void RunApart(const Routines& routines, const Call& call,
              const Outline& outline, int64_t slices, int64_t first,
              int64_t end) {
  // BLAS is slow on rows or columns that don't fill its tiles.
  const auto start = [&](int64_t slice) {
    return slice == slices
               ? outline.width
               : outline.width / kMinSlice * slice / slices * kMinSlice;
  };
  for (int64_t item = first; item < end; ++item) {
    const int64_t slice = item % slices;
    for (int64_t number = 0; number < outline.tiling.tasks; ++number) {
      RunPart(routines, call,
              {item / slices,
               start(slice),
               start(slice + 1),
               outline.tiling,
               {number, [](int64_t) {}}});
    }
  }
}

// The matrices take turns in one pipeline.
template <typename Call>
void RunInTurn(const Routines& routines, const Call& call,
               const Outline& outline, const Task& task) {
  const int64_t matrix = task.number % outline.batch;
  const auto await = [&](int64_t number) {
    task.await(number * outline.batch + matrix);
  };
  RunPart(routines, call,
          {matrix,
           0,
           outline.width,
           outline.tiling,
           {task.number / outline.batch, await}});
}

template <typename Call>
absl::Status Run(const Call& call, int max_threads, int team) {
  if (IsHalf(call.element))
    return Invalid("gemm: BLAS has no halves; use dot_general instead");
  GRAFT_ASSIGN_OR_RETURN(const blas::Library* library, Routines::Open());
  const Outline outline = OutlineOf(call);
  if (outline.largest > std::numeric_limits<int>::max()) {
    return Invalid("a matrix with a size or stride of ", outline.largest,
                   " is too large for BLAS, whose sizes have 32 bits; split it "
                   "into a batch");
  }
  const Routines routines(*library, call.element);
  const Work work = outline.AsWork(max_threads);
  const int threads = work.UsefulThreads(max_threads);
  // Whole matrices stay in one core's cache, but may leave cores idle.
  const int64_t idle = (threads - call.batch % threads) % threads;
  if (outline.tiling.tasks > 1 && 4 * idle > call.batch) {
    RunPipeline(
        call.batch * outline.tiling.tasks, threads, team,
        [&](const Task& task) { RunInTurn(routines, call, outline, task); });
    return absl::OkStatus();
  }
  const int64_t slices = threads > 1 ? outline.Slices(threads) : 1;
  RunRanges({call.batch * slices, work.cycles}, threads, team,
            [&](int64_t first, int64_t end) {
              RunApart(routines, call, outline, slices, first, end);
            });
  return absl::OkStatus();
}

// Calls `visit` with the library call that the step holds.
template <typename Visit>
auto VisitCall(const Step& step, Visit visit) {
  if (const auto* solve = std::get_if<TrsmCall>(&step)) return visit(*solve);
  if (const auto* product = std::get_if<GemmCall>(&step))
    return visit(*product);
  return visit(std::get<FactorCall>(step));
}

}  // namespace

Work WorkOf(const Step& step, int max_threads) {
  if (const auto* launch = std::get_if<Launch>(&step))
    return {launch->blocks, launch->work};
  return VisitCall(step, [&](const auto& call) {
    return OutlineOf(call).AsWork(max_threads);
  });
}

absl::Status RunLibraryCall(const Step& step, int max_threads, int team) {
  return VisitCall(
      step, [&](const auto& call) { return Run(call, max_threads, team); });
}

}  // namespace graft
