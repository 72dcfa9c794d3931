// Builds the ops that map, round, regroup or draw elements. They work as the
// functions in ir/tensor_ops.h do.

#ifndef GRAFT_IR_ELEMENT_OPS_H_
#define GRAFT_IR_ELEMENT_OPS_H_

#include <cstdint>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// `body` maps a scalar of each input to one scalar.
Value MapRegion(std::vector<Value> inputs, RegionBody body,
                Caller caller = Caller());

// Rounds to that format, without its subnormals, and keeps x's type.
Value ReducePrecision(const Operand& x, FloatFormat format);

// The same bits as other elements. A narrower type adds a last dimension, and a
// wider one takes it away.
Value Reinterpret(const Operand& x, ElementType element);

// The counter-based generators that RngBitGenerator has.
enum class RngAlgorithm : uint8_t { kPhilox, kThreefry };

// The next state, and the bits that were drawn.
struct RandomBits {
  Value state;
  Value bits;
};

// `state` is a u64[2], or for Philox a u64[3]: the key, then the counter.
RandomBits RngBitGenerator(const Operand& state, const Type& type,
                           RngAlgorithm algorithm = RngAlgorithm::kPhilox);

}  // namespace graft

#endif  // GRAFT_IR_ELEMENT_OPS_H_
