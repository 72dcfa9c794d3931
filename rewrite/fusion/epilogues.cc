#include "graft/rewrite/fusion/epilogues.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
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

using Indexes = std::vector<Index>;

// These keep the pass linear, and the code small.
constexpr int kMaxOpsBetween = 64;
constexpr int kMaxEpilogues = 8;
constexpr size_t kMaxAddedOps = 512;

// A kernel with one iteration for each element of a buffer, which it loads.
struct Epilogue {
  static std::optional<Epilogue> Of(Op& kernel, const Footprint& producer);

  Op* kernel = nullptr;
  Op* load = nullptr;
  size_t ops = 0;
  Layout layout = {};
};

std::optional<Epilogue> Epilogue::Of(Op& kernel, const Footprint& producer) {
  if (!kernel.Is(Opcode::kLoop)) return std::nullopt;
  Epilogue epilogue = {&kernel};
  int widest = 0;
  for (Op& op : kernel.region()) {
    if (op.num_regions() > 0 || op.Has(kAllocates) || op.Is(Opcode::kCheck) ||
        op.Is(Opcode::kView))
      return std::nullopt;
    ++epilogue.ops;
    for (const Value result : op.results())
      widest = std::max(widest, ByteWidth(result.element()));
    if (!op.Is(Opcode::kLoad) || !producer.written.contains(AccessedRoot(op)))
      continue;
    if (std::exchange(epilogue.load, &op) != nullptr) return std::nullopt;
  }
  if (epilogue.load == nullptr || epilogue.load->attributes().Has("where"))
    return std::nullopt;
  // A wider value would leave the whole producer with fewer lanes.
  const ElementType element = epilogue.load->result().element();
  if (element != AccessedRoot(*epilogue.load).element() ||
      widest > std::max(ByteWidth(element), 4))
    return std::nullopt;
  std::optional<Layout> layout = Layout::Of(kernel, *epilogue.load);
  if (!layout) return std::nullopt;
  epilogue.layout = *std::move(layout);
  return epilogue;
}

// True if only parallel loops repeat the store, so that it writes no element
// twice, and the epilogue's accesses run along memory as well as it does.
bool CanFollow(const Op& store, const Epilogue& epilogue) {
  std::string innermost;
  for (const Op* op = &store; !IsHostLevel(*op->block());) {
    op = op->parent();
    if (!op->Is(Opcode::kLoop)) return false;
    const std::vector<LoopDim> dims = LoopView(*op).dims();
    if (!std::all_of(dims.begin(), dims.end(),
                     std::mem_fn(&LoopDim::is_parallel)))
      return false;
    if (innermost.empty() && !dims.empty()) innermost = dims.back().name();
  }
  const std::optional<Index> own = AccessedOffset(store).StrideOf(innermost);
  if (!own || store.operand(0).type() != epilogue.load->result().type())
    return false;
  const Substitution iteration = epilogue.layout.IterationFor(store);
  for (const Op& op : epilogue.kernel->region()) {
    if (!IsAccess(op)) continue;
    const std::optional<Index> stride =
        AccessedOffset(op, iteration).StrideOf(innermost);
    if (stride != own && stride != Index(0) && stride != Index(1)) return false;
  }
  return true;
}

// Of two stores to one element the last counts. So too for the epilogue's,
// unless it adds up, or data says where it stores.
bool CanRunTwice(const Epilogue& epilogue) {
  const Footprint own(*epilogue.kernel);
  for (const Op& op : epilogue.kernel->region()) {
    if (op.Is(Opcode::kLoad) && own.written.contains(AccessedRoot(op)))
      return false;
    if (op.Is(Opcode::kStore) && UsesRuntimeValue(op)) return false;
  }
  return true;
}

bool CanFuse(Op& producer, const Epilogue& epilogue) {
  bool can = true;
  size_t stores = 0;
  const Value between = AccessedRoot(*epilogue.load);
  producer.Walk([&](Op& op) {
    if (&op != &producer && op.Has(kLoop)) {
      for (const Value buffer : LoopView(op).buffers())
        can &= RootBuffer(buffer) != between;
    }
    if (!can || !IsAccess(op) || AccessedRoot(op) != between) return;
    can = op.Is(Opcode::kStore) && ++stores * epilogue.ops <= kMaxAddedOps &&
          CanFollow(op, epilogue);
  });
  return can && stores > 0 && (stores == 1 || CanRunTwice(epilogue));
}

bool IsUsedOnlyBy(Value buffer, const Op& first, const Op& second) {
  const std::vector<Op*> users = fusion::HostUsers(buffer);
  return std::all_of(users.begin(), users.end(), [&](const Op* user) {
    return user == &first || user == &second;
  });
}

// `copier` has the epilogue's buffers, and `stored` stands for its load.
void CopyEpilogue(const Epilogue& epilogue, const Op& store, Value stored,
                  Cloner copier) {
  copier.substitution() = epilogue.layout.IterationFor(store);
  copier.set_renames_variables(true);
  copier.Map(epilogue.load->result(), stored);
  const Indexes& guards = store.attributes().GetIndexes("where");
  for (Op& op : epilogue.kernel->region()) {
    if (&op == epilogue.load || op.Has(kTerminator)) continue;
    copier.Clone(op);
    Op* copy = copier.builder().previous();
    if (copy == nullptr || !IsAccess(op) || guards.empty()) continue;
    Indexes where = copy->attributes().GetIndexes("where");
    where.insert(where.end(), guards.begin(), guards.end());
    copy->SetAttribute("where", std::move(where));
  }
}

// Makes one loop that does the work of both.
void Merge(Op& producer, const Epilogue& epilogue, Builder& b) {
  const Value between = AccessedRoot(*epilogue.load);
  const bool keeps_it = !IsUsedOnlyBy(between, producer, *epilogue.kernel);
  LoopSpec spec = {LoopView(producer).dims()};
  std::vector<Value> inputs;  // The arguments for the loop's buffers.
  std::vector<Value> outputs;
  for (const Op* op : {&producer, epilogue.kernel}) {
    const LoopView loop(*op);
    for (size_t i = 0; i < loop.buffers().size(); ++i) {
      if (RootBuffer(loop.buffers()[i]) == between &&
          (op != &producer || !keeps_it))
        continue;
      // An input that it never loads may be one that the producer writes.
      if (op != &producer && !loop.body().arguments()[i].HasUses()) continue;
      const bool is_input = i < loop.inputs().size();
      (is_input ? spec.inputs : spec.outputs).push_back(loop.buffers()[i]);
      (is_input ? inputs : outputs).push_back(loop.body().arguments()[i]);
    }
  }
  inputs.insert(inputs.end(), outputs.begin(), outputs.end());
  b.set_location(producer.location());
  b.Loop(spec, [&](absl::Span<const Value> buffers) {
    Cloner cloner(b);
    cloner.Map(inputs, buffers);
    const Cloner copier = cloner;
    cloner.set_hook([&](Op& op) {
      if (op.Is(Opcode::kView))
        return !keeps_it && RootBuffer(op.result()) == between;
      if (!op.Is(Opcode::kStore) || AccessedRoot(op) != between) return false;
      CopyEpilogue(epilogue, op, cloner(op.operand(0)), copier);
      return !keeps_it;
    });
    cloner.Inline(producer.region());
    b.set_location(producer.location());
    return std::vector<Value>();
  });
}

class EpilogueFuser {
 public:
  absl::Status Run(Block& block) {
    std::vector<Op*> producers;
    for (Op& op : block) {
      const Footprint footprint(op);
      for (const Value buffer : footprint.used)
        first_users_.try_emplace(buffer, &op);
      if (IsProducer(op, footprint)) producers.push_back(&op);
    }
    // From the last, so that none is an epilogue before its own turn.
    std::reverse(producers.begin(), producers.end());
    for (Op* producer : producers) {
      for (int i = 0; i < kMaxEpilogues && producer != nullptr; ++i) {
        GRAFT_ASSIGN_OR_RETURN(producer, FuseNext(*producer));
      }
    }
    return absl::OkStatus();
  }

 private:
  // Fusion gives a reason for each buffer that it makes itself.
  bool IsProducer(const Op& op, const Footprint& footprint) const {
    const auto is_unseen = [&](Value buffer) {
      return IsFilledBy(op, buffer) && !buffer.op()->attributes().Has("reason");
    };
    return op.Is(Opcode::kLoop) &&
           std::any_of(footprint.written.begin(), footprint.written.end(),
                       is_unseen);
  }

  // True if the buffer holds nothing but what `op` stores.
  bool IsFilledBy(const Op& op, Value buffer) const {
    const Op* alloc = buffer.DefinedBy(Opcode::kAlloc);
    return alloc != nullptr && alloc->block() == op.block() &&
           alloc->attributes().GetBool("uninitialized") &&
           first_users_.at(buffer) == &op;
  }

  // The producer moves down to the first op that depends on it, if that is an
  // epilogue. Returns the loop that takes the place of both, or else null.
  absl::StatusOr<Op*> FuseNext(Op& producer) {
    const Footprint own(producer);
    if (own.HasGlobal()) return nullptr;
    Op* next = producer.next();
    for (int between = 0;; next = next->next(), ++between) {
      if (next == nullptr || between > kMaxOpsBetween) return nullptr;
      const Footprint other(*next);
      if (other.Overwrites(own)) return nullptr;
      if (own.Overwrites(other)) break;
    }
    const std::optional<Epilogue> epilogue = Epilogue::Of(*next, own);
    if (!epilogue || !IsFilledBy(producer, AccessedRoot(*epilogue->load)) ||
        !CanFuse(producer, *epilogue))
      return nullptr;

    Builder b(*next);
    Merge(producer, *epilogue, b);
    GRAFT_RETURN_IF_ERROR(b.status());
    Op* merged = b.previous();
    for (Op* old : {&producer, next}) {
      for (const Value buffer : Footprint(*old).used) {
        const auto first = first_users_.find(buffer);
        if (first->second == old) first->second = merged;
      }
      old->Erase();
    }
    return merged;
  }

  absl::flat_hash_map<Value, const Op*> first_users_;
};

}  // namespace

absl::Status FuseEpilogues(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    for (Block* block : HostBlocks(function->body()))
      GRAFT_RETURN_IF_ERROR(EpilogueFuser().Run(*block));
    RemoveDeadCode(function->body());
  }
  return absl::OkStatus();
}

}  // namespace graft
