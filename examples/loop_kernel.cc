// A hand-written kernel: the product of a sparse matrix, in compressed rows,
// and a vector. It says what is parallel and what is a sum. Graft maps that to
// vectors and threads, or to a GPU, and checks each access.

#include <graft/graft.h>

#include <iostream>
#include <utility>
#include <vector>

namespace {

using graft::Index;
using graft::Iterator;
using graft::Value;
using Values = absl::Span<const Value>;

absl::StatusOr<graft::Executable> CompileSparseProduct() {
  graft::Builder b;
  const Value starts = b.Input("starts", "i32[S]");  // One more than the rows.
  const Value columns = b.Input("columns", "i32[K]");
  const Value values = b.Input("values", "f32[K]");
  const Value x = b.Input("x", "f32[C]");
  const Value zeros = b.Full(b.ParseType("f32[S - 1]"), 0);

  const graft::LoopDim row =
      b.Dim(Iterator::kParallel, "i", 0, zeros.dims()[0]);
  const auto each_row = [&](Values buffers) {
    // The body gets a buffer for each of the loop's inputs and outputs.
    const Index& i = row.variable;
    const graft::LoopDim entry =
        b.Dim(Iterator::kReduction, "k", b.ToIndex(b.Load(buffers[0], {i})),
              b.ToIndex(b.Load(buffers[0], {i + 1})));
    const auto each_entry = [&](Values) {
      const Index column = b.ToIndex(b.Load(buffers[1], {entry.variable}));
      return std::vector{b.Load(buffers[2], {entry.variable}) *
                         b.Load(buffers[3], {column})};
    };
    const std::vector<Value> sum = b.Loop(
        {.dims = {entry},
         .initial_values = {b.Constant(graft::ElementType::kF32, 0)},
         .combiner = [](Values two) { return std::vector{two[0] + two[1]}; }},
        each_entry);
    b.Store(sum[0], buffers[4], {i});
    return std::vector<Value>{};
  };
  b.Output("y", b.Loop({.dims = {row},
                        .inputs = {starts, columns, values, x},
                        .outputs = {zeros}},
                       each_row)[0]);
  return graft::Compile(std::move(b));
}

absl::Status Main() {
  GRAFT_ASSIGN_OR_RETURN(const graft::Executable multiply,
                         CompileSparseProduct());
  // [[1, 0, 2], [0, 0, 0], [0, 3, 0]] times [1, 10, 100].
  const int32_t starts[] = {0, 2, 2, 3};
  int32_t columns[] = {0, 2, 1};
  const float values[] = {1, 2, 3};
  const float x[] = {1, 10, 100};
  std::vector<float> y(3);
  const auto run = [&] {
    return multiply.Run(
        {graft::ViewOf(starts, {4}), graft::ViewOf(columns, {3}),
         graft::ViewOf(values, {3}), graft::ViewOf(x, {3})},
        {graft::ViewOf(y.data(), {3})});
  };
  GRAFT_RETURN_IF_ERROR(run());
  std::cout << "y = [" << y[0] << ", " << y[1] << ", " << y[2] << "]\n";
  if (y != std::vector<float>{201, 0, 30}) {
    return absl::InternalError("the product is wrong");
  }

  columns[1] = 7;
  const absl::Status refusal = run();
  if (refusal.ok()) return absl::InternalError("a bad column went unnoticed");
  std::cout << "A bad column fails the call: " << refusal.message() << "\n";
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Main();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
