#include "graft/rewrite/fusion/prologues.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/fusion/buffer_uses.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/schedule/dependence.h"

namespace graft {
namespace {

using fusion::Footprint;
using fusion::Layout;

// These keep the pass linear, and the code small.
constexpr int kMaxOpsBetween = 64;
constexpr int kMaxPrologues = 8;
constexpr size_t kMaxAddedOps = 256;
// The loop may be scalar and serial, where the kernel was neither.
constexpr size_t kMaxOps = 12;

// A kernel with one iteration for each element of a buffer, which it stores.
struct Prologue {
  static std::optional<Prologue> Of(Op& kernel);

  Op* kernel = nullptr;
  Op* store = nullptr;
  size_t ops = 0;
  bool loads = false;
  Layout layout = {};
};

std::optional<Prologue> Prologue::Of(Op& kernel) {
  Prologue prologue = {&kernel};
  for (Op& op : kernel.region()) {
    if (op.num_regions() > 0 || op.Has(kAllocates | kCostly) ||
        op.Is(Opcode::kCheck) || op.Is(Opcode::kView) ||
        !op.attributes().GetIndexes("where").empty())
      return std::nullopt;
    if (op.Is(Opcode::kStore) && std::exchange(prologue.store, &op) != nullptr)
      return std::nullopt;
    prologue.loads |= op.Is(Opcode::kLoad);
    prologue.ops += op.Has(kElementwise) || op.Is(Opcode::kLoad) ? 1 : 0;
  }
  if (prologue.store == nullptr || prologue.ops > kMaxOps) return std::nullopt;
  std::optional<Layout> layout = Layout::Of(kernel, *prologue.store);
  if (!layout || layout->variables.empty()) return std::nullopt;
  const Footprint own(kernel);
  for (const Op& op : kernel.region()) {
    if (!op.Is(Opcode::kLoad)) continue;
    // Only its inputs move with it.
    if (own.written.contains(AccessedRoot(op))) return std::nullopt;
    // A transposition is better done in squares, by a kernel of its own.
    const std::optional<Index> stride =
        AccessedOffset(op).StrideOf(layout->variables.back().AsAtom()->name);
    if (stride != Index(0) && stride != Index(1) && stride != Index(-1))
      return std::nullopt;
  }
  prologue.layout = *std::move(layout);
  return prologue;
}

// True if an ordered loop repeats the load, and none repeats the prologue's.
bool CanPrecede(const Prologue& prologue, const Op& load,
                const Dependence& dependence) {
  if (!load.Is(Opcode::kLoad) ||
      !load.attributes().GetIndexes("where").empty() ||
      load.result().type() != prologue.store->operand(0).type())
    return false;
  const Index offset = AccessedOffset(load);
  bool is_ordered = false;
  for (const Op* op = &load; !IsHostLevel(*op->block());) {
    op = op->parent();
    if (!op->Is(Opcode::kLoop)) return false;
    for (const LoopDim& dim : LoopView(*op).dims()) {
      is_ordered |= !dim.is_parallel() && LoopView(*op).combiner() == nullptr;
      bool moves = dim.upper() == 1 || dependence.Varies(offset, dim.name());
      offset.ForEachName([&](const AtomPtr& atom) {
        moves |= dependence.Varies(atom->a, dim.name());
      });
      if (prologue.loads && !moves) return false;
    }
  }
  // Its indices must not need the offset taken apart by division.
  const Substitution iteration = prologue.layout.IterationFor(load);
  for (const Op& op : prologue.kernel->region()) {
    if (!op.Is(Opcode::kLoad)) continue;
    const Index at = AccessedOffset(op, iteration);
    bool is_linear = true;
    offset.ForEachName([&](const AtomPtr& atom) {
      is_linear &= atom->kind != Atom::kVariable || at.StrideOf(atom->name);
    });
    if (!is_linear) return false;
  }
  return is_ordered;
}

// The kernel before `loop` that fills its input, if nothing else uses that, and
// nothing changes what the kernel reads until the loop is done.
std::optional<Prologue> PrologueOf(Op& loop, int input) {
  const Value between = RootBuffer(loop.operand(input));
  if (between.DefinedBy(Opcode::kAlloc) == nullptr) return std::nullopt;
  const std::vector<Op*> users = fusion::HostUsers(between);
  if (users.size() != 2) return std::nullopt;
  Op& kernel = *users[users[0] == &loop ? 1 : 0];
  if (!kernel.Is(Opcode::kLoop) || &kernel == &loop) return std::nullopt;
  std::optional<Prologue> prologue = Prologue::Of(kernel);
  if (!prologue || AccessedRoot(*prologue->store) != between)
    return std::nullopt;

  const std::vector<Op*> loads = loop.region().argument(input).Users();
  const Dependence dependence(loop);
  if (loads.size() * prologue->ops > kMaxAddedOps ||
      !absl::c_all_of(loads, [&](const Op* load) {
        return CanPrecede(*prologue, *load, dependence);
      }))
    return std::nullopt;
  const Footprint own(kernel);
  if (own.HasGlobal()) return std::nullopt;
  Op* op = &loop;
  for (int i = 0; op != &kernel; op = op->previous(), ++i) {
    if (op == nullptr || i > kMaxOpsBetween || Footprint(*op).Overwrites(own))
      return std::nullopt;
  }
  return prologue;
}

// Makes a loop like `loop`, with the prologue's inputs in place of `input`.
void Merge(const Prologue& prologue, Op& loop, int input, Builder& b) {
  const LoopView view(loop);
  const LoopView before(*prologue.kernel);
  LoopSpec spec = {view.dims(),
                   {before.inputs().begin(), before.inputs().end()},
                   {view.outputs().begin(), view.outputs().end()}};
  std::vector<Value> arguments = before.body().arguments();
  arguments.resize(spec.inputs.size());
  for (int i = 0; i < std::ssize(view.buffers()); ++i) {
    if (i == input) continue;
    if (i < std::ssize(view.inputs())) spec.inputs.push_back(loop.operand(i));
    arguments.push_back(view.body().argument(i));
  }
  b.Loop(spec, [&](absl::Span<const Value> buffers) {
    Cloner cloner(b);
    cloner.Map(arguments, buffers);
    const Cloner blank = cloner;
    cloner.set_hook([&](Op& load) {
      if (!load.Is(Opcode::kLoad) ||
          load.operand(0) != view.body().argument(input))
        return false;
      Cloner copier = blank;
      copier.substitution() = prologue.layout.IterationFor(load);
      copier.set_renames_variables(true);
      for (Op& op : before.body()) {
        if (&op != prologue.store && !op.Has(kTerminator)) copier.Clone(op);
      }
      cloner.Map(load.result(), copier(prologue.store->operand(0)));
      return true;
    });
    cloner.Inline(view.body());
    b.set_location(loop.location());
    return std::vector<Value>();
  });
}

// Returns the loop that takes the place of `loop` and a prologue, or else null.
absl::StatusOr<Op*> FuseOne(Op& loop) {
  for (int i = 0; i < std::ssize(LoopView(loop).inputs()); ++i) {
    const std::optional<Prologue> prologue = PrologueOf(loop, i);
    if (!prologue) continue;
    Builder b(loop);
    Merge(*prologue, loop, i, b);
    GRAFT_RETURN_IF_ERROR(b.status());
    Op* merged = b.previous();
    loop.Erase();
    prologue->kernel->Erase();
    return merged;
  }
  return nullptr;
}

bool HasOrderedLoop(Op& kernel) {
  bool has = false;
  kernel.Walk([&](Op& op) {
    has |= op.Is(Opcode::kLoop) && LoopView(op).combiner() == nullptr &&
           absl::c_linear_search(op.attributes().GetStrings("iterators"),
                                 "reduction");
  });
  return has;
}

}  // namespace

absl::Status FusePrologues(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    for (Block* block : HostBlocks(function->body())) {
      for (Op& op : *block) {
        Op* loop = op.Is(Opcode::kLoop) && HasOrderedLoop(op) ? &op : nullptr;
        for (int i = 0; i < kMaxPrologues && loop != nullptr; ++i) {
          GRAFT_ASSIGN_OR_RETURN(loop, FuseOne(*loop));
        }
      }
    }
    RemoveDeadCode(function->body());
  }
  return absl::OkStatus();
}

}  // namespace graft
