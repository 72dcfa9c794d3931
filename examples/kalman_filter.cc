// A Kalman filter whose whole loop over time is one compiled program, for a
// series of any length.

#include <graft/graft.h>

#include <cmath>
#include <cstdint>
#include <iostream>
#include <utility>
#include <vector>

namespace {

using graft::Value;

Value Transposed(Value matrix) { return Transpose(matrix, {1, 0}); }

// The state is a position and a velocity, and only the position is observed.
absl::StatusOr<graft::Executable> CompileFilter() {
  graft::Builder b;
  const Value observations = b.Input("observations", "f32[T, 1]");
  const Value transition = b.Input("transition", "f32[2, 2]");
  const Value process_noise = b.Input("process_noise", "f32[2, 2]");
  const Value sensor = b.Input("sensor", "f32[1, 2]");
  const Value sensor_noise = b.Input("sensor_noise", "f32[1, 1]");
  const Value first_covariance = b.Input("first_covariance", "f32[2, 2]");

  const Value zero = b.Constant(graft::ElementType::kI64, 0);
  const auto step = [&](absl::Span<const Value> carried) {
    const Value t = carried[0];
    const Value predicted = MatMul(transition, carried[1]);
    const Value spread =
        MatMul(MatMul(transition, carried[2]), Transposed(transition)) +
        process_noise;

    const Value surprise = Take(observations, t) - MatMul(sensor, predicted);
    const Value cross = MatMul(sensor, spread);
    const Value gain = Transposed(
        Solve(MatMul(cross, Transposed(sensor)) + sensor_noise, cross));
    const Value mean = predicted + MatMul(gain, surprise);
    const Value covariance = spread - MatMul(gain, cross);

    const Value track =
        DynamicUpdateSlice(carried[3], Reshape(mean, {1, 2}), {t, zero});
    return std::vector{t + 1, mean, covariance, track};
  };
  const Value first_mean = b.Full(b.ParseType("f32[2]"), 0);
  const Value blank = b.Full(b.ParseType("f32[T, 2]"), 0);
  const std::vector<Value> last =
      Repeat(b, observations.dims()[0],
             {zero, first_mean, first_covariance, blank}, step);
  b.Output("track", last[3]);
  b.Output("last_covariance", last[2]);
  return graft::Compile(std::move(b));
}

// Owns what a view points at.
struct Matrix {
  graft::TensorView view() {
    return {graft::ElementType::kF32, dims, values.data()};
  }

  std::vector<int64_t> dims;
  std::vector<float> values;
};

absl::Status Expect(const char* what, double actual, double known) {
  std::cout << what << ": " << actual << "\n";
  if (std::abs(actual - known) < 1e-3) return absl::OkStatus();
  return graft::Internal(what, " should be ", known);
}

absl::Status TrackASteadyBody() {
  GRAFT_ASSIGN_OR_RETURN(const graft::Executable filter, CompileFilter());

  // It moves by 2 in each step, and the sensor errs by 1 to each side in turn.
  constexpr int64_t kSteps = 50;
  Matrix observations = {{kSteps, 1}, {}};
  for (int t = 1; t <= kSteps; ++t)
    observations.values.push_back(static_cast<float>(2 * t + 1 - t % 2 * 2));
  Matrix transition = {{2, 2}, {1, 1, 0, 1}};
  Matrix process_noise = {{2, 2}, {0.25, 0.5, 0.5, 1}};
  Matrix sensor = {{1, 2}, {1, 0}};
  Matrix sensor_noise = {{1, 1}, {1}};
  Matrix first_covariance = {{2, 2}, {100, 0, 0, 100}};
  GRAFT_ASSIGN_OR_RETURN(
      const std::vector<graft::Tensor> results,
      filter.Run({observations.view(), transition.view(), process_noise.view(),
                  sensor.view(), sensor_noise.view(),
                  first_covariance.view()}));

  // The Riccati equation's fixed point is [[3/4, 1/2], [1/2, 1]]. Its gains
  // pass on half of such an error to both the position and the velocity.
  const graft::Tensor& track = results[0];
  const graft::Tensor& covariance = results[1];
  absl::Status status =
      Expect("position", track.GetReal(2 * kSteps - 2), 100.5);
  status.Update(Expect("velocity", track.GetReal(2 * kSteps - 1), 2.5));
  status.Update(Expect("position's variance", covariance.GetReal(0), 0.75));
  status.Update(Expect("their covariance", covariance.GetReal(1), 0.5));
  status.Update(Expect("velocity's variance", covariance.GetReal(3), 1));
  return status;
}

}  // namespace

int main() {
  const absl::Status status = TrackASteadyBody();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
