#include "graft/rewrite/merging/joining.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/rewrite/loop_cloning.h"
#include "graft/rewrite/merging/liveness.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/schedule/dependence.h"

namespace graft {

namespace merging {
namespace {

// A member's arrays are on the stack, once for each lane, or in shared memory.
constexpr int64_t kMaxLocalBytes = 16 << 10;
// A member's part of a read-only buffer is fetched once if it is this small.
constexpr int64_t kMaxFetchedBytes = 1 << 10;

using Values = std::vector<Value>;

// A branch's result goes where there was nothing, and a trip's own buffer ends
// with it.
bool NeedsWhatItDisplaces(const Op& swap) {
  if (swap.parent()->Is(Opcode::kCase)) return false;
  const Value other = swap.operand(1);
  bool is_needed = other.block() != swap.block();
  for (const Op* later = swap.next(); !later->Has(kTerminator);
       later = later->next()) {
    is_needed |= !later->Is(Opcode::kSwap) || later->operand(0) == other ||
                 later->operand(1) == other;
  }
  return is_needed;
}

class Joiner {
 public:
  Joiner(absl::Span<Op* const> ops, const Partition& partition, Builder& b)
      : ops_(ops),
        partition_(partition),
        b_(b),
        cloner_(b),
        host_block_(b.block()),
        host_next_(b.next()) {
    cloner_.set_renames_variables(true);
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  Op* Run() {
    if (!ChooseLocals()) return nullptr;
    std::vector<LoopDim> domain;
    if (partition_.is_batched()) domain = {{partition_.member()}};
    b_.Loop({domain}, [&](auto) {
      for (const Value root : partition_.buffers()) {
        if (!locals_.contains(root) || IsInside(root)) continue;
        MakeLocal(root);
        if (locals_[root].is_fetched) Transfer(root, /*fetches=*/true);
      }
      for (Op* op : ops_) cloner_.Clone(*op);
      for (const Value root : partition_.buffers()) {
        if (locals_.contains(root) && locals_[root].is_returned)
          Transfer(root, /*fetches=*/false);
      }
      b_.set_location(ops_.back()->location());
      return Values();
    });
    return b_.previous();
  }

 private:
  struct Local {
    int64_t size;
    std::optional<Index> stride;  // Empty if it holds the whole buffer.
    bool is_fetched;
    bool is_returned;
    Value array = {};
  };

  // Those that must be local have the first claim on the space.
  bool ChooseLocals() {
    for (const bool is_must : {true, false}) {
      for (const Value root : partition_.buffers()) {
        if (MustBeLocal(root) != is_must) continue;
        const std::optional<Local> local = LocalFor(root);
        if (!local && is_must) return false;
        if (!local || !(is_must || PaysToBeLocal(root, *local))) continue;
        free_bytes_ -= local->size * ByteWidth(root.element());
        locals_[root] = *local;
      }
    }
    return true;
  }

  // Members that share a vector would scatter their own scratch memory.
  bool MustBeLocal(Value root) const {
    const BufferUse& use = partition_.UseOf(root);
    return use.is_swapped || (partition_.is_batched() &&
                              (use.is_written_whole ||
                               (use.is_written_in_parts && IsInside(root))));
  }

  bool PaysToBeLocal(Value root, const Local& local) const {
    if (!local.is_fetched && !local.is_returned) return true;
    const BufferUse& use = partition_.UseOf(root);
    return IsHostLoop(*ops_.back()) && (use.stride || use.changes()) &&
           IsLoadedByEachTrip(root) &&
           local.size * ByteWidth(root.element()) <= kMaxFetchedBytes;
  }

  // As against a scan's inputs and outputs, of which a trip picks one slice.
  bool IsLoadedByEachTrip(Value root) const {
    bool is_loaded = false;
    ops_.back()->Walk([&](Op& op) {
      is_loaded |= op.Is(Opcode::kLoad) && RootBuffer(op.operand(0)) == root &&
                   !UsesRuntimeValue(op);
    });
    return is_loaded;
  }

  std::optional<Local> LocalFor(Value root) const {
    const BufferUse& use = partition_.UseOf(root);

    const Liveness liveness = LivenessOf(root, ops_);
    std::optional<Index> size = root.shape().NumElements();
    if (use.stride) size = size->DivideExactly(partition_.size());
    if (use.is_reinterpreted || MayHaveAlias(root) || !size ||
        !size->is_constant() || *size == 0 ||
        size->constant() > free_bytes_ / ByteWidth(root.element()))
      return std::nullopt;
    if (use.stride && (!use.stride->is_constant() || *use.stride == 0 ||
                       Mod(*size, *use.stride) != 0))
      return std::nullopt;
    // One member would overwrite what another has yet to fetch.
    const bool is_returned = use.changes() && liveness.after;
    if (is_returned && !use.stride && partition_.is_batched())
      return std::nullopt;
    return Local{size->constant(), use.stride, liveness.before, is_returned};
  }

  bool IsInside(Value root) const {
    return root.DefinedBy(Opcode::kAlloc) != nullptr &&
           AncestorIn(host_block_, root.op()) == ops_.back();
  }

  void MakeLocal(Value root) {
    Local& local = locals_[root];
    local.array = b_.Alloc(Type::Ranked(root.element(), {local.size}),
                           {{"uninitialized", true}});
    local.array.set_name(root.name());
  }

  void ForEachElement(const Local& local,
                      absl::FunctionRef<void(const Index&)> body) {
    const LoopDim dim = b_.Dim(Iterator::kParallel, "e", 0, local.size);
    b_.Loop({{dim}}, [&](auto) {
      body(dim.variable);
      return Values();
    });
  }

  // Between the member's array and its part of the host buffer.
  void Transfer(Value root, bool fetches) {
    const Local& local = locals_[root];
    const Value flat = HostView(
        root,
        Type::Ranked(root.element(), {root.shape().NumElements()}).AsBuffer());
    ForEachElement(local, [&](const Index& own) {
      Index offset = own;
      if (const std::optional<Index>& stride = local.stride) {
        offset =
            (FloorDiv(own, *stride) * partition_.size() + partition_.member()) *
                *stride +
            Mod(own, *stride);
      }
      if (fetches) return b_.Store(b_.Load(flat, {offset}), local.array, {own});
      b_.Store(b_.Load(local.array, {own}), flat, {offset});
    });
  }

  bool Visit(Op& op) {
    if (op.Has(kLoop)) {
      VisitLoop(op);
    } else if (IsAccess(op) && IsHostBuffer(op.operands().back())) {
      cloner_.Map(
          op.results(),
          {Access(op.opcode(), cloner_(op.operands()), op.operands().back(),
                  op.attributes().Substitute(cloner_.substitution()))});
    } else if (op.Is(Opcode::kView) && IsHostBuffer(op.result())) {
      // Accesses go straight to the buffer behind it.
    } else if (IsHostLevel(*op.block())) {
      VisitHostOp(op);
    } else {
      return false;
    }
    return true;
  }

  void VisitHostOp(Op& op) {
    if (op.Has(kControl)) return VisitControl(op);
    if (op.Is(Opcode::kSwap)) return VisitSwap(op);
    if (op.Is(Opcode::kAlloc) && locals_.contains(op.result()))
      MakeLocal(op.result());
  }

  void VisitLoop(const Op& op) {
    const LoopView loop(op);
    const Share* share = partition_.ShareOf(op);
    std::vector<LoopDim> dims = share != nullptr ? share->dims : loop.dims();
    for (LoopDim& dim : dims) {
      const std::string name = dim.name();
      dim = b_.Dim(dim.iterator, name, cloner_(dim.lower()),
                   cloner_(dim.upper()), cloner_(dim.step));
      cloner_.substitution()[name] = dim.variable;
    }
    if (share != nullptr) {
      for (const auto& [name, index] : share->substitution)
        cloner_.substitution()[name] = cloner_(index);
    }
    const auto body = [&] {
      return cloner_.Inline(loop.body(), cloner_(loop.buffers()));
    };
    // A reduction with no dimension left is a member's own test.
    if (dims.empty() && (share != nullptr || op.num_results() == 0))
      return cloner_.Map(op.results(), body());
    CloneWithDims(op, std::move(dims), cloner_, body);
  }

  void VisitControl(const Op& op) {
    const auto load = [&](absl::Span<const Value> buffers) {
      Values scalars;
      for (const Value buffer : buffers)
        scalars.push_back(Access(Opcode::kLoad, {buffer}, buffer, {}));
      return scalars;
    };
    OpSpec spec = {op.opcode(), load(op.operands()), op.attributes()};
    spec.attributes.Erase("freezes");
    for (int i = 0; i < op.num_regions(); ++i) {
      spec.regions.push_back(b_.Region({}, [&](auto) {
        cloner_.Inline(op.region(i));
        return load(op.region(i).returned());
      }));
    }
    b_.set_location(op.location());
    b_.Create(std::move(spec));
  }

  void VisitSwap(const Op& op) {
    const Value other = op.operand(1);
    const bool other_is_needed = NeedsWhatItDisplaces(op);
    const Value home = locals_[op.operand(0)].array;
    const Value next = locals_[other].array;
    ForEachElement(locals_[other], [&](const Index& own) {
      const Value incoming = b_.Load(next, {own});
      if (other_is_needed) b_.Store(b_.Load(home, {own}), next, {own});
      b_.Store(incoming, home, {own});
    });
  }

  // A load or a store of `buffer`, whose indices are already the member's.
  Value Access(Opcode opcode, Values operands, Value buffer,
               Attributes attributes) {
    const Value root = RootBuffer(buffer);
    if (const auto found = locals_.find(root); found != locals_.end()) {
      const std::vector<Index>& at = attributes.GetIndexes("at");
      Index offset = Linearize(at, buffer.dims());
      if (found->second.stride) {
        const std::optional<Place> place =
            partition_.PlaceOf(at, buffer.dims());
        if (!place)
          b_.Fail(absl::InternalError("a member's element has no place"));
        offset = place.value_or(Place()).offset;
      }
      attributes.Set("at", std::vector{offset});
      operands.back() = found->second.array;
    } else {
      operands.back() = HostView(root, buffer.type());
    }
    return b_.Make({opcode, std::move(operands), std::move(attributes)});
  }

  // The buffer, made before the kernel if it was made inside the control op.
  Value HostView(Value root, const Type& type) {
    Value& view = views_[{root, type.ToString()}];
    if (view) return view;
    Builder host(b_.function());
    host.SetInsertionPoint(host_block_, host_next_);
    view = Hoisted(root, host);
    if (view.type() != type)
      view = host.Make({Opcode::kView, {view}, {}, {type}});
    b_.Fail(host.status());
    return view;
  }

  Value Hoisted(Value value, Builder& host) {
    Op* op = value.op();
    if (op == nullptr || AncestorIn(host_block_, op) != ops_.back())
      return value;
    if (!hoisted_.contains(value)) {
      Cloner cloner(host);
      for (const Value operand : op->operands())
        cloner.Map(operand, Hoisted(operand, host));
      cloner.Clone(*op);
      hoisted_[value] = cloner(value);
    }
    return hoisted_[value];
  }

  absl::Span<Op* const> ops_;
  const Partition& partition_;
  Builder& b_;
  Cloner cloner_;
  Block& host_block_;
  Op* host_next_;
  int64_t free_bytes_ = kMaxLocalBytes;
  absl::flat_hash_map<Value, Local> locals_;
  absl::flat_hash_map<Value, Value> hoisted_;
  absl::flat_hash_map<std::pair<Value, std::string>, Value> views_;
};

}  // namespace

Op* JoinKernels(absl::Span<Op* const> ops, const Partition& partition,
                Builder& b) {
  return Joiner(ops, partition, b).Run();
}

}  // namespace merging

}  // namespace graft
