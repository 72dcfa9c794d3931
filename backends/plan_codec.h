// Plans as bytes, for the cache and for compiled files. Only a Graft with the
// same SourceDigest() can read them.

#ifndef GRAFT_BACKENDS_PLAN_CODEC_H_
#define GRAFT_BACKENDS_PLAN_CODEC_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/plan.h"

namespace graft {

struct Fingerprint {
  static Fingerprint Of(const Module& module);

  // Of all that is in the module, its names and locations too.
  std::string digest;
  // Its large tensors, by the digests of their bytes.
  std::map<std::string, Tensor> tensors;
};

// A plan is only ever read beside the module that it was made of, so it refers
// to that module's large tensors instead of holding copies.
std::string EncodePlan(const Plan& plan, const Fingerprint& module);
absl::StatusOr<Plan> DecodePlan(absl::string_view bytes,
                                const Fingerprint& module);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PLAN_CODEC_H_
