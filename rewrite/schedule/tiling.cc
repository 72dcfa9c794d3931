#include "graft/rewrite/schedule/tiling.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/cloner.h"
#include "graft/rewrite/schedule/dependence.h"

namespace graft {
namespace {

constexpr int64_t kSharedBytes = 48 << 10;

class Tiler {
 public:
  Tiler(Op& kernel, const Tiling& tiling, Builder& b)
      : body_(kernel.region()), size_(tiling.size), b_(b) {
    std::vector<LoopDim> dims = LoopView(kernel).dims();
    along_ = dims.back();
    dims.pop_back();
    for (const LoopDim& dim : dims) {
      if (dim.name() == tiling.across) {
        across_ = dim;
      } else {
        domain_.push_back(dim);
      }
    }
    for (const LoopDim* dim : {&across_, &along_}) {
      domain_.push_back(
          b_.Dim(Iterator::kParallel, "tile", 0, CeilDiv(dim->upper(), size_)));
    }
  }

  void Run() {
    b_.Loop({domain_}, [&](auto) {
      AllocateTiles();
      OverTile(/*along_is_fastest=*/false,
               [&](Cloner& cloner, const Index& slot) {
                 for (Op& op : body_) {
                   if (!tiles_.contains(&op)) continue;
                   CloneGuarded(op, cloner);
                   b_.Store(cloner(op.result()), tiles_[&op], {slot});
                 }
               });
      OverTile(/*along_is_fastest=*/true,
               [&](Cloner& cloner, const Index& slot) {
                 cloner.set_hook([&](Op& op) {
                   if (tiles_.contains(&op)) {
                     cloner.Map(op.result(), b_.Load(tiles_[&op], {slot}));
                     return true;
                   }
                   return op.info().FindAttribute("where") != nullptr &&
                          CloneGuarded(op, cloner);
                 });
                 cloner.Inline(body_);
               });
      return std::vector<Value>();
    });
  }

 private:
  void AllocateTiles() {
    // One more element in each row puts a column's elements in different banks.
    const int64_t elements = size_ * (size_ + 1);
    int64_t bytes = 0;
    for (Op& op : body_) {
      if (!op.Is(Opcode::kLoad) || UsesRuntimeValue(op)) continue;
      const Index& offset = op.attributes().GetIndexes("at")[0];
      const std::optional<Index> stride = offset.StrideOf(along_.name());
      if (offset.StrideOf(across_.name()) != Index(1) || !stride ||
          ProveAtMost(*stride, 1))
        continue;
      bytes += elements * ByteWidth(op.result().element());
      if (bytes > kSharedBytes) return;
      tiles_[&op] = b_.Alloc(Type::Ranked(op.result().element(), {elements}),
                             {{"uninitialized", true}, {"space", "shared"}});
    }
  }

  void OverTile(bool along_is_fastest,
                absl::FunctionRef<void(Cloner&, const Index& slot)> body) {
    const LoopDim cell = b_.Dim(Iterator::kParallel, "cell", 0, size_ * size_);
    Index across = Mod(cell.variable, size_);
    Index along = FloorDiv(cell.variable, size_);
    if (along_is_fastest) std::swap(across, along);
    b_.Loop({{cell}}, [&](auto) {
      Cloner cloner(b_,
                    {{across_.name(),
                      domain_[domain_.size() - 2].variable * size_ + across},
                     {along_.name(), domain_.back().variable * size_ + along}});
      body(cloner, along * (size_ + 1) + across);
      return std::vector<Value>();
    });
  }

  // Tiles at the edges reach past the domain.
  bool CloneGuarded(Op& op, Cloner& cloner) {
    Attributes attributes = op.attributes().Substitute(cloner.substitution());
    std::vector<Index> where = attributes.GetIndexes("where");
    for (const LoopDim* dim : {&across_, &along_})
      where.push_back(dim->upper() - 1 - cloner(dim->variable));
    attributes.Set("where", std::move(where));
    const Value loaded =
        b_.Make({op.opcode(), cloner(op.operands()), std::move(attributes)});
    if (op.num_results() > 0) cloner.Map(op.result(), loaded);
    return true;
  }

  Block& body_;
  const int64_t size_;
  Builder& b_;
  LoopDim across_;
  LoopDim along_;
  std::vector<LoopDim> domain_;
  absl::flat_hash_map<const Op*, Value> tiles_;
};

}  // namespace

Op* TileKernel(Op& kernel, const Tiling& tiling, Builder& builder) {
  Tiler(kernel, tiling, builder).Run();
  return builder.previous();
}

}  // namespace graft
