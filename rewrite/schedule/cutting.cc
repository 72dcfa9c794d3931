#include "graft/rewrite/schedule/cutting.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/cloner.h"
#include "graft/rewrite/schedule/monoid.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

bool CanRepeat(const Op& op) {
  return !op.Has(kHasEffects) || op.Is(Opcode::kBindIndex);
}

class Cutter {
 public:
  Cutter(Op& kernel, const Cut& cut, Builder& b)
      : body_(kernel.region()),
        domain_(LoopView(kernel).dims()),
        cut_(cut),
        b_(b) {}

  std::vector<Op*> Run() && {
    const Op* last_loop = nullptr;
    bool has_own_effects = false;
    for (Op& op : body_) {
      if (op.Has(kLoop)) last_loop = &op;
      has_own_effects |= !CanRepeat(op);
    }
    for (Op& op : body_) {
      if (!op.Has(kLoop)) continue;
      if (op.num_results() == 0) {
        AddKernel(domain_, op, [&](Cloner& cloner) { cloner.Clone(op); });
        continue;
      }
      ReduceChunks(op);
      // A last reduction ends in the kernel that does the body's own stores.
      if (&op != last_loop) SaveResults(op);
    }
    if (has_own_effects) AddKernel(domain_, *body_.back(), [](Cloner&) {});
    return std::move(kernels_);
  }

 private:
  // Adds a kernel that recomputes what precedes `end`, and then calls `rest`.
  void AddKernel(std::vector<LoopDim> dims, const Op& end,
                 absl::FunctionRef<void(Cloner&)> rest) {
    b_.Loop({std::move(dims)}, [&](auto) {
      Cloner cloner(b_);
      for (Op* op = body_.front(); op != &end; op = op->next()) {
        if (op->Has(kLoop)) {
          cloner.Map(op->results(), ResultsOf(*op, cloner));
        } else if (CanRepeat(*op) || end.Has(kTerminator)) {
          cloner.Clone(*op);
        }
      }
      rest(cloner);
      return Values();
    });
    kernels_.push_back(b_.previous());
  }

  void ReduceChunks(Op& op) {
    const LoopView loop(op);
    std::vector<LoopDim> dims = loop.dims();
    const Index rows = ChunkRows(op);
    const LoopDim chunk =
        b_.Dim(Iterator::kParallel, "chunk", 0, CeilDiv(dims[0].upper(), rows));
    const Index start = chunk.variable * rows;
    const std::string name = dims[0].name();
    dims[0].variable =
        Index::Variable(name, 0, Min(rows, dims[0].upper() - start));

    const std::vector<LoopDim> domain = WithChunk(chunk);
    Values& partials = partials_[&op];
    for (const Value identity : Monoid(*loop.combiner(), b_, {}).Identity())
      partials.push_back(AllocOver(domain, identity.element()));
    AddKernel(domain, op, [&](Cloner& cloner) {
      const Monoid monoid = MonoidOf(op, cloner);
      cloner.substitution()[name] = start + dims[0].variable;
      const Values totals = Reduce(dims, monoid, [&] {
        return monoid.Lift(cloner.Inline(loop.body()));
      });
      for (size_t i = 0; i < totals.size(); ++i)
        b_.Store(totals[i], partials[i], VariablesOf(domain));
    });
  }

  void SaveResults(Op& op) {
    Values buffers;
    for (const Value result : op.results())
      buffers.push_back(AllocOver(domain_, result.element()));
    AddKernel(domain_, op, [&](Cloner& cloner) {
      const Values results = ResultsOf(op, cloner);
      for (size_t i = 0; i < results.size(); ++i)
        b_.Store(results[i], buffers[i], VariablesOf(domain_));
    });
    saved_[&op] = std::move(buffers);
  }

  Values ResultsOf(Op& op, Cloner& cloner) {
    if (op.num_results() == 0) return {};
    if (saved_.contains(&op)) return LoadAll(saved_[&op], domain_);
    const Index chunks = CeilDiv(LoopView(op).dims()[0].upper(), ChunkRows(op));
    const LoopDim chunk = b_.Dim(Iterator::kReduction, "chunk", 0, chunks);
    const Monoid monoid = MonoidOf(op, cloner);
    const Values total = Reduce({chunk}, monoid, [&] {
      return LoadAll(partials_[&op], WithChunk(chunk));
    });
    return monoid.Finish(cloner(LoopView(op).initial_values()), total);
  }

  // How much of the loop's first dimension one chunk takes.
  Index ChunkRows(const Op& op) const {
    const std::vector<LoopDim> dims = LoopView(op).dims();
    Index row = 1;
    for (size_t d = 1; d < dims.size(); ++d) row = row * dims[d].upper();
    return Max(FloorDiv(cut_.chunk, Max(row, 1)), 1);
  }

  Monoid MonoidOf(const Op& op, Cloner& cloner) {
    return {*LoopView(op).combiner(), b_,
            [&cloner](Value value) { return cloner(value); }};
  }

  Values Reduce(std::vector<LoopDim> dims, const Monoid& monoid,
                absl::FunctionRef<Values()> body) {
    return b_.Loop({.dims = std::move(dims),
                    .initial_values = monoid.Identity(),
                    .combiner =
                        [&](absl::Span<const Value> pairs) {
                          return monoid.CombinePairs(pairs);
                        }},
                   [&](auto) { return body(); });
  }

  std::vector<LoopDim> WithChunk(const LoopDim& chunk) const {
    std::vector<LoopDim> dims = domain_;
    dims.insert(cut_.chunks_first ? dims.begin() : dims.end(), chunk);
    return dims;
  }

  Value AllocOver(absl::Span<const LoopDim> dims, ElementType element) {
    return b_.Alloc(Type::Ranked(element, ExtentsOf(dims)),
                    {{"uninitialized", true},
                     {"reason", "it joins the parts of a long reduction"}});
  }

  Values LoadAll(const Values& buffers, absl::Span<const LoopDim> dims) {
    Values values;
    for (const Value buffer : buffers)
      values.push_back(b_.Load(buffer, VariablesOf(dims)));
    return values;
  }

  Block& body_;
  const std::vector<LoopDim> domain_;
  const Cut& cut_;
  Builder& b_;
  std::vector<Op*> kernels_;
  absl::flat_hash_map<const Op*, Values> partials_;
  absl::flat_hash_map<const Op*, Values> saved_;
};

}  // namespace

std::vector<Op*> CutKernel(Op& kernel, const Cut& cut, Builder& builder) {
  return Cutter(kernel, cut, builder).Run();
}

}  // namespace graft
