#include "graft/rewrite/schedule/interleaving.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/op_queries.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

// Accesses in one block that differ only by a constant in their offsets.
struct Family {
  bool SameAs(const Family& other) const {
    return opcode == other.opcode && buffer == other.buffer &&
           lane == other.lane && base == other.base && stride == other.stride &&
           where == other.where;
  }
  const std::string& lane_name() const { return lane.AsAtom()->name; }
  int lanes() const { return static_cast<int>(lane.AsAtom()->b.constant()); }

  Opcode opcode;
  Value buffer;
  Index lane;
  Index base;  // Without the lane and the constant.
  Index stride;
  std::vector<Index> where;
  std::multimap<int64_t, Op*> members = {};  // By that constant.
  Op* first = nullptr;
  Op* last = nullptr;
};

class Shuffler {
 public:
  Shuffler(Builder& b, int lanes) : b_(b), lanes_(lanes) {}

  // From vectors that lie one after another to `fields`, each with every
  // fields.size()-th element; or the other way.
  Values Deinterleave(Values vectors) {
    const int count = static_cast<int>(vectors.size());
    if (!std::has_single_bit(vectors.size())) {
      return Gather(vectors,
                    [&](int field, int lane) { return lane * count + field; });
    }
    // Each round sorts by one more bit of the field.
    for (int round = 1; round < count; round *= 2) {
      Values next(count);
      for (int i = 0; i < count / 2; ++i) {
        for (const int odd : {0, 1}) {
          next[odd * count / 2 + i] =
              Shuffle(vectors[2 * i], vectors[2 * i + 1],
                      [&](int lane) { return 2 * lane + odd; });
        }
      }
      vectors = std::move(next);
    }
    return vectors;
  }

  Values Interleave(Values fields) {
    const int count = static_cast<int>(fields.size());
    if (!std::has_single_bit(fields.size())) {
      return Gather(fields, [&](int vector, int lane) {
        const int element = vector * lanes_ + lane;
        return element % count * lanes_ + element / count;
      });
    }
    for (int round = 1; round < count; round *= 2) {
      Values next(count);
      for (int i = 0; i < count / 2; ++i) {
        for (const int high : {0, 1}) {
          next[2 * i + high] =
              Shuffle(fields[i], fields[count / 2 + i], [&](int lane) {
                return lane % 2 * lanes_ + high * lanes_ / 2 + lane / 2;
              });
        }
      }
      fields = std::move(next);
    }
    return fields;
  }

 private:
  Value Shuffle(Value a, Value b, absl::FunctionRef<int(int lane)> source) {
    std::vector<int64_t> lanes(lanes_);
    for (int l = 0; l < lanes_; ++l) lanes[l] = source(l);
    return b_.Make({Opcode::kShuffle, {a, b}, {{"lanes", std::move(lanes)}}});
  }

  // Any permutation: each result takes what it needs from one input at a time.
  Values Gather(const Values& inputs,
                absl::FunctionRef<int(int result, int lane)> source) {
    Values results;
    for (int r = 0; r < std::ssize(inputs); ++r) {
      Value result = inputs[0];
      for (int input = 1; input < std::ssize(inputs); ++input) {
        result = Shuffle(result, inputs[input], [&](int lane) {
          const int from = source(r, lane);
          if (from / lanes_ == input) return lanes_ + from % lanes_;
          return input == 1 ? from % lanes_ : lane;
        });
      }
      results.push_back(result);
    }
    return results;
  }

  Builder& b_;
  int lanes_;
};

// Rewrites the members of a family whose constants lie in [start, start +
// width).
class Coalescer {
 public:
  Coalescer(const Family& family, int64_t start, int width, bool is_dense)
      : family_(family),
        start_(start),
        width_(width),
        is_dense_(is_dense),
        b_(family.opcode == Opcode::kLoad ? *family.first : *family.last) {
    for (auto it = family.members.lower_bound(start);
         it != family.members.lower_bound(start + width); ++it) {
      members_.emplace_back(it->first - start, it->second);
    }
  }

  int64_t size() const { return std::ssize(members_); }

  // The ops that it has replaced are added to `dead`.
  absl::Status Run(std::vector<Op*>& dead) {
    Shuffler shuffler(b_, family_.lanes());
    Values vectors(width_);
    if (family_.opcode == Opcode::kLoad) {
      for (int row = 0; row < width_; ++row)
        vectors[row] =
            b_.Make({Opcode::kLoad, {family_.buffer}, RowAttributes(row)});
      const Values fields = shuffler.Deinterleave(std::move(vectors));
      if (!b_.ok()) return b_.status();
      for (const auto& [field, load] : members_)
        load->result().ReplaceAllUsesWith(fields[field]);
    } else {
      const Shape shape({family_.lanes()});
      std::fill(vectors.begin(), vectors.end(),
                b_.Full({family_.buffer.element(), shape}, 0));
      for (const auto& [field, store] : members_)
        vectors[field] = BroadcastTo(store->operand(0), shape);
      vectors = shuffler.Interleave(std::move(vectors));
      for (int row = 0; row < width_; ++row)
        b_.Create({Opcode::kStore,
                   {vectors[row], family_.buffer},
                   RowAttributes(row)});
    }
    for (const auto& [field, op] : members_) dead.push_back(op);
    return b_.status();
  }

 private:
  // A dense family's rows lie end to end. Otherwise there is one for each lane.
  Attributes RowAttributes(int row) const {
    const Index& lane = family_.lane;
    const int64_t span = members_.back().first + 1;
    const Index position = is_dense_ ? lane + row * family_.lanes() : lane;
    std::vector<Index> where;
    for (const Index& condition : family_.where) {
      const Index at_row =
          condition.Substitute({{family_.lane_name(), is_dense_ ? 0 : row}});
      const bool counts_lanes =
          is_dense_ && condition.Uses(family_.lane_name());
      where.push_back(counts_lanes ? at_row * width_ + span - 1 - position
                                   : at_row);
    }
    // What follows the last field may be past the end of the buffer.
    where.push_back((is_dense_ ? (family_.lanes() - 1) * width_ : 0) + span -
                    1 - position);
    std::erase_if(where, ProveNonNegative);
    Attributes attributes = members_[0].second->attributes();
    attributes.Set("at", std::vector{family_.base + start_ + position +
                                     (is_dense_ ? 0 : family_.stride * row)});
    attributes.Set("where", std::move(where));
    return attributes;
  }

  const Family& family_;
  const int64_t start_;
  const int width_;
  const bool is_dense_;
  Builder b_;
  std::vector<std::pair<int64_t, Op*>> members_;
};

// True if the guards switch off only the last lanes, or all of them.
bool GuardsOnlyTheTail(const Family& family) {
  return std::all_of(family.where.begin(), family.where.end(),
                     [&](const Index& condition) {
                       const std::optional<Index> stride =
                           condition.StrideOf(family.lane_name());
                       return stride == Index(0) || stride == Index(-1);
                     });
}

// Stores must leave no hole before their last field, and write none twice.
bool IsUnbroken(const Family& family, int64_t start, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (family.members.count(start + i) != 1) return false;
  }
  return true;
}

absl::Status Coalesce(const Family& family, std::vector<Op*>& dead) {
  const int lanes = family.lanes();
  const bool is_dense =
      family.stride.is_constant() && family.stride.constant() > 1 &&
      family.stride.constant() <= lanes && GuardsOnlyTheTail(family);
  const int width =
      is_dense ? static_cast<int>(family.stride.constant()) : lanes;
  for (auto it = family.members.begin(); it != family.members.end();
       it = family.members.lower_bound(it->first + width)) {
    Coalescer coalescer(family, it->first, width, is_dense);
    // Lane by lane, each member costs about as much as two rows.
    const bool pays =
        2 * coalescer.size() * lanes >= width * (is_dense ? 4 : 6);
    const bool is_possible = family.opcode == Opcode::kLoad ||
                             (IsUnbroken(family, it->first, coalescer.size()) &&
                              (!is_dense || coalescer.size() == width));
    if (pays && is_possible && (is_dense || coalescer.size() > 2))
      GRAFT_RETURN_IF_ERROR(coalescer.Run(dead));
  }
  return absl::OkStatus();
}

// Loads move to their family's first and stores to its last, so no access whose
// order matters may come between them.
bool IsInterrupted(const Family& family) {
  const Value root = RootBuffer(family.buffer);
  size_t accesses = 0;
  for (Op* op = family.first; op != family.last->next(); op = op->next()) {
    op->Walk([&](Op& inner) {
      if (IsAccess(inner) && AccessedRoot(inner) == root &&
          (inner.Is(Opcode::kStore) || family.opcode == Opcode::kStore))
        ++accesses;
    });
  }
  return accesses !=
         (family.opcode == Opcode::kStore ? family.members.size() : 0);
}

// Its vectors then hold no element that another iteration may be writing.
bool FillsItsRows(const Family& family) {
  return family.stride == std::ssize(family.members) &&
         IsUnbroken(family, family.members.begin()->first,
                    family.stride.constant());
}

struct BufferUse {
  bool is_loaded = false;
  bool is_stored = false;
};

// A load that strides backwards is a reversal of one that strides forwards.
absl::Status TurnForwards(Op& op) {
  if (!op.Is(Opcode::kLoad) || !op.attributes().Has("lane") ||
      op.attributes().GetIndexes("at").size() != 1)
    return absl::OkStatus();
  const Index& lane = op.attributes().GetIndex("lane");
  const std::string& name = lane.AsAtom()->name;
  const std::optional<Index> stride =
      op.attributes().GetIndexes("at")[0].StrideOf(name);
  if (!stride || !ProveAtMost(*stride, -2)) return absl::OkStatus();
  std::vector<int64_t> order(lane.AsAtom()->b.constant());
  std::iota(order.rbegin(), order.rend(), 0);
  Attributes attributes = op.attributes();
  for (const char* key : {"at", "where"}) {
    std::vector<Index> indices = attributes.GetIndexes(key);
    for (Index& index : indices)
      index = index.Substitute({{name, order[0] - lane}});
    attributes.Set(key, std::move(indices));
  }
  Builder b(op);
  const Value forwards =
      b.Make({Opcode::kLoad, op.operands(), std::move(attributes)});
  const Value reversed = b.Make(
      {Opcode::kShuffle, {forwards, forwards}, {{"lanes", std::move(order)}}});
  if (!b.ok()) return b.status();
  op.result().ReplaceAllUsesWith(reversed);
  op.Erase();
  return absl::OkStatus();
}

absl::Status CoalesceBlock(Block& block) {
  for (Op& op : block) GRAFT_RETURN_IF_ERROR(TurnForwards(op));
  absl::flat_hash_map<Value, std::vector<Family>> by_buffer;
  std::vector<Value> buffers;
  absl::flat_hash_map<Value, BufferUse> uses;
  block.Walk([&](Op& op) {
    if (op.Is(Opcode::kLoad)) uses[AccessedRoot(op)].is_loaded = true;
    if (op.Is(Opcode::kStore)) uses[RootBuffer(op.operand(1))].is_stored = true;
  });
  for (Op& op : block) {
    if (!op.attributes().Has("lane") ||
        op.attributes().GetIndexes("at").size() != 1)
      continue;
    const Index& lane = op.attributes().GetIndex("lane");
    const Index& offset = op.attributes().GetIndexes("at")[0];
    const std::optional<Index> stride = offset.StrideOf(lane.AsAtom()->name);
    if (!stride || ProveAtMost(*stride, 1)) continue;
    const Family own = {
        op.opcode(), op.operands().back(),
        lane,        offset - *stride * lane - offset.constant(),
        *stride,     op.attributes().GetIndexes("where")};
    std::vector<Family>& families = by_buffer[own.buffer];
    if (families.empty()) buffers.push_back(own.buffer);
    auto family =
        std::find_if(families.begin(), families.end(),
                     [&](const Family& other) { return other.SameAs(own); });
    if (family == families.end()) family = families.insert(family, own);
    family->members.emplace(offset.constant(), &op);
    if (family->first == nullptr) family->first = &op;
    family->last = &op;
  }
  std::vector<Op*> dead;
  for (const Value buffer : buffers) {
    const BufferUse& use = uses.at(RootBuffer(buffer));
    std::erase_if(by_buffer[buffer], [&](const Family& family) {
      return use.is_stored && ((use.is_loaded && !FillsItsRows(family)) ||
                               IsInterrupted(family));
    });
    for (const Family& family : by_buffer[buffer])
      GRAFT_RETURN_IF_ERROR(Coalesce(family, dead));
  }
  for (Op* op : dead) op->Erase();
  return absl::OkStatus();
}

}  // namespace

absl::Status CoalesceStridedAccesses(Op& kernel) {
  std::vector<Block*> blocks;
  kernel.Walk([&](Op& op) {
    for (int i = 0; i < op.num_regions(); ++i) blocks.push_back(&op.region(i));
  });
  absl::Status status;
  for (Block* block : blocks) status.Update(CoalesceBlock(*block));
  return status;
}

}  // namespace graft
