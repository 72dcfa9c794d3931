#include "graft/rewrite/lowerings/products/dilated_convolution.h"

#include <utility>
#include <vector>

#include "graft/ir/axes.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {
namespace {

using Indexes = std::vector<Index>;

// Each has code of its own.
constexpr int64_t kMaxPhases = 16;

// The elements of the parts in turn along `axis`, as many as `size`.
Value Interleave(std::vector<Value> parts, int axis, const Index& size) {
  Indexes dims = parts[0].dims();
  Indexes spread = dims;
  spread.insert(spread.begin() + axis + 1, 1);
  for (Value& part : parts) part = Reshape(part, Shape(spread));
  dims[axis] = dims[axis] * std::ssize(parts);
  const Value all =
      Reshape(Concatenate(std::move(parts), axis + 1), Shape(dims));
  return SliceAlong(all, axis, 0, size);
}

class Phases {
 public:
  Phases(const Op& op, Builder& b)
      : o_(ConvOptions::Of(op.attributes())),
        result_(op.result().type()),
        b_(b) {
    // The input is padded once, as far as any phase reaches.
    const Value input = op.operand(0);
    Indexes low(input.rank());
    Indexes high(input.rank());
    for (size_t d = 0; d < o_.strides.size(); ++d) {
      const int64_t period = o_.input_dilation[d];
      if (period == 1) continue;
      const int64_t axis = o_.input.spatial[d];
      const Index& taps = op.operand(1).dims()[o_.kernel.spatial[d]];
      low[axis] = FloorDiv(o_.padding[2 * d], period);
      high[axis] = OutputsInPhase(d) - input.dims()[axis] +
                   FloorDiv(taps + period - 2 - o_.padding[2 * d], period);
    }
    input_ = Pad(input, 0, low, high);
  }

  // `plain` has no dilation along the spatial axes before the d-th.
  Value Convolve(Value kernel, ConvOptions plain, size_t d) const {
    if (!b_.ok()) return {};
    if (d == o_.strides.size()) return Conv(input_, kernel, std::move(plain));
    const int64_t period = std::exchange(plain.input_dilation[d], 1);
    if (period == 1) return Convolve(kernel, std::move(plain), d + 1);
    const int64_t axis = o_.kernel.spatial[d];
    const Index size = kernel.dims()[axis];
    if (std::exchange(plain.reversal[d], 0) != 0)
      kernel = Reverse(kernel, {axis});
    std::vector<Value> phases;
    for (int64_t phase = 0; phase < period; ++phase) {
      const Index before = o_.padding[2 * d] - phase;
      const Index first = Mod(before, period);
      const Index taps = CeilDiv(size - first, period);
      if (taps.constant() <= 0) {
        phases.push_back(Zeros(d));
        continue;
      }
      plain.padding[2 * d] =
          FloorDiv(before, period) - FloorDiv(o_.padding[2 * d], period);
      plain.padding[2 * d + 1] = OutputsInPhase(d) + taps - 1 -
                                 input_.dims()[o_.input.spatial[d]] -
                                 plain.padding[2 * d];
      phases.push_back(Convolve(SliceAlong(kernel, axis, first, size, period),
                                plain, d + 1));
    }
    if (!b_.ok()) return {};
    const auto along = static_cast<int>(o_.output.spatial[d]);
    return Interleave(std::move(phases), along, result_.dims()[along]);
  }

 private:
  Index OutputsInPhase(size_t d) const {
    return CeilDiv(result_.dims()[o_.output.spatial[d]], o_.input_dilation[d]);
  }

  // A phase along the d-th axis that meets only holes.
  Value Zeros(size_t d) const {
    Indexes dims = result_.dims();
    for (size_t i = 0; i <= d; ++i)
      dims[o_.output.spatial[i]] = OutputsInPhase(i);
    return b_.Full(Type::Ranked(result_.element, dims), 0);
  }

  const ConvOptions o_;
  const Type result_;
  Builder& b_;
  Value input_;
};

// StableHLO fills the holes with zeros, so a weight that is not finite makes
// NaN of each output where it meets one. Such terms depend only on the output's
// feature and phase, and otherwise add up to +0, whose subtraction changes
// nothing.
Value WithTermsOfHoles(Value sums, const Op& convolution) {
  const ConvOptions o = ConvOptions::Of(convolution.attributes());
  const Value kernel = convolution.operand(1);
  if (!IsFloat(RealPartOf(kernel.element())) ||
      !IsFloat(RealPartOf(sums.element())))
    return sums;
  const Value of_taps = Sum(kernel * 0, {o.kernel.feature}, kKeepDims);
  for (size_t d = 0; d < o.strides.size(); ++d) {
    const int64_t period = o.input_dilation[d];
    if (period == 1) continue;
    Indexes dims = of_taps.dims();
    dims.emplace_back(period);
    const Value in_holes =
        Reindex(of_taps, 0, Shape(dims), {}, [&](auto at, auto) {
          Index tap = at[o.kernel.spatial[d]];
          if (o.reversal[d] != 0) tap = dims[o.kernel.spatial[d]] - 1 - tap;
          const Index dilated = at.back() + tap - o.padding[2 * d];
          return Source{{at.begin(), at.end() - 1}, {Mod(dilated, period) - 1}};
        });
    const Value of_phases =
        Convert(Sum(in_holes, AxesBut(kernel.rank(), {o.kernel.batch})),
                sums.element());
    sums = sums - Reindex(of_phases, 0, sums.shape(), {}, [&](auto at, auto) {
             return Source{
                 {at[o.output.feature], Mod(at[o.output.spatial[d]], period)}};
           });
  }
  return sums;
}

}  // namespace

bool HasPhases(const Op& convolution) {
  const ConvOptions o = ConvOptions::Of(convolution.attributes());
  int64_t phases = 1;
  for (size_t d = 0; d < o.strides.size(); ++d) {
    if (o.input_dilation[d] == 1) continue;
    const Index& taps = convolution.operand(1).dims()[o.kernel.spatial[d]];
    if (o.strides[d] != 1 || o.kernel_dilation[d] != 1 || !taps.is_constant() ||
        taps == 0 || !o.padding[2 * d].is_constant() ||
        o.input_dilation[d] > kMaxPhases / phases)
      return false;
    phases *= o.input_dilation[d];
  }
  return phases > 1;
}

Value ConvolveInPhases(const Op& convolution, Builder& b) {
  const Value sums =
      Phases(convolution, b)
          .Convolve(convolution.operand(1),
                    ConvOptions::Of(convolution.attributes()), 0);
  return b.ok() ? WithTermsOfHoles(sums, convolution) : Value();
}

Value DilatedInput(const Op& convolution) {
  const ConvOptions o = ConvOptions::Of(convolution.attributes());
  const Value input = convolution.operand(0);
  const std::vector<int64_t> none(input.rank());
  std::vector<int64_t> holes = none;
  for (size_t d = 0; d < o.strides.size(); ++d)
    holes[o.input.spatial[d]] = o.input_dilation[d] - 1;
  if (holes == none) return input;
  return Pad(input, 0, Indexes(input.rank()), Indexes(input.rank()), holes);
}

}  // namespace graft
