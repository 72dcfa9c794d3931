#include "tools/command/format_tensor.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace graft::command {
namespace {

constexpr int64_t kMostShownWhole = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr size_t kLineWidth = 75;
constexpr int kMostDecimals = 8;

// The text of each element that is shown, in order.
using Cells = std::vector<std::string>;

// ---- Elements.

void AlignRight(Cells& cells) {
  size_t width = 0;
  for (const std::string& cell : cells) width = std::max(width, cell.size());
  for (std::string& cell : cells) cell.insert(0, width - cell.size(), ' ');
}

// The form that all the reals of an array share.
class RealFormat {
 public:
  RealFormat(ElementType element, const std::vector<double>& values)
      : element_(element) {
    double least = INFINITY;
    double most = 0;
    for (const double value : values) {
      if (!std::isfinite(value) || value == 0) continue;
      least = std::min(least, std::abs(value));
      most = std::max(most, std::abs(value));
    }
    // Positional notation must not show more digits than the type holds.
    const double limit = IsHalf(element)                ? 1e3
                         : element == ElementType::kF32 ? 1e6
                                                        : 1e8;
    is_scientific_ = most >= limit || least < 1e-4 || most / least > 1e3;
    for (const double value : values) {
      if (std::isfinite(value))
        decimals_ = std::max(decimals_, Decimals(value));
    }
  }

  // Padded on the right, so that aligning to the right lines up the points.
  std::string Format(double value) const {
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
    if (is_scientific_) return Print(value, decimals_);
    const int decimals = Decimals(value);
    return Print(value, decimals).append(decimals_ - decimals, ' ');
  }

 private:
  std::string Print(double value, int decimals) const {
    return is_scientific_ ? absl::StrFormat("%#.*e", decimals, value)
                          : absl::StrFormat("%#.*f", decimals, value);
  }

  double ReadBack(double value, int decimals) const {
    const double read = std::strtod(Print(value, decimals).c_str(), nullptr);
    return Tensor::RealScalar(element_, read).GetReal(0);
  }

  // The fewest that say as much as the most do.
  int Decimals(double value) const {
    const double best = ReadBack(value, kMostDecimals);
    int decimals = 0;
    while (ReadBack(value, decimals) != best) ++decimals;
    return decimals;
  }

  ElementType element_;
  bool is_scientific_ = false;
  int decimals_ = 0;
};

Cells FormatParts(const Tensor& tensor, const std::vector<int64_t>& shown,
                  bool imaginary) {
  std::vector<double> values;
  values.reserve(shown.size());
  for (const int64_t i : shown) {
    values.push_back(imaginary ? tensor.GetImag(i) : tensor.GetReal(i));
  }
  const RealFormat format(RealPartOf(tensor.element()), values);
  Cells cells;
  for (const double value : values) {
    std::string& cell = cells.emplace_back(format.Format(value));
    if (!imaginary) continue;
    cell.insert(cell.find_last_not_of(' ') + 1, "j");
    if (cell[0] != '-') cell.insert(0, "+");
  }
  AlignRight(cells);
  return cells;
}

Cells FormatElements(const Tensor& tensor, const std::vector<int64_t>& shown) {
  Cells cells;
  if (IsFloat(RealPartOf(tensor.element()))) {
    cells = FormatParts(tensor, shown, /*imaginary=*/false);
    if (!IsComplex(tensor.element())) return cells;
    const Cells imaginary = FormatParts(tensor, shown, /*imaginary=*/true);
    for (size_t i = 0; i < cells.size(); ++i) cells[i] += imaginary[i];
    return cells;
  }
  for (const int64_t i : shown) {
    const absl::int128 value = tensor.GetInteger(i);
    if (tensor.element() == ElementType::kBool) {
      cells.emplace_back(value != 0 ? " True" : "False");
    } else {
      cells.push_back(absl::StrFormat("%d", value));
    }
  }
  AlignRight(cells);
  return cells;
}

// ---- Layout.

class Layout {
 public:
  explicit Layout(const Tensor& tensor) : tensor_(tensor) {}

  std::string Format() {
    std::vector<int64_t> shown;
    CollectShown(0, 0, shown);
    cells_ = FormatElements(tensor_, shown);
    if (tensor_.rank() == 0) {
      return std::string(absl::StripAsciiWhitespace(cells_[0]));
    }
    PrintAxis(0);
    return text_;
  }

 private:
  static constexpr int64_t kGap = -1;

  // The coordinates that are shown, with kGap for those that are not.
  std::vector<int64_t> Coordinates(int axis) const {
    const int64_t size = tensor_.dims()[axis];
    std::vector<int64_t> coordinates;
    for (int64_t i = 0; i < size; ++i) {
      if (i == kEdgeItems && size > 2 * kEdgeItems &&
          tensor_.size() > kMostShownWhole) {
        coordinates.push_back(kGap);
        i = size - kEdgeItems;
      }
      coordinates.push_back(i);
    }
    return coordinates;
  }

  void CollectShown(int axis, int64_t offset, std::vector<int64_t>& shown) {
    if (axis == tensor_.rank()) return shown.push_back(offset);
    for (const int64_t i : Coordinates(axis)) {
      if (i == kGap) continue;
      CollectShown(axis + 1, offset * tensor_.dims()[axis] + i, shown);
    }
  }

  void NewLines(int count, int indent) {
    text_.erase(text_.find_last_not_of(' ') + 1);
    line_start_ = text_.append(count, '\n').size();
    text_.append(indent, ' ');
  }

  // A line leaves room for all the closing brackets.
  void SeparateCell(absl::string_view cell) {
    const size_t end = text_.size() - line_start_ + 1 + cell.size();
    if (end + tensor_.rank() > kLineWidth) return NewLines(1, tensor_.rank());
    text_ += ' ';
  }

  void PrintAxis(int axis) {
    const int inner_axes = tensor_.rank() - axis - 1;
    text_ += '[';
    for (const int64_t i : Coordinates(axis)) {
      if (inner_axes == 0) {
        const std::string cell = i == kGap ? "..." : cells_[next_cell_++];
        if (i != 0) SeparateCell(cell);
        text_ += cell;
        continue;
      }
      if (i != 0) NewLines(inner_axes, axis + 1);
      if (i == kGap) {
        text_ += "...";
      } else {
        PrintAxis(axis + 1);
      }
    }
    text_ += ']';
  }

  const Tensor& tensor_;
  Cells cells_;
  size_t next_cell_ = 0;
  std::string text_;
  size_t line_start_ = 0;
};

}  // namespace

std::string FormatTensor(const Tensor& tensor) {
  return tensor.size() == 0 ? "[]" : Layout(tensor).Format();
}

std::string FormatPosition(const Tensor& tensor, int64_t position) {
  std::vector<int64_t> at(tensor.rank());
  for (int axis = tensor.rank(); axis-- > 0; position /= tensor.dims()[axis]) {
    at[axis] = position % tensor.dims()[axis];
  }
  return absl::StrCat("[", absl::StrJoin(at, ", "), "]");
}

}  // namespace graft::command
