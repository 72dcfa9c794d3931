#include "graft/backends/digest.h"

#include <xxhash.h>

#include <vector>

#include "absl/strings/str_cat.h"

namespace graft {

std::string Digest(absl::Span<const absl::string_view> parts) {
  // Hashing the hashes keeps the boundaries between parts.
  std::vector<XXH128_hash_t> hashes;
  for (absl::string_view part : parts) {
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  }
  const XXH128_hash_t hash =
      XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

}  // namespace graft
