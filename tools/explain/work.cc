#include "tools/explain/work.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/loop.h"

namespace graft::explain {
namespace {

// The most trips that stand for one loop, and for a whole nest.
constexpr int64_t kSamplesOfLoop = 16;
constexpr int64_t kSamplesOfNest = 512;

// The textbook count of real operations.
double OperationsOf(const Op& call, const Bindings& symbols) {
  const auto size = [&](absl::string_view name) {
    return ValueOf(call.attributes().GetIndex(name), symbols);
  };
  const double m = size("m");
  const double n = size("n");
  const double least = std::min(m, n);
  double each = 0;
  if (call.Is(Opcode::kGemm)) each = 2 * m * n * size("k");
  if (call.Is(Opcode::kPotrf)) each = n * n * n / 3;
  if (call.Is(Opcode::kGetrf)) {
    each = least * least * (std::max(m, n) - least / 3);
  }
  if (call.Is(Opcode::kTrsm)) {
    each = m * n * (call.attributes().GetBool("left_side") ? m : n);
  }
  return each * size("batch") * (IsComplex(call.operand(0).element()) ? 4 : 1);
}

class Counter {
 public:
  Counter(Op& op, Bindings symbols) : op_(op), bindings_(std::move(symbols)) {}

  Work Count() && {
    if (op_.Has(kLibraryCall)) {
      CountCall();
    } else {
      op_.Walk([&](Op& inner) { Prepare(inner); });
      CountBlock(op_.region(), {1, kSamplesOfNest});
    }
    for (const auto& [opcode, count] : operations_) {
      if (count > 0) work_.operations[std::string(InfoOf(opcode).name)] = count;
    }
    for (Traffic& traffic : work_.traffic) {
      const double size = ValueOf(traffic.root.type().Bytes(), bindings_);
      traffic.read = std::min(traffic.read, size);
      traffic.written = std::min(traffic.written, size);
    }
    return std::move(work_);
  }

 private:
  struct Share {
    double weight;    // The runs that this visit stands for.
    int64_t samples;  // The visits that it may split into.
  };

  void CountCall() {
    operations_[op_.opcode()] = OperationsOf(op_, bindings_);
    const std::vector<Value> written = WrittenBuffers(op_);
    for (const Value operand : op_.operands()) {
      const double bytes = ValueOf(operand.type().Bytes(), bindings_);
      const bool is_written =
          std::count(written.begin(), written.end(), operand) > 0;
      if (is_written) Access(operand, /*writes=*/true, bytes);
      if (!is_written || !op_.Is(Opcode::kGemm)) {
        Access(operand, /*writes=*/false, bytes);
      }
    }
  }

  // Lists even the buffers that these sizes leave alone.
  void Prepare(const Op& op) {
    if (op.Is(Opcode::kLoad) || op.Is(Opcode::kStore)) CountOp(op, {0, 0});
    const auto note = [&](const Index& index) {
      index.ForEachName(
          [&](const AtomPtr& atom) { decides_work_.insert(atom->name); });
    };
    if (op.Has(kLoop)) {
      for (const LoopDim& dim : LoopView(op).dims()) {
        for (const Index& index : {dim.lower(), dim.upper(), dim.step})
          note(index);
      }
    } else if (op.num_regions() > 0) {
      op.attributes().ForEachIndex(note);
    }
  }

  void CountBlock(const Block& block, Share share) {
    for (const Op& op : block) CountOp(op, share);
  }

  void CountOp(const Op& op, Share share) {
    if (op.Has(kElementwise)) {
      operations_[op.opcode()] +=
          share.weight * ValueOf(op.result().shape().NumElements(), bindings_) *
          (op.Is(Opcode::kMultiplyAdd) ? 2 : 1);
    } else if (op.Is(Opcode::kLoad) || op.Is(Opcode::kStore)) {
      const Value buffer = op.operands().back();
      const Atom* lane = op.attributes().GetIndex("lane").AsAtom();
      Access(buffer, op.Is(Opcode::kStore),
             share.weight * ByteWidth(buffer.element()) *
                 (lane != nullptr ? ValueOf(lane->b, bindings_) : 1));
    } else if (op.Has(kLoop)) {
      CountLoop(LoopView(op).dims(), op.region(), share);
    } else if (op.Is(Opcode::kWhen)) {
      const bool holds =
          AllHold(op.attributes().GetIndexes("where"), bindings_);
      if (holds || op.num_regions() > 1) {
        CountBlock(op.region(holds ? 0 : 1), share);
      }
    } else if (op.Is(Opcode::kRepeat)) {
      share.weight *=
          static_cast<double>(Trips(op.attributes().GetIndex("count")));
      CountBlock(op.region(), share);
    } else {
      work_.depends_on_data |= op.Has(kControl);
      for (int i = 0; i < op.num_regions(); ++i)
        CountBlock(op.region(i), share);
    }
  }

  int64_t Trips(const Index& count) {
    const std::optional<int64_t> trips = count.Evaluate(bindings_);
    work_.depends_on_data |= !trips;
    return std::max<int64_t>(trips.value_or(1), 0);
  }

  void CountLoop(absl::Span<const LoopDim> dims, const Block& body,
                 Share share) {
    if (dims.empty()) return CountBlock(body, share);
    const LoopDim& dim = dims.front();
    const int64_t lower = dim.lower().Evaluate(bindings_).value_or(0);
    const int64_t step =
        std::max<int64_t>(dim.step.Evaluate(bindings_).value_or(1), 1);
    const int64_t trips = (Trips(dim.upper() - dim.lower()) + step - 1) / step;
    if (trips == 0) return;
    const int64_t samples =
        decides_work_.contains(dim.name())
            ? std::min({trips, kSamplesOfLoop, share.samples})
            : 1;
    const auto visit = [&](double trip, double weight) {
      bindings_[dim.name()] = lower + static_cast<int64_t>(trip) * step;
      CountLoop(dims.subspan(1), body,
                {share.weight * weight, share.samples / samples});
    };
    // The last trip is the one that a ragged edge cuts short.
    const int64_t last = samples > 1 ? 1 : 0;
    if (last == 1) visit(static_cast<double>(trips - 1), 1);
    const double width =
        static_cast<double>(trips - last) / static_cast<double>(samples - last);
    for (int i = 0; i < samples - last; ++i) visit((i + 0.5) * width, width);
  }

  void Access(Value buffer, bool writes, double bytes) {
    const Value root = RootBuffer(buffer);
    if (IsLocal(root)) return;
    const auto [entry, is_new] =
        positions_.try_emplace(root, positions_.size());
    if (is_new) work_.traffic.push_back({root});
    Traffic& traffic = work_.traffic[entry->second];
    (writes ? traffic.is_written : traffic.is_read) = true;
    (writes ? traffic.written : traffic.read) += bytes;
  }

  bool IsLocal(Value root) const {
    const Op* outer = root.block()->parent();
    while (outer != nullptr && outer != &op_) outer = outer->parent();
    return outer != nullptr;
  }

  Op& op_;
  Bindings bindings_;
  std::set<std::string> decides_work_;
  std::map<Opcode, double> operations_;
  absl::flat_hash_map<Value, size_t> positions_;
  Work work_;
};

}  // namespace

Work CountWork(Op& op, const Bindings& symbols) {
  return Counter(op, symbols).Count();
}

double ValueOf(const Index& size, const Bindings& symbols) {
  return static_cast<double>(size.Evaluate(symbols).value_or(0));
}

bool AllHold(const std::vector<Index>& where, const Bindings& symbols) {
  return std::all_of(where.begin(), where.end(), [&](const Index& condition) {
    return condition.Evaluate(symbols).value_or(-1) >= 0;
  });
}

}  // namespace graft::explain
