// The `check` ops and custom calls of StableHLO's self-checking programs.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_CHECKS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_CHECKS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/location.h"

namespace graft::stablehlo {

// How near a value must be to the expected one.
struct Check {
  enum Kind : uint8_t { kEqual, kWithinUlps, kWithinTolerance };

  Kind kind = kEqual;
  uint64_t least_ulps = 0;
  uint64_t most_ulps = 0;
  double tolerance = 0;  // Absolute.
  Location location = {};
};

bool IsCheck(const OpNode& op);
// All but the location.
absl::StatusOr<Check> ReadCheck(const OpNode& op);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_CHECKS_H_
