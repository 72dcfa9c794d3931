#include "tests/emulator/traffic.h"

#include <algorithm>
#include <array>

namespace graft::emulator {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kMaxWarps = 32;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

void KeepDistinct(std::vector<uint64_t>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

void Traffic::Record(int thread, uint64_t instruction, bool shared,
                     uint64_t address, int bytes) {
  const int visit = visits_[{thread, instruction}]++;
  WarpAccess& access = accesses_[{thread / kWarpSize, instruction, visit}];
  access.shared = shared;
  access.bytes = bytes;
  access.lanes.push_back({thread % kWarpSize, address});
}

void Traffic::EndBlock(KernelRun& run) {
  std::vector<uint64_t> sectors_of_warps;
  for (const auto& [key, access] : accesses_) {
    if (access.shared) {
      run.bank_conflicts += access.BankConflicts();
    } else {
      const int64_t bytes = access.Pieces(access.bytes) * access.bytes;
      run.least_sectors += (bytes + kSectorBytes - 1) / kSectorBytes;
      run.sectors += access.Pieces(kSectorBytes);
      for (const LaneAccess& lane : access.lanes) {
        sectors_of_warps.push_back(lane.address / kSectorBytes * kMaxWarps +
                                   std::get<0>(key));
      }
    }
  }
  KeepDistinct(sectors_of_warps);
  run.distinct_sectors += std::ssize(sectors_of_warps);
  visits_.clear();
  accesses_.clear();
}

int64_t Traffic::WarpAccess::Pieces(int size) const {
  std::vector<uint64_t> pieces;
  pieces.reserve(lanes.size());
  for (const LaneAccess& access : lanes)
    pieces.push_back(access.address / size);
  KeepDistinct(pieces);
  return static_cast<int64_t>(pieces.size());
}

// Accesses of 8 bytes are served half a warp at a time, and those of 16 a
// quarter. A bank gives one word in a pass, to any number of lanes.
int64_t Traffic::WarpAccess::BankConflicts() const {
  const int phases = std::max(bytes / kBankBytes, 1);
  int64_t conflicts = 0;
  for (int phase = 0; phase < phases; ++phase) {
    // Wide accesses are aligned, so their first words stand for the others.
    std::vector<uint64_t> words;
    for (const LaneAccess& access : lanes) {
      if (access.lane * phases / kWarpSize == phase) {
        words.push_back(access.address / kBankBytes);
      }
    }
    KeepDistinct(words);
    std::array<int, kBanks> words_in_bank = {};
    int passes = 1;
    for (const uint64_t word : words) {
      passes = std::max(passes, ++words_in_bank[word % kBanks]);
    }
    conflicts += passes - 1;
  }
  return conflicts;
}

}  // namespace graft::emulator
