// An elementwise op takes its shape from its operands' data, not from its
// type, so that a region on scalars can also run on whole tensors.

#include "graft/ir/interpreter/elementwise.h"

#include <compare>
#include <type_traits>

#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/functions.h"
#include "graft/ir/interpreter/meaning.h"

namespace graft::interpreter {
namespace {

using meaning::Bits;
using meaning::Integer;
using meaning::Wide;
using Operands = absl::Span<const Tensor* const>;

// The element types that are computed as a T.
template <typename T>
constexpr TypeClasses kComputedAs = kComplexes;
template <>
constexpr TypeClasses kComputedAs<double> = kFloats;
template <>
constexpr TypeClasses kComputedAs<Integer> = kIntegers | kBools;

int64_t PositionIn(const Tensor& operand, int64_t i) {
  return operand.rank() == 0 ? 0 : i;
}

template <typename T>
T Get(const Tensor& x, int64_t i) {
  i = PositionIn(x, i);
  if constexpr (std::is_same_v<T, double>) {
    return x.GetReal(i);
  } else if constexpr (std::is_same_v<T, Integer>) {
    return {x.GetInteger(i), BitWidth(x.element())};
  } else {
    return x.As<T>()[i];
  }
}

void Put(Tensor& x, int64_t i, bool value) { x.SetInteger(i, value ? 1 : 0); }
void Put(Tensor& x, int64_t i, double value) { x.SetReal(i, value); }
void Put(Tensor& x, int64_t i, Integer value) { x.SetInteger(i, value.value); }
void Put(Tensor& x, int64_t i, Bits value) {
  x.SetInteger(i, static_cast<absl::int128>(value));
}
void Put(Tensor& x, int64_t i, long double value) {
  x.SetReal(i, static_cast<double>(value));
}
void Put(Tensor& x, int64_t i, meaning::WideComplex value) {
  x.SetReal(i, static_cast<double>(value.real()),
            static_cast<double>(value.imag()));
}

absl::StatusOr<Tensor> AllocateResult(Operands operands, ElementType type) {
  const Tensor* shaped = operands[0];
  for (const Tensor* operand : operands) {
    if (shaped->rank() == 0) shaped = operand;
    if (operand->rank() != 0 && operand->dims() != shaped->dims()) {
      return Invalid("the shapes of ", shaped->type().ToString(), " and ",
                     operand->type().ToString(), " differ");
    }
  }
  return Tensor::Allocate(type, shaped->dims());
}

template <typename T>
void MapAs(Opcode opcode, Operands operands, Tensor& result) {
  [[maybe_unused]] const ElementType type = operands[0]->element();
  for (int64_t i = 0; i < result.size(); ++i) {
    const T a = Get<T>(*operands[0], i);
    const T b = operands.size() > 1 ? Get<T>(*operands[1], i) : a;
    [[maybe_unused]] const T c =
        operands.size() > 2 ? Get<T>(*operands[2], i) : a;
    switch (opcode) {
#define GRAFT_ELEMENTWISE(Name, mnemonic, arity, types, traits, expression)  \
  case Opcode::k##Name:                                                      \
    if constexpr (((types)&kComputedAs<T>) != 0) Put(result, i, expression); \
    break;
#include "graft/ir/elementwise_ops.inc"
#undef GRAFT_ELEMENTWISE
      default:
        break;
    }
  }
}

// Copies bits, since a detour through double would change a signalling NaN.
void MoveParts(Opcode opcode, Operands operands, Tensor& result) {
  const Tensor& whole = opcode == Opcode::kComplex ? result : *operands[0];
  const Tensor parts =
      whole.Reinterpret(RealPartOf(whole.element()), {2 * whole.size()});
  for (int64_t i = 0; i < parts.size(); ++i) {
    if (opcode == Opcode::kComplex) {
      const Tensor& part = *operands[i % 2];
      CopyElement(part, PositionIn(part, i / 2), parts, i);
    } else if (i % 2 == (opcode == Opcode::kImag ? 1 : 0)) {
      CopyElement(parts, i, result, i / 2);
    }
  }
}

void ConvertElement(const Tensor& x, int64_t i, Tensor& result) {
  if (result.element() == ElementType::kBool) {
    Put(result, i, x.GetReal(i) != 0);
  } else if (IsInteger(x.element())) {
    result.SetInteger(i, x.GetInteger(i));
  } else {
    result.SetReal(i, x.GetReal(i), x.GetImag(i));
  }
}

std::partial_ordering Order(const Tensor& a, const Tensor& b, int64_t i) {
  const int64_t in_a = PositionIn(a, i);
  const int64_t in_b = PositionIn(b, i);
  if (IsInteger(a.element())) {
    return static_cast<__int128>(a.GetInteger(in_a)) <=>
           static_cast<__int128>(b.GetInteger(in_b));
  }
  const std::partial_ordering real = a.GetReal(in_a) <=> b.GetReal(in_b);
  return std::is_eq(real) ? a.GetImag(in_a) <=> b.GetImag(in_b) : real;
}

bool Satisfies(std::partial_ordering order, absl::string_view direction) {
  if (direction == "EQ") return std::is_eq(order);
  if (direction == "LT") return std::is_lt(order);
  if (direction == "LE") return std::is_lteq(order);
  if (direction == "GT") return std::is_gt(order);
  if (direction == "GE") return std::is_gteq(order);
  return std::is_neq(order);
}

}  // namespace

absl::StatusOr<Tensor> Map(Opcode opcode, Operands operands,
                           ElementType result_type) {
  GRAFT_ASSIGN_OR_RETURN(Tensor result, AllocateResult(operands, result_type));
  const ElementType type = operands[0]->element();
  const bool takes_part = opcode == Opcode::kReal || opcode == Opcode::kImag;
  if (opcode == Opcode::kComplex || (takes_part && IsComplex(type))) {
    MoveParts(opcode, operands, result);
  } else if (IsFloat(type)) {
    MapAs<double>(opcode, operands, result);
  } else if (type == ElementType::kC64) {
    MapAs<std::complex<float>>(opcode, operands, result);
  } else if (type == ElementType::kC128) {
    MapAs<std::complex<double>>(opcode, operands, result);
  } else {
    MapAs<Integer>(opcode, operands, result);
  }
  return result;
}

absl::StatusOr<Tensor> TotalOrderKeys(const Tensor& x) {
  if (!IsFloat(x.element())) return x;
  const int bytes = ByteWidth(x.element());
  const Tensor bits = x.Reinterpret(*TypeOfWidth(kSigned, bytes), x.dims());
  const absl::int128 magnitude = (absl::int128(1) << (8 * bytes - 1)) - 1;
  GRAFT_ASSIGN_OR_RETURN(Tensor keys,
                         Tensor::Allocate(bits.element(), x.dims()));
  for (int64_t i = 0; i < x.size(); ++i) {
    const absl::int128 value = bits.GetInteger(i);
    keys.SetInteger(i, value < 0 ? value ^ magnitude : value);
  }
  return keys;
}

absl::StatusOr<Tensor> Converted(const Tensor& x, ElementType type) {
  if (x.element() == type) return x;
  GRAFT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(type, x.dims()));
  for (int64_t i = 0; i < x.size(); ++i) ConvertElement(x, i, result);
  return result;
}

namespace run {

absl::Status Elementwise(const Op& op, Frame& frame) {
  const Tensor* operands[3];
  for (int i = 0; i < op.num_operands(); ++i) {
    operands[i] = &frame.Operand(op, i);
  }
  return frame.Yield(op, Map(op.opcode(), {operands, op.operands().size()},
                             op.result().element()));
}

absl::Status BitcastConvert(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  return frame.Yield(op, x.Reinterpret(op.result().element(), x.dims()));
}

absl::Status Compare(const Op& op, Frame& frame) {
  Tensor a = frame.Operand(op, 0);
  Tensor b = frame.Operand(op, 1);
  if (op.attributes().GetString("compare_type") == "TOTALORDER") {
    GRAFT_ASSIGN_OR_RETURN(a, TotalOrderKeys(a));
    GRAFT_ASSIGN_OR_RETURN(b, TotalOrderKeys(b));
  }
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         AllocateResult({&a, &b}, ElementType::kBool));
  const std::string& direction =
      op.attributes().GetString("comparison_direction");
  for (int64_t i = 0; i < result.size(); ++i) {
    Put(result, i, Satisfies(Order(a, b, i), direction));
  }
  return frame.Yield(op, std::move(result));
}

absl::Status Convert(const Op& op, Frame& frame) {
  return frame.Yield(op, Converted(frame.Operand(op), op.result().element()));
}

absl::Status ReducePrecision(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  const FloatFormat format = {op.attributes().GetInt("exponent_bits"),
                              op.attributes().GetInt("mantissa_bits")};
  GRAFT_ASSIGN_OR_RETURN(Tensor result, AllocateResult({&x}, x.element()));
  for (int64_t i = 0; i < x.size(); ++i) {
    Put(result, i, meaning::ReducePrecision(x.GetReal(i), x.element(), format));
  }
  return frame.Yield(op, std::move(result));
}

absl::Status Select(const Op& op, Frame& frame) {
  const Tensor& condition = frame.Operand(op, 0);
  const Tensor& on_true = frame.Operand(op, 1);
  const Tensor& on_false = frame.Operand(op, 2);
  GRAFT_ASSIGN_OR_RETURN(
      Tensor result,
      AllocateResult({&condition, &on_true, &on_false}, on_true.element()));
  for (int64_t i = 0; i < result.size(); ++i) {
    const Tensor& chosen = condition.GetInteger(PositionIn(condition, i)) != 0
                               ? on_true
                               : on_false;
    CopyElement(chosen, PositionIn(chosen, i), result, i);
  }
  return frame.Yield(op, std::move(result));
}

}  // namespace run
}  // namespace graft::interpreter
