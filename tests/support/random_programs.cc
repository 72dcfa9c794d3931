#include "tests/support/random_programs.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using enum ElementType;

class Generator {
 public:
  Generator(uint64_t seed, int64_t max_elements)
      : random_(seed), max_elements_(max_elements) {}

  absl::StatusOr<RandomProgram> Run() && {
    element_ = Pick({kI32, kI32, kI32, kI64, kU8, kI16});
    const Shape shape = InputShape();
    for (int i = Below(2); i >= 0; --i) AddInput(shape);
    for (int i = 2 + Below(12); i > 0; --i) {
      // Recent values are likelier, which makes chains.
      const Value made = Step(
          values_[values_.size() - 1 - Below(1 + Below(std::ssize(values_)))]);
      if (made && Fits(made.shape())) values_.push_back(made);
    }
    b_.Output("last", values_.back());
    for (int i = Below(3); i > 0; --i)
      b_.Output(absl::StrCat("extra", i), Pick(values_));
    RandomProgram program;
    GRAFT_ASSIGN_OR_RETURN(program.module, std::move(b_).Finish());
    for (const Bindings& sizes : sizes_) {
      std::vector<Tensor>& inputs = program.calls.emplace_back();
      for (const Value input : program.module.main().inputs()) {
        std::vector<int64_t> dims;
        for (const Index& dim : input.dims())
          dims.push_back(*dim.Evaluate(sizes));
        inputs.push_back(RandomTensor(input.element(), dims, random_()));
      }
    }
    return program;
  }

 private:
  int Below(int64_t n) { return static_cast<int>(random_() % n); }
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[Below(std::ssize(choices))];
  }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return Pick(std::vector<T>(choices));
  }

  int64_t Size() {
    if (Below(40) == 0) return 0;
    if (Below(8) == 0) return 1 + Below(max_elements_ / (1 + Below(8)));
    return Pick({1,  2,  3,  4,  5,  7,  8,  9,  12,  15,
                 16, 17, 31, 32, 33, 48, 64, 67, 130, 300});
  }

  Shape InputShape() {
    const bool has_symbols = Below(2) == 0;
    while (true) {
      sizes_.assign(has_symbols ? 3 : 1, {});
      std::vector<Index> dims;
      for (int d = Pick({1, 2, 2, 2, 3, 3, 4}); d > 0; --d) {
        const std::string name = absl::StrCat("N", d);
        for (Bindings& sizes : sizes_) sizes[name] = Size();
        dims.push_back(has_symbols && Below(3) > 0 ? Index::Symbol(name)
                                                   : Size());
        if (dims.size() > 1 && Below(6) == 0) dims.back() = dims[0];
      }
      if (Fits(Shape(dims))) return Shape(dims);
    }
  }

  bool Fits(const Shape& shape) const {
    return shape.rank() <= 5 &&
           std::all_of(
               sizes_.begin(), sizes_.end(), [&](const Bindings& sizes) {
                 int64_t elements = 1;
                 for (const Index& dim : shape.dims())
                   elements *= std::max<int64_t>(*dim.Evaluate(sizes), 1);
                 return elements <= max_elements_;
               });
  }

  void AddInput(const Shape& shape) {
    values_.push_back(
        b_.Input(absl::StrCat("x", values_.size()), {element_, shape}));
  }

  // Something of x's shape: another value, perhaps broadcast along new axes.
  Value Partner(Value x) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      const Value other = Pick(values_);
      std::vector<int64_t> axes;
      for (int d = 0; d < x.rank() && std::ssize(axes) < other.rank(); ++d) {
        const Index& wanted = other.dims()[axes.size()];
        if (wanted == x.dims()[d] || wanted == 1) axes.push_back(d);
      }
      if (std::ssize(axes) == other.rank())
        return BroadcastInDim(other, x.shape(), axes);
    }
    return x.rank() > 0 ? b_.Iota(x.type(), Below(x.rank()))
                        : b_.Constant(element_, 3);
  }

  std::vector<int64_t> SomeAxes(Value x) {
    std::vector<int64_t> axes;
    for (int d = 0; d < x.rank(); ++d) {
      if (Below(3) == 0) axes.push_back(d);
    }
    if (axes.empty())
      axes.push_back(Below(2) == 0 ? x.rank() - 1 : Below(x.rank()));
    return axes;
  }

  Value Step(Value x) {
    if (x.rank() == 0) return Elementwise(x);
    switch (Below(18)) {
      case 0:
      case 1:
        return ReduceWith(Pick({Opcode::kAdd, Opcode::kMaximum, Opcode::kXor}),
                          x, SomeAxes(x));
      case 2:
      case 3:
        return x - ReduceWith(Pick({Opcode::kAdd, Opcode::kMinimum}), x,
                              SomeAxes(x), kKeepDims);
      case 4:
        return ReduceWithoutIdentity(x);
      case 5: {
        std::vector<int64_t> permutation(x.rank());
        std::iota(permutation.begin(), permutation.end(), 0);
        std::swap(permutation[Below(x.rank())], permutation.back());
        return Transpose(x, permutation);
      }
      case 6:
        return Regroup(x);
      case 7:
        return Below(2) == 0 ? Reverse(x, SomeAxes(x)) : SliceOrPad(x);
      case 8:
        return Concatenate({x, Partner(x), Elementwise(x)}, Below(x.rank()));
      case 9: {
        std::vector<Index> dims = x.dims();
        const int axis = Below(x.rank() + 1);
        dims.insert(dims.begin() + axis, Pick({2, 3, 16, 20}));
        std::vector<int64_t> axes(x.rank());
        for (int d = 0; d < x.rank(); ++d) axes[d] = d < axis ? d : d + 1;
        return Elementwise(BroadcastInDim(x, Shape(dims), axes));
      }
      case 10:
        return Gather(x);
      case 11:
        return Window(x);
      case 12:
        return RunningSum(x);
      default:
        return Elementwise(x);
    }
  }

  Value Elementwise(Value x) {
    const Value y = Partner(x);
    switch (Below(7)) {
      case 0:
        return x * y + 1;
      case 1:
        return x / (y | 1) ^ x;
      case 2:
        return Select(Lt(x, y), x, y ^ 5);
      case 3: {
        const ElementType real = Pick({kF16, kBF16, kF32, kF64});
        return Convert(Convert(x & 127, real) * 0.75 + Convert(y & 63, real),
                       element_);
      }
      case 4: {
        const Value z = Complex(Convert(x & 7, kF32), Convert(y & 7, kF32));
        return Convert(Imag(z * z), element_) + x;
      }
      default:
        return x + y;
    }
  }

  // a + b + 1 is associative, and its initial value is not its identity.
  Value ReduceWithoutIdentity(Value x) {
    const Values results = Reduce(
        {x, Partner(x)}, {b_.Constant(element_, 7), b_.Constant(element_, 9)},
        SomeAxes(x), [](absl::Span<const Value> v) {
          return Values{v[0] + v[2] + 1, Maximum(v[1], v[3])};
        });
    return results[0] - results[1];
  }

  Value Regroup(Value x) {
    std::vector<Index> dims = x.dims();
    const int d = Below(x.rank());
    const int factor = Pick({2, 3, 4, 16});
    if (const std::optional<Index> rest = dims[d].DivideExactly(factor);
        rest && Below(2) == 0) {
      dims[d] = *rest;
      dims.insert(dims.begin() + d + Below(2), factor);
    } else if (d > 0 && Below(3) == 0) {
      std::swap(dims[d - 1], dims[d]);
    } else if (d > 0) {
      dims[d - 1] = dims[d - 1] * dims[d];
      dims.erase(dims.begin() + d);
    }
    return Reshape(x, Shape(dims));
  }

  Value SliceOrPad(Value x) {
    std::vector<Index> low(x.rank());
    std::vector<Index> high(x.rank());
    std::vector<int64_t> gaps(x.rank());
    const int d = Below(x.rank());
    if (Below(2) == 0) {
      low[d] = Below(4);
      high[d] = Below(4);
      gaps[d] = Below(3) / 2;
      return Pad(x, 11, low, high, gaps);
    }
    low[d] = Min(Below(3), x.dims()[d]);
    std::fill(gaps.begin(), gaps.end(), 1);
    gaps[d] = 1 + Below(3);
    return Slice(x, low, x.dims(), gaps);
  }

  Value Gather(Value x) {
    const int d = Below(x.rank());
    const ClampedIndex index = {Partner(x) % 40, 0, x.dims()[d]};
    return Reindex(x, 13, x.shape(), {index}, [&](auto position, auto indices) {
      Source source = {{position.begin(), position.end()}};
      source.at[d] = indices[0];
      return source;
    });
  }

  Value Window(Value x) {
    const int d = Below(x.rank());
    std::vector<Index> dims = x.dims();
    dims.emplace_back(Pick({2, 3, 9}));
    const Value windows =
        Reindex(x, 0, Shape(dims), {}, [&](auto position, auto) {
          Source source = {{position.begin(), position.end() - 1}};
          source.at[d] = source.at[d] + position.back() - 1;
          return source;
        });
    return Sum(windows, {-1});
  }

  // A hand-written loop, in order along one axis and parallel along the rest.
  Value RunningSum(Value x) {
    const int axis = Below(x.rank());
    std::vector<LoopDim> parallel;
    std::vector<Index> at;
    LoopDim along;
    for (int d = 0; d < x.rank(); ++d) {
      const LoopDim dim =
          b_.Dim(d == axis ? Iterator::kReduction : Iterator::kParallel, "u", 0,
                 x.dims()[d], 1 + Below(4) / 3);
      (d == axis ? along : parallel.emplace_back()) = dim;
      at.push_back(dim.variable);
    }
    return b_.Loop(
        {parallel, {x}, {Partner(x)}}, [&](absl::Span<const Value> buffers) {
          b_.Loop(
              {.dims = {along}, .initial_values = {b_.Constant(element_, 1)}},
              [&](absl::Span<const Value> carried) {
                const Value sum = carried[0] * 3 + b_.Load(buffers[0], at);
                b_.Store(sum, buffers[1], at);
                return Values{sum};
              });
          return Values();
        })[0];
  }

  std::mt19937_64 random_;
  const int64_t max_elements_;
  Builder b_;
  ElementType element_ = kI32;
  std::vector<Bindings> sizes_;
  Values values_;
};

}  // namespace

absl::StatusOr<RandomProgram> MakeRandomProgram(uint64_t seed,
                                                int64_t max_elements) {
  return Generator(seed, max_elements).Run();
}

std::vector<uint64_t> FuzzSeeds(int count) {
  uint64_t first = 0;
  if (const char* range = std::getenv("GRAFT_FUZZ_SEEDS")) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(range, ':');
    EXPECT_TRUE(absl::SimpleAtoi(parts.first, &first) &&
                absl::SimpleAtoi(parts.second, &count))
        << "GRAFT_FUZZ_SEEDS is " << range;
  }
  std::vector<uint64_t> seeds(count);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

}  // namespace graft
