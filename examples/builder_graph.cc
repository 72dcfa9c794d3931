// Builds a graph that standardises each row, compiles it once, and calls it
// from four threads at once, each with a size of its own.

#include <graft/graft.h>

#include <cmath>
#include <future>
#include <iostream>
#include <numeric>
#include <utility>
#include <vector>

namespace {

absl::StatusOr<graft::Executable> CompileStandardise() {
  graft::Builder b;
  const graft::Value x = b.Input("x", "f32[N, C]");
  const graft::Value centred = x - Mean(x, {1}, graft::kKeepDims);
  const graft::Value variance = Mean(Square(centred), {1}, graft::kKeepDims);
  b.Output("y", centred * Rsqrt(variance));
  return graft::Compile(std::move(b));
}

absl::Status StandardiseRamps(const graft::Executable& standardise,
                              int64_t columns) {
  const int64_t dims[] = {3, columns};
  std::vector<float> x(3 * columns);
  std::iota(x.begin(), x.end(), 0.0F);
  std::vector<float> y(x.size());
  // The caller has threads of its own, so each call keeps to one.
  GRAFT_RETURN_IF_ERROR(standardise.Run({graft::ViewOf(x.data(), dims)},
                                        {graft::ViewOf(y.data(), dims)},
                                        {.threads = 1}));
  // A ramp of n numbers ends this many deviations above its mean.
  const auto n = static_cast<double>(columns);
  const double expected = std::sqrt(3 * (n - 1) / (n + 1));
  if (std::abs(y.back() - expected) < 1e-5) return absl::OkStatus();
  return absl::InternalError("the result is wrong");
}

absl::Status Main() {
  GRAFT_ASSIGN_OR_RETURN(const graft::Executable standardise,
                         CompileStandardise());
  std::vector<std::future<absl::Status>> calls;
  for (const int64_t columns : {2, 17, 100, 768}) {
    calls.push_back(std::async(std::launch::async, StandardiseRamps,
                               std::cref(standardise), columns));
  }
  for (auto& call : calls) GRAFT_RETURN_IF_ERROR(call.get());
  std::cout << "Four calls at once, on " << standardise.device().description
            << ", gave the right results.\n";
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Main();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
