#include "tests/backends/fuzz/random_pipeline.h"

#include <random>
#include <vector>

#include "graft/ir/control_flow.h"
#include "graft/rewrite/fusion/fusion_plan.h"
#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/schedule.h"
#include "graft/rewrite/schedule/schedule_kernels.h"
#include "graft/rewrite/target.h"

namespace graft::fuzz {
namespace {

// Any legal splits and cuts, with factors small enough for small tensors.
class RandomChooser {
 public:
  explicit RandomChooser(uint64_t seed) : random_(seed) {}

  std::vector<Variant> operator()(const KernelFacts& facts) {
    if (facts.can_cut && !facts.is_part && Below(3) == 0)
      return {{{}, {.cut = {1 + Below(20), Below(2) == 0}}}};
    Schedule schedule;
    Split(facts.root, /*has_lanes=*/false, /*copies=*/1, schedule);
    if (!facts.can_share_rows) return {{{}, schedule}};
    Schedule staged = schedule;
    staged.staging = {40};
    for (const DimFacts& dim : facts.root.dims) staged.splits.erase(dim.name);
    return {{{40 - facts.LongestRow()}, staged}, {{}, schedule}};
  }

 private:
  int Below(int n) { return static_cast<int>(random_() % n); }

  void Split(const LoopFacts& loop, bool has_lanes, int copies,
             Schedule& schedule) {
    for (const DimFacts& dim : loop.dims) {
      graft::Split& split = schedule.splits[dim.name] = {.serial = 1 + Below(3),
                                                         .peel = Below(2) == 0};
      if (!dim.can_interleave) continue;
      // Copies of a long body would take the compiler seconds.
      if (copies < 4 && copies * loop.AllOps() < 120)
        split.copies = 1 + Below(4);
      if (!has_lanes && Below(2) == 0) split.lanes = 2 << Below(3);
      copies *= split.copies;
      has_lanes |= split.lanes > 1;
    }
    for (const LoopFacts& inner : loop.inner)
      Split(inner, has_lanes, copies, schedule);
  }

  std::mt19937_64 random_;
};

// Sends some values through memory. The choice depends on the op alone, so it
// stays the same while a program shrinks.
absl::Status CutFusion(Module& module, uint64_t seed) {
  for (Block* block : HostBlocks(module.main().body())) {
    for (Op& op : *block) {
      if (!fusion::IsFusible(op)) continue;
      const Value value = op.result();
      std::mt19937_64 random(seed * 1000 + static_cast<uint64_t>(op.opcode()) +
                             op.result().rank());
      if (random() % 4 != 0 || value.element() == ElementType::kI128) continue;
      Builder b(*op.next());
      const Value buffer = b.Make({Opcode::kCopy, {value}});
      const Value stored = b.Make({Opcode::kToTensor, {buffer}});
      if (!b.ok()) return b.status();
      value.ReplaceAllUsesWith(stored);
      buffer.op()->SetOperand(0, value);
    }
  }
  return absl::OkStatus();
}

}  // namespace

Pipeline RandomPipeline(uint64_t seed) {
  Pipeline pipeline;
  for (Pass& pass : DefaultPipeline()) {
    if (pass.name == "bufferize-loops" && seed % 3 == 2) {
      pipeline.push_back({"random-cuts", [seed](Module& module, const Target&) {
                            return CutFusion(module, seed);
                          }});
    }
    if (pass.name == "schedule" && seed % 4 == 3) {
      pass = {"random-schedule", [seed](Module& module, Target target) {
                target.choose_schedules = RandomChooser(seed);
                return ScheduleKernels(module, target);
              }};
    }
    pipeline.push_back(pass);
  }
  return pipeline;
}

}  // namespace graft::fuzz
