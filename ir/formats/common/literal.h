// Constant tensors in the text form and in JSON.
//
// A literal is nested lists, one flat list in row-major order, or one element
// that fills the shape. It may carry its own type, and then may give its bytes:
//
//   f32[2] [1.0, 2.5]           {"type": "f32[2]", "value": [1.0, 2.5]}
//   f32[1] base64 "AACAPw=="    {"type": "f32[1]", "base64": "AACAPw=="}

#ifndef GRAFT_IR_FORMATS_COMMON_LITERAL_H_
#define GRAFT_IR_FORMATS_COMMON_LITERAL_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "graft/ir/formats/common/tree.h"
#include "graft/ir/tensor.h"

namespace graft::formats {

enum class Syntax : uint8_t { kText, kJson };

// `known` is the type, if any, that the reader will be given.
std::string PrintLiteral(const Tensor& tensor, const Type* known,
                         Syntax syntax);
// The data gives whatever sizes `known` leaves open.
absl::StatusOr<Tensor> ReadLiteral(const Location& within, const Tree& literal,
                                   const Type* known);

// A type with no symbols.
absl::StatusOr<Type> ReadStaticType(const Location& within, const Tree& type);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_LITERAL_H_
