// Types and constants in the prelude's vocabulary.

#ifndef GRAFT_BACKENDS_PRINTER_LITERALS_H_
#define GRAFT_BACKENDS_PRINTER_LITERALS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "graft/ir/tensor.h"
#include "graft/ir/type.h"

namespace graft {

// Of a scalar or a vector.
int64_t LanesOf(const Type& type);
// "f32" or "Vec<f32, 16>".
std::string SourceType(const Type& type);
// In hexadecimal, so that nothing is lost.
std::string SourceLiteral(const Tensor& scalar);
std::string SourceZero(const Type& type);
// The scalar expression in each lane of `type`, if that is a vector.
std::string SplatTo(const Type& type, absl::string_view scalar);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_LITERALS_H_
