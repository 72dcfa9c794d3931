#include "graft/rewrite/schedule/normal_form.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/loop_cloning.h"
#include "graft/rewrite/schedule/local_arrays.h"
#include "graft/rewrite/schedule/unflattening.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

// As straight-line code such a kernel merges with its neighbours, and it has
// too little work for lanes or threads.
bool IsTiny(absl::Span<const LoopDim> dims, const Block& body) {
  constexpr int64_t kMostIterations = 4;
  constexpr int64_t kMostOps = 48;
  const Index iterations = Product(ExtentsOf(dims));
  if (!iterations.is_constant() || iterations.constant() < 2 ||
      iterations.constant() > kMostIterations)
    return false;
  int64_t ops = 0;
  for (const Op& op : body) {
    if (op.num_regions() > 0 || op.Has(kAllocates | kCostly)) return false;
    ++ops;
  }
  return ops * iterations.constant() <= kMostOps;
}

// The first step: plain ranges, one kind of dimension to a loop, flat buffers.
class Regularizer {
 public:
  Regularizer(Builder& b, const Substitution& substitution, Op& kernel)
      : b_(b),
        cloner_(b, substitution),
        kernel_(kernel),
        outer_block_(b.block()),
        outer_next_(b.next()) {
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run() { cloner_.Clone(kernel_); }

 private:
  bool Visit(Op& op) {
    if (op.Is(Opcode::kBindIndex)) return VisitBinding(op);
    if (op.Is(Opcode::kAlloc)) return VisitAlloc(op);
    if (op.Has(kLoop)) {
      VisitLoop(op);
    } else if (IsAccess(op)) {
      VisitAccess(op);
    }
    // Accesses go straight to the buffer behind a view.
    return op.Has(kLoop) || IsAccess(op) || op.Is(Opcode::kView);
  }

  // Schedules and analyses know a variable by its name.
  std::string Unique(const std::string& name) {
    return names_.insert(name).second ? name : b_.function().NewName(name);
  }

  bool VisitBinding(const Op& op) {
    const std::string& name =
        op.attributes().GetIndex("variable").AsAtom()->name;
    const Index variable = Index::Runtime(Unique(name));
    cloner_.substitution()[name] = variable;
    b_.Create(
        {Opcode::kBindIndex, cloner_(op.operands()), {{"variable", variable}}});
    return true;
  }

  bool VisitAlloc(const Op& op) {
    const Type type = cloner_(op.result().type());
    cloner_.Map(op.result(),
                b_.Alloc(Type::Ranked(type.element, {type.shape.NumElements()}),
                         op.attributes()));
    return true;
  }

  void VisitLoop(Op& op) {
    const LoopView loop(op);
    std::vector<LoopDim> parallel;
    std::vector<LoopDim> reductions;
    for (const LoopDim& dim : loop.dims()) {
      const Index lower = cloner_(dim.lower());
      const Index step = cloner_(dim.step);
      const Index trips = Max(CeilDiv(cloner_(dim.upper()) - lower, step), 0);
      Index position;
      const std::vector<Index> extents = UnflattenedExtents(loop, dim, trips);
      for (const Index& extent : extents) {
        if (extent == 1) continue;
        const Index variable = Index::Variable(
            &extent == &extents.back() ? Unique(dim.name())
                                       : b_.function().NewName(dim.name()),
            0, extent);
        position = position * extent + variable;
        (dim.is_parallel() ? parallel : reductions)
            .push_back({variable, dim.iterator});
      }
      cloner_.substitution()[dim.name()] = lower + position * step;
    }
    const auto body = [&] { return cloner_.Inline(loop.body()); };
    const auto reduce = [&] {
      if (reductions.empty() && op.num_results() == 0) return body();
      if (reductions.empty())
        reductions = {b_.Dim(Iterator::kReduction, "k", 0, 1)};
      CloneWithDims(op, reductions, cloner_, body);
      return Values();
    };
    if (parallel.empty() && &op != &kernel_) {
      reduce();
    } else if (&op == &kernel_ && reductions.empty() &&
               IsTiny(parallel, loop.body())) {
      b_.Loop({}, [&](auto) { return Unroll(parallel, loop.body()); });
    } else {
      b_.Loop({parallel}, [&](auto) { return reduce(); });
    }
    for (const LoopDim& dim : loop.dims())
      cloner_.substitution().erase(dim.name());
  }

  Values Unroll(absl::Span<const LoopDim> dims, const Block& body) {
    const std::vector<Index> extents = ExtentsOf(dims);
    const Substitution rolled = cloner_.substitution();
    for (int64_t i = 0; i < Product(extents).constant(); ++i) {
      const std::vector<Index> at = Delinearize(i, extents);
      Substitution point;
      for (size_t d = 0; d < dims.size(); ++d) point[dims[d].name()] = at[d];
      for (const auto& [name, index] : rolled)
        cloner_.substitution()[name] = index.Substitute(point);
      cloner_.Inline(body);
    }
    return {};
  }

  void VisitAccess(Op& op) {
    const Value buffer = op.operands().back();
    const Type type = cloner_(buffer.type());
    OpSpec spec = {op.opcode(), cloner_(op.operands()),
                   op.attributes().Substitute(cloner_.substitution())};
    const Value root = cloner_(RootBuffer(buffer));
    spec.operands.back() =
        IsLocalArray(buffer) && root.element() == type.element
            ? root
            : Flat(root, buffer.type());
    spec.attributes.Set(
        "at",
        std::vector{Linearize(spec.attributes.GetIndexes("at"), type.dims())});
    std::vector<Index> where = spec.attributes.GetIndexes("where");
    std::erase_if(where, ProveNonNegative);
    spec.attributes.Set("where", std::move(where));
    const Value loaded = b_.Make(std::move(spec));
    if (op.num_results() > 0) cloner_.Map(op.result(), loaded);
  }

  Value Flat(Value root, const Type& type) {
    const Type flat =
        Type::Ranked(type.element, {type.shape.NumElements()}).AsBuffer();
    if (!root || root.type() == flat) return root;
    Value& view = views_[{root, flat.ToString()}];
    if (view) return view;
    Builder b(b_.function());
    if (IsHostBuffer(root)) {
      b.SetInsertionPoint(outer_block_, outer_next_);
    } else {
      b.SetInsertionPoint(*root.block(), root.op()->next());
    }
    view = b.Make({Opcode::kView, {root}, {}, {flat}});
    b_.Fail(b.status());
    return view;
  }

  Builder& b_;
  Cloner cloner_;
  Op& kernel_;
  Block& outer_block_;
  Op* outer_next_;
  std::set<std::string> names_;
  absl::flat_hash_map<std::pair<Value, std::string>, Value> views_;
};

// The parallel loop that ends the body, if what comes before it can be repeated
// in each of its iterations.
Op* PerfectlyNested(const Op& op, absl::Span<const LoopDim> outer) {
  const Block& body = op.region();
  Op* inner = body.back()->previous();
  if (inner == nullptr || !inner->Is(Opcode::kLoop)) return nullptr;
  for (const Op* before = inner->previous(); before != nullptr;
       before = before->previous()) {
    if (before->num_regions() > 0 || before->Has(kHasEffects | kAllocates))
      return nullptr;
    if (before->Is(Opcode::kLoad)) {
      bool is_written = false;
      inner->Walk([&](Op& nested) {
        for (const Value buffer : WrittenBuffers(nested))
          is_written |= RootBuffer(buffer) == RootBuffer(before->operand(0));
      });
      if (is_written) return nullptr;
    }
  }
  for (const LoopDim& dim : LoopView(*inner).dims()) {
    const auto bounds_it = [&](const LoopDim& other) {
      return dim.upper().Uses(other.name());
    };
    if (!dim.is_parallel() ||
        std::any_of(outer.begin(), outer.end(), bounds_it))
      return nullptr;
  }
  return inner;
}

// True if the indices only ever see outer * (inner's size) + inner.
bool CanCollapse(absl::Span<const Index> indices, const LoopDim& outer,
                 const LoopDim& inner) {
  return std::all_of(indices.begin(), indices.end(), [&](const Index& index) {
    const std::optional<Index> outer_stride = index.StrideOf(outer.name());
    const std::optional<Index> inner_stride = index.StrideOf(inner.name());
    if (outer_stride && inner_stride) {
      return inner_stride->IsSize() &&
             *outer_stride == *inner_stride * inner.upper();
    }
    // With no bounds on the names, what cancels does so for any integers.
    const Index row = Index::Runtime("#row");
    const Index column = Index::Runtime("#both") - row * inner.upper();
    return !index.Substitute({{outer.name(), row}, {inner.name(), column}})
                .Uses("#row");
  });
}

// False if the second step would only copy the kernel.
bool MayMerge(Op& kernel) {
  bool may = false;
  kernel.Walk([&](Op& op) {
    if (may || !op.Is(Opcode::kLoop)) return;
    const std::vector<LoopDim> dims = LoopView(op).dims();
    may = dims.size() > 1 || PerfectlyNested(op, dims) != nullptr;
  });
  return may;
}

// The second step: as few loops and dimensions as possible.
class Merger {
 public:
  Merger(Builder& b, bool flattens) : cloner_(b), flattens_(flattens) {
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run(Op& kernel) { cloner_.Clone(kernel); }

 private:
  bool Visit(Op& op) {
    if (IsAccess(op)) return Recombine(op);
    if (!op.Is(Opcode::kLoop)) return false;
    if (absorbed_.erase(&op) > 0) {
      cloner_.Inline(op.region());
      return true;
    }
    std::vector<LoopDim> dims = LoopView(op).dims();
    if (!flattens_ && op.num_results() == 0 &&
        (dims.empty() || dims[0].is_parallel())) {
      for (const Op* outer = &op; Op* inner = PerfectlyNested(*outer, dims);
           outer = inner) {
        for (const LoopDim& dim : LoopView(*inner).dims()) dims.push_back(dim);
        absorbed_.insert(inner);
      }
    }
    const std::vector<LoopDim> merged =
        flattens_ ? Flatten(dims) : Collapse(op, dims);
    CloneWithDims(op, merged, cloner_,
                  [&] { return cloner_.Inline(op.region()); });
    for (const LoopDim& dim : dims) cloner_.substitution().erase(dim.name());
    return true;
  }

  // Flattening splits offsets into quotients and remainders, which often
  // rejoin.
  bool Recombine(Op& op) {
    if (!flattens_) return false;
    Attributes attributes = op.attributes().Substitute(cloner_.substitution());
    attributes.Set("at", std::vector{Linearize(attributes.GetIndexes("at"),
                                               op.operands().back().dims())});
    const Value loaded = cloner_.builder().Make(
        {op.opcode(), cloner_(op.operands()), std::move(attributes)});
    if (op.num_results() > 0) cloner_.Map(op.result(), loaded);
    return true;
  }

  std::vector<LoopDim> Collapse(Op& op, absl::Span<const LoopDim> dims) {
    std::vector<Index> indices;
    op.region().Walk([&](Op& inner) {
      if (!inner.Has(kLoop))
        inner.attributes().ForEachIndex(
            [&](const Index& index) { indices.push_back(index); });
      for (const Index& variable : DeclaredVariables(inner))
        indices.push_back(variable.AsAtom()->b);
    });
    std::vector<LoopDim> merged;
    Index extent = 1;
    for (size_t d = 0; d < dims.size(); ++d) {
      extent = extent * cloner_(dims[d].upper());
      Index variable = 0;
      if (d + 1 == dims.size() || !CanCollapse(indices, dims[d], dims[d + 1])) {
        variable = Index::Variable(dims[d].name(), 0, std::exchange(extent, 1));
        merged.push_back({variable, dims[d].iterator});
      }
      cloner_.substitution()[dims[d].name()] = variable;
    }
    return merged;
  }

  std::vector<LoopDim> Flatten(absl::Span<const LoopDim> dims) {
    if (dims.empty()) return {};
    std::vector<Index> extents;
    for (const LoopDim& dim : dims) extents.push_back(cloner_(dim.upper()));
    const Index variable =
        Index::Variable(dims.back().name(), 0, Product(extents));
    const std::vector<Index> at = Delinearize(variable, extents);
    for (size_t d = 0; d < dims.size(); ++d)
      cloner_.substitution()[dims[d].name()] = at[d];
    return {{variable, dims[0].iterator}};
  }

  Cloner cloner_;
  bool flattens_;
  std::set<const Op*> absorbed_;  // Loops whose dimensions an outer one took.
};

}  // namespace

Op* Normalize(Op& kernel, const Substitution& substitution, Builder& builder) {
  Regularizer(builder, substitution, kernel).Run();
  Op* regular = builder.previous();
  if (regular == nullptr) return nullptr;
  RemoveDeadCode(regular->region());
  if (!MayMerge(*regular)) return regular;
  Merger(builder, /*flattens=*/false).Run(*regular);
  regular->Erase();
  return builder.previous();
}

Op* FlattenLoops(Op& kernel, Builder& builder) {
  Merger(builder, /*flattens=*/true).Run(kernel);
  return builder.previous();
}

}  // namespace graft
