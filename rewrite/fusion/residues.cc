#include "graft/rewrite/fusion/residues.h"

#include <cstdint>

#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/rules/integer_values.h"

namespace graft::fusion {
namespace {

constexpr int kMaxValuesVisited = 64;
// Larger constants belong to hashes, whose products are meant to overflow.
constexpr int64_t kLargestConstant = int64_t{1} << 40;

int BitsOf(ElementType element) { return 8 * ByteWidth(element); }

class Reader {
 public:
  explicit Reader(const absl::flat_hash_map<Value, Index>& known)
      : known_(known) {}

  std::optional<Index> Read(Value value, int bits) {
    if (const auto found = known_.find(value); found != known_.end())
      return found->second;
    if (bits > 64 || value.op() == nullptr || !IsInteger(value.element()) ||
        !value.type().is_scalar() || budget_-- <= 0)
      return std::nullopt;
    std::optional<Index> residue = ReadOp(*value.op(), bits);
    if (residue && residue->Overflowed()) return std::nullopt;
    return residue;
  }

 private:
  std::optional<Index> ReadOp(const Op& op, int bits) {
    switch (op.opcode()) {
      case Opcode::kConstant:
        return SmallConstant(op.result());
      case Opcode::kIndexValue:
        return op.attributes().GetIndex("value");
      case Opcode::kConvert:
        return ReadConverted(op.operand(0), bits);
      case Opcode::kShiftRightLogical:
        return ReadShift(op, bits);
      case Opcode::kAdd:
      case Opcode::kSubtract:
      case Opcode::kMultiply:
        return ReadArithmetic(op, bits);
      default:
        return std::nullopt;
    }
  }

  static std::optional<int64_t> SmallConstant(Value value) {
    const Tensor* constant = ConstantOf(value);
    if (constant == nullptr) return std::nullopt;
    const absl::int128 number = constant->GetInteger(0);
    if (number < -kLargestConstant || number > kLargestConstant)
      return std::nullopt;
    return static_cast<int64_t>(number);
  }

  std::optional<Index> ReadConverted(Value source, int bits) {
    const int own_bits = BitsOf(source.element());
    if (bits <= own_bits) return Read(source, bits);
    const std::optional<Index> narrow = Read(source, own_bits);
    if (!narrow) return std::nullopt;
    return WrapTo(source.element(), *narrow);
  }

  std::optional<Index> ReadShift(const Op& op, int bits) {
    const std::optional<int64_t> count = SmallConstant(op.operand(1));
    if (!count || *count < 0 || *count + bits > BitsOf(op.result().element()))
      return std::nullopt;
    const std::optional<Index> x =
        Read(op.operand(0), bits + static_cast<int>(*count));
    if (!x) return std::nullopt;
    return FloorDiv(*x, int64_t{1} << *count);
  }

  std::optional<Index> ReadArithmetic(const Op& op, int bits) {
    const std::optional<Index> a = Read(op.operand(0), bits);
    const std::optional<Index> b = a ? Read(op.operand(1), bits) : std::nullopt;
    if (!a || !b) return std::nullopt;
    if (op.Is(Opcode::kMultiply)) return *a * *b;
    return op.Is(Opcode::kAdd) ? *a + *b : *a - *b;
  }

  const absl::flat_hash_map<Value, Index>& known_;
  int budget_ = kMaxValuesVisited;
};

}  // namespace

std::optional<Index> ResidueOf(Value value, int bits,
                               const absl::flat_hash_map<Value, Index>& known) {
  return Reader(known).Read(value, bits);
}

Index WrapTo(ElementType element, const Index& index) {
  const auto [least, most] = RangeOf(element);
  return Mod(index - least, most - least + 1) + least;
}

}  // namespace graft::fusion
