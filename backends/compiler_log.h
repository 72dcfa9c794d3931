// A failed compiler's own words, in an error.

#ifndef GRAFT_BACKENDS_COMPILER_LOG_H_
#define GRAFT_BACKENDS_COMPILER_LOG_H_

#include <string>

#include "absl/strings/str_replace.h"

namespace graft {

// The start of the log, indented, to follow the first line of a message.
inline std::string QuoteLog(const std::string& log) {
  constexpr size_t kMaxBytesShown = 4000;
  return absl::StrReplaceAll("\n" + log.substr(0, kMaxBytesShown),
                             {{"\n", "\n  "}});
}

}  // namespace graft

#endif  // GRAFT_BACKENDS_COMPILER_LOG_H_
