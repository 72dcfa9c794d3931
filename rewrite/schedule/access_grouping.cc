#include "graft/rewrite/schedule/access_grouping.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/builder.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/op_queries.h"

namespace graft {
namespace {

Value BufferOf(const Op& access) { return access.operands().back(); }

const Index& OffsetOf(const Op& access) {
  return access.attributes().GetIndexes("at")[0];
}

int LaneOf(const Op& access, int lanes) {
  return static_cast<int>(Mod(OffsetOf(access).constant(), lanes).constant());
}

// Scalar accesses, in order, to one aligned run of `lanes` elements.
struct Word {
  Value buffer() const { return BufferOf(*members[0]); }
  Index start() const {
    return OffsetOf(*members[0]) - LaneOf(*members[0], lanes);
  }
  bool Touches(int first_lane, int end_lane) const {
    return std::any_of(members.begin(), members.end(), [&](const Op* member) {
      const int lane = LaneOf(*member, lanes);
      return first_lane <= lane && lane < end_lane;
    });
  }

  // A load may take in elements that nobody wants, if they are in the buffer.
  bool CanJoin() const {
    if (members[0]->Is(Opcode::kStore)) return std::ssize(members) == lanes;
    return Touches(0, lanes / 2) && Touches(lanes / 2, lanes) &&
           (Touches(lanes - 1, lanes) ||
            buffer().shape().NumElements().DivideExactly(lanes));
  }

  int lanes;
  std::vector<Op*> members = {};
};

Attributes AttributesOfWord(const Word& word, Builder& b) {
  const Index lane =
      Index::Variable(b.function().NewName("lane"), 0, word.lanes);
  Attributes attributes = word.members[0]->attributes();
  attributes.Set("lane", lane);
  attributes.Set("at", std::vector{word.start() + lane});
  return attributes;
}

absl::Status JoinLoads(const Word& word) {
  Builder b(*word.members.front());
  const Value vector =
      b.Make({Opcode::kLoad, {word.buffer()}, AttributesOfWord(word, b)});
  for (Op* load : word.members) {
    const Value element = b.Make({Opcode::kExtractLane,
                                  {vector},
                                  {{"position", LaneOf(*load, word.lanes)}}});
    if (b.ok()) load->result().ReplaceAllUsesWith(element);
  }
  return b.status();
}

absl::Status JoinStores(const Word& word) {
  Builder b(*word.members.back());
  Value vector;
  for (const Op* store : word.members) {
    const Value splat = BroadcastTo(store->operand(0), Shape({word.lanes}));
    std::vector<int64_t> lanes(word.lanes);
    std::iota(lanes.begin(), lanes.end(), 0);
    lanes[LaneOf(*store, word.lanes)] += word.lanes;
    vector =
        vector ? b.Make({Opcode::kShuffle, {vector, splat}, {{"lanes", lanes}}})
               : splat;
  }
  b.Create(
      {Opcode::kStore, {vector, word.buffer()}, AttributesOfWord(word, b)});
  return b.status();
}

class Grouper {
 public:
  Grouper(Op& kernel, const Grouping& grouping) : grouping_(grouping) {
    kernel.Walk([&](Op& op) {
      for (int i = 0; i < op.num_regions(); ++i)
        blocks_.push_back(&op.region(i));
      if (op.num_results() > 0) own_.insert(op.result());
      if (op.Is(Opcode::kLoad)) loaded_.insert(RootBuffer(BufferOf(op)));
      for (const Value buffer : WrittenBuffers(op))
        stores_[RootBuffer(buffer)].push_back(&op);
    });
    for (const auto& [root, stores] : stores_) {
      if (!loaded_.contains(root) && AreDisjoint(stores)) outputs_.insert(root);
    }
  }

  absl::Status Run() {
    absl::Status status;
    for (Block* block : blocks_) {
      for (int bytes = grouping_.word_bytes; bytes > 1; bytes /= 2) {
        for (const Word& word : WordsIn(*block, bytes)) {
          if (!word.CanJoin()) continue;
          status.Update(word.members[0]->Is(Opcode::kLoad) ? JoinLoads(word)
                                                           : JoinStores(word));
          if (!status.ok()) return status;
          for (Op* member : word.members) member->Erase();
        }
      }
      BatchLoads(*block);
    }
    return status;
  }

 private:
  static bool IsFlatScalarAccess(const Op& op) {
    return IsAccess(op) && !op.attributes().Has("lane") &&
           op.attributes().GetIndexes("at").size() == 1;
  }

  static bool AreDisjoint(absl::Span<const Op* const> stores) {
    absl::flat_hash_set<int64_t> constants;
    return std::all_of(stores.begin(), stores.end(), [&](const Op* store) {
      return IsFlatScalarAccess(*store) &&
             store->block() == stores[0]->block() &&
             BufferOf(*store) == BufferOf(*stores[0]) &&
             (OffsetOf(*store) - OffsetOf(*stores[0])).is_constant() &&
             constants.insert(OffsetOf(*store).constant()).second;
    });
  }

  // True for an access whose order among the kernel's others does not matter.
  bool CanMove(const Op& op) const {
    if (!IsAccess(op)) return false;
    const Value root = RootBuffer(BufferOf(op));
    if (own_.contains(BufferOf(op)) || MayHaveAlias(root)) return false;
    return op.Is(Opcode::kLoad) ? !stores_.contains(root)
                                : outputs_.contains(root);
  }

  std::vector<Word> WordsIn(Block& block, int bytes) const {
    std::vector<Word> words;
    absl::flat_hash_map<std::tuple<Value, Index, std::vector<Index>>, size_t>
        numbers;
    for (Op& op : block) {
      if (!IsFlatScalarAccess(op) || !CanMove(op)) continue;
      const int lanes = bytes / ByteWidth(BufferOf(op).element());
      if (lanes < 2) continue;
      const Index start = OffsetOf(op) - LaneOf(op, lanes);
      if (!start.DivideExactly(lanes)) continue;
      const auto [entry, is_new] = numbers.try_emplace(
          {BufferOf(op), start, op.attributes().GetIndexes("where")},
          words.size());
      if (is_new) words.push_back({lanes});
      words[entry->second].members.push_back(&op);
    }
    return words;
  }

  void BatchLoads(Block& block) const {
    Op* last = nullptr;
    int64_t bytes = 0;
    for (Op* next = block.front(); next != nullptr;) {
      Op& op = *std::exchange(next, next->next());
      if (op.num_regions() > 0 || op.Is(Opcode::kBindIndex)) last = nullptr;
      if (!op.Is(Opcode::kLoad) || !CanMove(op)) continue;
      const int64_t own_bytes = op.result().type().Bytes().constant();
      bytes += own_bytes;
      if (last == nullptr || bytes > grouping_.batch_bytes) {
        bytes = own_bytes;
      } else if (last->next() != &op) {
        op.MoveBefore(*last->next());
      }
      last = &op;
    }
  }

  const Grouping& grouping_;
  std::vector<Block*> blocks_;
  absl::flat_hash_set<Value> own_;
  absl::flat_hash_set<Value> loaded_;
  absl::flat_hash_map<Value, std::vector<const Op*>> stores_;
  absl::flat_hash_set<Value> outputs_;  // Their stores may be reordered.
};

}  // namespace

absl::Status GroupAccesses(Op& kernel, const Grouping& grouping) {
  if (grouping.word_bytes == 0 && grouping.batch_bytes == 0)
    return absl::OkStatus();
  return Grouper(kernel, grouping).Run();
}

}  // namespace graft
