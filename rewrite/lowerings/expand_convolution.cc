#include "graft/rewrite/lowerings/expand_convolution.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "graft/ir/linear_algebra.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/lower_dots.h"
#include "graft/rewrite/lowerings/tiled_product.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

// A gemm needs its windows in memory, so past this they are taken in parts.
constexpr int64_t kMaxWindowBytes = 32 << 20;
constexpr int64_t kMaxParts = 256;

// An axis of the windows, which moves along the input's axis `along`.
struct WindowsAxis {
  int64_t along;
  Index size;
  Index first;  // Where it starts in the dilated input.
  int64_t step = 1;
  int64_t place = 0;  // Its axis in the output or, for a tap, in the kernel.
};

class Expansion {
 public:
  explicit Expansion(const Op& op)
      : o_(ConvOptions::Of(op.attributes())),
        input_(op.operand(0)),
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

  Value Build(const ProductTile& tile) const {
    // Tiles read undilated windows where they lie, so nothing needs bounding.
    const bool is_dilated =
        std::any_of(o_.input_dilation.begin(), o_.input_dilation.end(),
                    [](int64_t d) { return d != 1; });
    if (!is_dilated && TilesSuit(result_.element, SizeOf(taps_), tile))
      return InOutputLayout(Product(places_));
    const auto [axis, part] = Split();
    if (part == 0) return InOutputLayout(Product(places_));
    const WindowsAxis& whole = places_[axis];
    std::vector<Value> parts;
    for (int64_t i = 0; i < whole.size.constant(); i += part) {
      std::vector<WindowsAxis> places = places_;
      places[axis].first = whole.first + Index(i) * whole.step;
      places[axis].size = std::min(part, whole.size.constant() - i);
      parts.push_back(Product(places));
    }
    return InOutputLayout(Concatenate(std::move(parts), 1 + axis));
  }

 private:
  static Index SizeOf(const std::vector<WindowsAxis>& axes) {
    Index size = 1;
    for (const WindowsAxis& axis : axes) size = size * axis.size;
    return size;
  }

  // Which of the places to cut, and the length of a part; 0 for no cuts.
  std::pair<int, int64_t> Split() const {
    const Index bytes = SizeOf(places_) * SizeOf(taps_) * groups_ *
                        std::max(ByteWidth(result_.element), 4);
    if (!bytes.is_constant() || bytes.constant() <= kMaxWindowBytes ||
        !IsLibraryProduct(result_.element, SizeOf(places_), features_,
                          SizeOf(taps_)))
      return {0, 0};
    const int64_t parts =
        std::min(CeilDiv(bytes, kMaxWindowBytes).constant(), kMaxParts);
    // The outermost axis that is long enough, or else the longest.
    const auto axis =
        std::max_element(places_.begin(), places_.end(),
                         [&](const WindowsAxis& a, const WindowsAxis& b) {
                           return std::min(a.size.constant(), parts) <
                                  std::min(b.size.constant(), parts);
                         });
    return {axis - places_.begin(),
            std::max<int64_t>(axis->size.constant() / parts, 1)};
  }

  // The group, then `axes`.
  Value Windows(const std::vector<WindowsAxis>& axes) const {
    std::vector<Index> dims = {groups_};
    for (const WindowsAxis& axis : axes) dims.push_back(axis.size);
    return Reindex(
        input_, 0, Shape(std::move(dims)), {},
        [&](absl::Span<const Index> position, absl::Span<const Index>) {
          Source source = {std::vector<Index>(input_.rank())};
          const int64_t grouped =
              o_.batch_groups > 1 ? o_.input.batch : o_.input.feature;
          if (groups_ > 1)
            source.at[grouped] =
                position[0] * FloorDiv(input_.dims()[grouped], groups_);
          for (size_t i = 0; i < axes.size(); ++i) {
            Index& at = source.at[axes[i].along];
            at = at + axes[i].first + position[i + 1] * axes[i].step;
          }
          for (size_t d = 0; d < o_.strides.size(); ++d) {
            if (o_.input_dilation[d] == 1) continue;
            Index& at = source.at[o_.input.spatial[d]];
            source.where.push_back(-Mod(at, o_.input_dilation[d]));
            at = FloorDiv(at, o_.input_dilation[d]);
          }
          return source;
        });
  }

  // The group, `places`, then the group's output features.
  Value Product(const std::vector<WindowsAxis>& places) const {
    const bool taps_last = o_.input.feature == input_.rank() - 1;
    std::vector<WindowsAxis> axes = places;
    axes.insert(taps_last ? axes.end() : axes.begin(), taps_.begin(),
                taps_.end());

    std::vector<Index> dims = kernel_.dims();
    const int64_t group = o_.kernel.batch;
    dims[group] = features_;
    dims.insert(dims.begin() + group, groups_);
    DotAxes of_windows = {.batching = {0}};
    DotAxes of_kernel = {.batching = {group}};
    int64_t next = 1 + (taps_last ? std::ssize(places) : 0);
    for (const WindowsAxis& tap : taps_) {
      of_windows.contracting.push_back(next++);
      of_kernel.contracting.push_back(tap.place + (tap.place > group ? 1 : 0));
    }
    const Value windows = Windows(axes);
    return DotGeneral(windows, Reshape(kernel_, Shape(std::move(dims))),
                      of_windows, of_kernel, result_.element);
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

Replacement ExpandConvolution(const Match& match, const Target& target) {
  return Expansion(match.root()).Build(target.product_tile);
}

}  // namespace graft
