#include "tests/support/random_loops.h"

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "graft/ir/control_flow.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Carried = absl::Span<const Value>;

constexpr ElementType kI32 = ElementType::kI32;
constexpr int kMaxDepth = 2;
constexpr int kTrips = 9;  // Fewer would be unrolled.

// What a region computes from.
struct Scope {
  Values rows;    // All of one shape.
  Value counter;  // A scalar.
  int depth = 0;
};

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  absl::StatusOr<RandomProgram> Run() && {
    const int64_t width = std::vector{1, 2, 3, 4, 9, 12}[Below(6)];
    const int kind = Below(4);
    std::vector<int64_t> batches = {std::vector{9, 12, 17, 36}[Below(4)]};
    if (kind == 1) batches = {0, 3, 19};
    std::vector<Index> dims = {kind == 1 ? Index::Symbol("B") : batches[0],
                               width};
    if (kind == 0) dims.erase(dims.begin());
    const Value x = b_.Input("x", Type::Ranked(kI32, dims));
    Scope scope = {{x, x * 3 + 1}, b_.Input("i", "i32[]")};
    scope.rows = Control(scope);
    for (size_t i = 0; i < scope.rows.size(); ++i)
      b_.Output(absl::StrCat("y", i), scope.rows[i]);

    RandomProgram program;
    GRAFT_ASSIGN_OR_RETURN(program.module, std::move(b_).Finish());
    for (const int64_t batch : batches) {
      std::vector<int64_t> sizes = {batch, width};
      if (kind == 0) sizes = {width};
      program.calls.push_back({RandomTensor(kI32, sizes, random_()),
                               Tensor::IntegerScalar(kI32, Below(4))});
    }
    return program;
  }

 private:
  int Below(int64_t n) { return static_cast<int>(random_() % n); }

  // Recent values are the likeliest.
  Values Pick(const Scope& scope, size_t count) {
    const int64_t size = std::ssize(scope.rows);
    Values picked(count);
    for (Value& value : picked)
      value = scope.rows[size - 1 - Below(1 + Below(size))];
    return picked;
  }

  Values Region(Scope scope, Carried more, Value counter, size_t count) {
    scope.rows.insert(scope.rows.end(), more.begin(), more.end());
    scope.counter = counter;
    ++scope.depth;
    for (int ops = 1 + Below(3); ops > 0; --ops) {
      const bool nests = scope.depth < kMaxDepth && Below(3) == 0;
      for (const Value made : nests ? Control(scope) : Values{Compute(scope)})
        scope.rows.push_back(made);
    }
    return Pick(scope, count);
  }

  // Along the axis, where `index` has x's shape or is a scalar.
  static Value Take(Value x, int axis, Value index) {
    return Reindex(x, 0, x.shape(), {{index, 0, x.dims()[axis]}},
                   [&](auto position, auto indices) {
                     Source source = {{position.begin(), position.end()}};
                     source.at[axis] = indices[0];
                     return source;
                   });
  }

  Value Update(Value x, Value part, int axis, Value index) {
    Values operands(2 + x.rank(), b_.Constant(kI32, 0));
    operands[0] = x;
    operands[1] = part;
    operands[2 + axis] = index;
    return b_.Make({Opcode::kDynamicUpdateSlice, operands});
  }

  Value Compute(const Scope& scope) {
    const Values x = Pick(scope, 2);
    const int last = x[0].rank() - 1;
    switch (Below(16)) {
      case 0:  // This one mixes the members.
        return x[0] + Reverse(x[1], {0});
      case 1:
      case 2:
        return x[0] - Sum(x[1], {last}, kKeepDims);
      case 3:
      case 4:
        return x[0] * 5 + Reverse(x[1], {last});
      case 5:
      case 6:
        return x[0] ^ Take(x[1] / (x[0] | 1), last, x[0] & 7);
      case 7:
        return x[0] + Take(x[1], last, scope.counter);
      case 8:
      case 9:
        return Update(x[0], Max(x[1], {last}, kKeepDims) + 1, last,
                      scope.counter);
      case 10: {
        const Value z = Complex(Convert(x[0] & 7, ElementType::kF32), 1);
        return Convert(Convert(Imag(z * z), ElementType::kBF16) * 0.5, kI32) +
               x[1];
      }
      default:
        return x[0] * 3 + x[1] + scope.counter;
    }
  }

  Values Control(const Scope& scope) {
    const Values first = Pick(scope, 1 + Below(3));
    switch (Below(7)) {
      case 0:
        return Counted(scope, first, kTrips);
      case 1:
        return Counted(scope, first, (scope.counter & 3) + 1);
      case 2:
        return {Stacked(scope, first[0])};
      case 3:
      case 4:
        return UntilAllAreDone(scope, first);
      case 5:
        if (first[0].rank() == 2 && ProveAtMost(1, first[0].dims()[0]))
          return {Map(scope, first[0])};
        [[fallthrough]];
      default: {
        const Branch branch = [&] {
          return Region(scope, {}, scope.counter, first.size());
        };
        return Case(b_, scope.counter % 4, {branch, branch, branch});
      }
    }
  }

  Values Count(const Operand& limit, Values first,
               absl::FunctionRef<Values(Carried, Value)> body) {
    first.push_back(b_.Constant(kI32, 0));
    Values last = While(
        b_, first, [&](Carried c) { return Lt(c.back(), limit); },
        [&](Carried c) {
          Values next = body(c.first(c.size() - 1), c.back());
          next.push_back(c.back() + 1);
          return next;
        });
    last.pop_back();
    return last;
  }

  Values Counted(const Scope& scope, const Values& first,
                 const Operand& limit) {
    return Count(limit, first, [&](Carried c, Value i) {
      return Region(scope, c, i, c.size());
    });
  }

  // A scan, whose stacked results are then summed.
  Value Stacked(const Scope& scope, Value first) {
    std::vector<Index> dims = first.dims();
    dims.insert(dims.begin(), kTrips);
    const Values last = Count(
        kTrips, {first, b_.Full(Type::Ranked(kI32, dims), 0)},
        [&](Carried c, Value i) {
          const Value next = Region(scope, c.first(1), i, 1)[0];
          dims[0] = 1;
          return Values{next, Update(c[1], Reshape(next, Shape(dims)), 0, i)};
        });
    return Sum(last[1], {0});
  }

  // As vmap writes a while. Now and then a value is not frozen after all.
  Values UntilAllAreDone(const Scope& scope, Values first) {
    const int last_axis = first[0].rank() - 1;
    first.push_back(Sum(first[0], {last_axis}, kKeepDims) & 3);
    const bool leaks = Below(5) == 0;
    Values last = While(
        b_, first,
        [&](Carried c) {
          return ReduceWith(Opcode::kOr, Flatten(Gt(c.back(), 0)), {0});
        },
        [&](Carried c) {
          Values next =
              Region(scope, c.first(c.size() - 1), scope.counter, c.size() - 1);
          next.push_back(c.back() - 1);
          for (size_t i = leaks ? 1 : 0; i < next.size(); ++i)
            next[i] = Select(Gt(c.back(), 0), next[i], c[i]);
          return next;
        });
    last.pop_back();
    return last;
  }

  // A loop over the members, in which each takes its own path.
  Value Map(const Scope& scope, Value x) {
    const Index& width = x.dims()[1];
    const int shift = Below(6) / 5;
    return Count(x.dims()[0].constant(), {x + 1}, [&](Carried c, Value i) {
      const Value source = shift == 0 ? x : c[0];
      const Value row =
          Flatten(Slice(Take(source, 0, i - shift), {0, 0}, {1, width}));
      const Scope inner = {{row}, Sum(row, {0}) & 7, scope.depth};
      return Values{Update(c[0], Reshape(Control(inner)[0], {1, width}), 0, i)};
    })[0];
  }

  std::mt19937_64 random_;
  Builder b_;
};

}  // namespace

absl::StatusOr<RandomProgram> MakeRandomLoops(uint64_t seed) {
  return Generator(seed).Run();
}

}  // namespace graft
