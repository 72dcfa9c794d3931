// Names for contents.

#ifndef GRAFT_BACKENDS_DIGEST_H_
#define GRAFT_BACKENDS_DIGEST_H_

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft {

inline constexpr size_t kDigestLength = 32;

// A 128-bit hash, in hexadecimal digits. It tells apart what differs by
// accident, not by malice. Compiled files hold it, so it must never change.
std::string Digest(absl::Span<const absl::string_view> parts);

// A hash of the library's own source files, which the build computes.
absl::string_view SourceDigest();

}  // namespace graft

#endif  // GRAFT_BACKENDS_DIGEST_H_
