#include "graft/rewrite/lowerings/products/expand_convolution.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/control_flow.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/products/dilated_convolution.h"
#include "graft/rewrite/lowerings/products/lower_dots.h"
#include "graft/rewrite/schedule/kernel_facts.h"

namespace graft {
namespace {

// A gemm needs its windows in memory, so past this they are taken in parts.
constexpr int64_t kMaxWindowBytes = 32 << 20;

// An axis of the windows, which moves along the input's axis `along`.
struct WindowsAxis {
  int64_t along;
  Index size;
  Index first;  // Where it starts in the input.
  int64_t step = 1;
  int64_t place = 0;  // Its axis in the output or, for a tap, in the kernel.
};

// The steps from `start` along one axis of the windows, as many as `length`.
struct Part {
  bool is_of_taps;
  size_t axis;  // Among the taps, or else the places.
  Index length;
  std::vector<ClampedIndex> start = {};
};

class Expansion {
 public:
  explicit Expansion(const Op& op)
      : o_(ConvOptions::Of(op.attributes())),
        input_(DilatedInput(op)),
        kernel_(op.operand(1)),
        result_(op.result().type()),
        groups_(o_.feature_groups * o_.batch_groups),
        features_(FloorDiv(kernel_.dims()[o_.kernel.batch], groups_)) {
    places_ = {{o_.input.batch, result_.dims()[o_.output.batch], 0, 1,
                o_.output.batch}};
    taps_ = {{o_.input.feature, kernel_.dims()[o_.kernel.feature], 0, 1,
              o_.kernel.feature}};
    for (size_t d = 0; d < o_.strides.size(); ++d) {
      places_.push_back(
          {o_.input.spatial[d], result_.dims()[o_.output.spatial[d]],
           -o_.padding[2 * d], o_.strides[d], o_.output.spatial[d]});
      const Index& size = kernel_.dims()[o_.kernel.spatial[d]];
      const int64_t step = o_.kernel_dilation[d];
      const bool reversed = o_.reversal[d] != 0;
      taps_.push_back({o_.input.spatial[d], size,
                       reversed ? (size - 1) * step : 0,
                       reversed ? -step : step, o_.kernel.spatial[d]});
    }
    // In these orders the input is read along its rows, and the kernel in
    // place.
    std::sort(places_.begin(), places_.end(),
              [](const auto& a, const auto& b) { return a.along < b.along; });
    std::sort(taps_.begin(), taps_.end(),
              [](const auto& a, const auto& b) { return a.place < b.place; });
  }

  Value Build(const Target& target, Builder& b) const {
    const ProductForm form =
        FormOf({groups_, SizeOf(places_), features_, SizeOf(taps_)},
               result_.element, target);
    const bool stores_windows =
        form == ProductForm::kLibrary ||
        (form == ProductForm::kTiles && IsComplex(result_.element));
    const std::optional<Part> part =
        stores_windows ? ChoosePart() : std::nullopt;
    return InOutputLayout(part ? InParts(*part, b)
                               : Product(nullptr, result_.element));
  }

 private:
  static Index SizeOf(const std::vector<WindowsAxis>& axes) {
    Index size = 1;
    for (const WindowsAxis& axis : axes) size = size * axis.size;
    return size;
  }

  const Index& WholeLength(const Part& part) const {
    return (part.is_of_taps ? taps_ : places_)[part.axis].size;
  }

  // Empty if the windows are sure to be few enough.
  std::optional<Part> ChoosePart() const {
    const Index bytes = SizeOf(places_) * SizeOf(taps_) * groups_ *
                        std::max(ByteWidth(result_.element), 4);
    if (ProveAtMost(bytes, kMaxWindowBytes)) return std::nullopt;
    // A kernel's gradient has few places and many taps.
    const bool is_of_taps =
        SizeOf(places_).is_constant() &&
        (!bytes.is_constant() ||
         SizeOf(taps_).constant() > SizeOf(places_).constant());
    const std::vector<WindowsAxis>& axes = is_of_taps ? taps_ : places_;
    // The outermost axis that is long enough, or else the longest.
    const int64_t parts = Guess(CeilDiv(bytes, kMaxWindowBytes));
    const auto longest = std::max_element(
        axes.begin(), axes.end(), [&](const auto& a, const auto& b) {
          return std::min(Guess(a.size), parts) <
                 std::min(Guess(b.size), parts);
        });
    const Index& whole = longest->size;
    const Index count = Max(CeilDiv(bytes, kMaxWindowBytes), 1);
    return Part{is_of_taps, static_cast<size_t>(longest - axes.begin()),
                CeilDiv(whole, count)};
  }

  // A loop on the host. Parts of the taps add up, and parts of the places each
  // fill their own.
  Value InParts(Part part, Builder& b) const {
    const Index& whole = WholeLength(part);
    const ElementType element = part.is_of_taps && IsHalf(result_.element)
                                    ? ElementType::kF32
                                    : result_.element;
    std::vector<Index> dims = {groups_};
    for (const WindowsAxis& place : places_) dims.push_back(place.size);
    dims.push_back(features_);
    const Value zero = b.Constant(ElementType::kI64, 0);
    const Value zeros = b.Full(Type::Ranked(element, dims), 0);
    const auto body = [&](absl::Span<const Value> carried) {
      // The last part of the places moves back to fit, as its update does.
      part.start = {
          {carried[0], 0, part.is_of_taps ? whole : whole - part.length + 1}};
      const Value product = Product(&part, element);
      std::vector<Operand> starts(dims.size(), zero);
      if (!part.is_of_taps) starts[1 + part.axis] = carried[0];
      return std::vector<Value>{
          carried[0] + b.IndexValue(part.length),
          part.is_of_taps ? carried[1] + product
                          : DynamicUpdateSlice(carried[1], product, starts)};
    };
    const std::vector<Value> last =
        Repeat(b, CeilDiv(whole, Max(part.length, 1)), {zero, zeros}, body);
    return b.ok() ? Convert(last[1], result_.element) : Value();
  }

  // The group, then `axes`, of which the one at `cut` has only `part`.
  Value Windows(const std::vector<WindowsAxis>& axes, const Part* part,
                size_t cut) const {
    std::vector<Index> dims = {groups_};
    for (const WindowsAxis& axis : axes) dims.push_back(axis.size);
    if (part != nullptr) dims[1 + cut] = part->length;
    return Reindex(
        input_, 0, Shape(std::move(dims)),
        part != nullptr ? part->start : std::vector<ClampedIndex>(),
        [&](absl::Span<const Index> position, absl::Span<const Index> start) {
          Source source = {std::vector<Index>(input_.rank())};
          const int64_t grouped =
              o_.batch_groups > 1 ? o_.input.batch : o_.input.feature;
          if (groups_ > 1)
            source.at[grouped] =
                position[0] * FloorDiv(input_.dims()[grouped], groups_);
          for (size_t i = 0; i < axes.size(); ++i) {
            Index steps = position[i + 1];
            if (part != nullptr && i == cut) {
              steps = steps + start[0];
              source.where = {axes[i].size - 1 - steps};
            }
            Index& at = source.at[axes[i].along];
            at = at + axes[i].first + steps * axes[i].step;
          }
          return source;
        });
  }

  // Zeros follow the kernel's last taps.
  Value KernelFor(const Part* part) const {
    if (part == nullptr || !part->is_of_taps) return kernel_;
    const int64_t axis = taps_[part->axis].place;
    std::vector<Index> dims = kernel_.dims();
    dims[axis] = part->length;
    return Reindex(
        kernel_, 0, Shape(std::move(dims)), part->start,
        [&](absl::Span<const Index> position, absl::Span<const Index> start) {
          Source source = {{position.begin(), position.end()}};
          source.at[axis] = source.at[axis] + start[0];
          return source;
        });
  }

  // The group, the places, then the group's output features.
  Value Product(const Part* part, ElementType element) const {
    const bool taps_last = o_.input.feature == input_.rank() - 1;
    std::vector<WindowsAxis> axes = places_;
    axes.insert(taps_last ? axes.end() : axes.begin(), taps_.begin(),
                taps_.end());
    const size_t first_tap = taps_last ? places_.size() : 0;
    const size_t first_place = taps_last ? 0 : taps_.size();
    const Value windows = Windows(
        axes, part,
        part == nullptr
            ? 0
            : part->axis + (part->is_of_taps ? first_tap : first_place));

    const Value kernel = KernelFor(part);
    if (!kernel) return kernel;
    std::vector<Index> dims = kernel.dims();
    const int64_t group = o_.kernel.batch;
    dims[group] = features_;
    dims.insert(dims.begin() + group, groups_);
    DotAxes of_windows = {.batching = {0}};
    DotAxes of_kernel = {.batching = {group}};
    auto next = static_cast<int64_t>(1 + first_tap);
    for (const WindowsAxis& tap : taps_) {
      of_windows.contracting.push_back(next++);
      of_kernel.contracting.push_back(tap.place + (tap.place > group ? 1 : 0));
    }
    return DotGeneral(windows, Reshape(kernel, Shape(std::move(dims))),
                      of_windows, of_kernel, element);
  }

  Value InOutputLayout(Value product) const {
    std::vector<int64_t> order(result_.rank());
    for (int64_t i = 0; i < std::ssize(places_); ++i)
      order[places_[i].place] = 1 + i;
    order[o_.output.feature] = result_.rank();
    order.insert(order.begin() + o_.output.feature, 0);
    return Reshape(Transpose(product, std::move(order)), result_.shape);
  }

  const ConvOptions o_;
  const Value input_;
  const Value kernel_;
  const Type result_;
  const int64_t groups_;
  const Index features_;             // The output features of one group.
  std::vector<WindowsAxis> places_;  // Which window: the batch, and space.
  std::vector<WindowsAxis>
      taps_;  // Which of its elements: space, and features.
};

}  // namespace

Replacement ExpandConvolution(const Match& match, Builder& b,
                              const Target& target) {
  const Op& op = match.root();
  if (HasPhases(op)) return ConvolveInPhases(op, b);
  return Expansion(op).Build(target, b);
}

}  // namespace graft
