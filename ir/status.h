// Early returns for absl::Status, and short spellings of the common errors.

#ifndef GRAFT_IR_STATUS_H_
#define GRAFT_IR_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define GRAFT_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status graft_status = (expression); !graft_status.ok()) { \
      return graft_status;                                              \
    }                                                                   \
  } while (false)

#define GRAFT_CONCAT_INNER(a, b) a##b
#define GRAFT_CONCAT(a, b) GRAFT_CONCAT_INNER(a, b)

#define GRAFT_ASSIGN_OR_RETURN(target, expression)       \
  auto GRAFT_CONCAT(graft_or_, __LINE__) = (expression); \
  if (!GRAFT_CONCAT(graft_or_, __LINE__).ok()) {         \
    return GRAFT_CONCAT(graft_or_, __LINE__).status();   \
  }                                                      \
  target = *std::move(GRAFT_CONCAT(graft_or_, __LINE__))

namespace graft {

// The user's program or data is at fault.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Graft is at fault.
template <typename... Parts>
absl::Status Internal(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// Returns `status` with "context: " before its message.
inline absl::Status WithContext(const absl::Status& status,
                                absl::string_view context) {
  if (status.ok() || context.empty()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace graft

#endif  // GRAFT_IR_STATUS_H_
