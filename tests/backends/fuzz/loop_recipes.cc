// Random hand-written loops and reindexes.

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/reindex.h"
#include "tests/backends/fuzz/generator.h"

namespace graft::fuzz {
namespace {

using enum ElementType;

Index WildConstant(Generator& g) {
  const int64_t power = int64_t{1} << g.Pick({10, 20, 30, 31, 32, 47, 58, 62});
  return (power - g.Below(2)) * g.Pick({1, 1, -1});
}

// Unless the program is wild, its divisors are positive and it stays small.
Index RandomIndex(Generator& g, absl::FunctionRef<Index()> leaf, int depth) {
  if (depth == 0) return g.is_wild() && g.OneIn(9) ? WildConstant(g) : leaf();
  const Index a = RandomIndex(g, leaf, g.Below(depth));
  const Index b = RandomIndex(g, leaf, g.Below(depth));
  const Index divisor = !g.OneIn(4)                 ? g.Pick({2, 2, 3, 4, 8})
                        : g.is_wild() && g.OneIn(2) ? b
                                                    : Max(b, 1);
  const Index factor = g.is_wild() && g.OneIn(2) ? b : g.Pick({2, 3, -1, -2});
  const Index index = g.Pick<Index>(
      {a + b, a - b, a + g.Pick({1, -1, 2}), a * factor, a * factor + b,
       FloorDiv(a, divisor), Mod(a, divisor), Min(a, b), Max(a, b)});
  return index.Overflowed() ? a : index;
}

bool HasProduct(const Index& index) {
  return absl::c_any_of(index.terms(), [](const Term& term) {
    const Atom& atom = *term.factors[0];
    return term.factors.size() > 1 || HasProduct(atom.a) || HasProduct(atom.b);
  });
}

template <typename T>
const T& Latest(Generator& g, const std::vector<T>& items) {
  return items[items.size() - 1 - g.Below(1 + g.Below(std::ssize(items)))];
}

// Parallel iterations never meet, since each keeps to its own part of whatever
// it may write. Unless the program is wild, no access is out of bounds either.
class LoopWriter {
 public:
  LoopWriter(Generator& g, Value x)
      : g_(g), b_(g.b()), x_(x), element_(g.Element(kReals)) {}

  Values Run() && {
    LoopSpec spec = {.inputs = {x_}};
    if (g_.OneIn(2)) spec.inputs.push_back(g_.Recent());
    do {
      spec.outputs.push_back(g_.OneIn(3)   ? g_.Recent()
                             : g_.OneIn(2) ? b_.Full(x_.type(), 0)
                                           : g_.Partner(x_.type()));
    } while (spec.outputs.size() < 3 && g_.OneIn(3));
    scope_.values = {Convert(g_.counter(), element_)};
    if (g_.depth() > 0) scope_.trips = {9};
    for (const int64_t axis : g_.Permutation(x_.rank())) {
      if (!g_.OneIn(3)) spec.dims.push_back(Dim(x_.dims()[axis], !g_.OneIn(4)));
    }
    return Loop(std::move(spec));
  }

 private:
  // The positions of one axis that a parallel iteration has for itself.
  struct Share {
    Index first;
    int count;
  };

  struct Array {
    Value buffer;
    bool is_writable;
    std::vector<std::optional<Share>> shares =
        std::vector<std::optional<Share>>(buffer.rank());
  };

  // What the ops of a region may use.
  struct Scope {
    Values values;  // Scalars of the one element type.
    Dims variables;
    std::vector<Array> arrays;
    Dims trips;  // At most, of the loops around it.
    int depth = 0;
  };

  // ---- Indices.

  Value Scalar() { return Latest(g_, scope_.values); }

  Index Data() {
    const Value any =
        Convert(Scalar(), g_.OneIn(2) ? kI32 : g_.Element(kIntegers));
    return b_.ToIndex(g_.OneIn(2) ? any : any & 7);
  }

  Index AnyIndex() {
    const auto leaf = [&]() -> Index {
      if (g_.OneIn(5)) return Data();
      if (!scope_.variables.empty() && !g_.OneIn(4))
        return Latest(g_, scope_.variables);
      return g_.OneIn(2) ? x_.dims()[g_.Axis(x_)] : g_.Below(5);
    };
    const Index index = RandomIndex(g_, leaf, g_.Below(g_.is_wild() ? 4 : 3));
    // Nested quotients multiply their divisors. With data in it, a product
    // needs a check, which a loop that holds a while may not have.
    return has_whiles_ && HasProduct(index) ? leaf() : index;
  }

  Index Position(const Index& size) {
    for (const Index& variable : scope_.variables) {
      if (variable.AsAtom()->b == size && !g_.OneIn(3))
        return g_.Pick({variable, variable, variable, size - 1 - variable});
    }
    const Index any = AnyIndex();
    return g_.Pick({any, Mod(any, Max(size, 1)), Max(Min(any, size - 1), 0)});
  }

  // It has no more trips than `size`, but for one or two.
  LoopDim Dim(const Index& size, bool is_parallel) {
    Index lower = g_.Pick({0, 0, 0, 0, 0, 1, -1});
    Index upper = size;
    Index step = g_.Pick({1, 1, 1, 1, 1, 2, 3});
    if (g_.OneIn(10)) lower = Max(AnyIndex(), 0);
    if (g_.OneIn(6)) upper = Min(AnyIndex(), size);
    if (g_.OneIn(12)) step = Max(AnyIndex(), 1);
    if (g_.is_wild() && g_.OneIn(12)) step = AnyIndex();
    // In a loop that is always empty, anything can be proved.
    if (has_whiles_ && ProveAtMost(upper, lower)) upper = lower + 1;
    if (ProveAtMost(step, 0)) step = 1;
    if (g_.OneIn(12)) {
      const Index shift = AnyIndex();
      lower = lower + shift;
      upper = upper + shift;
    }
    scope_.trips.push_back(size);
    return b_.Dim(is_parallel ? Iterator::kParallel : Iterator::kReduction, "u",
                  lower, upper, step);
  }

  // ---- Memory.

  Attributes Place(const Array& array) {
    Dims at;
    Dims where;
    if (g_.OneIn(8)) where.push_back(AnyIndex());
    for (int d = 0; d < array.buffer.rank(); ++d) {
      const Index& size = array.buffer.dims()[d];
      const std::optional<Share>& share = array.shares[d];
      if (!share && !has_whiles_ && g_.Least(size) > 0 && g_.OneIn(16)) {
        // Only a check shows that this is in bounds.
        const Value any = b_.IndexValue(AnyIndex());
        at.push_back(b_.ToIndex(Abs(any % b_.IndexValue(size))));
        continue;
      }
      at.push_back(share ? share->first + g_.Below(share->count)
                         : Position(size));
      if (g_.is_wild() && g_.OneIn(8)) continue;
      // A proof that rests on an empty range may not outlast the passes.
      const Dims bounds = has_whiles_ ? Dims{at.back(), size - 1 - at.back()}
                                      : BoundsOf({at.back()}, {size});
      where.insert(where.end(), bounds.begin(), bounds.end());
    }
    return {{"at", at}, {"where", where}};
  }

  void Load() {
    const Array array = scope_.arrays[g_.Below(std::ssize(scope_.arrays))];
    scope_.values.push_back(Convert(
        b_.Make({Opcode::kLoad, {array.buffer}, Place(array)}), element_));
  }

  void Store() {
    std::vector<Array> arrays = scope_.arrays;
    std::erase_if(arrays, [](const Array& a) { return !a.is_writable; });
    if (arrays.empty()) return;
    const Array& array = Latest(g_, arrays);
    const Value value = Convert(Mixed(), array.buffer.element());
    b_.Create({Opcode::kStore, {value, array.buffer}, Place(array)});
  }

  void Allocate() {
    const Index size = InnerSize();
    const Type type = Type::Ranked(
        element_, g_.OneIn(4) ? Dims{2, g_.Pick({2, 3, 5})}
                              : Dims{std::min<int64_t>(g_.Most(size), 300)});
    scope_.arrays.push_back({b_.Alloc(type), true});
    g_.OneIn(2) ? Store() : InnerLoop();
  }

  // The view takes the array's place, as its elements or as its bytes.
  void View() {
    Array& array = scope_.arrays[g_.Below(std::ssize(scope_.arrays))];
    for (const std::optional<Share>& share : array.shares) {
      if (share) return;
    }
    const Type& type = array.buffer.type();
    const Type flat =
        IsInteger(type.element) && g_.OneIn(2)
            ? Type::Ranked(kU8, {type.Bytes()})
            : Type::Ranked(type.element, {type.shape.NumElements()});
    array = {b_.Make({Opcode::kView, {array.buffer}, {}, {flat.AsBuffer()}}),
             array.is_writable};
  }

  // Gives each iteration a part of the array, or else lets them all read it.
  void Divide(Array& array, const LoopDim& dim) {
    if (!array.is_writable) return;
    int axis = -1;
    for (int d = 0; d < array.buffer.rank(); ++d) {
      if (!array.shares[d] &&
          (axis < 0 || array.buffer.dims()[d] == dim.upper()))
        axis = d;
    }
    array.is_writable = axis >= 0 && !g_.OneIn(10);
    if (!array.is_writable) return;
    const Index& i = dim.variable;
    const int count = g_.Pick({1, 1, 1, 1, 1, 2, 3});
    const Index last = array.buffer.dims()[axis] - 1;
    array.shares[axis] = {
        g_.Pick({i, i, i, i, i - dim.lower(), last - i}) * count, count};
  }

  // ---- Regions.

  Value Mixed() { return scope_.values.back() + Scalar(); }

  void Compute() {
    const Value a = Scalar();
    const Value c = Scalar();
    const int kind = g_.Below(4);
    scope_.values.push_back(
        kind == 0   ? a * c
        : kind == 1 ? a - c
        : kind == 2 ? Select(Lt(a, c), a, Mixed())
                    : Convert(b_.IndexValue(AnyIndex(), kI32), element_));
  }

  void Statement() {
    if (!b_.ok()) return;
    const bool nests = --statements_ > 0 && scope_.depth < 4;
    switch (g_.Below(nests ? 16 : 6)) {
      case 0:
      case 1:
        return Load();
      case 2:
      case 3:
        return Store();
      case 4:
      case 5:
        return Compute();
      case 6:
        return g_.OneIn(2) ? View() : Allocate();
      case 7:
        return Allocate();
      case 8:
        return When();
      case 9:
        return Branches();
      case 10:
        if (has_whiles_) return Countdown();
        [[fallthrough]];
      default:
        return InnerLoop();
    }
  }

  // Random ops, which return `results` scalars. `enter` adds to their scope.
  Values Body(
      size_t results, absl::FunctionRef<void()> enter = [] {}) {
    if (!b_.ok()) return Values(results);
    const Scope outer = scope_;
    ++scope_.depth;
    enter();
    Load();
    for (int i = g_.Below(4); i > 0; --i) Statement();
    if (results == 0 || g_.OneIn(4)) Store();
    Values returned;
    while (returned.size() < results) returned.push_back(Mixed());
    scope_ = outer;
    return returned;
  }

  void Keep(Arguments values) {
    scope_.values.insert(scope_.values.end(), values.begin(), values.end());
  }

  // Any order of combining gives the same. Some have no known identity.
  Values Combine(int kind, Arguments pairs) const {
    Values results;
    for (size_t i = 0; i < pairs.size() / 2; ++i) {
      const Value a = pairs[i];
      const Value c = pairs[i + pairs.size() / 2];
      if (IsFloat(element_) || kind == 0) {
        results.push_back((kind + i) % 2 == 0 ? Maximum(a, c) : Minimum(a, c));
      } else {
        results.push_back(kind == 1 ? a + c + 1 : a + c);
      }
    }
    return results;
  }

  Values Loop(LoopSpec spec) {
    const auto is_parallel = std::mem_fn(&LoopDim::is_parallel);
    if (std::none_of(spec.dims.begin(), spec.dims.end(), is_parallel)) {
      for (int i = g_.Pick({0, 1, 1, 1, 2}); i > 0; --i)
        spec.initial_values.push_back(Scalar());
    }
    if (!spec.initial_values.empty() && !g_.OneIn(3)) {
      spec.combiner = [this, kind = g_.Below(4)](Arguments pairs) {
        return Combine(kind, pairs);
      };
    }
    return b_.Loop(spec, [&](Arguments arguments) {
      return Body(spec.initial_values.size(), [&] {
        const size_t buffers = spec.inputs.size() + spec.outputs.size();
        for (size_t i = 0; i < buffers; ++i)
          scope_.arrays.push_back({arguments[i], i >= spec.inputs.size()});
        Keep(arguments.subspan(buffers));
        for (const LoopDim& dim : spec.dims) {
          scope_.variables.push_back(dim.variable);
          if (!dim.is_parallel()) continue;
          for (Array& array : scope_.arrays) Divide(array, dim);
        }
      });
    });
  }

  // Mostly an array's, if the loops around leave room for that.
  Index InnerSize() {
    const int64_t room = std::max<int64_t>(g_.Room(scope_.trips), 2);
    const Array& array = Latest(g_, scope_.arrays);
    for (int d = array.buffer.rank() - 1; d >= 0; --d) {
      const Index& size = array.buffer.dims()[d];
      if (!array.shares[d] && g_.Most(size) <= room && !g_.OneIn(4))
        return size;
    }
    return g_.Size(room);
  }

  void InnerLoop() {
    if (!b_.ok() || g_.Room(scope_.trips) == 0) return;
    const Dims outer = scope_.trips;
    LoopSpec spec;
    do {
      const Index size = InnerSize();
      spec.dims.push_back(Dim(size, g_.OneIn(3)));
    } while (spec.dims.size() < 3 && g_.OneIn(5));
    Keep(Loop(std::move(spec)));
    scope_.trips = outer;
  }

  void When() {
    OpSpec when = {Opcode::kWhen, {}, {{"where", Dims{AnyIndex() - 1}}}};
    for (int i = g_.Pick({1, 1, 2}); i > 0; --i)
      when.regions.push_back(b_.Region({}, [&](auto) { return Body(0); }));
    b_.Create(std::move(when));
  }

  void Branches() {
    const Branch branch = [&] { return Body(1); };
    const Value index = Convert(Scalar(), kI32) & 3;
    Keep(g_.OneIn(2) ? If(b_, Lt(index, 2), branch, branch)
                     : Case(b_, index, {branch, branch, branch}));
  }

  void Countdown() {
    const Value count = Convert(Scalar(), kI32) & 3;
    const Values last = While(
        b_, {count, Scalar()}, [](Arguments c) { return Gt(c[0], 0); },
        [&](Arguments c) {
          const Value next = Body(1, [&] {
            scope_.trips.emplace_back(2);
            Keep({c[1]});
          })[0];
          return Values{c[0] - 1, next};
        });
    Keep({last[1]});
  }

  Generator& g_;
  Builder& b_;
  const Value x_;
  const ElementType element_;
  // Nothing may fail in a loop that holds a while, so it can't have a check.
  const bool has_whiles_ = !g_.is_wild() && g_.OneIn(3);
  int statements_ = 2 + g_.Below(10);
  Scope scope_;
};

Values HandWritten(Generator& g, Value x) {
  // The interpreter would take seconds.
  if (g.depth() > 1) return {};
  return LoopWriter(g, x).Run();
}

Values Reindexed(Generator& g, Value x) {
  std::vector<ClampedIndex> data;
  if (g.OneIn(2)) {
    const Index& size = x.dims()[g.Axis(x)];
    const Value values = g.Positions(g.OneIn(4) ? Shape() : x.shape(), size);
    data.push_back({values, g.Pick({0, 0, -2, 1}),
                    g.is_wild() && g.OneIn(3) ? WildConstant(g) : size});
  }
  return {Reindex(x, 1, x.shape(), data, [&](auto position, auto indices) {
    Dims leaves = x.dims();
    leaves.insert(leaves.end(), position.begin(), position.end());
    leaves.insert(leaves.end(), indices.begin(), indices.end());
    const auto any = [&] {
      return RandomIndex(
          g, [&] { return Latest(g, leaves); }, g.Below(4));
    };
    Source source;
    for (const Index& own : position)
      source.at.push_back(g.OneIn(3) ? own : any());
    if (g.OneIn(4)) source.where.push_back(any());
    return source;
  })};
}

}  // namespace

std::vector<Recipe> LoopRecipes() {
  return {{14, HandWritten}, {3, Reindexed}};
}

}  // namespace graft::fuzz
