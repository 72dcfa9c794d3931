#include "tools/command/rng_file.h"

#include <vector>

#include "graft/ir/status.h"
#include "tools/command/data_files.h"

namespace graft::command {
namespace {

// It also stands for the mapping from a state to its numbers.
constexpr uint64_t kVersion = 1;
constexpr ElementType kWord = ElementType::kU64;

absl::StatusOr<absl::Span<uint64_t>> Member(
    const std::string& path, const std::vector<NamedTensor>& members,
    absl::string_view name, const Shape& shape) {
  const Type type = {kWord, shape};
  for (const NamedTensor& member : members) {
    if (member.name == name && member.tensor.type() == type)
      return member.tensor.As<uint64_t>();
  }
  return Invalid(path, ": it has no ", type.ToString(), " named '", name,
                 "'; --load-rng takes a file that --save-rng wrote");
}

}  // namespace

absl::StatusOr<RngCheckpoint> ReadRngFile(const std::string& path) {
  GRAFT_ASSIGN_OR_RETURN(const Data data,
                         ReadData(path, /*expects_array=*/false));
  const auto* archive = std::get_if<std::vector<NamedTensor>>(&data);
  const auto members =
      archive != nullptr ? *archive : std::vector<NamedTensor>();
  GRAFT_ASSIGN_OR_RETURN(const auto version,
                         Member(path, members, "graft_rng", Shape()));
  if (version[0] != kVersion) {
    return Invalid(path, ": its format has version ", version[0],
                   ", but this Graft reads version ", kVersion);
  }
  GRAFT_ASSIGN_OR_RETURN(const auto seed,
                         Member(path, members, "seed", Shape()));
  GRAFT_ASSIGN_OR_RETURN(const auto counter,
                         Member(path, members, "counter", Shape({2})));
  return RngCheckpoint{seed[0], absl::MakeUint128(counter[0], counter[1])};
}

absl::Status WriteRngFile(const std::string& path,
                          const RngCheckpoint& checkpoint) {
  GRAFT_ASSIGN_OR_RETURN(const Tensor counter, Tensor::Allocate(kWord, {2}));
  counter.As<uint64_t>()[0] = absl::Uint128High64(checkpoint.counter);
  counter.As<uint64_t>()[1] = absl::Uint128Low64(checkpoint.counter);
  return WriteArchive(path,
                      {{"graft_rng", Tensor::IntegerScalar(kWord, kVersion)},
                       {"seed", Tensor::IntegerScalar(kWord, checkpoint.seed)},
                       {"counter", counter}});
}

}  // namespace graft::command
